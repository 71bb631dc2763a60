"""Plans a convolution as a matrix product: convolution/as_product.cl."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gradview.core.axes import with_size
from gradview.core.launch import Launch, Scratch, Way, scratch_limit
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.convolution.shape import fewest_taps, input_axis, macros_of, operands_of
from gradview.planning.copying import Box, box_in, copy_box
from gradview.planning.eights import (
    InEights,
    lies_in_eights,
    suits_matrix_units,
    ways_in_eights,
    whole_eights,
)
from gradview.planning.product import Description, product_ways
from gradview.planning.product_on_a_gpu import BYTES_PER_CYCLE, LAUNCH_CYCLES
from gradview.planning.product_sums import Product

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc

# Fewer channels than this do not fill a tile's depth by themselves.
_CHANNELS_FOR_A_RUN = 12
# On a GPU, for each cell of a window: if a step has one tap, and if each term has its own.
_CYCLES_TO_FIND_A_CELL, _CYCLES_TO_FIND_A_TAP = 0.1, 0.33
# Rearranging a filter takes as long as reading its bytes this many times.
_PASSES_TO_ARRANGE = 20
_MATRIX_DEPTH = 32


def as_product(desc: "ConvolutionDesc") -> Product:
    x, y, groups = desc.InputTensor, desc.OutputTensor, desc.GroupCount
    channels, taps = x.Sizes[1] // groups, math.prod(desc.FilterTensor.Sizes[2:])
    runs = taps if channels >= _CHANNELS_FOR_A_RUN else 1
    return Product(
        batches=groups,
        rows=y.Sizes[1] // groups,
        columns=y.element_count // y.Sizes[1],
        run_length=channels * taps // runs,
        runs=runs,
        right_terms_are_adjacent=x.element_strides[1] < x.element_strides[-1],
        cycles_to_find=(_CYCLES_TO_FIND_A_CELL if runs > 1 else _CYCLES_TO_FIND_A_TAP) * (taps > 1),
        taps=taps,
        fewest_taps=math.prod(fewest_taps(desc, axis) for axis in range(desc.DimensionCount)),
    )


def ways_as_product(desc: "ConvolutionDesc", tuning: Tuning) -> Iterator[Way]:
    product = replace(as_product(desc), spare_bytes=scratch_limit(desc.tensors.values()))
    if tuning.is_serial or not _has_long_rows_of_taps(desc):
        yield from _with_channels_first(desc, product, tuning)
    if not tuning.is_serial:
        yield from _with_taps_first(desc, product, tuning)
    if suits_matrix_units(desc.data_type, tuning):
        yield from _in_eights(desc, product, tuning)


def _has_long_rows_of_taps(desc: "ConvolutionDesc") -> bool:
    """As a weight gradient has, whose filter is as large as its input."""
    is_wide = desc.FilterTensor.Sizes[-1] > desc.OutputTensor.Sizes[-1]
    return is_wide and desc.InputTensor.element_strides[-1] == 1


def _described(
    desc: "ConvolutionDesc", w: TensorDesc | None = None, x: TensorDesc | None = None, **own: int
) -> Description:
    file, macros = "convolution/as_product.cl", macros_of(desc, w, x) | own
    return Description("convolution", desc.data_type, file, macros, operands_of(desc))


def _with_channels_first(
    desc: "ConvolutionDesc", product: Product, tuning: Tuning
) -> Iterator[Way]:
    """A step has one tap, so the filter is copied to put that tap's channels side by side."""
    w, memory, copies = arranged_filter(desc, input_axis(desc), tuning)
    x, _, *others = (described := _described(desc, w)).arguments
    taken = w.size_in_bytes * len(copies)
    product = replace(product, spare_bytes=product.spare_bytes - taken)
    cycles = len(copies) * LAUNCH_CYCLES + _PASSES_TO_ARRANGE * taken / BYTES_PER_CYCLE
    for way in product_ways(product, described._replace(arguments=(x, memory, *others)), tuning):
        yield way.after(cycles, lambda: copies)


def _with_taps_first(desc: "ConvolutionDesc", product: Product, tuning: Tuning) -> Iterator[Way]:
    """The filter is read as it lies, which saves a launch."""
    w, inputs = desc.FilterTensor, input_axis(desc)
    product = replace(
        product,
        runs=1,
        cycles_to_find=_CYCLES_TO_FIND_A_TAP * (product.taps > 1),
        run_length=product.terms,
        left_terms_are_adjacent=product.taps > 1 or w.element_strides[inputs] == 1,
        right_terms_are_adjacent=_has_long_rows_of_taps(desc)
        or (product.taps == 1 and product.right_terms_are_adjacent),
    )
    return product_ways(product, _described(desc, TAPS_COME_FIRST=1), tuning)


def _in_eights(desc: "ConvolutionDesc", product: Product, tuning: Tuning) -> Iterator[Way]:
    """Each group's input channels come in eights, in the input and in the filter."""
    x, w, groups, inputs = desc.InputTensor, desc.FilterTensor, desc.GroupCount, input_axis(desc)
    channels, copies = x.Sizes[1] // groups, []
    is_padded = channels != (length := whole_eights(channels))
    if is_padded or not lies_in_eights(x, 1):
        (batch, _, *sizes), (step, channel, *steps) = x.Sizes, x.element_strides
        shape = (batch, groups, channels, *sizes), (step, channels * channel, channel, *steps)
        copies.append(copy := InEights("InputTensor", shape, 2))
        step, _, channel, *steps = copy.strides
        x = _at(x, with_size(x.Sizes, 1, groups * length), (step, channel, *steps))
    if is_padded or not lies_in_eights(w, inputs):
        sets, channel = w.Sizes[inputs] // channels, w.element_strides[inputs]
        shape = (
            (w.Sizes[1 - inputs], *w.Sizes[2:], sets, channels),
            (w.element_strides[1 - inputs], *w.element_strides[2:], channels * channel, channel),
        )
        copies.append(copy := InEights("FilterTensor", shape, w.rank))
        step, *steps, _, _ = copy.strides
        strides = (step, 1, *steps) if inputs else (1, step, *steps)
        w = _at(w, with_size(w.Sizes, inputs, sets * length), strides)
    runs = 1 if length % _MATRIX_DEPTH else product.taps
    product = replace(
        product,
        runs=runs,
        run_length=length * product.taps // runs,
        right_terms_are_adjacent=True,
        added_zeros=(length - channels) * product.taps,
    )
    return ways_in_eights(copies, product, _described(desc, w, x), tuning)


def _at(tensor: TensorDesc, sizes: Sequence[int], strides: Sequence[int]) -> TensorDesc:
    """Unchecked, since a copy that is too large is turned down later."""
    return tensor.model_copy(update={"Sizes": tuple(sizes), "Strides": tuple(strides)})


def arranged_filter(
    desc: OperatorDesc, input_axis: int, tuning: Tuning
) -> tuple[TensorDesc, str | Scratch, list[Launch]]:
    """The filter with a tile's terms side by side, its memory, and the copy if that takes one."""
    given = desc.tensors["FilterTensor"]
    if given.element_strides[input_axis] == 1 or given.overlaps_itself:
        return given, "FilterTensor", []
    arranged = _with_terms_adjacent(given, input_axis)
    memory = Scratch(arranged.size_in_bytes)
    target = Box(memory, arranged.element_strides)
    return (
        arranged,
        memory,
        [copy_box(desc, given.Sizes, box_in(desc, "FilterTensor"), target, tuning)],
    )


def _with_terms_adjacent(w: TensorDesc, inputs: int) -> TensorDesc:
    sizes = w.Sizes
    strides, step = [0] * len(sizes), 1
    for axis in (inputs, *range(len(sizes) - 1, 1, -1), 1 - inputs):
        strides[axis], step = step, step * sizes[axis]
    return TensorDesc.packed(sizes, w.DataType).replace(Strides=strides)
