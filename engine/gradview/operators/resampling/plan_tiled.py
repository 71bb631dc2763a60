"""Plans the two-pass gathers: resampling/tiled.cl with its tile, or resampling/serial.cl."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradview.core.launch import Argument, Launch, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.resampling.axis_map import AxisMap, Pick
from gradview.operators.resampling.taps import Tables, tabulate
from gradview.planning.chunks import BITS_TYPE
from gradview.planning.fixed import initialiser
from gradview.planning.source import assemble

_WIDEST_ACCESS = 16
_FLOAT_BYTES = 4
_CELL_BYTES = _FLOAT_BYTES * 33 / 32  # of a skewed tile
# A work-group reads and writes at most about this many times its tile's bytes.
_TRAFFIC_PER_TILE = 2
_SIZE_MACROS = ("SOURCE_DEPTH", "SOURCE_HEIGHT", "SOURCE_WIDTH", "DEPTH", "HEIGHT", "WIDTH")
# What a worker takes of a row that allows no wide access.
_LOADS_APART, _STORES_APART = 8, 2
_FEW_TAPS = 5
_SERIAL_ROWS = 8
# resampling/serial.cl keeps sixteen rows on its stack.
_WIDEST_SERIAL_ROW = 4096


def tiled_launch(
    desc: OperatorDesc, axes: Sequence[AxisMap], tuning: Tuning, transposed: bool
) -> Launch | None:
    """None unless the tensors are packed, resampled on their last axes, and a row fits."""
    source, target = desc.tensors.values()
    channels = 1
    if not tuning.is_serial and _has_odd_channels_last(desc, axes):
        channels, axes = source.Sizes[1], [axes[0], *axes[2:]]
        source, target = (
            TensorDesc.packed((t.Sizes[0], t.Sizes[2], t.Sizes[3] * channels), t.DataType)
            for t in (source, target)
        )
    widest = _WIDEST_SERIAL_ROW if tuning.is_serial else tuning.local_memory_bytes / _CELL_BYTES
    if not (
        len(axes) >= 2
        and all(axis.is_identity for axis in axes[:-3])
        and not all(axis.is_identity for axis in axes)
        and source.is_packed
        and target.is_packed
        and source.Sizes[-1] <= widest
    ):
        return None
    down, across = (tabulate([axis], transposed) for axis in axes[-2:])
    across = _for_each_channel(across, channels)
    resamples_planes = len(axes) > 2 and not axes[-3].is_identity
    through = tabulate([axes[-3]], transposed) if resamples_planes else None
    sizes = [n for t in (source, target) for n in (t.Sizes[-3] if through else 1, *t.Sizes[-2:])]
    rows = target.element_count // target.Sizes[-1]

    if tuning.is_serial:
        across = replace(across, taps=np.pad(across.taps, ((0, -len(across.taps) % 8), (0, 0))))
        name, tile_rows = "resample_serial", _SERIAL_ROWS
        defines: dict[str, int | str] = {"WIDEST": _WIDEST_SERIAL_ROW}
        fields = [*sizes, rows, across.most_taps]
        shape: Argument = np.array(fields, np.uint32)
        if tuning.is_large([source, target]):
            defines["SHAPE"] = initialiser(fields)
    else:
        is_weighted = axes[-1].pick is Pick.LINEAR
        accesses = _accesses(source, target, channels, down.most_taps)
        loads = ceil_div(source.Sizes[-1], int(accesses["LOAD_LANES"]))
        tile_rows = _tile_rows(source, target, loads, tuning, is_weighted and down.most_taps > 2)
        name, shape = "resample_tiled", np.uint32(rows)
        defines = {
            **dict(zip(_SIZE_MACROS, sizes, strict=True)),
            "PLANE_TAPS": through.most_taps if through else 1,
            "ROW_TAPS": down.most_taps,
            "COLUMN_TAPS": across.most_taps,
            "WEIGHTED": int(is_weighted),
            "WORKERS": tuning.tile_workers,
            "TILE_ROWS": tile_rows,
            "CHANNELS": channels,
            **accesses,
        }
    tables = [each.taps if each else None for each in (through, down, across)]
    tables += [_weights_by_tap(each) if each else None for each in (through, down, across)]
    return Launch(
        assemble(
            name,
            target.DataType,
            [f"resampling/{name.removeprefix('resample_')}.cl"],
            defines,
        ),
        (*desc.tensors, shape, *tables),
        ceil_div(rows, tile_rows) * tuning.tile_workers,
        tuning.tile_workers,
    )


def _has_odd_channels_last(desc: OperatorDesc, axes: Sequence[AxisMap]) -> bool:
    """resampling/strided.cl could read those only one at a time, where a whole row allows more."""

    def is_packed_so(tensor: TensorDesc) -> bool:
        _, channels, height, width = tensor.Sizes
        return tensor.Strides == (height * width * channels, 1, width * channels, channels)

    tensors = desc.tensors.values()
    if len(axes) != 4 or not (axes[0].is_identity and axes[1].is_identity):
        return False
    return all(is_packed_so(tensor) and tensor.Sizes[1] % 4 for tensor in tensors)


def _for_each_channel(across: Tables, channels: int) -> Tables:
    taps = across.taps.repeat(channels, axis=0)
    taps[:, 0] = taps[:, 0] * channels + np.arange(len(taps)) % channels
    return replace(across, taps=taps)


def _tile_rows(
    source: TensorDesc,
    target: TensorDesc,
    loads_per_row: int,
    tuning: Tuning,
    has_many_weights: bool,
) -> int:
    # FLOAT16 with many weights is held back by arithmetic, which a larger tile shares better.
    stretch = 2 if has_many_weights and target.dtype.itemsize == 2 else 1
    rows = target.element_count // target.Sizes[-1]
    bytes_per_row = (source.size_in_bytes + target.size_in_bytes) / rows
    most = min(
        stretch * tuning.tile_bytes / (source.Sizes[-1] * _FLOAT_BYTES),
        tuning.local_memory_bytes / (source.Sizes[-1] * _CELL_BYTES),
        math.ceil(stretch**2 * _TRAFFIC_PER_TILE * tuning.tile_bytes / bytes_per_row),
    )
    if source.Sizes[-1] % 2 == 0:
        return 1 << int(math.log2(max(most, 1)))
    # The loads go round the workers, and a last round that is nearly empty takes as long as any.
    workers, counts = tuning.tile_workers, range(max(1, int(most)), int(most) // 2, -1)
    return min(counts, key=lambda n: (ceil_div(n * loads_per_row, workers) + 0.5) / n)


def _accesses(
    source: TensorDesc, target: TensorDesc, channels: int, row_taps: int
) -> dict[str, int | str]:
    item_bytes, shrinks = target.dtype.itemsize, source.Sizes[-1] >= 2 * target.Sizes[-1]
    widths = {
        "LOAD": math.gcd(source.Sizes[-1], _WIDEST_ACCESS // item_bytes),
        # When rows shrink, one cell's taps already fill the registers.
        "STORE": math.gcd(target.Sizes[-1], 1 if shrinks else 2),
    }
    defines: dict[str, int | str] = {"SKEWED": int(shrinks and channels == 1)}
    # With many taps of FLOAT16, one cell's loads are as many as a worker can have under way.
    is_crowded = item_bytes == 2 and row_taps > _FEW_TAPS
    apart = {"LOAD": 1 if is_crowded else _LOADS_APART, "STORE": 1 if shrinks else _STORES_APART}
    for name, lanes in widths.items():
        defines[f"{name}_APART"] = int(lanes == 1)
        lanes = apart[name] if lanes == 1 else lanes
        defines[f"{name}_LANES"] = lanes
        defines[f"{name}_SUFFIX"] = lanes if lanes > 1 else ""
        defines[f"{name}_BITS"] = BITS_TYPE[lanes * item_bytes]
    return defines


def _weights_by_tap(tables: Tables) -> Array:
    _, counts, weights_at = tables.taps.T
    tap = np.arange(tables.most_taps)[:, np.newaxis]
    return np.where(tap < counts, tables.weights.take(weights_at + tap, mode="clip"), 0)
