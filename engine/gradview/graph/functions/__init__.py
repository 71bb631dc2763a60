"""The functions of formulas, under their NumPy or PyTorch names. Each lowers to operators."""
