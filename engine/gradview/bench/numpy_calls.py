"""The ladders' work in plain NumPy and FLOAT32, as someone without a device would write it.

The reference would be an unfair rival: it computes in float64, and works out tolerances too.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gradview.core.tensor import Array


def resample_grad(dy: Array) -> Array:
    for _ in range(2):  # rows, then columns, each at a scale of 2
        even, odd = dy[..., ::2, :], dy[..., 1::2, :]
        dx = 0.75 * (even + odd)
        dx[..., 1:, :] += 0.25 * odd[..., :-1, :]
        dx[..., :-1, :] += 0.25 * even[..., 1:, :]
        dx[..., 0, :] += 0.25 * even[..., 0, :]
        dx[..., -1, :] += 0.25 * odd[..., -1, :]
        dy = dx.swapaxes(-1, -2)
    return dy


def relu_grad(x: Array, dy: Array) -> Array:
    return np.multiply(dy, x > 0)


def row_sums(x: Array) -> Array:
    return np.asarray(x.sum(axis=1, keepdims=True))


def softmax(x: Array) -> Array:
    terms = np.exp(x - x.max(axis=1, keepdims=True))
    return np.asarray(terms / terms.sum(axis=1, keepdims=True))


def max_pooling(x: Array) -> Array:
    rows = np.maximum(x[..., ::2, :], x[..., 1::2, :])
    return np.maximum(rows[..., ::2], rows[..., 1::2])


def gemm(a: Array, b: Array) -> Array:
    return np.asarray(a @ b)


def convolution(x: Array, w: Array) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), axis=(2, 3))
    return np.tensordot(w, windows, axes=([1, 2, 3], [1, 4, 5])).swapaxes(0, 1)


def lstm(x: Array, w: Array, r: Array, bias: Array, h: Array, c: Array) -> Array:
    projected = x[0] @ w[0, 0].T + bias.reshape(2, -1).sum(axis=0)
    h, c, states = h[0, 0], c[0, 0], []
    for step in projected:
        *sums, candidate = np.split(step + h @ r[0, 0].T, 4, axis=1)
        write, show, keep = (1 / (1 + np.exp(-each)) for each in sums)
        c = keep * c + write * np.tanh(candidate)
        h = show * np.tanh(c)
        states.append(h)
    return np.stack(states)[:, np.newaxis]
