"""Where a tensor's cells lie: as the structs of common/layout.cl, or spelt out as a macro."""

import math
from collections.abc import Sequence

import numpy as np

from gradview.core.tensor import MAX_RANK, Array, TensorDesc

# The sizes of some axes, and a tensor's strides along them.
Strided = tuple[Sequence[int], Sequence[int]]


def merged_axes(sizes: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Each axis's size and stride, with axes of size 1 dropped and packed ones merged."""
    axes: list[tuple[int, int]] = []
    for size, stride in zip(sizes, strides, strict=True):
        if size > 1 and axes and axes[-1][1] == size * stride:
            axes[-1] = (axes[-1][0] * size, stride)
        elif size > 1:
            axes.append((size, stride))
    return axes


def layouts(*shapes: Strided) -> Array:
    table = np.zeros((len(shapes), 1 + 2 * MAX_RANK), np.uint32)
    for row, shape in zip(table, shapes, strict=True):
        axes = merged_axes(*shape)
        row[0] = len(axes)
        for axis, (size, stride) in enumerate(axes):
            row[1 + axis], row[1 + MAX_RANK + axis] = size, stride
    return table


def offset_macro(*shapes: Strided) -> dict[str, str]:
    """OFFSET of common/layout.cl for these shapes alone. Dividing by a constant is cheap."""
    choices = [f"(n) == {n} ? {_offset(merged_axes(*shape))}" for n, shape in enumerate(shapes)]
    return {"OFFSET(layouts, n, cell)": "(" + " : \\\n    ".join([*choices, "0"]) + ")"}


def _offset(axes: list[tuple[int, int]]) -> str:
    terms = []
    for axis, (size, stride) in enumerate(axes):
        inner = math.prod(size for size, _ in axes[axis + 1 :])
        index = "(uint)(cell)" + f" / {inner}u" * (inner > 1) + f" % {size}u" * (axis > 0)
        terms += [f"{index} * {stride}ul"] * (stride > 0)
    return " + ".join(terms) or "0ul"


def broadcast_strides(tensor: TensorDesc) -> list[int]:
    axes = zip(tensor.Sizes, tensor.element_strides, strict=True)
    return [stride if size > 1 else 0 for size, stride in axes]


def memory_order(tensor: TensorDesc) -> list[int]:
    """Its axes from the outermost in memory to the innermost. Those that repeat a cell go first."""
    strides = broadcast_strides(tensor)
    return sorted(range(tensor.rank), key=lambda axis: -(strides[axis] or math.inf))


def along(axes: Sequence[int], sizes: Sequence[int], tensor: TensorDesc) -> Strided:
    """`axes` of `sizes`, to which the tensor is broadcast."""
    strides = broadcast_strides(tensor)
    return [sizes[axis] for axis in axes], [strides[axis] for axis in axes]
