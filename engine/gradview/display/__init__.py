"""Lays tensors out for a screen."""
