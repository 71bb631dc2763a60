"""Plans a CPU's own convolutions: convolution/serial.cl and serial_dots.cl."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gradview.core.launch import PLAIN_SUM_TERMS, ceil_div, even_share
from gradview.core.tuning import MULTIPLY_ADDS_PER_CYCLE, Tuning
from gradview.operators.convolution.patches import (
    LANES,
    Patch,
    Reach,
    cycles_to_copy,
    patches_for,
)
from gradview.planning.fixed import initialiser
from gradview.planning.product_sums import Product, is_within_tolerance

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc

# Channels by vectors, or by columns, that fit sixteen registers. And their speed, against the best.
_ITEMS = {(6, 2): 1.0, (4, 3): 0.95, (3, 3): 0.8, (2, 4): 0.7, (1, 8): 0.45}
_DOT_ITEMS = {(4, 3): 1.0, (3, 3): 0.85, (2, 4): 0.7, (1, 9): 0.45, (8, 1): 0.5, (1, 1): 0.1}
# In floats: what should stay in a core's first cache, and what in its second.
_NEAR_CELLS, _FAR_CELLS = 6 * 2**10, 40 * 2**10
_MOST_POSITIONS, _MOST_TAPS = 768, 512
# Below this share of the core's arithmetic, a tiled product does better if it fills its tiles.
_LEAST_SHARE, _FULL_PRODUCT_ROWS = 0.25, 16


class SerialPlan(NamedTuple):
    name: str
    file: str
    macros: dict[str, int | str]
    work_items: int
    leaves_nan_to_mend: bool = False


class _Axis(NamedTuple):
    filter_size: int
    output_size: int
    stride: int
    dilation: int
    padding: int
    filter_step: int


class _Choice(NamedTuple):
    cycles: float
    work_items: int
    patch: Patch
    macros: dict[str, int]


def serial_plan(desc: "ConvolutionDesc", product: Product, tuning: Tuning) -> SerialPlan | None:
    """None where neither kernel suits."""
    if desc.DimensionCount > 2 or (desc.Direction == "FORWARD" and any(desc.OutputPadding)):
        return None
    w, y = desc.FilterTensor, desc.OutputTensor
    fields = desc.Strides, desc.Dilations, desc.StartPadding, w.element_strides[2:]
    axes = [_Axis(1, 1, 1, 1, 0, 0), *map(_Axis, w.Sizes[2:], y.Sizes[2:], *fields)][-2:]
    cells = math.prod(y.Sizes[2:])
    if desc.Direction == "FORWARD" and cells < product.taps:
        return _along_filter(desc, axes, product, tuning) if cells <= _MOST_TAPS else None
    return _along_output(desc, axes, product, tuning) if product.taps <= _MOST_TAPS else None


def _along_output(
    desc: "ConvolutionDesc", axes: list[_Axis], product: Product, tuning: Tuning
) -> SerialPlan | None:
    is_backward = desc.Direction == "BACKWARD"
    if is_backward and math.prod(desc.Strides) > _MOST_TAPS:
        return None
    by_axis = [_phases(axis, is_backward, desc.Mode == "CONVOLUTION") for axis in axes]
    down, across = (
        Reach(
            ceil_div(axis.output_size, len(own)),
            1 if is_backward else axis.stride,
            [offset for phase in own for offset, _ in phase],
        )
        for axis, own in zip(axes, by_axis, strict=True)
    )
    phases = [list(itertools.product(*pair)) for pair in itertools.product(*by_axis)]
    inputs, outputs = desc.InputTensor.Sizes[1] // desc.GroupCount, product.rows
    planes = desc.InputTensor.Sizes[0] * desc.GroupCount
    blocks = list(_blocks(inputs, max(map(len, phases)), product.fewest_taps))

    def choices() -> Iterator[_Choice]:
        for (rows, vectors), speed in _ITEMS.items():
            patches = patches_for(down, across, vectors * LANES, _MOST_POSITIONS)
            for patch in patches if rows <= outputs else ():
                fitting = (b for b in blocks if b[0] == 1 or b[0] * patch.cells <= _NEAR_CELLS)
                if patch.cells > _FAR_CELLS or not (
                    block := max(fitting, key=math.prod, default=())
                ):
                    continue
                for channels in _shares(outputs, _FAR_CELLS // patch.positions, rows):
                    # Joining the totals costs about three terms.
                    terms = inputs * product.taps * (1 + 3 / math.prod(block))
                    cycles = channels * patch.positions * terms / MULTIPLY_ADDS_PER_CYCLE / speed
                    cycles += inputs * len(phases) * patch.cycles_to_fill
                    macros = {"TILE_CHANNELS": channels, "ITEM_CHANNELS": rows}
                    macros |= {"ITEM_VECTORS": vectors, "UNROLL": min(block[0], 2)}
                    macros |= {"BLOCK_CHANNELS": block[0], "BLOCK_TAPS": block[1]}
                    items = planes * patch.tiles * ceil_div(outputs, channels)
                    yield _Choice(cycles, items, patch, macros)

    useful = product.multiply_adds // len(phases)
    if not (best := _soonest(choices(), product, useful, tuning)):
        return None
    taps = [
        (best.patch.start_of(y, x), y_weight + x_weight)
        for (y, y_weight), (x, x_weight) in itertools.chain(*phases)
    ]
    macros = {
        **best.macros,
        **best.patch.macros,
        "OUTPUT_STRIDE_Y": len(by_axis[0]),
        "OUTPUT_STRIDE_X": len(by_axis[1]),
        "TAPS": initialiser(taps),
        "FIRST_TAPS": initialiser([0, *itertools.accumulate(map(len, phases))]),
    }
    return SerialPlan("convolution_serial", "convolution/serial.cl", macros, best.work_items)


def _phases(axis: _Axis, is_backward: bool, is_flipped: bool) -> list[list[tuple[int, int]]]:
    """For each phase of the output, each tap's offset in the input and in the filter."""
    phases: list[list[tuple[int, int]]] = [[] for _ in range(axis.stride if is_backward else 1)]
    for tap in range(axis.filter_size):
        shift = tap * axis.dilation - axis.padding
        weight = (axis.filter_size - 1 - tap if is_flipped else tap) * axis.filter_step
        phases[shift % len(phases)].append(
            (-(shift // axis.stride) if is_backward else shift, weight)
        )
    return phases


def _blocks(channels: int, taps: int, fewest_taps: int) -> Iterator[tuple[int, int]]:
    """The channels and taps of each block of terms that keeps every sum within its tolerance."""
    real = np.arange(min(fewest_taps, taps), taps + 1)
    for some_taps in sorted({even_share(taps, most) for most in range(1, taps + 1)}, reverse=True):
        for some in sorted(
            {even_share(channels, most) for most in range(1, min(channels, 64) + 1)}
        ):
            blocks = ceil_div(channels, some) * np.minimum(real, ceil_div(taps, some_taps))
            additions = some * np.minimum(real, some_taps) + blocks - 2
            if is_within_tolerance(additions, real * channels):
                yield some, some_taps


def _along_filter(
    desc: "ConvolutionDesc", axes: list[_Axis], product: Product, tuning: Tuning
) -> SerialPlan | None:
    down, across = (
        Reach(a.filter_size, a.dilation, [o * a.stride - a.padding for o in range(a.output_size)])
        for a in axes
    )
    batches, inputs = desc.InputTensor.Sizes[0], desc.InputTensor.Sizes[1] // desc.GroupCount
    taps = list(itertools.product(down.offsets, across.offsets))
    fewest_terms = max(inputs * product.fewest_taps, PLAIN_SUM_TERMS + 1)

    def choices() -> Iterator[_Choice]:
        for patch in patches_for(down, across, LANES, _MOST_POSITIONS):
            steps, vectors = inputs * patch.tiles, patch.positions // LANES
            if not is_within_tolerance(vectors + steps + 1, fewest_terms):
                continue
            for (rows, columns), speed in _DOT_ITEMS.items():
                for channels in _shares(product.rows, _FAR_CELLS // 2 // patch.positions, rows):
                    most = _FAR_CELLS // max(2 * patch.cells, channels * len(taps) * LANES)
                    for some in _shares(batches, most, 1):
                        width = ceil_div(some * len(taps), columns) * columns
                        cycles = channels * width * (vectors + 4) / 2 / speed
                        cycles += channels * patch.height * cycles_to_copy(patch.width)
                        cycles += some * patch.cycles_to_fill
                        macros = {"TILE_CHANNELS": channels, "TILE_BATCHES": some}
                        macros |= {"ITEM_CHANNELS": rows, "ITEM_COLUMNS": columns, "COLUMNS": width}
                        items = ceil_div(batches, some) * ceil_div(product.rows, channels)
                        yield _Choice(cycles * steps, desc.GroupCount * items, patch, macros)

    if not (best := _soonest(choices(), product, product.multiply_adds, tuning)):
        return None
    patch, within = best.patch, [best.patch.start_of(*tap) for tap in taps]
    starts = [n * patch.cells + at for n in range(best.macros["TILE_BATCHES"]) for at in within]
    macros = {
        **best.macros,
        **patch.macros,
        "BATCHES": batches,
        "COLUMN_STARTS": initialiser(starts),
    }
    file = "convolution/serial_dots.cl"
    return SerialPlan("convolution_dots", file, macros, best.work_items, leaves_nan_to_mend=True)


def _shares(total: int, most: int, multiple: int) -> list[int]:
    """Sizes of equal parts, from the largest that fits down by halves."""
    limits = (min(most, total) >> halvings for halvings in range(5))
    return sorted({even_share(total, limit, multiple) for limit in limits if limit})


def _soonest(
    choices: Iterator[_Choice], product: Product, multiply_adds: int, tuning: Tuning
) -> _Choice | None:
    def duration(choice: _Choice) -> float:
        return choice.cycles * ceil_div(choice.work_items, tuning.compute_units)

    if not (best := min(choices, key=duration, default=None)):
        return None
    share = multiply_adds / MULTIPLY_ADDS_PER_CYCLE / (best.cycles * best.work_items)
    return best if share >= _LEAST_SHARE * min(1, product.rows / _FULL_PRODUCT_ROWS) else None
