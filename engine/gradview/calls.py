"""One-line calls for ReLU and resampling."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gradview.core.errors import DescriptorError
from gradview.core.tensor import Array, TensorDesc
from gradview.core.wording import quoted
from gradview.operators.pointwise.activations import ActivationReluDesc, ActivationReluGradDesc
from gradview.operators.resampling.definitions import (
    Resample1Desc,
    Resample2Desc,
    ResampleGrad1Desc,
    ResampleGradDesc,
    Upsample2dDesc,
)
from gradview.runtime.run import DeviceChoice, run_one, tensor_like

Mode = Literal["linear", "nearest", "floor", "ceil"]
PerAxis = float | Sequence[float]

_MODES: dict[str, dict[str, Any]] = {
    "linear": {"InterpolationMode": "LINEAR"},
    "nearest": {"InterpolationMode": "NEAREST_NEIGHBOR"},
    "floor": {"InterpolationMode": "NEAREST_NEIGHBOR", "RoundingDirection": "DECREASING"},
    "ceil": {"InterpolationMode": "NEAREST_NEIGHBOR", "RoundingDirection": "INCREASING"},
}


def resample(
    x: ArrayLike,
    sizes: Sequence[int],
    *,
    mode: Mode = "linear",
    scales: PerAxis | None = None,
    input_offsets: PerAxis = 0.5,
    output_offsets: PerAxis = -0.5,
    device: DeviceChoice = None,
) -> Array:
    """Resample the last `len(sizes)` axes of `x`. Scales default to the sizes' ratios."""
    source = tensor_like(x, "InputTensor")
    target = _resized(source, sizes, "sizes")
    fields = _fields(source, target, len(sizes), mode, scales, input_offsets, output_offsets)
    operator = Resample2Desc if "RoundingDirection" in fields else Resample1Desc
    return run_one(operator(InputTensor=source, OutputTensor=target, **fields), device, x)


def resample_grad(
    dy: ArrayLike,
    input_sizes: Sequence[int],
    *,
    mode: Mode = "linear",
    scales: PerAxis | None = None,
    input_offsets: PerAxis = 0.5,
    output_offsets: PerAxis = -0.5,
    device: DeviceChoice = None,
) -> Array:
    """The gradient of `resample` for an input that ends in `input_sizes`. Options are the same."""
    incoming = tensor_like(dy, "InputGradientTensor")
    result = _resized(incoming, input_sizes, "input_sizes")
    count = len(input_sizes)
    fields = _fields(result, incoming, count, mode, scales, input_offsets, output_offsets)
    operator = ResampleGrad1Desc if "RoundingDirection" in fields else ResampleGradDesc
    desc = operator(InputGradientTensor=incoming, OutputGradientTensor=result, **fields)
    return run_one(desc, device, dy)


def upsample_2d(
    x: ArrayLike,
    height: int,
    width: int,
    *,
    mode: Literal["linear", "nearest"] = "linear",
    device: DeviceChoice = None,
) -> Array:
    """Enlarge the last two axes of a rank 4 or 5 array by whole factors."""
    source = tensor_like(x, "InputTensor")
    _require_mode(mode, ["linear", "nearest"])
    desc = Upsample2dDesc.by_factors(source.Sizes, height, width, _MODES[mode]["InterpolationMode"])
    return run_one(desc.with_data_type(source.DataType), device, x)


def _require_mode(mode: str, modes: list[str]) -> None:
    if mode not in modes:
        raise DescriptorError("mode", f"must be one of {', '.join(modes)}, got {quoted(mode)}")


def _resized(tensor: TensorDesc, sizes: Sequence[int], argument: str) -> TensorDesc:
    if np.ndim(sizes) != 1 or not 1 <= len(sizes) <= tensor.rank:
        raise DescriptorError(
            argument,
            f"must list the sizes of the last 1 to {tensor.rank} axes, got {quoted(sizes)}",
        )
    return tensor.replace(Sizes=(*tensor.Sizes[: -len(sizes)], *sizes))


def _fields(
    inputs: TensorDesc,
    outputs: TensorDesc,
    resampled_axes: int,
    mode: str,
    scales: PerAxis | None,
    input_offsets: PerAxis,
    output_offsets: PerAxis,
) -> dict[str, Any]:
    def on_all_axes(values: Any, untouched: float) -> list[float]:
        listed = list(values) if np.ndim(values) else [values] * resampled_axes
        return [untouched] * (inputs.rank - resampled_axes) + listed

    _require_mode(mode, list(_MODES))
    ratios = [m / n for n, m in zip(inputs.Sizes, outputs.Sizes, strict=True)]
    return _MODES[mode] | {
        "Scales": ratios if scales is None else on_all_axes(scales, 1),
        "InputPixelOffsets": on_all_axes(input_offsets, 0),
        "OutputPixelOffsets": on_all_axes(output_offsets, 0),
    }


def relu(x: ArrayLike, *, device: DeviceChoice = None) -> Array:
    """max(0, x)."""
    tensor = tensor_like(x, "InputTensor")
    return run_one(ActivationReluDesc(InputTensor=tensor, OutputTensor=tensor), device, x)


def relu_grad(x: ArrayLike, dy: ArrayLike, *, device: DeviceChoice = None) -> Array:
    """`dy` where `x` is above zero, and 0 elsewhere."""
    tensor = tensor_like(x, "InputTensor")
    desc = ActivationReluGradDesc(
        InputTensor=tensor,
        InputGradientTensor=tensor_like(dy, "InputGradientTensor"),
        OutputGradientTensor=tensor,
    )
    return run_one(desc, device, x, dy)
