"""Plans resampling in either direction as a gather driven by per-axis tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array, TensorDesc
from gradview.planning.axis_map import AxisMap, Pick
from gradview.planning.launch import Launch, Tuning, assemble, ceil_div

_KERNEL_AXES = 5  # AXES in resample.cl
_UNTOUCHED = 0xFFFFFFFF  # UNTOUCHED in resample.cl
_MOST_UNROLLED_TAPS = 32


@dataclass(frozen=True)
class _Tables:
    """`taps` holds the Taps structs of all tabled axes, end to end."""

    taps: Array
    weights: Array
    starts: list[int]
    most_taps: list[int]


def plan_gather(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, *, transposed: bool
) -> list[Launch]:
    source, target = desc.tensors.values()
    is_large = source.element_count + target.element_count >= tuning.specialise_from
    if is_large and _only_resamples_planes(source, target, axes):
        tables = _tabulate(axes[-2:], transposed)
        if max(tables.most_taps) <= _MOST_UNROLLED_TAPS:
            return [_planes_launch(desc, tables, axes[-1].pick)]
    return [_general_launch(desc, axes, transposed)]


def _only_resamples_planes(source: TensorDesc, target: TensorDesc, axes: Sequence[AxisMap]) -> bool:
    return (
        len(axes) >= 2
        and all(axis.is_identity for axis in axes[:-2])
        and not all(axis.is_identity for axis in axes)
        and source.is_packed
        and target.is_packed
    )


def _tabulate(axes: Sequence[AxisMap], transposed: bool) -> _Tables:
    # Weight 0 is the 1 of untouched axes. The first Taps only keeps the table from being empty.
    taps, weights = [np.zeros((1, 3), np.int64)], [np.ones(1)]
    starts, most_taps = [], []
    for axis in axes:
        outputs, inputs, link_weights = axis.links
        targets, sources = (inputs, outputs) if transposed else (outputs, inputs)
        # Positions only grow along an axis, so each target's sources are consecutive.
        order = np.argsort(targets, kind="stable")
        counts = np.bincount(targets, minlength=axis.input_size if transposed else 0)
        first_link = np.cumsum(counts) - counts
        first_source = sources[order].take(first_link, mode="clip")
        starts.append(sum(map(len, taps)))
        most_taps.append(int(counts.max()))
        taps.append(np.stack([first_source, counts, first_link + sum(map(len, weights))], axis=1))
        weights.append(link_weights[order])
    # A weight that underflowed to zero would turn an infinite value into NaN.
    normal_weights = np.maximum(np.concatenate(weights), np.finfo(np.float32).tiny)
    return _Tables(
        np.concatenate(taps).astype(np.uint32), normal_weights.astype(np.float32), starts, most_taps
    )


def _general_launch(desc: OperatorDesc, axes: Sequence[AxisMap], transposed: bool) -> Launch:
    source, target = desc.tensors.values()
    tables = _tabulate([axis for axis in axes if not axis.is_identity], transposed)
    starts = iter(tables.starts)
    table_of = [_UNTOUCHED if axis.is_identity else next(starts) for axis in axes]
    rows = zip(target.Sizes, source.element_strides, target.element_strides, table_of, strict=True)
    padding = [(1, 0, 0, _UNTOUCHED)] * (_KERNEL_AXES - len(axes))
    return Launch(
        assemble("resample_gather", target.DataType, ["taps.cl", "resample.cl"], {}),
        (*desc.tensors, np.array([*padding, *rows], np.uint32), tables.taps, tables.weights),
        target.element_count,
    )


def _planes_launch(desc: OperatorDesc, tables: _Tables, pick: Pick) -> Launch:
    source, target = desc.tensors.values()
    height, width = target.Sizes[-2:]
    planes = target.element_count // (height * width)
    row_taps, column_taps = tables.most_taps
    planes_per_item = min(planes, _planes_per_item(row_taps * column_taps, target.dtype.itemsize))
    defines = {
        "ROW_TAPS": row_taps,
        "COLUMN_TAPS": column_taps,
        "PLANES": planes_per_item,
        "WEIGHTED": int(pick is Pick.LINEAR),
    }
    sizes = map(np.uint32, (planes, *source.Sizes[-2:], height, width))
    row_start = tables.starts[0]
    return Launch(
        assemble("resample_planes", target.DataType, ["taps.cl", "resample_planes.cl"], defines),
        (*desc.tensors, *sizes, tables.taps[row_start:], tables.weights),
        ceil_div(planes, planes_per_item) * height * width,
    )


def _planes_per_item(taps: int, item_bytes: int) -> int:
    """Enough planes to keep memory busy, few enough to keep their sums in registers."""
    return 8 if taps * item_bytes <= 64 else 4 if taps <= 64 else 2
