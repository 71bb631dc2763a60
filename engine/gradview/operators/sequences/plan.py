"""Plans running products and arithmetic sequences, with the kernels of sequences/sequences.cl."""

import math

import numpy as np

from gradview.core.enums import FLOAT_TYPES
from gradview.core.launch import Argument, Kernel, Launch, Scratch, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.planning.copying import bits_of
from gradview.planning.layout import layouts
from gradview.planning.source import assemble

_SHORTEST_CHUNK = 64
_BATCH = 8  # as in sequences/sequences.cl
_PRODUCT_BYTES = 16


def _kernel(name: str, desc: OperatorDesc) -> Kernel:
    data_type = desc.data_type if desc.data_type in FLOAT_TYPES else bits_of(desc.data_type)
    return assemble(name, data_type, ["sequences/sequences.cl"], {})


def plan_sequence(desc: OperatorDesc, start: float, delta: float) -> list[Launch]:
    ((name, y),) = desc.outputs.items()
    if y.DataType in FLOAT_TYPES:
        values = np.array([start, delta], np.float32)
    else:
        values = np.array([start, delta], y.dtype).view(bits_of(y.DataType).dtype)
    layout = layouts((y.Sizes, y.element_strides))
    arguments: tuple[Argument, ...] = (name, layout, *values, np.uint32(y.element_count))
    return [Launch(_kernel("fill_sequence", desc), arguments, y.element_count)]


def plan_cumulative_product(
    desc: OperatorDesc, axis: int, is_decreasing: bool, is_exclusive: bool
) -> list[Launch]:
    (x_name, x), (y_name, y) = desc.tensors.items()
    length = x.Sizes[axis]
    lines = x.element_count // length
    # With √n chunks of √n cells, going over the earlier chunks costs no more than one's own.
    chunk_length = max(_SHORTEST_CHUNK, math.isqrt(length) // _BATCH * _BATCH)
    chunks = ceil_div(length, chunk_length)
    strides = [tensor.element_strides[axis] for tensor in (x, y)]
    scan = np.array([lines, length, chunk_length, is_decreasing, *strides], np.uint64)
    across = (*x.Sizes[:axis], 1, *x.Sizes[axis + 1 :])
    starts = layouts((across, x.element_strides), (across, y.element_strides))

    launches, products = [], None
    if carried := lines * (chunks - 1):
        products = Scratch(carried * _PRODUCT_BYTES)
        kernel = _kernel("chunk_products", desc)
        launches.append(Launch(kernel, (x_name, products, scan, starts), carried))
    arguments = (x_name, y_name, products, scan, starts, np.int32(is_exclusive))
    return [*launches, Launch(_kernel("cumulative_product", desc), arguments, lines * chunks)]
