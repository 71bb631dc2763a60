"""The normalisations, and the gradient of batch normalisation."""

from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.reference import UNIT_ROUNDOFF, Expected, reference_for
from gradview.reference.activation import activated


@reference_for("BATCH_NORMALIZATION")
def batch_normalization(
    desc: Any, x: Array, mean: Array, variance: Array, scale: Array, bias: Array
) -> Expected:
    normal = _product(_rounded(x - mean), _inverse_root(Expected(variance), desc.Epsilon))
    return activated(desc.FusedActivation, _scaled_and_shifted(normal, scale, bias))


@reference_for("MEAN_VARIANCE_NORMALIZATION1")
def mean_variance_normalization(
    desc: Any, x: Array, scale: Array | None, bias: Array | None
) -> Expected:
    over: dict[str, Any] = {"axis": desc.Axes, "keepdims": True}
    mean = x.mean(**over)
    count, distance = x.size // mean.size, np.abs(x - mean)
    # The error of averaging the distances, and of holding the mean itself in a float32.
    mean_error = Expected(mean, distance.mean(**over), count, 7).bound
    mean_error = mean_error + 2 * UNIT_ROUNDOFF * np.abs(mean)
    normal = Expected(x - mean, distance, roundings=2, slack=mean_error)
    if desc.NormalizeVariance:
        variance = x.var(**over)
        measured = Expected(variance, variance, count, 10, mean_error**2)
        normal = _product(normal, _inverse_root(measured, desc.Epsilon))
    return activated(desc.FusedActivation, _scaled_and_shifted(normal, scale, bias))


@reference_for("BATCH_NORMALIZATION_GRAD")
def batch_normalization_grad(
    desc: Any, x: Array, dy: Array, mean: Array, variance: Array, scale: Array
) -> tuple[Expected, Expected, Expected]:
    shared_axes = tuple(axis for axis, size in enumerate(scale.shape) if size == 1)

    def summed(terms: Expected) -> Expected:
        parts = np.broadcast_arrays(terms.values, np.abs(terms.values), terms.bound)
        values, magnitude, slack = (part.sum(shared_axes, keepdims=True) for part in parts)
        return Expected(values, magnitude, x.size // scale.size, slack=slack)

    gradient, inverse = Expected(dy), _inverse_root(Expected(variance), desc.Epsilon)
    dx = _product(gradient, _product(Expected(scale), inverse))
    normal = _product(_rounded(x - mean), inverse)
    return dx, summed(_product(gradient, normal)), summed(gradient)


def _rounded(values: Array, slack: Array | float = 0.0) -> Expected:
    return Expected(values, np.abs(values), roundings=1, slack=slack)


def _product(a: Expected, b: Expected) -> Expected:
    slack = a.bound * (np.abs(b.values) + b.bound) + np.abs(a.values) * b.bound
    return _rounded(a.values * b.values, slack)


def _inverse_root(variance: Expected, epsilon: float) -> Expected:
    """A root is good to 3 ULP, and a division to 2.5."""
    return _rounded(variance.values + epsilon, variance.bound).then(lambda v: 1 / np.sqrt(v), 11)


def _scaled_and_shifted(x: Expected, scale: Array | None, bias: Array | None) -> Expected:
    scaled = x if scale is None else _product(x, Expected(scale))
    return scaled if bias is None else _rounded(scaled.values + bias, scaled.bound)
