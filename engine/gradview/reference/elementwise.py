"""Element-wise arithmetic. NumPy's integers wrap round, as the kernels' do."""

from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.reference import Expected, reference_for
from gradview.reference.activation import activated, clip, linear


def _divide(a: Array, b: Array) -> Array:
    if a.dtype.kind == "f":
        return np.asarray(a / b)
    # Python's integers cannot overflow, and the sign is put back after dividing the magnitudes.
    top, bottom = a.astype(object), b.astype(object)
    magnitude = np.abs(top) // np.where(b == 0, 1, np.abs(bottom))
    quotient = magnitude * np.sign(top) * np.sign(bottom)
    return np.asarray(quotient % 2**64, np.uint64).astype(a.dtype)


# The function, and its roundings: OpenCL lets a division be 2.5 ULP off.
_BINARY: dict[str, tuple[Any, int]] = {
    "ELEMENT_WISE_ADD": (np.add, 1),
    "ELEMENT_WISE_ADD1": (np.add, 1),
    "ELEMENT_WISE_SUBTRACT": (np.subtract, 1),
    "ELEMENT_WISE_MULTIPLY": (np.multiply, 1),
    "ELEMENT_WISE_DIVIDE": (_divide, 5),
    "ELEMENT_WISE_MAX": (np.maximum, 0),
    "ELEMENT_WISE_MIN": (np.minimum, 0),
}


@reference_for(*_BINARY)
def binary(desc: Any, a: Array, b: Array) -> Expected:
    function, roundings = _BINARY[desc.operator_type]
    values = function(a, b)
    result = Expected(values, np.abs(values), roundings=roundings)
    return activated(getattr(desc, "FusedActivation", None), result)


def _scaled(desc: Any, x: Array) -> Expected:
    scaling = desc.ScaleBias
    return linear(Expected(x), scaling.Scale, scaling.Bias) if scaling else Expected(x)


reference_for("ELEMENT_WISE_IDENTITY")(_scaled)


@reference_for("ELEMENT_WISE_EXP", "ELEMENT_WISE_LOG")
def exp_or_log(desc: Any, x: Array) -> Expected:
    return _scaled(desc, x).then(np.exp if desc.operator_type.endswith("EXP") else np.log, 6)


def _bounds(desc: Any, x: Array) -> list[Any]:
    if x.dtype.kind == "f":
        return [desc.Min, desc.Max]
    limits = np.iinfo(x.dtype)
    known = [0 if np.isnan(float(bound)) else bound for bound in (desc.Min, desc.Max)]
    return [int(sorted([limits.min, bound, limits.max])[1]) for bound in known]


@reference_for("ELEMENT_WISE_CLIP", "ELEMENT_WISE_CLIP1")
def clipped(desc: Any, x: Array) -> Expected:
    return clip(_scaled(desc, x), *_bounds(desc, x))


@reference_for("ELEMENT_WISE_CLIP_GRAD")
def clip_grad(desc: Any, x: Array, dy: Array) -> Expected:
    low, high = _bounds(desc, x)
    dx = dy.copy()
    dx[(x <= low) | (x >= high)] = 0
    return Expected(dx)
