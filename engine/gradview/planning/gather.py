"""Plans resampling in either direction as a gather driven by per-axis tables."""

import math
from collections.abc import Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.planning.axis_map import AxisMap, Pick
from gradview.planning.chunks import chunk_macros, lanes_for
from gradview.planning.fixed import initialiser
from gradview.planning.gather_tiled import tiled_launch
from gradview.planning.launch import Argument, Launch, assemble, power_of_two_from
from gradview.planning.layout import along, memory_order
from gradview.planning.taps import tabulate
from gradview.planning.tuning import Tuning

_KERNEL_AXES = 5  # AXES in gather_cell.cl
_UNTOUCHED = 0xFFFFFFFF  # UNTOUCHED in gather_cell.cl
_FILES = ["taps.cl", "gather_cell.cl"]
# The kernels for large tensors add an axis's taps plainly, in an unrolled loop.
_MOST_UNROLLED_TAPS = 32
# A small tensor's cell is shared by a team from this many taps on.
_TAPS_FOR_A_TEAM = 2**10
_TAPS_PER_WORKER = 64
_TAPS_PER_TURN = 16  # as in resample_long.cl


def plan_gather(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, *, transposed: bool
) -> list[Launch]:
    gather = _Gather(desc, axes, transposed)
    is_large = tuning.is_large(desc.tensors.values())
    if is_large and max(gather.most_taps) <= _MOST_UNROLLED_TAPS:
        return [tiled_launch(desc, axes, tuning, transposed) or gather.strided(tuning)]
    if is_large or math.prod(gather.most_taps) >= _TAPS_FOR_A_TEAM:
        return [gather.long(tuning)]
    return [gather.plain()]


class _Gather:
    """The tables of gather_cell.cl, and a launch for each kernel that uses them."""

    def __init__(self, desc: OperatorDesc, axes: Sequence[AxisMap], transposed: bool) -> None:
        self._names = tuple(desc.tensors)
        self._source, self._target = source, target = desc.tensors.values()
        self._is_weighted = axes[-1].pick is Pick.LINEAR
        # The batch of a rank-5 tensor stays in front, where the kernels expect no taps.
        batch = range(len(axes) - _KERNEL_AXES + 1)
        self._order = [*batch, *(axis for axis in memory_order(target) if axis not in batch)]
        touched = [axis for axis in self._order if not axes[axis].is_identity]
        self._tables = tables = tabulate([axes[axis] for axis in touched], transposed)
        starts = dict(zip(touched, tables.starts, strict=True))

        unused = _KERNEL_AXES - len(axes)
        self._rows, self.most_taps = [(1, 0, 0, _UNTOUCHED)] * unused, [1] * unused
        for axis in self._order:
            size, start = target.Sizes[axis], starts.get(axis, _UNTOUCHED)
            strides = source.element_strides[axis], target.element_strides[axis]
            self._rows.append((size, *strides, start))
            self.most_taps.append(int(tables.taps[start : start + size, 1].max(initial=1)))

    def plain(self) -> Launch:
        files = [*_FILES, "long_sum.cl", "resample.cl"]
        kernel = assemble("resample_gather", self._target.DataType, files, {})
        return Launch(kernel, self._arguments(), self._target.element_count)

    def long(self, tuning: Tuning) -> Launch:
        height, width = self.most_taps[-2:]
        team = min(tuning.tile_workers, power_of_two_from(height * width / _TAPS_PER_WORKER))
        team_width = min(team, power_of_two_from(width / _TAPS_PER_TURN))
        files, workers = [*_FILES, "long_sum.cl", "resample_long.cl"], tuning.tile_workers
        return Launch(
            assemble("resample_long", self._target.DataType, files, {"WORKERS": workers}),
            (*self._arguments(), np.uint32(team // team_width), np.uint32(team_width)),
            self._target.element_count * team,
            workers,
        )

    def strided(self, tuning: Tuning) -> Launch:
        source, target = self._source, self._target
        size, *_, start = self._rows[-1]
        lanes = lanes_for(size, target, tuning) if start == _UNTOUCHED else 1
        inner, outer = (
            [along(part, tensor.Sizes, tensor) for tensor in (source, target)]
            for part in (self._order[-1:], self._order[:-1])
        )
        most = " : ".join(f"(axis) == {n} ? {taps}" for n, taps in enumerate(self.most_taps))
        defines = chunk_macros(lanes, target, inner, outer)
        defines |= {"SHAPE": initialiser(self._rows), "MOST(axis)": f"({most} : 0)"}
        defines |= {"WEIGHTED": int(self._is_weighted)}
        files = [*_FILES, "chunks.cl", "resample_strided.cl"]
        chunks = target.element_count // lanes
        return Launch(
            assemble("resample_strided", target.DataType, files, defines),
            (*self._names, self._tables.taps, self._tables.weights, np.uint32(chunks)),
            chunks,
        )

    def _arguments(self) -> tuple[Argument, ...]:
        tables = np.array(self._rows, np.uint32), self._tables.taps, self._tables.weights
        return (*self._names, *tables, np.uint32(self._target.element_count))
