"""Computations worth stepping through, with numbers that can be followed by hand."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gradview.backprop.chain import Chain
from gradview.backprop.formula import Formula
from gradview.core.tensor import Array
from gradview.network import Convolution, Dense, MaxPooling, Relu, Resample, Sigmoid, Skip, Tanh

TOY_NETWORK = "A network for toy data"


class Preset(NamedTuple):
    source: Chain | Formula
    values: Mapping[str, Any]
    # What to look for.
    hint: str
    # If its point is a gradient, it opens on the first cell of this value's.
    opens_on: str = ""
    learning_rate: float = 0.1
    colours: str = "own"

    @property
    def given(self) -> dict[str, Array]:
        inputs = self.source.circuit.inputs
        arrays = {name: np.reshape(each, inputs[name].sizes) for name, each in self.values.items()}
        return arrays | (self.source.written if isinstance(self.source, Formula) else {})


def _formula(lines: list[str], values: Mapping[str, Any], hint: str, **others: Any) -> Preset:
    sizes = tuple((name, np.shape(each)) for name, each in values.items())
    stated = sizes if any(shape for _, shape in sizes) else ()
    return Preset(Formula("\n".join(lines), stated), values, hint, **others)


def _quarters(seed: int, *sizes: int) -> Array:
    return np.random.RandomState(seed).choice([-1, -0.75, -0.5, -0.25, 0.25, 0.5, 0.75, 1], sizes)


def _time_step(t: int) -> list[str]:
    return [f"# Time step {t}", f"h{t} = tanh(w * h{t - 1} + u * x{t})  # memory"]


def _lstm_step(t: int) -> list[str]:
    return [
        f"# Time step {t}",
        f"s{t} = x{t} + h{t - 1}",
        f"f{t} = sigmoid(wf * s{t})  # forget gate",
        f"i{t} = sigmoid(wi * s{t})  # input gate",
        f"g{t} = tanh(wg * s{t})  # candidate",
        f"o{t} = sigmoid(wo * s{t})  # output gate",
        f"c{t} = f{t} * c{t - 1} + i{t} * g{t}  # cell state",
        f"h{t} = o{t} * tanh(c{t})  # output",
    ]


PRESETS = {
    "A scalar circuit": _formula(
        ["x = -2", "y = 5", "z = -4", "q = x + y", "f = q * z"],
        {},
        "A gradient says how fast f changes when that value does. Guess each one, and press Step.",
        learning_rate=0.01,
    ),
    "A value used twice": _formula(
        ["x = 3", "y = -4", "a = x * y", "b = x ** 2", "f = a + b"],
        {},
        "x reaches f by two paths, so its gradient is the sum of two parts.",
    ),
    "A weight and its loss": _formula(
        [
            "w = 0.5",
            "b = 1",
            "x = 2",
            "t = 5",
            "y = w * x + b  # prediction",
            "loss = (y - t) ** 2",
        ],
        {},
        "Take steps of gradient descent. Then try a learning rate of 0.25.",
        learning_rate=0.05,
    ),
    "Softmax and cross-entropy": _formula(
        ["z = W @ x + b  # scores", "loss = cross_entropy(z, t)"],
        {"W": [[1, -0.5], [0.5, 1], [-1, 0.5]], "x": [1, 2], "b": [1, -0.5, 0], "t": [1, 0, 0]},
        "The scores' gradient is p − t: the predicted probabilities minus the wanted ones.",
    ),
    "Vanishing gradients": _formula(
        [
            f"h{n} = sigmoid(W{n} @ {f'h{n - 1}' if n > 1 else 'x'})  # layer {n}"
            for n in range(1, 6)
        ]
        + ["loss = mse(h5, t)"],
        {f"W{n}": _quarters(n + 40, 4, 4) for n in range(1, 6)}
        | {"x": [0.25, -0.25, 0.5, 0.125], "t": [1, 0, 0, 1]},
        "Each sigmoid multiplies the gradient by ¼ at most, so little reaches the first layers.",
        opens_on="W1",
        learning_rate=1,
        colours="shared",
    ),
    "Batch normalisation": _formula(
        [
            "mu = mean(x)  # mean",
            "c = x - mu  # centred",
            "var = mean(c ** 2)  # variance",
            "n = c / sqrt(var + 1e-5)  # normalised",
            "y = gamma * n + beta",
            "loss = mse(y, t)",
        ],
        {"x": [1, 3, 5, 7], "gamma": 2, "beta": 1, "t": [0, 2, -1, 1]},
        "Each x also moves the mean and the variance. So the cells of dx add up to 0.",
    ),
    "Through time": _formula(
        [*_time_step(1), *_time_step(2), *_time_step(3), "# Loss", "loss = (h3 - t) ** 2"],
        {"w": 0.5, "h0": 0.5, "u": 1, "x1": 1, "x2": -1, "x3": 0.5, "t": 1},
        "All three time steps use the same w and u, so their gradients have three parts each.",
    ),
    "An LSTM's gates": _formula(
        [*_lstm_step(1), *_lstm_step(2), "# Loss", "loss = (h2 - t) ** 2"],
        {"x1": 1, "h0": 0.5, "wf": 2, "wi": 1, "wg": 0.5, "wo": 1, "c0": 1, "x2": 0.5, "t": 0},
        "An LSTM carries a memory c through time. On the direct path from c2 back to c1, only "
        "the forget gate f2 scales the gradient.",
    ),
    "Attention": _formula(
        [
            "Q = X @ Wq  # queries",
            "K = X @ Wk  # keys",
            "V = X @ Wv  # values",
            "S = Q @ K.T / sqrt(2)  # scores",
            "A = softmax(S)  # attention",
            "Y = A @ V  # output",
            "loss = mse(Y, T)",
        ],
        {
            "X": [[1, 0], [0, 1], [1, -1]],
            "Wq": [[1, 0.5], [0, 1]],
            "Wk": [[1, 0], [-0.5, 1]],
            "Wv": [[2, 0], [1, -1]],
            "T": [[1, 0], [0, 1], [1, 1]],
        },
        "Each row of X is a word. Its gradient comes back through queries, keys and values.",
    ),
    "A small classifier": Preset(
        Chain(
            (Convolution(size=2, padding=0), Relu(), MaxPooling(stride=1), Dense(units=2)),
            (1, 1, 4, 4),
            "cross_entropy",
        ),
        {
            "x0": [[1, 2, 0, -1], [3, -1, 2, 1], [0, 2, -2, 3], [1, -3, 1, 2]],
            "w1": [[1, -1], [2, 0.5]],
            "b1": [-0.25],
            "w4": [[0.5, -0.5, 0.25, 1], [-0.25, 0.5, 0, -0.5]],
            "b4": [0, 0.25],
            "target": [1, 0],
        },
        "Softmax turns the scores x4 into probabilities p, and dx4 is p minus the target.",
        learning_rate=0.01,
    ),
    "One neuron": Preset(
        Chain((Dense(), Sigmoid()), (1, 1, 1, 3), "half_squared_error"),
        {"x0": [2, -1, 3], "w1": [0.5, 1, -0.25], "b1": [0.25], "target": [1]},
        "A weight's gradient is its input, times the gradient of the sum.",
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
        "x0 is used twice, by the convolution and by the skip, so its gradient has two parts.",
        learning_rate=0.01,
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
        "Resizing spreads each cell over several, so its gradient gathers from all of them.",
        learning_rate=0.01,
    ),
    "A ReLU on its kink": Preset(
        Chain((Relu(), Dense()), (1, 1, 1, 4), "half_squared_error"),
        {"x0": [0, 2, -1, 0.5], "w2": [3, 1, 2, -2], "b2": [0], "target": [-1]},
        "The first cell is exactly 0, where ReLU has two slopes. Nudge it up and down.",
        opens_on="x0",
    ),
    "A tie in max pooling": Preset(
        Chain((MaxPooling(),), (1, 1, 2, 4), "half_squared_error"),
        {"x0": [[3, 3, 1, 2], [0, 1, 1.5, -1]], "target": [0, 1]},
        "Two cells share the maximum, and the first takes the whole gradient.",
        opens_on="x0",
    ),
    TOY_NETWORK: Preset(
        Chain((*[Dense(units=8), Tanh()] * 2, Dense(units=2)), (1, 1, 1, 2), "cross_entropy"),
        {"x0": [0.5, -1], "w1": _quarters(1, 8, 2), "b1": [0] * 8}
        | {"w3": _quarters(2, 8, 8), "b3": [0] * 8}
        | {"w5": _quarters(3, 2, 8), "b5": [0, 0], "target": [1, 0]},
        "This network sorts points into two classes. Change its layers, and then train it.",
        learning_rate=0.01,
    ),
}
