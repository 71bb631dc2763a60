"""Convolution in both directions."""
