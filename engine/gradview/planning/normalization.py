"""Plans the normalisations and the gradient of batch normalisation."""

from collections.abc import Sequence

import numpy as np

from gradview.descriptors.axes import collapsed
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.parts import Activation
from gradview.descriptors.tensor import TensorDesc
from gradview.planning.fusion import fused_macro, fused_parameters
from gradview.planning.launch import Argument, Kernel, Launch, Scratch, assemble
from gradview.planning.reduction import Reduction, plan_cells

_MOMENTS = Reduction(("moments.cl", "reduce_moments.cl"), state_bytes=8)
_CENTRE, _SPREAD = range(2)
_MOMENTS_BYTES = 12
_GRADIENTS = Reduction(("batch_normalization_grad.cl",), state_bytes=8)


def plan_batch_normalization(
    desc: OperatorDesc, epsilon: float, fused: Activation | None
) -> list[Launch]:
    kernel = _kernel("batch_normalization", desc, fused)
    arguments: list[Argument] = [*desc.tensors, np.float32(epsilon), fused_parameters(fused)]
    return [plan_cells(kernel, list(desc.tensors.values()), arguments)]


def plan_mean_variance_normalization(
    desc: OperatorDesc,
    axes: Sequence[int],
    normalize_variance: bool,
    epsilon: float,
    fused: Activation | None,
) -> list[Launch]:
    tensors = desc.tensors
    groups = TensorDesc.packed(collapsed(tensors["InputTensor"].Sizes, axes))
    moments = Scratch(groups.element_count * _MOMENTS_BYTES)
    operands = ("InputTensor", moments)
    others = ("ScaleTensor", "BiasTensor", "OutputTensor")
    return [
        *_MOMENTS.plan(desc, axes, operands, _CENTRE),
        *_MOMENTS.plan(desc, axes, operands, _SPREAD),
        plan_cells(
            _kernel("mean_variance_normalization", desc, fused),
            [tensors["InputTensor"], groups, *map(tensors.get, others)],
            [
                *operands,
                *(name if name in tensors else None for name in others),
                np.uint32(normalize_variance),
                np.float32(epsilon),
                fused_parameters(fused),
            ],
        ),
    ]


def plan_batch_normalization_grad(desc: OperatorDesc, epsilon: float) -> list[Launch]:
    x, dy, mean, variance, scale, dx, dscale, dbias = desc.tensors
    shared_axes = [axis for axis, size in enumerate(desc.tensors[mean].Sizes) if size == 1]
    per_cell = (dy, variance, scale, dx)
    summed = (x, dy, mean, variance, dscale, dbias)
    return [
        plan_cells(
            _GRADIENTS.kernel(desc, "input_gradient"),
            [desc.tensors[name] for name in per_cell],
            (*per_cell, np.float32(epsilon)),
        ),
        *_GRADIENTS.plan(desc, shared_axes, (*summed, np.float32(epsilon))),
    ]


def _kernel(name: str, desc: OperatorDesc, fused: Activation | None) -> Kernel:
    files = ["layout.cl", "activation.cl", "moments.cl", "normalization.cl"]
    return assemble(name, desc.data_type, files, fused_macro(fused))
