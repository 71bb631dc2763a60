"""Data movement, with NumPy's own slicing, joining and padding."""

from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.core.unions import saturated
from gradview.reference import Expected, reference_for


@reference_for("SLICE")
def slice_(desc: Any, x: Array) -> Expected:
    onwards = x[tuple(map(slice, desc.Offsets, x.shape, desc.Strides))]
    return Expected(onwards[tuple(map(slice, desc.Sizes))])


def _window(desc: Any, whole: Array, sizes: tuple[int, ...]) -> Array:
    """A view of the cells that SLICE1 reads."""
    ends = np.add(desc.InputWindowOffsets, desc.InputWindowSizes)
    window = whole[tuple(map(slice, desc.InputWindowOffsets, ends))]
    stepped = window[tuple(slice(None, None, stride) for stride in desc.InputWindowStrides)]
    return stepped[tuple(map(slice, sizes))]


@reference_for("SLICE1")
def slice1(desc: Any, x: Array) -> Expected:
    return Expected(_window(desc, x, desc.OutputTensor.Sizes))


@reference_for("SLICE_GRAD")
def slice_grad(desc: Any, dy: Array) -> Expected:
    dx = np.zeros(desc.OutputGradientTensor.Sizes, dy.dtype)
    _window(desc, dx, dy.shape)[...] = dy
    return Expected(dx)


@reference_for("JOIN")
def join(desc: Any, pieces: tuple[Array, ...]) -> Expected:
    return Expected(np.concatenate(pieces, desc.Axis))


@reference_for("SPLIT")
def split(desc: Any, x: Array) -> list[Expected]:
    cuts = np.cumsum([piece.Sizes[desc.Axis] for piece in desc.OutputTensors])[:-1]
    return [Expected(piece) for piece in np.split(x, cuts, desc.Axis)]


@reference_for("PADDING")
def padding(desc: Any, x: Array) -> Expected:
    widths = list(zip(desc.StartPadding, desc.EndPadding, strict=True))
    if desc.PaddingMode != "CONSTANT":
        mode: Any = "reflect" if desc.PaddingMode == "REFLECTION" else desc.PaddingMode.lower()
        return Expected(np.pad(x, widths, mode))
    is_float = x.dtype.kind == "f"
    value = desc.PaddingValue if is_float else saturated(desc.PaddingValue, desc.data_type)
    return Expected(np.pad(x, widths, constant_values=np.array(value, x.dtype)))


@reference_for("DEPTH_TO_SPACE")
def depth_to_space(desc: Any, x: Array) -> Expected:
    y, block = np.empty(desc.OutputTensor.Sizes, x.dtype), desc.BlockSize
    for place, channels in enumerate(np.split(x, block**2, axis=1)):
        y[:, :, place // block :: block, place % block :: block] = channels
    return Expected(y)
