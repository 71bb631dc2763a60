"""Plans the normalisations and the gradient of batch normalisation."""

from collections.abc import Sequence

import numpy as np

from gradview.core.activation import Activation
from gradview.core.axes import collapsed
from gradview.core.launch import Argument, Launch, Scratch
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.chunks import plan_cells
from gradview.planning.fusion import fused_macro, fused_parameters
from gradview.planning.groups import Grouping
from gradview.planning.in_registers import launch_in_registers
from gradview.planning.reduction import Reduction

_MOMENTS = Reduction(("normalization/moments.cl", "normalization/find_moments.cl"), state_bytes=8)
_CENTRE, _SPREAD = range(2)
_MOMENTS_BYTES = 12
_PARAMETER_GRADIENTS = Reduction(("normalization/parameter_gradients.cl",), state_bytes=8)


def plan_batch_normalization(
    desc: OperatorDesc, tuning: Tuning, epsilon: float, fused: Activation | None
) -> list[Launch]:
    files, tensors = (
        ["pointwise/activation.cl", "normalization/batch.cl"],
        list(desc.tensors.values()),
    )
    arguments: list[Argument] = [*desc.tensors, np.float32(epsilon), fused_parameters(fused)]
    return [
        plan_cells(
            "batch_normalization",
            files,
            fused_macro(fused),
            tensors,
            tensors[-1],
            arguments,
            tuning,
        )
    ]


def plan_mean_variance_normalization(
    desc: OperatorDesc,
    tuning: Tuning,
    axes: Sequence[int],
    normalize_variance: bool,
    epsilon: float,
    fused: Activation | None,
) -> list[Launch]:
    names = ("InputTensor", "OutputTensor", "ScaleTensor", "BiasTensor")
    x, y = desc.tensors["InputTensor"], desc.tensors["OutputTensor"]
    tensors = [desc.tensors.get(name) for name in names]
    arguments: list[Argument] = [name if name in desc.tensors else None for name in names]
    arguments += [np.uint32(normalize_variance), np.float32(epsilon), fused_parameters(fused)]
    shared, defines = ["pointwise/activation.cl", "normalization/moments.cl"], fused_macro(fused)

    grouping = Grouping([tensor or x for tensor in tensors], axes)
    files = [*shared, "normalization/mean_variance_in_registers.cl"]
    if held := launch_in_registers(
        "normalization_held", files, defines, grouping, arguments, tuning
    ):
        return [held]

    moments = Scratch(grouping.groups * _MOMENTS_BYTES)
    return [
        *_MOMENTS.plan(desc, tuning, axes, ("InputTensor", moments), _CENTRE),
        *_MOMENTS.plan(desc, tuning, axes, ("InputTensor", moments), _SPREAD),
        plan_cells(
            "mean_variance_normalization",
            [*shared, "normalization/mean_variance.cl"],
            defines,
            [*tensors, TensorDesc.packed(collapsed(x.Sizes, axes))],
            y,
            [*arguments, moments],
            tuning,
        ),
    ]


def plan_batch_normalization_grad(
    desc: OperatorDesc, tuning: Tuning, epsilon: float
) -> list[Launch]:
    x, dy, mean, variance, scale, dx, dscale, dbias = desc.tensors
    shared_axes = [axis for axis, size in enumerate(desc.tensors[mean].Sizes) if size == 1]
    per_cell = (dy, variance, scale, dx)
    summed = (x, dy, mean, variance, dscale, dbias)
    return [
        plan_cells(
            "input_gradient",
            ["normalization/batch_grad.cl"],
            {},
            [desc.tensors[name] for name in per_cell],
            desc.tensors[dx],
            (*per_cell, np.float32(epsilon)),
            tuning,
        ),
        *_PARAMETER_GRADIENTS.plan(desc, tuning, shared_axes, (*summed, np.float32(epsilon))),
    ]
