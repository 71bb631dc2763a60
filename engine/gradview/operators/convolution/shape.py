"""What all of CONVOLUTION's kernels are told: the structs of convolution/shape.cl, and operands."""

from typing import TYPE_CHECKING, Any

from gradview.core.launch import Argument, ceil_div
from gradview.core.tensor import TensorDesc
from gradview.planning.fixed import index_macro, initialiser
from gradview.planning.fusion import fused_macro, fused_parameters

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc

_SPATIAL_AXES = 3
_UNUSED_AXIS = (1, 1, 1, 1, 1, 1, 0, 0, 0, 0)


def operands_of(desc: "ConvolutionDesc") -> tuple[Argument, ...]:
    bias = "BiasTensor" if desc.BiasTensor else None
    fused = fused_parameters(desc.FusedActivation)
    return ("InputTensor", "FilterTensor", bias, "OutputTensor", fused)


def macros_of(
    desc: "ConvolutionDesc", w: TensorDesc | None = None, x: TensorDesc | None = None
) -> dict[str, int | str]:
    return {
        **fused_macro(desc.FusedActivation),
        **fixed_shape(desc, w or desc.FilterTensor, x),
        "HAS_BIAS": int(desc.BiasTensor is not None),
    }


def input_axis(desc: "ConvolutionDesc") -> int:
    """The filter's axis of input channels."""
    return 0 if desc.Direction == "BACKWARD" else 1


def fewest_taps(desc: "ConvolutionDesc", axis: int) -> int:
    """No more than the taps that fall on the input, for any cell that has some."""
    taps, dilation = desc.FilterTensor.Sizes[2 + axis], desc.Dilations[axis]
    size, start, end = desc.InputTensor.Sizes[2 + axis], desc.StartPadding, desc.EndPadding
    if desc.Direction == "BACKWARD":
        if dilation > 1 or desc.Strides[axis] > 1 or desc.OutputPadding[axis]:
            return 1
        return min(taps, size, start[axis] + 1, end[axis] + 1)
    lost = [ceil_div(pads[axis], dilation) for pads in (start, end)]
    overhangs_both_ends = (taps - 1) * dilation > size
    return max(1, taps - (sum(lost) if overhangs_both_ends else max(lost)))


def fixed_shape(
    desc: "ConvolutionDesc", w: TensorDesc, x: TensorDesc | None = None
) -> dict[str, str]:
    axes = zip(desc.OutputTensor.Sizes[2:], desc.Strides, w.Sizes[2:], desc.Dilations, strict=True)
    reach = max(
        *desc.StartPadding, *(size * stride + taps * gap for size, stride, taps, gap in axes)
    )
    return {
        "SHAPE": initialiser(convolution_shape(desc, w, x)),
        **index_macro(desc.tensors.values(), reach),
    }


def _axis(desc: "ConvolutionDesc", x: TensorDesc, w: TensorDesc, axis: int) -> tuple[int, ...]:
    tensors = x, w, desc.OutputTensor
    without_terms = desc.OutputPadding[axis] if desc.Direction == "FORWARD" else 0
    return (
        *(tensor.Sizes[2 + axis] for tensor in tensors),
        desc.OutputTensor.Sizes[2 + axis] - without_terms,
        desc.Strides[axis],
        desc.Dilations[axis],
        desc.StartPadding[axis],
        *(tensor.element_strides[2 + axis] for tensor in tensors),
    )


def convolution_shape(
    desc: "ConvolutionDesc", w: TensorDesc, x: TensorDesc | None = None
) -> list[Any]:
    """`w` and `x` may be copies of the filter and the input, at other strides."""
    x, y = x or desc.InputTensor, desc.OutputTensor
    groups, inputs = desc.GroupCount, input_axis(desc)
    return [
        *[_UNUSED_AXIS] * (_SPATIAL_AXES - desc.DimensionCount),
        *(_axis(desc, x, w, axis) for axis in range(desc.DimensionCount)),
        desc.Direction == "BACKWARD",
        desc.Mode == "CONVOLUTION",
        y.Sizes[1],
        x.Sizes[1] // groups,
        y.Sizes[1] // groups,
        *x.element_strides[:2],
        *y.element_strides[:2],
        # The filter's first axis runs through all groups: over outputs, or in BACKWARD over inputs.
        w.Sizes[0] // groups * w.element_strides[0] if groups > 1 else 0,
        w.element_strides[inputs],
        w.element_strides[1 - inputs],
        desc.BiasTensor.element_strides[1] if desc.BiasTensor else 0,
    ]
