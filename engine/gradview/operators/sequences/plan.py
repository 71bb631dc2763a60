"""Plans running products and sums, and sequences that are even or random."""

import math

import numpy as np

from gradview.core.enums import FLOAT_TYPES
from gradview.core.launch import Argument, Kernel, Launch, Scratch, ceil_div, power_of_two_from
from gradview.core.operator import OperatorDesc
from gradview.core.tuning import Tuning
from gradview.planning.chunks import chunk_macros, lanes_for
from gradview.planning.copying import bits_of, layouts_of
from gradview.planning.fixed import index_macro
from gradview.planning.layout import along
from gradview.planning.source import Macros, assemble

_SHORTEST_CHUNK = 64
_BATCH = 8  # as in sequences/sequences.cl
_PARTIAL_BYTES = 16
# Where a team would go round more often, a few long lines are better cut into chunks.
_MOST_TURNS = 32
_CELLS_PER_WORKER, _SMALLEST_TEAM = 16, 8
PHILOX_WORDS = 4


def _kernel(
    name: str, desc: OperatorDesc, adds: bool = False, file: str = "sequences", **macros: int | str
) -> Kernel:
    data_type = desc.data_type if desc.data_type in FLOAT_TYPES else bits_of(desc.data_type)
    return assemble(name, data_type, [f"sequences/{file}.cl"], {"ADDS": int(adds), **macros})


def plan_sequence(desc: OperatorDesc, start: float, delta: float) -> list[Launch]:
    ((name, y),) = desc.outputs.items()
    if y.DataType in FLOAT_TYPES:
        values = np.array([start, delta], np.float32)
    else:
        values = np.array([start, delta], y.dtype).view(bits_of(y.DataType).dtype)
    arguments: tuple[Argument, ...] = (name, layouts_of(y), *values, np.uint32(y.element_count))
    return [Launch(_kernel("fill_sequence", desc), arguments, y.element_count)]


def plan_philox(desc: OperatorDesc) -> list[Launch]:
    cells = desc.outputs["OutputTensor"].element_count
    state, bits, next_state = (*desc.tensors, None)[:3]
    arguments = (state, bits, next_state, layouts_of(*desc.tensors.values()), np.uint32(cells))
    kernel = assemble("philox", desc.data_type, ["sequences/philox.cl"], {})
    return [Launch(kernel, arguments, ceil_div(cells, PHILOX_WORDS))]


def plan_scan(
    desc: OperatorDesc,
    tuning: Tuning,
    axis: int,
    is_decreasing: bool,
    is_exclusive: bool,
    adds: bool,
) -> list[Launch]:
    (x_name, x), (y_name, y) = desc.tensors.items()
    length = x.Sizes[axis]
    lines = x.element_count // length
    # With √n chunks of √n cells, going over the earlier chunks costs no more than one's own.
    chunk_length = max(_SHORTEST_CHUNK, math.isqrt(length) // _BATCH * _BATCH)
    chunks = ceil_div(length, chunk_length)
    strides = [tensor.element_strides[axis] for tensor in (x, y)]
    scan = np.array([lines, length, chunk_length, is_decreasing, *strides], np.uint64)
    starts = layouts_of(x, y, without=axis)
    shared: tuple[Argument, ...] = (x_name, y_name, starts, np.int32(is_exclusive))
    line: Macros = {"LENGTH": length, "IS_DECREASING": int(is_decreasing)}
    has_large_rows = strides == [1, 1] and tuning.is_large([x, y])
    is_bearable = _SHORTEST_CHUNK <= length <= tuning.serial_turns
    if has_large_rows and tuning.is_serial and desc.data_type in FLOAT_TYPES and is_bearable:
        return [Launch(_kernel("scan_serial", desc, adds, "scan_serial", **line), shared, lines, 1)]
    if has_large_rows and (team := _team(lines, length, tuning)) > 1:
        others = [n for n in range(x.rank) if n != axis]
        shapes = ([along(axes, x.Sizes, t) for t in (x, y)] for axes in ([axis], others))
        macros: Macros = {
            **chunk_macros(lanes_for(length, x, tuning), x, *shapes),
            **index_macro([x, y]),
            "LINES": lines,
            **line,
            "CELLS": _CELLS_PER_WORKER,
            "TEAM": team,
            "WORKERS": tuning.tile_workers,
        }
        kernel = _kernel("scan_by_teams", desc, adds, "scan_by_teams", **macros)
        return [Launch(kernel, shared, lines * team, tuning.tile_workers)]

    launches, partials = [], None
    if carried := lines * (chunks - 1):
        partials = Scratch(carried * _PARTIAL_BYTES)
        kernel = _kernel("chunk_partials", desc, adds)
        launches.append(Launch(kernel, (x_name, partials, scan, starts), carried))
    arguments = (x_name, y_name, partials, scan, starts, np.int32(is_exclusive))
    return [*launches, Launch(_kernel("scan_chunks", desc, adds), arguments, lines * chunks)]


def _team(lines: int, length: int, tuning: Tuning) -> int:
    """The workers for a line. Few have less to tell each other, but may leave a GPU idle."""
    wanted = min(length / _CELLS_PER_WORKER, max(_SMALLEST_TEAM, tuning.busy_items / lines))
    team = min(tuning.tile_workers, power_of_two_from(wanted))
    is_slow = length > _MOST_TURNS * team * _CELLS_PER_WORKER and lines < tuning.compute_units
    return 1 if is_slow else team
