"""Judges results and kernels that were made elsewhere, and names the likely mistake."""
