"""Whole computations: expressions and formulas, their gradients, and their programs."""
