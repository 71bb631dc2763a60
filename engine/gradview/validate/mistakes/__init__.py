"""The table of known mistakes. To add one, write a function of a case and give it a row here.

The function yields a `Variant` for each way of making the mistake, and nothing for an operator
that the mistake does not apply to.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gradview.validate.case import Case
from gradview.validate.mistakes import fields, layouts, resampling, selecting, summing
from gradview.validate.mistakes.variant import Variant


@dataclass(frozen=True)
class Mistake:
    name: str
    title: str
    fix: str
    ways: tuple[Callable[[Case], Iterator[Variant]], ...]


_POSITION = "p = (o − OutputPixelOffset) / Scale − InputPixelOffset"
_USE_FIELDS = f"Work the position out from the descriptor: {_POSITION}."

MISTAKES = (
    Mistake(
        "convention:half-pixel", "The half-pixel convention", _USE_FIELDS, (resampling.half_pixel,)
    ),
    Mistake(
        "convention:align-corners",
        "The align-corners convention",
        _USE_FIELDS,
        (resampling.align_corners,),
    ),
    Mistake(
        "convention:asymmetric", "The asymmetric convention", _USE_FIELDS, (resampling.asymmetric,)
    ),
    Mistake(
        "tie-rule",
        "Another tie rule",
        "Give a tie to one cell: floor(p + 0.5) or what RoundingDirection says in resampling, "
        "and the first maximum in pooling.",
        (resampling.tie_rule, selecting.shared_maxima),
    ),
    Mistake(
        "rounding-mode",
        "The position is rounded another way",
        "Take floor(p + 0.5), or follow RoundingDirection where the operator has one.",
        (resampling.rounding_mode,),
    ),
    Mistake(
        "exchanged-offsets",
        "The two offsets are exchanged",
        f"Use {_POSITION}, with the forward pass's fields in a gradient too.",
        (resampling.exchanged_offsets,),
    ),
    Mistake(
        "reciprocal-scale",
        "The scale is upside down",
        "Divide the output index by Scales, which are the forward pass's in a gradient too.",
        (resampling.reciprocal_scale,),
    ),
    Mistake(
        "scale-from-sizes",
        "The scale comes from the sizes",
        "Use Scales as they are given, since they need not be the ratio of the sizes.",
        (resampling.scale_from_sizes,),
    ),
    Mistake(
        "float32-coordinates",
        "Coordinates in float32",
        "If that matters to you, keep the scale as a fraction, and find the cell and the "
        "remainder with integers.",
        (resampling.float32_coordinates,),
    ),
    Mistake(
        "missing-clamp",
        "No clamp at the edge",
        "Clamp p to between 0 and size − 1 first, so that the edge cell takes the whole weight.",
        (resampling.missing_clamp,),
    ),
    Mistake(
        "gradient-as-resize",
        "The gradient is resized, not summed",
        "Add each incoming cell to the cells that it read in the forward pass, with their weights.",
        (resampling.gradient_as_resize,),
    ),
    Mistake(
        "height-width-swapped",
        "Height and width are swapped",
        "Keep the height before the width everywhere: cell (y, x) lies at y × width + x.",
        (resampling.swapped_axes, fields.swapped_windows, layouts.transposed_planes),
    ),
    Mistake(
        "nhwc",
        "NHWC for NCHW",
        "Sizes run N, C, H, W, so a packed cell lies at ((n × C + c) × H + y) × W + x.",
        (layouts.nhwc,),
    ),
    Mistake(
        "strides-ignored",
        "Strides are ignored",
        "Find a cell by adding up index × stride over the axes.",
        (layouts.strides_ignored,),
    ),
    Mistake(
        "overwrite",
        "Overwriting instead of adding",
        "Add up all of a cell's terms: gather them in one work item, or add atomically.",
        (summing.overwrite,),
    ),
    Mistake(
        "half-sum",
        "A sum kept in half precision",
        "Add in float, and round once when storing.",
        (summing.half_sum,),
    ),
    Mistake(
        "greater-or-equal",
        ">= for >",
        "Check each comparison for equal values: a gate is shut on its limit, and the first "
        "maximum wins unless AxisDirection is DECREASING.",
        (selecting.greater_or_equal,),
    ),
    Mistake(
        "mask-multiplied",
        "Multiplied by zero instead of selected",
        "Select, as in `keep ? value : 0`, or skip the term.",
        (selecting.mask_multiplied, resampling.zero_weights),
    ),
    Mistake(
        "nan-ignored",
        "NaN is compared like a number",
        "Test for NaN with isnan before comparing.",
        (selecting.nan_ignored,),
    ),
    Mistake(
        "maximum-from-zero",
        "A maximum that starts at 0",
        "Start from the first real cell, or from −inf.",
        (selecting.maximum_from_zero,),
    ),
    Mistake(
        "flipped-filter",
        "A flipped filter",
        "Take the filter as it is for CROSS_CORRELATION, and reverse it only for CONVOLUTION.",
        (fields.flipped_filter,),
    ),
    Mistake(
        "padding-counted",
        "The wrong divisor at the edge",
        "Count padding in the divisor only if IncludePadding is set.",
        (fields.padding_counted,),
    ),
    Mistake(
        "transposed-operand",
        "A transposed operand",
        "Read each matrix row by row, and exchange its indices only if TransA or TransB says so.",
        (layouts.transposed_operand,),
    ),
    Mistake(
        "ignored-field",
        "A field is ignored",
        "Apply that field as the operator's formula says.",
        (fields.ignored_field,),
    ),
)
