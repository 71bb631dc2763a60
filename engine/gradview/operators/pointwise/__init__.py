"""Operators that work cell by cell: arithmetic, comparisons and activations."""
