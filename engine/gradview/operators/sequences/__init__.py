"""Running products and arithmetic sequences."""
