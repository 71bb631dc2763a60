"""Reductions, and softmax, which is built from two of them."""
