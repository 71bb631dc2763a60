"""GEMM as NumPy's matrix product."""

from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.reference import Expected, reference_for
from gradview.reference.activation import activated


@reference_for("GEMM")
def gemm(desc: Any, a: Array, b: Array, c: Array | None) -> Expected:
    a = a.swapaxes(-1, -2) if desc.TransA == "TRANSPOSE" else a
    b = b.swapaxes(-1, -2) if desc.TransB == "TRANSPOSE" else b
    values, magnitude = desc.Alpha * (a @ b), abs(desc.Alpha) * (np.abs(a) @ np.abs(b))
    terms = a.shape[-1]
    if c is not None and desc.Beta != 0:
        added = desc.Beta * c
        values, magnitude, terms = values + added, magnitude + np.abs(added), terms + 1
    # A term is rounded as a product, and again by Alpha.
    return activated(desc.FusedActivation, Expected(values, magnitude, terms, roundings=2))
