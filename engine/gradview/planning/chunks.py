"""Plans the chunks of common/chunks.cl, and kernels that take one chunk per work item."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gradview.core.launch import Argument, Launch
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.layout import (
    Strided,
    along,
    layouts,
    memory_order,
    merged_axes,
    offset_macro,
)
from gradview.planning.source import assemble

_MOST_LANES = 16
BITS_TYPE = {1: "uchar", 2: "ushort", 4: "uint", 8: "uint2", 16: "uint4", 32: "uint8", 64: "uint16"}


def bits_type(lanes: int, tensor: TensorDesc) -> str:
    """The OpenCL type that moves that many of the tensor's elements at once."""
    return BITS_TYPE[lanes * tensor.dtype.itemsize]


def lanes_for(cells: int, tensor: TensorDesc, tuning: Tuning) -> int:
    """The most lanes that a chunk of this tensor's type can have, if chunks must fill `cells`."""
    return math.gcd(cells, _MOST_LANES, tuning.chunk_bytes // tensor.dtype.itemsize)


def chunk_macros(
    lanes: int, tensor: TensorDesc, shapes: Sequence[Strided], others: Sequence[Strided] = ()
) -> dict[str, int | str]:
    """Chunks run along `shapes`, one per tensor. `others` has each tensor's remaining axes."""
    others = others or [((), ())] * len(shapes)
    kinds = [_access(lanes, *pair) for pair in zip(shapes, others, strict=True)]
    choices = [f"(n) == {n} ? {kind}" for n, kind in enumerate(kinds) if kind != "APART"]
    return {
        "LANES": lanes,
        "CHUNK_BITS": bits_type(lanes, tensor),
        "ACCESS(n)": "(" + " : ".join([*choices, "APART"]) + ")",
    }


def _access(lanes: int, shape: Strided, other: Strided) -> str:
    *outer, (size, stride) = merged_axes(*shape) or [(1, 0)]
    if size % lanes:
        return "APART"
    is_aligned = all(step % lanes == 0 for _, step in outer + merged_axes(*other))
    return "SAME_CELL" if stride == 0 else "SIDE_BY_SIDE" if stride == 1 and is_aligned else "APART"


def cell_chunks(
    tensors: Sequence[TensorDesc | None], output: TensorDesc, tuning: Tuning
) -> tuple[int, dict[str, int | str], Array]:
    """Chunks of `output`, in its order in memory: their lanes, macros and Layouts.

    `tensors` are broadcast to `output`.
    """
    order, present = memory_order(output), [tensor for tensor in tensors if tensor]
    shapes = [along(order, output.Sizes, tensor or output) for tensor in tensors]
    if not tuning.is_large(present):
        return 1, {}, layouts(*shapes)
    lanes = min(lanes_for(output.element_count, tensor, tuning) for tensor in present)
    return lanes, offset_macro(*shapes) | chunk_macros(lanes, output, shapes), layouts(*shapes)


def plan_cells(
    name: str,
    file: str,
    defines: Mapping[str, int | str],
    tensors: Sequence[TensorDesc | None],
    output: TensorDesc,
    arguments: Sequence[Argument],
    tuning: Tuning,
) -> Launch:
    """After `arguments`, the kernel takes one Layout per tensor and the number of chunks."""
    lanes, macros, places = cell_chunks(tensors, output, tuning)
    chunks = output.element_count // lanes
    kernel = assemble(name, output.DataType, [file], {**defines, **macros})
    return Launch(kernel, (*arguments, places, np.uint32(chunks)), chunks)
