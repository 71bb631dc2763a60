"""The benchmark's jobs as the ATen calls that autograd would make, without autograd's overhead."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from gradview.core.operator import Family

Call = Callable[[], Any]

# For each operator of one or two tensors, ATen's name and the fields that follow the tensors.
_POINTWISE = {
    "ACTIVATION_LEAKY_RELU": ("leaky_relu", "Alpha"),
    "ACTIVATION_ELU": ("elu", "Alpha"),
    "ACTIVATION_SIGMOID": ("sigmoid",),
    "ACTIVATION_TANH": ("tanh",),
    "ACTIVATION_GELU": ("gelu",),
    "ELEMENT_WISE_ERF": ("erf",),
    "ELEMENT_WISE_SIN": ("sin",),
    "ELEMENT_WISE_ADD": ("add",),
    "ELEMENT_WISE_MULTIPLY": ("mul",),
    "ELEMENT_WISE_DIVIDE": ("div",),
    "ELEMENT_WISE_MAX": ("maximum",),
    "ELEMENT_WISE_EXP": ("exp",),
    "ELEMENT_WISE_LOG": ("log",),
    "ELEMENT_WISE_CLIP": ("clamp", "Min", "Max"),
}
_REDUCTIONS = {"SUM": "sum", "AVERAGE": "mean", "MAX": "amax", "LOG_SUM_EXP": "logsumexp"}
# Where each of PyTorch's gates lies among DirectML's.
_GATE_ORDER = {"LSTM": (0, 2, 3, 1), "GRU": (1, 0, 2)}


def call_for(torch: Any, desc: Any, *tensors: Any) -> Call:
    aten, name, x = torch.ops.aten, desc.operator_type, tensors[0]
    if name in _POINTWISE:
        function, *fields = _POINTWISE[name]
        return reusing(getattr(aten, function), *tensors, *(getattr(desc, f) for f in fields))
    if name == "ACTIVATION_RELU":
        return reusing(aten.clamp_min, x, 0)
    if name == "ACTIVATION_LINEAR":
        beta = torch.tensor(desc.Beta)
        return partial(torch.add, beta, x, alpha=desc.Alpha, out=torch.empty_like(x))
    if name == "ACTIVATION_RELU_GRAD":
        return reusing(aten.threshold_backward, tensors[1], x, 0)
    if name == "ELEMENT_WISE_CLIP_GRAD":
        return reusing(aten.hardtanh_backward, tensors[1], x, desc.Min, desc.Max)
    if name == "ACTIVATION_SOFTMAX":
        return reusing(aten._softmax, x, -1, False)
    if name == "ACTIVATION_LOG_SOFTMAX":
        return reusing(aten._log_softmax, x, -1, False)
    if name == "ACTIVATION_SOFTPLUS":
        return reusing(aten.softplus, x, desc.Steepness)
    if name == "GEMM":
        transforms = zip(tensors, (desc.TransA, desc.TransB), strict=True)
        a, b = (each.mT if transform == "TRANSPOSE" else each for each, transform in transforms)
        return reusing(aten.mm if x.ndim == 2 else aten.bmm, a, b)
    if name == "CONVOLUTION":
        return _convolution(aten, desc, *tensors)
    if name == "REDUCE":
        return _reduction(aten, desc, x)
    if desc.family is Family.RECURRENT:
        return _recurrent(torch, desc, *tensors)
    if desc.family is Family.POOLING:
        return _pooling(torch, desc, *tensors)
    if desc.family is Family.NORMALIZATION:
        return _normalization(aten, desc, *tensors)
    if desc.family is Family.RESAMPLING:
        return _resampling(aten, desc, x)
    raise NotImplementedError(name)


def reusing(function: Any, *arguments: Any) -> Call:
    """Writes into one output every time, as we do. On a CPU, new pages cost more than the work."""
    keyword = "grad_input" if "grad_input" in function.overloads() else "out"
    # Naming the overload matters: for each that ATen tries in vain, it formats the tensors.
    return partial(getattr(function, keyword), *arguments, **{keyword: function(*arguments)})


def _resampling(aten: Any, desc: Any, x: Any) -> Call:
    (sizes,) = (list(tensor.Sizes) for tensor in desc.outputs.values())
    is_volume, is_linear = desc.Scales[1] != 1, desc.InterpolationMode == "LINEAR"
    if is_volume:
        x, sizes = x[None], [1, *sizes]
    linear = "upsample_trilinear3d" if is_volume else "upsample_bilinear2d"
    name = linear if is_linear else f"_upsample_nearest_exact{x.ndim - 2}d"
    align_corners = [False] * is_linear
    if desc.operator_type == "RESAMPLE1":
        return reusing(getattr(aten, name), x, sizes[2:], *align_corners)
    return reusing(getattr(aten, f"{name}_backward"), x, list(x.shape[2:]), sizes, *align_corners)


def _pooling(torch: Any, desc: Any, x: Any, dy: Any = None) -> Call:
    aten, name = torch.ops.aten, desc.operator_type
    windows = desc.WindowSize, desc.Strides, desc.StartPadding
    if name == "LP_POOLING":
        return partial(torch.nn.functional.lp_pool2d, x, desc.P, *windows[:2])
    if name == "MAX_POOLING":
        y, winners = aten.max_pool2d_with_indices(x, *windows)
        return partial(aten.max_pool2d_with_indices.out, x, *windows, out=y, indices=winners)
    if name == "MAX_POOLING_GRAD":
        # PyTorch keeps the winners from its forward pass. DirectML's operator must find them again.
        _, winners = aten.max_pool2d_with_indices(x, *windows)
        return reusing(aten.max_pool2d_with_indices_backward, dy, x, *windows, 1, False, winners)
    averaging = (*windows, False, desc.IncludePadding, None)
    if name == "AVERAGE_POOLING":
        return reusing(aten.avg_pool2d, x, *averaging)
    return reusing(
        aten.avg_pool2d_backward, x, x.new_empty(desc.OutputGradientTensor.Sizes), *averaging
    )


def _convolution(aten: Any, desc: Any, x: Any, w: Any) -> Call:
    window, steps = desc.OutputTensor.Sizes[2:], (desc.Strides, desc.StartPadding, desc.Dilations)
    if desc.Direction == "BACKWARD":
        rest = *steps, False, [0, 0], 1, [True, False, False]
        return partial(
            aten.convolution_backward, x, x.new_empty(desc.OutputTensor.Sizes), w, None, *rest
        )
    if desc.OutputTensor.Strides is None:
        return partial(aten.conv2d, x, w, None, *steps, desc.GroupCount)
    # It is a weight gradient, for which PyTorch has kernels of its own.
    x, dy = x.transpose(0, 1), w.transpose(0, 1)
    weights = x.new_empty(dy.shape[1], x.shape[1], *window)
    steps = desc.Dilations, desc.StartPadding, desc.Strides
    rest = *steps, False, [0, 0], 1, [False, True, False]
    return lambda: aten.convolution_backward(dy, x, weights, None, *rest)[1].transpose(0, 1)


def _reduction(aten: Any, desc: Any, x: Any) -> Call:
    if desc.Function == "L2":
        return partial(aten.linalg_vector_norm, x, 2, desc.Axes)
    if desc.Function == "ARGMAX":
        return partial(aten.argmax, x, *desc.Axes)
    return partial(getattr(aten, _REDUCTIONS[desc.Function]), x, desc.Axes)


def _normalization(aten: Any, desc: Any, x: Any, *others: Any) -> Call:
    lines, epsilon = [tensor.flatten() for tensor in others], desc.Epsilon
    if desc.operator_type == "LP_NORMALIZATION":
        return lambda: x / aten.linalg_vector_norm(x, desc.P, [desc.Axis], True).clamp_min(epsilon)
    if desc.operator_type == "BATCH_NORMALIZATION_TRAINING":
        return partial(aten.batch_norm, x, *lines, None, None, True, 0, epsilon, True)
    if desc.operator_type == "BATCH_NORMALIZATION_TRAINING_GRAD":
        _, mean, variance, scale = (line.float() for line in lines)
        saved = (scale, None, None, mean, (variance + epsilon).rsqrt(), True, epsilon, [True] * 3)
        return partial(aten.native_batch_norm_backward, others[0], x, *saved)
    if desc.operator_type == "BATCH_NORMALIZATION":
        mean, variance, scale, bias = lines
        arguments = (x, scale, bias, mean, variance, False, 0, epsilon)
        if x.is_cuda:  # through cuDNN
            return partial(aten.batch_norm, *arguments, True)
        y, *saved = aten.native_batch_norm(*arguments)
        outputs = {"out": y, "save_mean": saved[0], "save_invstd": saved[1]}
        return partial(aten.native_batch_norm.out, *arguments, **outputs)
    if desc.operator_type == "BATCH_NORMALIZATION_GRAD":
        _, mean, variance, scale = lines
        # PyTorch wants these in FLOAT32, whatever the input's type.
        parameters = (tensor.float() for tensor in (scale, mean, variance, mean[:0], mean[:0]))
        constants = (*parameters, False, epsilon, [True] * 3)
        return partial(aten.native_batch_norm_backward, others[0], x, *constants)
    # Without scale and bias this is instance_norm too, and the faster way to it.
    members = math.prod(x.shape[axis] for axis in desc.Axes)
    return partial(aten.layer_norm, x.view(-1, members), [members], *(lines or [None] * 2), epsilon)


def _recurrent(torch: Any, desc: Any, x: Any, w: Any, r: Any, bias: Any, *states: Any) -> Call:
    """A module, since it keeps the weights in the one block that cuDNN wants."""
    order, units = _GATE_ORDER[desc.operator_type], r.shape[-1]
    layer = getattr(torch.nn, desc.operator_type)(
        x.shape[-1], units, device=x.device, dtype=x.dtype
    )
    for parameter, ours in zip(layer.parameters(), (w, r, *bias.view(2, -1)), strict=True):
        by_gate = ours.reshape(len(order), -1)
        parameter.data.copy_(by_gate[list(order)].view_as(parameter))
    first = tuple(state[0] for state in states)
    return partial(layer, x[0], first if len(first) > 1 else first[0])
