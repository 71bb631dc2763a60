"""The gradients of a convolution are convolutions too."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradview.core.algebra import flipped
from gradview.core.tensor import TensorDesc
from gradview.core.value import Gradients, Site, Value, apply

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc


def convolution_gradients(desc: "ConvolutionDesc", at: Site) -> Gradients:
    x, w, *bias = at.inputs
    spatial = range(2, x.rank)
    shared: dict[str, Any] = {
        "Mode": desc.Mode,
        "GroupCount": desc.GroupCount,
        "Dilations": desc.Dilations,
    }
    shared |= {"Strides": desc.Strides, "StartPadding": desc.StartPadding}
    if desc.Direction == "FORWARD":
        # The cells of OutputPadding are sums of nothing.
        dy = at.dy.crop(np.subtract(at.dy.sizes, (0, 0, *desc.OutputPadding)).tolist())
        dw = _filter_gradient(desc, x, dy)
        back: dict[str, Any] = {
            "Direction": "BACKWARD",
            "EndPadding": desc.EndPadding,
            "OutputTensor": x.sizes,
        }
        dx = apply("CONVOLUTION", dy, w, **shared, **back)
    else:
        dw = _filter_gradient(desc, at.dy, x)
        dx = _slid(at.dy, w, x.sizes[2:], shared)
    dw = flipped(dw, spatial) if desc.Mode == "CONVOLUTION" else dw
    return [dx, dw, *(at.dy.sum([0, *spatial]) for _ in bias)]


def _filter_gradient(desc: "ConvolutionDesc", plane: Value, windows: Value) -> Value:
    """`windows` slides over `plane` as a filter.

    With batch and channels exchanged, that sums over the batch.
    """
    (batch, channels, *sizes), groups = plane.sizes, desc.GroupCount
    by_group = plane.reshape((batch, groups, channels // groups, *sizes)).swap(0, 2)
    exchanged = by_group.reshape((channels // groups, groups * batch, *sizes))
    fields: dict[str, Any] = {
        "Strides": desc.Dilations,
        "Dilations": desc.Strides,
        "GroupCount": groups,
    }
    fields |= {"StartPadding": desc.StartPadding}
    taps = desc.FilterTensor.Sizes[2:]
    return _slid(exchanged, windows.swap(0, 1), taps, fields, channels_first=True).swap(0, 1)


def _slid(
    x: Value,
    w: Value,
    counts: Sequence[int],
    fields: Mapping[str, Any],
    channels_first: bool = False,
) -> Value:
    """A forward convolution at `counts` positions, however much padding at the end that takes."""
    steps = (fields[name] for name in ("Strides", "Dilations", "StartPadding"))
    reach, positions = [], []
    for count, taps, stride, dilation, start in zip(counts, w.sizes[2:], *steps, strict=True):
        span = (taps - 1) * dilation + 1
        reach.append(max(1, (count - 1) * stride + span - start))
        positions.append((reach[-1] + start - span) // stride + 1)
    x = x.crop((*x.sizes[:2], *map(min, reach, x.sizes[2:])))
    end = np.subtract(reach, x.sizes[2:]).tolist()
    y = TensorDesc.packed((x.sizes[0], w.sizes[0], *positions), x.data_type)
    if channels_first:  # so that exchanging the two axes afterwards leaves it packed
        cells = math.prod(positions)
        y = y.replace(Strides=(cells, x.sizes[0] * cells, *y.element_strides[2:]))
    result = apply("CONVOLUTION", x, w, OutputTensor=y, EndPadding=end, **fields)
    return result.crop((*y.Sizes[:2], *counts))
