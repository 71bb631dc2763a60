"""Plans CONVOLUTION: the Axis and Convolution structs of convolution.cl."""

from typing import TYPE_CHECKING

import numpy as np

from gradview.descriptors.tensor import Array
from gradview.planning.fusion import fused_macro, fused_parameters
from gradview.planning.launch import Launch, assemble

if TYPE_CHECKING:
    from gradview.operators.convolution import ConvolutionDesc

_FILES = ["activation.cl", "long_sum.cl", "convolution.cl"]
_SPATIAL_AXES = 3
_UNUSED_AXIS = (1, 1, 1, 1, 1, 1, 0, 0, 0, 0)


def _axis(desc: "ConvolutionDesc", axis: int) -> tuple[int, ...]:
    tensors = desc.InputTensor, desc.FilterTensor, desc.OutputTensor
    without_terms = desc.OutputPadding[axis] if desc.Direction == "FORWARD" else 0
    return (
        *(tensor.Sizes[2 + axis] for tensor in tensors),
        desc.OutputTensor.Sizes[2 + axis] - without_terms,
        desc.Strides[axis],
        desc.Dilations[axis],
        desc.StartPadding[axis],
        *(tensor.element_strides[2 + axis] for tensor in tensors),
    )


def _table(desc: "ConvolutionDesc") -> Array:
    x, y, is_backward = desc.InputTensor, desc.OutputTensor, desc.Direction == "BACKWARD"
    filter_steps = desc.FilterTensor.element_strides[:2]
    fields = [
        *_UNUSED_AXIS * (_SPATIAL_AXES - desc.DimensionCount),
        *(field for axis in range(desc.DimensionCount) for field in _axis(desc, axis)),
        is_backward,
        desc.Mode == "CONVOLUTION",
        y.Sizes[1],
        x.Sizes[1] // desc.GroupCount,
        y.Sizes[1] // desc.GroupCount,
        *x.element_strides[:2],
        *y.element_strides[:2],
        *(filter_steps if is_backward else filter_steps[::-1]),
        desc.BiasTensor.element_strides[1] if desc.BiasTensor else 0,
    ]
    return np.array(fields, np.uint32)


def plan_convolution(desc: "ConvolutionDesc") -> list[Launch]:
    count = desc.OutputTensor.element_count
    arguments = (
        "InputTensor",
        "FilterTensor",
        "BiasTensor" if desc.BiasTensor else None,
        "OutputTensor",
        _table(desc),
        fused_parameters(desc.FusedActivation),
        np.uint32(count),
    )
    kernel = assemble("convolution", desc.data_type, _FILES, fused_macro(desc.FusedActivation))
    return [Launch(kernel, arguments, count)]
