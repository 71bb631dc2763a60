"""The differentiation rules. `RULES`, near the end, is the whole of backpropagation's calculus.

A layer turns x into y, perhaps with weights w and biases b. Its rule is given dy, the loss's
gradient at y, and emits the operators that work out dx, dw and db.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from gradview.network import layers
from gradview.network.tape import Site
from gradview.operators.convolution.definition import ConvolutionDesc
from gradview.operators.matrix.gemm import GemmDesc
from gradview.operators.pointwise.activations import (
    ActivationLinearDesc,
    ActivationReluDesc,
    ActivationReluGradDesc,
    ActivationSigmoidDesc,
    ActivationTanhDesc,
)
from gradview.operators.pointwise.arithmetic import (
    ElementWiseAddDesc,
    ElementWiseIdentityDesc,
    ElementWiseMultiplyDesc,
)
from gradview.operators.pooling.definitions import (
    AveragePoolingDesc,
    AveragePoolingGradDesc,
    MaxPoolingDesc,
    MaxPoolingGradDesc,
)
from gradview.operators.reduction.definitions import ReduceDesc
from gradview.operators.resampling.definitions import Resample1Desc, ResampleGradDesc


def relu(layer: layers.Relu, at: Site) -> None:
    at.emit(ActivationReluDesc, at.x, at.y)


def relu_dx(layer: layers.Relu, at: Site) -> None:
    at.emit(ActivationReluGradDesc, at.x, at.dy, at.dx)


def sigmoid(layer: layers.Sigmoid, at: Site) -> None:
    at.emit(ActivationSigmoidDesc, at.x, at.y)


def sigmoid_dx(layer: layers.Sigmoid, at: Site) -> None:
    rest, slope = at.scratch("rest"), at.scratch("slope")
    at.emit(ActivationLinearDesc, at.y, rest, Alpha=-1, Beta=1)
    at.emit(ElementWiseMultiplyDesc, at.y, rest, slope)
    at.emit(ElementWiseMultiplyDesc, slope, at.dy, at.dx)


def tanh(layer: layers.Tanh, at: Site) -> None:
    at.emit(ActivationTanhDesc, at.x, at.y)


def tanh_dx(layer: layers.Tanh, at: Site) -> None:
    square, slope = at.scratch("square"), at.scratch("slope")
    at.emit(ElementWiseMultiplyDesc, at.y, at.y, square)
    at.emit(ActivationLinearDesc, square, slope, Alpha=-1, Beta=1)
    at.emit(ElementWiseMultiplyDesc, slope, at.dy, at.dx)


def skip(layer: layers.Skip, at: Site) -> None:
    at.emit(ElementWiseAddDesc, at.x, at.tape.view(f"x{layer.source}"), at.y)


def skip_dx(layer: layers.Skip, at: Site) -> None:
    """The source gets dy too. It is added once the backward pass reaches the source."""
    at.emit(ElementWiseIdentityDesc, at.dy, at.dx)


def resample(layer: layers.Resample, at: Site) -> None:
    at.emit(Resample1Desc, at.x, at.y, **_grid(layer, at))


def resample_dx(layer: layers.Resample, at: Site) -> None:
    at.emit(ResampleGradDesc, at.dy, at.dx, **_grid(layer, at))


def average_pooling(layer: layers.Pooling, at: Site) -> None:
    at.emit(AveragePoolingDesc, at.x, at.y, IncludePadding=False, **_windows(layer))


def average_pooling_dx(layer: layers.Pooling, at: Site) -> None:
    at.emit(AveragePoolingGradDesc, at.dy, at.dx, IncludePadding=False, **_windows(layer))


def max_pooling(layer: layers.Pooling, at: Site) -> None:
    at.emit(MaxPoolingDesc, at.x, at.y, **_windows(layer))


def max_pooling_dx(layer: layers.Pooling, at: Site) -> None:
    at.emit(MaxPoolingGradDesc, at.x, at.dy, at.dx, Dilations=(1, 1), **_windows(layer))


def dense(layer: layers.Dense, at: Site) -> None:
    batch, (units, inputs) = at.x.sizes[0], at.w.sizes
    x, y = at.x.reshaped(batch, inputs), at.y.reshaped(batch, units)
    bias = at.b.strided((batch, units), (0, 1))
    at.emit(GemmDesc, x, at.w, y, CTensor=bias, **_product(TransB="TRANSPOSE"))


def dense_dx(layer: layers.Dense, at: Site) -> None:
    batch, (units, inputs) = at.x.sizes[0], at.w.sizes
    dy, dx = at.dy.reshaped(batch, units), at.dx.reshaped(batch, inputs)
    at.emit(GemmDesc, dy, at.w, dx, **_product())


def dense_dw(layer: layers.Dense, at: Site) -> None:
    batch, (units, inputs) = at.x.sizes[0], at.w.sizes
    dy, x = at.dy.reshaped(batch, units), at.x.reshaped(batch, inputs)
    at.emit(GemmDesc, dy, x, at.dw, **_product(TransA="TRANSPOSE"))
    at.emit(ReduceDesc, dy, at.db.reshaped(1, units), Function="SUM", Axes=(0,))


def convolution(layer: layers.Convolution, at: Site) -> None:
    bias = at.b.reshaped(1, layer.channels, 1, 1)
    at.emit(ConvolutionDesc, at.x, at.w, at.y, BiasTensor=bias, **_sliding(layer))


def convolution_dx(layer: layers.Convolution, at: Site) -> None:
    """The same filter run backward. OutputPadding restores what the stride rounded away."""
    lost = [(size + 2 * layer.border - layer.size) % layer.stride for size in at.x.sizes[2:]]
    fields = _sliding(layer, Direction="BACKWARD", OutputPadding=lost)
    at.emit(ConvolutionDesc, at.dy, at.w, at.dx, **fields)


def convolution_dw(layer: layers.Convolution, at: Site) -> None:
    """dy slides over x as a filter. With batch and channels exchanged, that sums over the batch."""
    reach = [(size - 1) * layer.stride + layer.size - layer.border for size in at.dy.sizes[2:]]
    x = at.x.cropped(*map(min, reach, at.x.sizes[2:]))
    fields = _sliding(
        layer,
        Strides=(1, 1),
        Dilations=(layer.stride, layer.stride),
        EndPadding=[far - size for far, size in zip(reach, x.sizes[2:], strict=True)],
    )
    at.emit(ConvolutionDesc, x.swapped(), at.dy.swapped(), at.dw.swapped(), **fields)
    db = at.db.reshaped(1, layer.channels, 1, 1)
    at.emit(ReduceDesc, at.dy, db, Function="SUM", Axes=(0, 2, 3))


def _grid(layer: layers.Resample, at: Site) -> dict[str, Any]:
    return {
        "InterpolationMode": "LINEAR" if layer.mode == "linear" else "NEAREST_NEIGHBOR",
        "Scales": [new / old for old, new in zip(at.x.sizes, at.y.sizes, strict=True)],
        "InputPixelOffsets": (0, 0, 0.5, 0.5),
        "OutputPixelOffsets": (0, 0, -0.5, -0.5),
    }


def _windows(layer: layers.Pooling) -> dict[str, Any]:
    square = {"WindowSize": layer.size, "Strides": layer.step, "StartPadding": 0, "EndPadding": 0}
    return {name: (value, value) for name, value in square.items()}


def _product(**changes: Any) -> dict[str, Any]:
    return {"TransA": "NONE", "TransB": "NONE", "Alpha": 1, "Beta": 1} | changes


def _sliding(layer: layers.Convolution, **changes: Any) -> dict[str, Any]:
    square = {"Strides": layer.stride, "StartPadding": layer.border, "EndPadding": layer.border}
    square |= {"Dilations": 1, "OutputPadding": 0}
    plain = {"Mode": "CROSS_CORRELATION", "Direction": "FORWARD", "GroupCount": 1}
    return plain | {name: (value, value) for name, value in square.items()} | changes


Emitter = Callable[[Any, Site], None]


class Rule(NamedTuple):
    forward_formula: str
    backward_formula: str
    forward: Emitter
    input_gradient: Emitter
    weight_gradients: Emitter | None = None


RULES: dict[type[layers.Layer], Rule] = {
    layers.Resample: Rule(
        "y[o] = Σ weight[o, i] × x[i]", "dx[i] = Σ weight[o, i] × dy[o]", resample, resample_dx
    ),
    layers.Convolution: Rule(
        "y[o] = b + Σ w[k] × x[o + k]",
        "dx[i] = Σ w[k] × dy[i − k];  dw[k] = Σ x[o + k] × dy[o];  db = Σ dy",
        convolution,
        convolution_dx,
        convolution_dw,
    ),
    layers.Relu: Rule("y = max(0, x)", "dx = dy where x > 0, and 0 elsewhere", relu, relu_dx),
    layers.Sigmoid: Rule("y = 1 / (1 + exp(−x))", "dx = y × (1 − y) × dy", sigmoid, sigmoid_dx),
    layers.Tanh: Rule("y = tanh(x)", "dx = (1 − y²) × dy", tanh, tanh_dx),
    layers.AveragePooling: Rule(
        "y = the mean of a window of n cells",
        "dx = Σ dy / n, over the windows that hold the cell",
        average_pooling,
        average_pooling_dx,
    ),
    layers.MaxPooling: Rule(
        "y = the largest cell of a window",
        "dx = Σ dy, over the windows that the cell won",
        max_pooling,
        max_pooling_dx,
    ),
    layers.Dense: Rule(
        "y[u] = b[u] + Σ w[u, i] × x[i]",
        "dx[i] = Σ w[u, i] × dy[u];  dw[u, i] = Σ x[i] × dy[u];  db = Σ dy",
        dense,
        dense_dx,
        dense_dw,
    ),
    layers.Skip: Rule(
        "y = x + an earlier activation",
        "dx = dy, and the earlier activation's gradient gains dy too",
        skip,
        skip_dx,
    ),
}


def formulas_of(layer: layers.Layer) -> tuple[str, str]:
    """Its rule's forward and backward formulas, with a convolution's stride and padding put in."""
    rule = RULES[type(layer)]
    forward, backward = rule.forward_formula, rule.backward_formula
    if isinstance(layer, layers.Convolution):
        read, reader = "o + k", "i − k"
        if layer.border:
            read, reader = f"{read} − {layer.border}", f"{reader} + {layer.border}"
        if layer.stride > 1:
            read, reader = f"{layer.stride}{read}", f"({reader}) / {layer.stride}"
        forward = forward.replace("o + k", read)
        backward = backward.replace("o + k", read).replace("i − k", reader)
    return forward, backward
