"""A network as a graph of cells: which cell reads which, and with what local slope.

The slopes are worked out here, apart from the device's backward pass, so the sums that the page
writes out are a second account of its gradients.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gradview.backprop.run import BackpropRun
from gradview.core.tensor import Array
from gradview.network import layers
from gradview.network.passes import loss_factor

Values = Mapping[str, Array]


class Links(NamedTuple):
    """Cell `inputs[n]` of `source` moves cell `outputs[n]` of `target` at the rate `slopes[n]`."""

    source: str
    target: str
    inputs: Array
    outputs: Array
    slopes: Array


@np.errstate(all="ignore")
def links_of(run: BackpropRun) -> list[Links]:
    """In forward order, at the values that the device computed."""
    values = {name: array.astype(np.float64) for name, array in run.values.items()}
    found = []
    for number, layer in enumerate(run.chain.layers, 1):
        desc = run.network.forward_steps[number - 1].desc
        for source, *parts in _layer_links(layer, number, values, desc):
            found.append(Links(source, f"x{number}", *map(np.ravel, np.broadcast_arrays(*parts))))
    error = values["error"]
    slopes = 2 * loss_factor(run.chain.loss, error.shape) * error.ravel()
    output = f"x{len(run.chain.layers)}"
    return [*found, Links(output, "loss", np.arange(error.size), np.zeros(error.size, int), slopes)]


def _layer_links(
    layer: layers.Layer, number: int, values: Values, desc: Any
) -> Iterator[tuple[str, Any, Any, Any]]:
    source = f"x{number - 1}"
    x, y = values[source], values[f"x{number}"]
    cells = _numbers(y)
    match layer:
        case layers.Relu():
            yield source, cells, cells, (x > 0).astype(float)
        case layers.Sigmoid():
            yield source, cells, cells, y * (1 - y)
        case layers.Tanh():
            yield source, cells, cells, 1 - y**2
        case layers.Skip():
            yield source, cells, cells, 1.0
            yield f"x{layer.source}", cells, cells, 1.0
        case layers.AveragePooling():
            yield source, windows(layer, x), cells[..., None], 1 / layer.size**2
        case layers.MaxPooling():
            read = windows(layer, x)
            won = read == winners(layer, x)[..., None]
            yield source, read, cells[..., None], won.astype(float)
        case layers.Resample():
            written, sampled, weights = zip(*(axis.links for axis in desc.axis_maps()), strict=True)
            slopes = reduce(np.multiply.outer, weights)
            yield source, _numbers(x)[np.ix_(*sampled)], cells[np.ix_(*written)], slopes
        case layers.Convolution() | layers.Dense():
            w = values[f"w{number}"]
            inputs, taps, outputs = _products(layer, x, w, cells)
            yield source, inputs, outputs, w.ravel()[taps]
            yield f"w{number}", taps, outputs, x.ravel()[inputs]
            axis = 3 if isinstance(layer, layers.Dense) else 1
            yield f"b{number}", np.indices(y.shape)[axis], cells, 1.0


def _products(layer: layers.Layer, x: Array, w: Array, cells: Array) -> list[Array]:
    """For each product of an input and a weight: their cells, and the output that it goes into."""
    if isinstance(layer, layers.Convolution):
        border = (layer.border, layer.border)
        padded = np.pad(_numbers(x), [(0, 0), (0, 0), border, border], constant_values=-1)
        # Axes: batch, filter, channel, row, column, tap.
        inputs = _slide(padded, layer.size, layer.stride)[:, None]
        taps = _numbers(w).reshape(*w.shape[:2], 1, 1, -1)
        outputs = cells[:, :, None, :, :, None]
    else:
        inputs = _numbers(x).reshape(len(x), 1, -1)
        taps, outputs = _numbers(w), cells.reshape(len(x), -1, 1)
    parts = np.broadcast_arrays(inputs, taps, outputs)
    return [part[parts[0] >= 0] for part in parts]


def windows(layer: layers.Pooling, x: Array) -> Array:
    """For each output cell, the numbers of the input cells that it reads."""
    return _slide(_numbers(x), layer.size, layer.step)


def winners(layer: layers.Pooling, x: Array) -> Array:
    """For each output cell, the number of its largest input. The first wins a tie."""
    read = windows(layer, x)
    return np.take_along_axis(read, x.ravel()[read].argmax(-1)[..., None], -1)[..., 0]


def _slide(cells: Array, size: int, stride: int) -> Array:
    views = np.lib.stride_tricks.sliding_window_view(cells, (1, 1, size, size))
    kept = views[:, :, ::stride, ::stride]
    return kept.reshape(*kept.shape[:4], -1)


def _numbers(tensor: Array) -> Array:
    return np.arange(tensor.size).reshape(tensor.shape)
