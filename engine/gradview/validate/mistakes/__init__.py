"""The table of known mistakes. To add one, write a function of a case and give it a row here.

The function yields a `Variant` for each way of making the mistake, and nothing for an operator
that the mistake does not apply to.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gradview.core.operator import Family, OperatorDesc
from gradview.validate.evidence import Evidence
from gradview.validate.mistakes import (
    fields,
    layouts,
    leaving_out,
    normalizing,
    resampling,
    selecting,
    summing,
)
from gradview.validate.mistakes.variant import Variant


@dataclass(frozen=True)
class Mistake:
    name: str
    title: str
    fix: str
    ways: tuple[Callable[[Evidence], Iterator[Variant]], ...]
    # Those for which it is tried, unless that is all of them.
    families: tuple[Family, ...] = ()

    def applies_to(self, desc: OperatorDesc) -> bool:
        return not self.families or desc.family in self.families


_POSITION = "p = (o − OutputPixelOffset) / Scale − InputPixelOffset"
_USE_FIELDS = f"Work the position out from the descriptor: {_POSITION}."
_RESAMPLING, _NORMS, _POOLING = (Family.RESAMPLING,), (Family.NORMALIZATION,), (Family.POOLING,)
_GATES, _PRODUCTS = (Family.ACTIVATION, Family.ELEMENT_WISE), (Family.CONVOLUTION, Family.MATRIX)
_SOFTMAXES = (Family.ACTIVATION, Family.REDUCTION)

MISTAKES = (
    Mistake(
        "convention:half-pixel",
        "The half-pixel convention",
        _USE_FIELDS,
        (resampling.half_pixel,),
        _RESAMPLING,
    ),
    Mistake(
        "convention:align-corners",
        "The align-corners convention",
        _USE_FIELDS,
        (resampling.align_corners,),
        _RESAMPLING,
    ),
    Mistake(
        "convention:asymmetric",
        "The asymmetric convention",
        _USE_FIELDS,
        (resampling.asymmetric,),
        _RESAMPLING,
    ),
    Mistake(
        "tie-rule",
        "Another tie rule",
        "Give a tie to one cell: floor(p + 0.5) or what RoundingDirection says in resampling, "
        "and the first maximum in pooling.",
        (resampling.tie_rule, selecting.shared_maxima),
        (*_RESAMPLING, *_POOLING),
    ),
    Mistake(
        "rounding-mode",
        "The position is rounded another way",
        "Take floor(p + 0.5), or follow RoundingDirection where the operator has one.",
        (resampling.rounding_mode,),
        _RESAMPLING,
    ),
    Mistake(
        "exchanged-offsets",
        "The two offsets are exchanged",
        f"Use {_POSITION}, with the forward pass's fields in a gradient too.",
        (resampling.exchanged_offsets,),
        _RESAMPLING,
    ),
    Mistake(
        "reciprocal-scale",
        "The scale is upside down",
        "Divide the output index by Scales, which are the forward pass's in a gradient too.",
        (resampling.reciprocal_scale,),
        _RESAMPLING,
    ),
    Mistake(
        "scale-from-sizes",
        "The scale comes from the sizes",
        "Use Scales as they are given, since they need not be the ratio of the sizes.",
        (resampling.scale_from_sizes,),
        _RESAMPLING,
    ),
    Mistake(
        "float32-coordinates",
        "Coordinates in float32",
        "If that matters to you, keep the scale as a fraction, and find the cell and the "
        "remainder with integers.",
        (resampling.float32_coordinates,),
        _RESAMPLING,
    ),
    Mistake(
        "missing-clamp",
        "No clamp at the edge",
        "Clamp p to between 0 and size − 1 first, so that the edge cell takes the whole weight.",
        (resampling.missing_clamp,),
        _RESAMPLING,
    ),
    Mistake(
        "gradient-as-resize",
        "The gradient is resized, not summed",
        "Add each incoming cell to the cells that it read in the forward pass, with their weights.",
        (resampling.gradient_as_resize,),
        _RESAMPLING,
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
        "Check each comparison for equal values. A gate such as ReLU's is shut on its limit. "
        "Where a maximum is sought, the first one wins unless AxisDirection is DECREASING.",
        (selecting.greater_or_equal,),
        (*_GATES, *_POOLING, Family.REDUCTION),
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
        (*_GATES, *_POOLING, Family.REDUCTION),
    ),
    Mistake(
        "maximum-from-zero",
        "A maximum that starts at 0",
        "Start from the first real cell, or from −inf.",
        (selecting.maximum_from_zero, normalizing.softmax_peak_from_zero),
        (*_SOFTMAXES, *_POOLING),
    ),
    Mistake(
        "maximum-from-lowest",
        "A maximum that starts at −FLT_MAX",
        "Start from the first real cell, or from an infinity. It matters only for infinite inputs.",
        (selecting.maximum_from_lowest,),
        (*_POOLING, Family.REDUCTION),
    ),
    Mistake(
        "flipped-filter",
        "A flipped filter",
        "Take the filter as it is for CROSS_CORRELATION, and reverse it only for CONVOLUTION.",
        (fields.flipped_filter,),
        (Family.CONVOLUTION,),
    ),
    Mistake(
        "padding-counted",
        "The wrong divisor at the edge",
        "Count padding in the divisor only if IncludePadding is set.",
        (fields.padding_counted,),
        _POOLING,
    ),
    Mistake(
        "transposed-operand",
        "A transposed operand",
        "Read each matrix row by row, and exchange its indices only if TransA or TransB says so.",
        (layouts.transposed_operand,),
        (Family.MATRIX,),
    ),
    Mistake(
        "ignored-field",
        "A field is ignored",
        "Apply that field as the operator's formula says.",
        (fields.ignored_field,),
    ),
    Mistake(
        "antialiased",
        "The resize is antialiased",
        "Blend only the two neighbours of p, also when shrinking.",
        (resampling.antialiased,),
        _RESAMPLING,
    ),
    Mistake(
        "whole-numbers",
        "The result is rounded to whole numbers",
        "Keep the values in floats from the load to the store.",
        (leaving_out.whole_numbers,),
    ),
    Mistake(
        "first-batch-only",
        "Only the first batch is computed",
        "Cover every batch with the work size or a loop, and add the batch's offset to each "
        "tensor.",
        (leaving_out.first_batch_only,),
    ),
    Mistake(
        "short-sum",
        "Part of a sum is left out",
        "Loop over the whole axis, including what is left after the last whole block.",
        (leaving_out.short_sum,),
        (*_SOFTMAXES, *_PRODUCTS),
    ),
    Mistake(
        "bias-repeated",
        "The bias is added more than once",
        "Add the bias once, outside the loops of the sum.",
        (leaving_out.repeated_bias,),
        _PRODUCTS,
    ),
    Mistake(
        "wrong-axis",
        "The wrong axis",
        "Work along the axes that the descriptor names. ACTIVATION_SOFTMAX takes the last.",
        (fields.wrong_axis,),
        (*_SOFTMAXES, *_NORMS, Family.SEQUENCE),
    ),
    Mistake(
        "maximum-not-subtracted",
        "The maximum is not subtracted",
        "Subtract each row's maximum before exp, which changes no result.",
        (normalizing.maximum_not_subtracted,),
        _SOFTMAXES,
    ),
    Mistake(
        "variance-n-minus-1",
        "The variance is divided by N − 1",
        "Divide by N.",
        (normalizing.sample_variance,),
        _NORMS,
    ),
    Mistake(
        "variance-one-pass",
        "The variance is E[x²] − E[x]², in float32",
        "Find the mean first and then sum the squared distances from it, or use Welford's method.",
        (normalizing.one_pass_variance,),
        _NORMS,
    ),
    Mistake(
        "epsilon-outside-root",
        "Epsilon is outside the root",
        "Divide by √(variance + Epsilon).",
        (normalizing.epsilon_outside_root,),
        _NORMS,
    ),
    Mistake(
        "mean-not-subtracted",
        "The mean is not subtracted",
        "Subtract the mean, both from each cell and inside the variance.",
        (normalizing.mean_not_subtracted,),
        _NORMS,
    ),
    Mistake(
        "training-for-inference",
        "Training and inference are mixed up",
        "Only the TRAINING operators let the mean and the variance follow the batch. The "
        "others take them as constants.",
        (normalizing.other_statistics,),
        _NORMS,
    ),
    Mistake(
        "half-gradient",
        "Half the gradient passes on a limit",
        "Pass nothing where the input is exactly 0 in ReLU, or exactly on a bound in a clip.",
        (selecting.half_at_kink,),
        _GATES,
    ),
    Mistake(
        "gate-on-gradient",
        "The gate looks at the gradient",
        "Test InputTensor, and pass InputGradientTensor on.",
        (selecting.gate_on_gradient,),
        _GATES,
    ),
    Mistake(
        "padding-as-zeros",
        "The padding holds zeros",
        "Skip the cells of padding, or fill them with −inf.",
        (selecting.padding_as_zeros,),
        _POOLING,
    ),
    Mistake(
        "indices-per-plane",
        "Indices count within a plane",
        "Count through the whole input, batch and channel included.",
        (selecting.indices_per_plane,),
        _POOLING,
    ),
    Mistake(
        "gate-order",
        "PyTorch's order of gates",
        "DirectML has i, o, f, c in an LSTM, and z, r, h in a GRU.",
        (fields.gate_order,),
        (Family.RECURRENT,),
    ),
    Mistake(
        "pixel-shuffle-order",
        "pixel_shuffle's order of channels",
        "Read channel (dy × BlockSize + dx) × C + c, which ONNX calls DCR.",
        (layouts.pixel_shuffle_order,),
        (Family.MOVEMENT,),
    ),
    Mistake(
        "opposite-flag",
        "A flag is the wrong way round",
        "Follow that flag as the operator's formula says.",
        (fields.opposite_flag,),
        (*_NORMS, Family.RECURRENT, Family.SEQUENCE),
    ),
)
