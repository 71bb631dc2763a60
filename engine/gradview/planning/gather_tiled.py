"""Chooses the tile of resample_tiled.cl for a shape."""

import math
from collections.abc import Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array
from gradview.planning.axis_map import AxisMap, Pick
from gradview.planning.chunks import BITS_TYPE
from gradview.planning.launch import Launch, assemble, ceil_div
from gradview.planning.taps import Tables, tabulate
from gradview.planning.tuning import Tuning

_WIDEST_ACCESS = 16
_FLOAT_BYTES = 4
_CELL_BYTES = _FLOAT_BYTES * 33 / 32  # of a skewed tile
# A work-group reads and writes at most about this many times its tile's bytes.
_TRAFFIC_PER_TILE = 2


def tiled_launch(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, transposed: bool
) -> Launch | None:
    """None unless the tensors are packed, resampled on their last axes, and a row fits."""
    source, target = desc.tensors.values()
    if not (
        len(axes) >= 2
        and all(axis.is_identity for axis in axes[:-3])
        and not all(axis.is_identity for axis in axes)
        and source.is_packed
        and target.is_packed
        and source.Sizes[-1] * _CELL_BYTES <= tuning.local_memory_bytes
    ):
        return None
    down, across = (tabulate([axis], transposed) for axis in axes[-2:])
    resamples_planes = len(axes) > 2 and not axes[-3].is_identity
    through = tabulate([axes[-3]], transposed) if resamples_planes else None

    (source_height, source_width), (height, width) = source.Sizes[-2:], target.Sizes[-2:]
    item_bytes = target.dtype.itemsize
    load_lanes = math.gcd(source_width, _WIDEST_ACCESS // item_bytes)
    shrinks = source_width >= 2 * width
    # When rows shrink, one cell's taps already fill the registers.
    store_lanes = math.gcd(width, 1 if shrinks else 2)
    rows = target.element_count // width
    bytes_per_row = (source.size_in_bytes + target.size_in_bytes) / rows
    tile_rows = min(
        tuning.tile_bytes // (source_width * _FLOAT_BYTES),
        math.ceil(_TRAFFIC_PER_TILE * tuning.tile_bytes / bytes_per_row),
    )
    tile_rows = 2 ** int(math.log2(max(tile_rows, 1)))
    defines: dict[str, int | str] = {
        "SOURCE_DEPTH": source.Sizes[-3] if through else 1,
        "SOURCE_HEIGHT": source_height,
        "SOURCE_WIDTH": source_width,
        "DEPTH": target.Sizes[-3] if through else 1,
        "HEIGHT": height,
        "WIDTH": width,
        "PLANE_TAPS": through.most_taps if through else 1,
        "ROW_TAPS": down.most_taps,
        "COLUMN_TAPS": across.most_taps,
        "WEIGHTED": int(axes[-1].pick is Pick.LINEAR),
        "SKEWED": int(shrinks and tuning.tile_workers > 1),
        "WORKERS": tuning.tile_workers,
        "TILE_ROWS": tile_rows,
        **_access("LOAD", load_lanes, item_bytes),
        **_access("STORE", store_lanes, item_bytes),
    }
    tables = [each.taps if each else None for each in (through, down, across)]
    tables += [_weights_by_tap(each) if each else None for each in (through, down, across)]
    return Launch(
        assemble("resample_tiled", target.DataType, ["taps.cl", "resample_tiled.cl"], defines),
        (*desc.tensors, np.uint32(rows), *tables),
        ceil_div(rows, tile_rows) * tuning.tile_workers,
        tuning.tile_workers,
    )


def _weights_by_tap(tables: Tables) -> Array:
    _, counts, weights_at = tables.taps.T
    tap = np.arange(tables.most_taps)[:, np.newaxis]
    return np.where(tap < counts, tables.weights.take(weights_at + tap, mode="clip"), 0)


def _access(name: str, lanes: int, item_bytes: int) -> dict[str, int | str]:
    return {
        f"{name}_LANES": lanes,
        f"{name}_SUFFIX": lanes if lanes > 1 else "",
        f"{name}_BITS": BITS_TYPE[lanes * item_bytes],
    }
