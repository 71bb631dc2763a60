"""Plans resampling in either direction as a gather driven by per-axis tables."""

import math
from collections.abc import Sequence

import numpy as np

from gradview.core.launch import (
    PLAIN_SUM_TERMS,
    Argument,
    Launch,
    ceil_div,
    power_of_two_from,
)
from gradview.core.operator import OperatorDesc
from gradview.core.tuning import Tuning
from gradview.operators.resampling.axis_map import AxisMap, Pick
from gradview.operators.resampling.plan_tiled import tiled_launch
from gradview.operators.resampling.taps import tabulate
from gradview.planning.chunks import chunk_macros, lanes_for
from gradview.planning.fixed import initialiser
from gradview.planning.layout import along, memory_order
from gradview.planning.source import assemble

_KERNEL_AXES = 5  # AXES in resampling/gather.cl
_UNTOUCHED = 0xFFFFFFFF  # UNTOUCHED in resampling/gather.cl
# The kernels for large tensors add an axis's taps plainly, in an unrolled loop.
_MOST_UNROLLED_TAPS = PLAIN_SUM_TERMS + 1
# A small tensor's cell is shared by a team from this many taps on.
_TAPS_FOR_A_TEAM = 2**10
_TAPS_PER_WORKER = 64
# Sums that resampling/channels_last.cl keeps apart, so that no addition waits for the one before.
# With this many, a pixel of up to 256 channels is read from end to end.
_VECTORS_ABREAST = 32
_TAPS_PER_TURN = 16  # as in resampling/many_taps.cl


def plan_gather(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, *, transposed: bool
) -> list[Launch]:
    gather = _Gather(desc, axes, transposed)
    if desc.data_type.dtype.kind != "f":  # the other kernels move floats in wide vectors
        return [gather.plain()]
    is_large = tuning.is_large(desc.tensors.values())
    cells = sum(tensor.element_count for tensor in desc.tensors.values())
    pays_on_a_cpu = tuning.repays_serial_kernel(cells)
    if max(gather.most_taps) <= _MOST_UNROLLED_TAPS:
        if (is_large or pays_on_a_cpu) and (tiled := tiled_launch(desc, axes, tuning, transposed)):
            return [tiled]
        if is_large:
            return [gather.strided(tuning)]
    if is_large or math.prod(gather.most_taps) >= _TAPS_FOR_A_TEAM:
        return [gather.long(tuning)]
    return [gather.plain()]


class _Gather:
    """The tables of resampling/gather.cl, and a launch for each kernel that uses them."""

    def __init__(self, desc: OperatorDesc, axes: Sequence[AxisMap], transposed: bool) -> None:
        self._names = tuple(desc.tensors)
        self._source, self._target = source, target = desc.tensors.values()
        self._is_weighted = axes[-1].pick is Pick.LINEAR
        touched = [number for number, axis in enumerate(axes) if not axis.is_identity]
        self._tables = tables = tabulate([axes[axis] for axis in touched], transposed)
        starts = dict(zip(touched, tables.starts, strict=True))
        self._rows, self.most_taps = [], []
        for axis, size in enumerate(target.Sizes):
            start = starts.get(axis, _UNTOUCHED)
            strides = source.element_strides[axis], target.element_strides[axis]
            self._rows.append((size, *strides, start))
            self.most_taps.append(int(tables.taps[start : start + size, 1].max(initial=1)))

    def plain(self) -> Launch:
        files = ["resampling/plain.cl"]
        kernel = assemble("resample_gather", self._target.DataType, files, {})
        arguments = self._arguments(memory_order(self._target))
        return Launch(kernel, arguments, self._target.element_count)

    def long(self, tuning: Tuning) -> Launch:
        # A team shares out the last two axes, so those must be the long ones.
        by_taps = sorted(memory_order(self._source), key=self.most_taps.__getitem__)
        order = [*by_taps[:-2], *(a for a in memory_order(self._source) if a in by_taps[-2:])]
        height, width = (1, *(self.most_taps[axis] for axis in order))[-2:]
        team = min(tuning.tile_workers, power_of_two_from(height * width / _TAPS_PER_WORKER))
        team_width = min(team, power_of_two_from(width / _TAPS_PER_TURN))
        files, workers = (
            ["resampling/many_taps.cl"],
            tuning.tile_workers,
        )
        return Launch(
            assemble("resample_long", self._target.DataType, files, {"WORKERS": workers}),
            (*self._arguments(order), np.uint32(team // team_width), np.uint32(team_width)),
            self._target.element_count * team,
            workers,
        )

    def strided(self, tuning: Tuning) -> Launch:
        source, target = self._source, self._target
        order = self._with_batch_first(memory_order(target))
        size, *_, start = self._rows[order[-1]]
        is_contiguous = self._rows[order[-1]][1:3] == (1, 1)
        if tuning.is_serial and start == _UNTOUCHED and is_contiguous and size > 1:
            return self._along_channels(order, size)
        lanes = lanes_for(size, target, tuning) if start == _UNTOUCHED else 1
        inner, outer = (
            [along(part, tensor.Sizes, tensor) for tensor in (source, target)]
            for part in (order[-1:], order[:-1])
        )
        numbered = enumerate(order, _KERNEL_AXES - len(order))
        most = " : ".join(f"(axis) == {n} ? {self.most_taps[axis]}" for n, axis in numbered)
        defines = chunk_macros(lanes, target, inner, outer)
        defines |= {"SHAPE": initialiser(self._axes(order)), "MOST(axis)": f"({most} : 1)"}
        defines |= {"WEIGHTED": int(self._is_weighted)}
        files = ["resampling/strided.cl"]
        chunks = target.element_count // lanes
        return Launch(
            assemble("resample_strided", target.DataType, files, defines),
            (*self._names, self._tables.taps, self._tables.weights, np.uint32(chunks)),
            chunks,
        )

    def _along_channels(self, order: list[int], channels: int) -> Launch:
        lanes = next(n for n in (8, 4, 3, 2) if n <= channels)
        defines: dict[str, int | str] = {"SHAPE": initialiser(self._axes(order)), "LANES": lanes}
        defines["VECTORS"] = min(_VECTORS_ABREAST, ceil_div(channels, lanes))
        files, lines = (
            ["resampling/channels_last.cl"],
            self._target.element_count // channels,
        )
        return Launch(
            assemble("resample_channels", self._target.DataType, files, defines),
            (*self._names, self._tables.taps, self._tables.weights, np.uint32(lines)),
            lines,
        )

    def _with_batch_first(self, order: list[int]) -> list[int]:
        """The batch of a rank-5 tensor stays in front, where the kernels expect no taps."""
        return sorted(order, key=bool) if len(order) == _KERNEL_AXES else order

    def _axes(self, order: list[int]) -> list[tuple[int, ...]]:
        unused = [(1, 0, 0, _UNTOUCHED)] * (_KERNEL_AXES - len(order))
        return [*unused, *(self._rows[axis] for axis in self._with_batch_first(order))]

    def _arguments(self, order: list[int]) -> tuple[Argument, ...]:
        tables = np.array(self._axes(order), np.uint32), self._tables.taps, self._tables.weights
        return (*self._names, *tables, np.uint32(self._target.element_count))
