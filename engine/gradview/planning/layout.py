"""The Layout structs of layout.cl."""

from collections.abc import Sequence

import numpy as np

from gradview.descriptors.tensor import MAX_RANK, Array


def layouts(*shapes: tuple[Sequence[int], Sequence[int]]) -> Array:
    """One Layout for each (sizes, strides). Axes of size 1 are dropped and packed ones merged."""
    table = np.zeros((len(shapes), 1 + 2 * MAX_RANK), np.uint32)
    for row, (sizes, strides) in zip(table, shapes, strict=True):
        axes: list[tuple[int, int]] = []
        for size, stride in zip(sizes, strides, strict=True):
            if size > 1 and axes and axes[-1][1] == size * stride:
                axes[-1] = (axes[-1][0] * size, stride)
            elif size > 1:
                axes.append((size, stride))
        row[0] = len(axes)
        for axis, (size, stride) in enumerate(axes):
            row[1 + axis], row[1 + MAX_RANK + axis] = size, stride
    return table
