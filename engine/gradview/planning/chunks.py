"""Plans the chunks of common/chunks.cl, and kernels that take one chunk per work item."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gradview.core.launch import Argument, Launch, assemble
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.layout import (
    Strided,
    along,
    layouts,
    memory_order,
    merged_axes,
    offset_macro,
)

_MOST_LANES = 16
BITS_TYPE = {1: "uchar", 2: "ushort", 4: "uint", 8: "uint2", 16: "uint4", 32: "uint8", 64: "uint16"}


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
        "CHUNK_BITS": BITS_TYPE[lanes * tensor.dtype.itemsize],
        "ACCESS(n)": "(" + " : ".join([*choices, "APART"]) + ")",
    }


def _access(lanes: int, shape: Strided, other: Strided) -> str:
    *outer, (size, stride) = merged_axes(*shape) or [(1, 0)]
    if size % lanes:
        return "APART"
    is_aligned = all(step % lanes == 0 for _, step in outer + merged_axes(*other))
    return "SAME_CELL" if stride == 0 else "SIDE_BY_SIDE" if stride == 1 and is_aligned else "APART"


def plan_cells(
    name: str,
    files: Sequence[str],
    defines: Mapping[str, int | str],
    tensors: Sequence[TensorDesc | None],
    output: TensorDesc,
    arguments: Sequence[Argument],
    tuning: Tuning,
) -> Launch:
    """One work item per chunk of `output`, in its order in memory. `tensors` are broadcast to it.

    After `arguments`, the kernel takes one Layout per tensor and the number of chunks.
    """
    order = memory_order(output)
    shapes = [along(order, output.Sizes, tensor or output) for tensor in tensors]
    chunks = output.element_count
    if tuning.is_large(tensor for tensor in tensors if tensor):
        lanes = lanes_for(chunks, output, tuning)
        defines = {**defines, **offset_macro(*shapes), **chunk_macros(lanes, output, shapes)}
        chunks //= lanes
    kernel = assemble(
        name, output.DataType, ["common/layout.cl", "common/chunks.cl", *files], defines
    )
    return Launch(kernel, (*arguments, layouts(*shapes), np.uint32(chunks)), chunks)
