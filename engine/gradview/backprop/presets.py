"""Chains worth stepping through, with numbers that can be followed by hand."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gradview.backprop.run import Chain
from gradview.network import (
    AveragePooling,
    Convolution,
    Dense,
    MaxPooling,
    Relu,
    Resample,
    Sigmoid,
    Skip,
    Tanh,
)


class Preset(NamedTuple):
    chain: Chain
    values: Mapping[str, Any]
    # Whether its point is the gradient of the input's first cell, so that it opens there.
    opens_on_gradient: bool = False


PRESETS = {
    "A small classifier": Preset(
        Chain(
            (Convolution(size=2, padding=0), Relu(), MaxPooling(stride=1), Dense(units=2)),
            (1, 1, 4, 4),
            "half_squared_error",
        ),
        {
            "x0": [[1, 2, 0, -1], [3, -1, 2, 1], [0, 2, -2, 3], [1, -3, 1, 2]],
            "w1": [[1, -1], [2, 0.5]],
            "b1": [-0.25],
            "w4": [[0.5, -0.5, 0.25, 1], [-0.25, 0.5, 1, -0.5]],
            "b4": [0, 1],
            "target": [1, 0],
        },
    ),
    "One neuron": Preset(
        Chain((Dense(), Sigmoid()), (1, 1, 1, 3), "half_squared_error"),
        {"x0": [2, -1, 3], "w1": [0.5, 1, -0.25], "b1": [0.25], "target": [1]},
    ),
    "A skip connection": Preset(
        Chain(
            (Convolution(), Relu(), Skip(source=0)),
            (1, 1, 3, 3),
            "half_squared_error",
        ),
        {
            "x0": [[1, -2, 0], [2, 1, -1], [0, 3, 1]],
            "w1": [[0, 0.5, 0], [-1, 1, 0.5], [0, -0.5, 0]],
            "b1": [0.25],
            "target": [[1, 0, 1], [0, 1, 0], [1, 0, 1]],
        },
    ),
    "An upscaler": Preset(
        Chain(
            (Convolution(channels=2), Relu(), Resample(), Convolution(size=1)),
            (1, 1, 2, 2),
            "mean_squared_error",
        ),
        {
            "x0": [[1, 3], [4, 2]],
            "w1": [[[0, 0, 0], [0.5, 1, 0], [0, -0.5, 0]], [[0, 1, 0], [0, -1, 1], [0, 0.5, 0]]],
            "b1": [0.5, -0.5],
            "w4": [1, -0.5],
            "b4": [0],
            "target": [[1, 1, 3, 3], [1, 1, 3, 3], [4, 4, 2, 2], [4, 4, 2, 2]],
        },
    ),
    "A ReLU on its kink": Preset(
        Chain((Relu(), Dense()), (1, 1, 1, 4), "half_squared_error"),
        {"x0": [0, 2, -1, 0.5], "w2": [3, 1, 2, -2], "b2": [0], "target": [-1]},
        opens_on_gradient=True,
    ),
    "A tie in max pooling": Preset(
        Chain((MaxPooling(),), (1, 1, 2, 4), "half_squared_error"),
        {"x0": [[3, 3, 1, 2], [0, 1, 1.5, -1]], "target": [0, 1]},
        opens_on_gradient=True,
    ),
    "Vanishing gradients": Preset(
        Chain((AveragePooling(), Tanh(), *[Sigmoid()] * 3), (1, 1, 4, 4), "mean_squared_error"),
        {
            "x0": [[1, 0, 4, 3], [-1, 2, 2, 3], [0, -1, -2, -1], [1, 0, -3, -2]],
            "target": [[0, 0], [1, 1]],
        },
    ),
}
