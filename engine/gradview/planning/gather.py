"""Plans resampling in either direction as a gather driven by per-axis tables."""

from collections.abc import Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.planning.axis_map import AxisMap
from gradview.planning.gather_tiled import tiled_launch
from gradview.planning.launch import Launch, Tuning, assemble
from gradview.planning.taps import tabulate

_KERNEL_AXES = 5  # AXES in resample.cl
_UNTOUCHED = 0xFFFFFFFF  # UNTOUCHED in resample.cl


def plan_gather(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, *, transposed: bool
) -> list[Launch]:
    is_large = sum(t.element_count for t in desc.tensors.values()) >= tuning.specialise_from
    tiled = tiled_launch(desc, axes, tuning, transposed) if is_large else None
    return [tiled or _general_launch(desc, axes, transposed)]


def _general_launch(desc: OperatorDesc, axes: Sequence[AxisMap], transposed: bool) -> Launch:
    source, target = desc.tensors.values()
    tables = tabulate([axis for axis in axes if not axis.is_identity], transposed)
    starts = iter(tables.starts)
    table_of = [_UNTOUCHED if axis.is_identity else next(starts) for axis in axes]
    rows = zip(target.Sizes, source.element_strides, target.element_strides, table_of, strict=True)
    padding = [(1, 0, 0, _UNTOUCHED)] * (_KERNEL_AXES - len(axes))
    return Launch(
        assemble("resample_gather", target.DataType, ["taps.cl", "resample.cl"], {}),
        (*desc.tensors, np.array([*padding, *rows], np.uint32), tables.taps, tables.weights),
        target.element_count,
    )
