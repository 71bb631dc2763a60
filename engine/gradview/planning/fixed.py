"""Macros that fix a shape when a kernel is built, so that the compiler folds its arithmetic."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gradview.core.tensor import Array, TensorDesc

# Leaves room for a sum of a few offsets, and for a tile that overhangs the tensor.
_LARGEST_SMALL_INDEX = 2**29


def initialiser(fields: Sequence[Any]) -> str:
    """Nested sequences of integers as a C initialiser."""
    parts = (initialiser(f) if isinstance(f, Sequence) else str(int(f)) for f in fields)
    return "{" + ", ".join(parts) + "}"


def table_of(fields: Sequence[Any]) -> Array:
    """The same fields as a kernel argument, where they are not fixed and index_t has 64 bits."""
    parts = [table_of(f) if isinstance(f, Sequence) else [f] for f in fields]
    return np.concatenate(parts, dtype=np.int64)


def index_macro(tensors: Iterable[TensorDesc], reach: int = 0) -> dict[str, str]:
    """Makes index_t 32 bits wide if that holds every offset, and any other index up to `reach`."""
    for tensor in tensors:
        stored = tensor.size_in_bytes // tensor.dtype.itemsize
        reach = max(reach, stored, tensor.element_count, *tensor.element_strides)
    return {"INDEX": "int"} if reach <= _LARGEST_SMALL_INDEX else {}
