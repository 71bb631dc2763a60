"""Each layer as an operator, with its formulas in words. The operator has the gradient rule."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gradview.core.value import Value, apply
from gradview.network import layers


class Given(NamedTuple):
    """What a layer works on."""

    x: Value
    # Its weights and biases, if it has any.
    parameters: Sequence[Value]
    # The input, and the outputs of the layers so far.
    earlier: Sequence[Value]


def relu(layer: layers.Relu, at: Given) -> Value:
    return apply("ACTIVATION_RELU", at.x)


def sigmoid(layer: layers.Sigmoid, at: Given) -> Value:
    return apply("ACTIVATION_SIGMOID", at.x)


def tanh(layer: layers.Tanh, at: Given) -> Value:
    return apply("ACTIVATION_TANH", at.x)


def skip(layer: layers.Skip, at: Given) -> Value:
    return at.x + at.earlier[layer.source]


def resample(layer: layers.Resample, at: Given) -> Value:
    sizes = layer.output_sizes(at.x.sizes)
    return apply(
        "RESAMPLE1",
        at.x,
        OutputTensor=sizes,
        InterpolationMode="LINEAR" if layer.mode == "linear" else "NEAREST_NEIGHBOR",
        Scales=[new / old for old, new in zip(at.x.sizes, sizes, strict=True)],
        InputPixelOffsets=(0, 0, 0.5, 0.5),
        OutputPixelOffsets=(0, 0, -0.5, -0.5),
    )


def average_pooling(layer: layers.Pooling, at: Given) -> Value:
    return apply("AVERAGE_POOLING", at.x, WindowSize=layer.size, Strides=layer.step)


def max_pooling(layer: layers.Pooling, at: Given) -> Value:
    return apply("MAX_POOLING", at.x, WindowSize=layer.size, Strides=layer.step)


def dense(layer: layers.Dense, at: Given) -> Value:
    (w, b), batch = at.parameters, at.x.sizes[0]
    x, bias = at.x.reshape((batch, w.sizes[1])), b.broadcast_to((batch, layer.units))
    return apply("GEMM", x, w, bias, TransB="TRANSPOSE").reshape(layer.output_sizes(at.x.sizes))


def convolution(layer: layers.Convolution, at: Given) -> Value:
    w, b = at.parameters
    bias, border = b.reshape((1, layer.channels, 1, 1)), layer.border
    return apply(
        "CONVOLUTION", at.x, w, bias, Strides=layer.stride, StartPadding=border, EndPadding=border
    )


class Rule(NamedTuple):
    forward_formula: str
    backward_formula: str
    forward: Callable[[Any, Given], Value]


RULES: dict[type[layers.Layer], Rule] = {
    layers.Resample: Rule(
        "y[o] = Σ weight[o, i] × x[i]",
        "dx[i] = Σ weight[o, i] × dy[o]",
        resample,
    ),
    layers.Convolution: Rule(
        "y[o] = b + Σ w[k] × x[o + k]",
        "dx[i] = Σ w[k] × dy[i − k];  dw[k] = Σ x[o + k] × dy[o];  db = Σ dy",
        convolution,
    ),
    layers.Relu: Rule(
        "y = max(0, x)",
        "dx = dy where x > 0, and 0 elsewhere",
        relu,
    ),
    layers.Sigmoid: Rule(
        "y = 1 / (1 + exp(−x))",
        "dx = y × (1 − y) × dy",
        sigmoid,
    ),
    layers.Tanh: Rule(
        "y = tanh(x)",
        "dx = (1 − y²) × dy",
        tanh,
    ),
    layers.AveragePooling: Rule(
        "y = the mean of a window of n cells",
        "dx = Σ dy / n, over the windows that hold the cell",
        average_pooling,
    ),
    layers.MaxPooling: Rule(
        "y = the largest cell of a window",
        "dx = Σ dy, over the windows that the cell won",
        max_pooling,
    ),
    layers.Dense: Rule(
        "y[u] = b[u] + Σ w[u, i] × x[i]",
        "dx[i] = Σ w[u, i] × dy[u];  dw[u, i] = Σ x[i] × dy[u];  db = Σ dy",
        dense,
    ),
    layers.Skip: Rule(
        "y = x + an earlier activation",
        "dx = dy, and the earlier activation's gradient gains dy too",
        skip,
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
