"""Plans operators that only move cells, with the kernels of movement/movement.cl."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradview.core.axes import with_size
from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.launch import Argument, Kernel, Launch, Scratch, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.unions import saturated
from gradview.planning.chunks import BITS_TYPE
from gradview.planning.fixed import index_macro, initialiser
from gradview.planning.layout import layouts
from gradview.planning.source import Macros, assemble

_PADDING_MODES = ("CONSTANT", "EDGE", "REFLECTION", "SYMMETRIC", "WRAP")  # as in the kernel's enum
_PIECE = 256
# What one work item of movement/shaped.cl has under way.
_HELD_BYTES, _MOST_HELD = 32, 4


@dataclass(frozen=True)
class Box:
    """Cells of a tensor or a table: where the first lies, and the step along each axis."""

    memory: str | Scratch | Array
    steps: Sequence[int]
    start: int = 0


def box_in(
    desc: OperatorDesc, name: str, corner: Sequence[int] = (), steps: Sequence[int] = ()
) -> Box:
    """`corner` and `steps` count cells of the tensor. Left out, they take all of it."""
    strides = desc.tensors[name].element_strides
    return Box(
        name,
        [stride * step for stride, step in zip(strides, steps or [1] * len(strides), strict=True)],
        sum(stride * index for stride, index in zip(strides, corner, strict=False)),
    )


def bits_of(data_type: TensorDataType) -> TensorDataType:
    """The unsigned integer type of the same size."""
    return TensorDataType(f"UINT{8 * data_type.dtype.itemsize}")


def layouts_of(*tensors: TensorDesc, without: int | None = None) -> Array:
    """A Layout for each tensor's cells or, `without` an axis, for the first cells of its lines."""
    sizes = (t.Sizes if without is None else with_size(t.Sizes, without, 1) for t in tensors)
    return layouts(*zip(sizes, (t.element_strides for t in tensors), strict=True))


def _kernel(name: str, desc: OperatorDesc) -> Kernel:
    return assemble(name, bits_of(desc.data_type), ["movement/movement.cl"], {})


def _mover(
    names: tuple[str, str], desc: OperatorDesc, sizes: Sequence[int], tuning: Tuning
) -> tuple[Kernel, int]:
    """The kernel that takes cells or the one that takes pieces of rows, and its work items."""
    if not tuning.repays_serial_kernel(math.prod(sizes)):
        return _kernel(names[0], desc), math.prod(sizes)
    kernel = assemble(names[1], bits_of(desc.data_type), ["movement/rows.cl"], {"PIECE": _PIECE})
    return kernel, math.prod(sizes[:-1]) * ceil_div(sizes[-1], _PIECE)


def copy_box(
    desc: OperatorDesc, sizes: Sequence[int], source: Box, target: Box, tuning: Tuning
) -> Launch:
    # Axes that follow on from each other on both sides are merged, which saves a division each.
    axes = [(1, 0, 0)]
    for size, read, write in zip(sizes, source.steps, target.steps, strict=True):
        if axes[-1][0] == 1 or axes[-1][1:] == (size * read, size * write):
            axes[-1] = (axes[-1][0] * size, read, write)
        elif size > 1:
            axes.append((size, read, write))
    if _takes_shaped_kernel(sizes, tuning):
        return _copy_shaped(desc, axes, source, target, tuning)
    table = np.array([[value % 2**64 for value in axis] for axis in axes], np.uint64)
    kernel, items = _mover(("copy_box", "copy_rows"), desc, [axis[0] for axis in axes], tuning)
    starts = (np.uint64(source.start), np.uint64(target.start))
    return Launch(
        kernel,
        (source.memory, target.memory, *starts, table, np.int32(len(axes)), np.uint32(items)),
        items,
    )


def _takes_shaped_kernel(sizes: Sequence[int], tuning: Tuning) -> bool:
    """Each cell is read and written."""
    return not tuning.is_serial and tuning.is_large([TensorDesc.packed((math.prod(sizes),))] * 2)


def _copy_shaped(
    desc: OperatorDesc, axes: list[tuple[int, int, int]], source: Box, target: Box, tuning: Tuning
) -> Launch:
    *outer, (size, read, write) = axes
    itemsize, lanes = desc.data_type.dtype.itemsize, 1
    if read == write == 1:
        steps = (step for _, *steps in outer for step in steps)
        lanes = math.gcd(tuning.chunk_bytes // itemsize, size, source.start, target.start, *steps)
    axes = [*((n, r // lanes, w // lanes) for n, r, w in outer), (size // lanes, read, write)]
    starts = np.int64(source.start // lanes), np.int64(target.start // lanes)
    table = [(size, size, 0, read, write) for size, read, write in axes]
    return _shaped(
        desc, table, 0, lanes * itemsize, (source.memory, target.memory, *starts, None), tuning
    )


def _shaped(
    desc: OperatorDesc,
    axes: Sequence[Sequence[int]],
    mode: int,
    cell_bytes: int,
    arguments: tuple[Argument, ...],
    tuning: Tuning,
) -> Launch:
    """`axes` are PaddedAxis structs."""
    cells, held = math.prod(axis[1] for axis in axes), min(_MOST_HELD, _HELD_BYTES // cell_bytes)
    macros: Macros = {
        "INTEGER": BITS_TYPE[cell_bytes],
        "SHAPE": initialiser(axes),
        "RANK": len(axes),
        "MODE": mode,
        "CELLS": cells,
        "HELD": held,
        **index_macro(desc.tensors.values()),
    }
    kernel = assemble("move_shaped", bits_of(desc.data_type), ["movement/shaped.cl"], macros)
    return Launch(kernel, arguments, ceil_div(cells, held))


def _bits(value: float, data_type: TensorDataType) -> Any:
    """As a cell of that type holds it. An integer loses its fraction, and is held to its range."""
    with np.errstate(over="ignore"):
        held = value if data_type in FLOAT_TYPES else saturated(value, data_type)
        return np.array([held], data_type.dtype).view(bits_of(data_type).dtype)[0]


def fill(desc: OperatorDesc, name: str, value: float, tuning: Tuning) -> Launch:
    tensor = desc.tensors[name]
    cell = Box(np.array([_bits(value, tensor.DataType)]), [0] * tensor.rank)
    return copy_box(desc, tensor.Sizes, cell, box_in(desc, name), tuning)


def fill_diagonals(desc: OperatorDesc, begin: int, end: int, value: float) -> Launch:
    """The other cells are the input's, or 0 without one."""
    x, y = next(iter(desc.inputs), None), desc.outputs["OutputTensor"]
    places, (rows, columns) = layouts_of(desc.tensors.get(x or "", y), y), y.Sizes[-2:]
    band = (np.uint32(rows), np.uint32(columns), np.int64(begin), np.int64(end))
    cell, count = _bits(value, y.DataType), np.uint32(y.element_count)
    arguments: tuple[Argument, ...] = (x, "OutputTensor", places, *band, cell, count)
    return Launch(_kernel("fill_diagonals", desc), arguments, y.element_count)


def pad(
    desc: OperatorDesc, start_padding: Sequence[int], mode: str, value: float, tuning: Tuning
) -> Launch:
    x, y = desc.tensors.values()
    columns = [x.Sizes, y.Sizes, start_padding, x.element_strides, y.element_strides]
    axes = np.array(columns, np.int64).T
    number, bits = _PADDING_MODES.index(mode), _bits(value, x.DataType)
    if _takes_shaped_kernel(y.Sizes, tuning):
        shared: tuple[Argument, ...] = (*desc.tensors, np.int64(0), np.int64(0), np.array([bits]))
        return _shaped(desc, axes.tolist(), number, x.dtype.itemsize, shared, tuning)
    settings = (np.int32(x.rank), np.int32(number), bits)
    kernel, items = _mover(("pad", "pad_rows"), desc, y.Sizes, tuning)
    arguments: tuple[Argument, ...] = (*desc.tensors, axes, *settings, np.uint32(items))
    return Launch(kernel, arguments, items)
