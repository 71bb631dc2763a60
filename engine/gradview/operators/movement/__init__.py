"""Operators that only move cells."""
