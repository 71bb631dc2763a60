"""Plans convolution/direct.cl, which serves GPUs where a product's tiles would be part empty."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gradview.core.launch import Launch, Way, ceil_div, even_share, power_of_two_from
from gradview.core.tuning import Tuning
from gradview.operators.convolution.shape import fewest_taps, macros_of, operands_of
from gradview.planning.product_on_a_gpu import BYTES_PER_CYCLE, WARP, cycles_in_waves
from gradview.planning.product_sums import is_within_tolerance
from gradview.planning.source import assemble

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc

_MOST_SUMS, _MOST_OUTPUTS, _MOST_ROWS = 64, 16, 8
_MOST_TAPS_ON_AN_AXIS, _MOST_PATCH_ROWS, _MOST_BLOCK_CHANNELS = 16, 96, 32
# In multiply-adds. A longer loop would not stay in the cache for instructions.
_LONGEST_LOOP, _SHORTEST_LOOP = 2048, 256
_WORKERS, _MANY_SUMS = 128, 48
# A compute unit's. These figures are fitted as those of planning/product_on_a_gpu.py are.
_REGISTERS, _INSTRUCTIONS_PER_CYCLE, _MOST_RESIDENT = 2**16, 76, 16
# In multiply-adds.
_COST_OF_A_CELL, _COST_OF_A_WEIGHT, _COST_OF_A_STORE = 3, 0.14, 26
_CYCLES_TO_LOAD, _CYCLES_FOR_WEIGHTS = 600, 1100


class _Axis(NamedTuple):
    taps: int
    fewest_taps: int
    cells: int
    stride: int
    dilation: int
    padding: int

    def shifts(self, cells: int, is_backward: bool) -> list[int]:
        """As find_shift in the kernel, for each pair of a cell and a tap that are joined."""
        offsets = [tap * self.dilation - self.padding for tap in range(self.taps)]
        if not is_backward:
            return [n * self.stride + offset for n in range(cells) for offset in offsets]
        gaps = (n - offset for n in range(cells) for offset in offsets)
        return [gap // self.stride for gap in gaps if gap % self.stride == 0]


def direct_ways(desc: "ConvolutionDesc", tuning: Tuning) -> Iterator[Way]:
    is_backward, taps = desc.Direction == "BACKWARD", desc.FilterTensor.Sizes[2:]
    if desc.DimensionCount > 2 or max(*taps, *desc.Strides) > _MOST_TAPS_ON_AN_AXIS:
        return
    if tuning.tile_workers < WARP or (not is_backward and any(desc.OutputPadding)):
        return
    fewest = [fewest_taps(desc, axis) for axis in range(desc.DimensionCount)]
    fields = desc.OutputTensor.Sizes[2:], desc.Strides, desc.Dilations, desc.StartPadding
    down, across = [_Axis(1, 1, 1, 1, 1, 0), *map(_Axis, taps, fewest, *fields)][-2:]
    outputs = desc.OutputTensor.Sizes[1] // desc.GroupCount
    period, columns = (down.stride, across.stride) if is_backward else (1, 1)
    for own in {even_share(outputs, most) for most in (_MOST_OUTPUTS, 8, 4)}:
        tallest = min(_MOST_ROWS, _MOST_SUMS // (own * columns)) // period
        for most in {tallest, tallest // 2, tallest // 4} - {0}:
            rows = period * even_share(ceil_div(down.cells, period), most)
            if way := _way(desc, down, across, (own, rows, columns), tuning):
                yield way


def _way(
    desc: "ConvolutionDesc", down: _Axis, across: _Axis, item: tuple[int, int, int], tuning: Tuning
) -> Way | None:
    (outputs, rows, columns), groups = item, desc.GroupCount
    is_backward, channels = desc.Direction == "BACKWARD", desc.InputTensor.Sizes[1] // groups
    shifts, taps = down.shifts(rows, is_backward), down.taps * across.taps
    room = tuning.local_memory_bytes // 4 // (4 * taps * outputs)
    blocks = _blocks(down, across, channels, min(room, _MOST_BLOCK_CHANNELS))
    if not blocks or max(shifts) - min(shifts) >= _MOST_PATCH_ROWS:
        return None
    batch, all_outputs = desc.OutputTensor.Sizes[:2]
    places = batch * ceil_div(down.cells, rows) * ceil_div(across.cells, columns)
    workers = max(WARP, min(_WORKERS, tuning.tile_workers, power_of_two_from(places)))
    output_blocks = ceil_div(all_outputs // groups, outputs)
    count = groups * output_blocks * ceil_div(places, workers)
    multiply_adds = across.taps * len(shifts) * outputs
    is_short = (is_backward and columns > 1) or multiply_adds <= _LONGEST_LOOP
    sums, is_one_block = math.prod(item), blocks == (channels, False)
    is_in_memory = sums >= _MANY_SUMS and not is_one_block and not blocks[1]
    # A power of two: unrolling by three, NVIDIA's compiler (driver 580) runs past the loop's end.
    unrolled = power_of_two_from(min(4, blocks[0], _SHORTEST_LOOP / multiply_adds))
    macros: dict[str, int | str] = {
        "IS_BACKWARD": int(is_backward),
        "TAP_ROWS": down.taps,
        "TAP_COLUMNS": across.taps,
        "STEPS_DOWN": f"{down.stride}, {down.dilation}, {down.padding}",
        "STEPS_ACROSS": f"{across.stride}, {across.dilation}, {across.padding}",
        "ITEM_OUTPUTS": outputs,
        "ITEM_ROWS": rows,
        "ITEM_COLUMNS": columns,
        "FIRST_ROW": f"({min(shifts)})",
        "PATCH_ROWS": max(shifts) - min(shifts) + 1,
        "BLOCK_CHANNELS": blocks[0],
        "BLOCKS_ARE_COLUMNS": int(blocks[1]),
        "TOTALS_ARE_IN_MEMORY": int(is_in_memory),
        "CHANNELS_UNROLLED": unrolled,
        "COLUMNS_UNROLLED": across.taps if is_short else 1,
        "OUTPUT_BLOCKS": output_blocks,
        "PLACES": f"{places}u",
        "WORKERS": workers,
    }

    cells = across.taps * len(set(shifts))
    work = multiply_adds + _COST_OF_A_CELL * cells + _COST_OF_A_WEIGHT * taps * outputs
    work = channels * work + _COST_OF_A_STORE * sums
    registers = 50 + int(sums * (1.7 if is_one_block or is_in_memory else 2.7))
    resident = min(_REGISTERS // (registers * workers), _MOST_RESIDENT)
    waits = _CYCLES_TO_LOAD * channels / unrolled + _CYCLES_FOR_WEIGHTS * ceil_div(
        channels, blocks[0]
    )
    busy = work * workers / _INSTRUCTIONS_PER_CYCLE
    cycles = cycles_in_waves(count, resident, busy, work + waits, tuning)
    cycles = max(cycles, desc.cost.bytes_moved / BYTES_PER_CYCLE)
    return Way(cycles, partial(_launches, desc, macros, count, workers))


def _launches(
    desc: "ConvolutionDesc", macros: dict[str, int | str], groups: int, workers: int
) -> list[Launch]:
    files = ["convolution/direct.cl"]
    kernel = assemble("convolution_direct", desc.data_type, files, macros_of(desc) | macros)
    return [Launch(kernel, operands_of(desc), groups * workers, workers)]


def _blocks(down: _Axis, across: _Axis, channels: int, most: int) -> tuple[int, bool] | None:
    """The channels that are copied at a time, and whether each column of taps closes a block."""
    rows, columns = np.ogrid[down.fewest_taps : down.taps + 1, across.fewest_taps : across.taps + 1]
    terms = channels * rows * columns
    for block in (even_share(channels, each) for each in range(most, 0, -1)):
        if is_within_tolerance(block * rows * columns + ceil_div(channels, block) - 2, terms):
            return block, False
    if most and is_within_tolerance(rows + channels * columns - 2, terms):
        return even_share(channels, most), True
    return None
