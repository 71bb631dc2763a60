"""Linked heatmaps that answer the pointer."""
