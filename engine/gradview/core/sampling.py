"""Inputs for any operator: patterns that go by name, and random ones."""

import math
from collections.abc import Callable

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, Sizes, TensorDesc, as_stored

# The size of values that the operators' `_meaningful` expects.
USUAL_SPREAD = 4


def _single_one(sizes: Sizes, rng: np.random.RandomState) -> Array:
    values = np.zeros(sizes, np.float32)
    np.atleast_2d(values)[..., (1, *sizes)[-2] // 2, sizes[-1] // 2] = 1
    return values


def _checkerboard(sizes: Sizes, rng: np.random.RandomState) -> Array:
    return np.asarray(1 - 2 * (sum(np.indices(sizes, np.int32, sparse=True)) % 2))


def _waves(sizes: Sizes, rng: np.random.RandomState) -> Array:
    phases = (
        2 * np.pi * (index + 0.5) / size
        for index, size in zip(np.indices(sizes, sparse=True), sizes, strict=True)
        if size > 1
    )
    return np.broadcast_to(math.prod((np.sin(p + 0.5) for p in phases), start=np.ones(1)), sizes)


def _whole_numbers(sizes: Sizes, rng: np.random.RandomState) -> Array:
    return rng.randint(-9, 10, sizes, np.int8)


def _with_specials(sizes: Sizes, rng: np.random.RandomState) -> Array:
    values = _whole_numbers(sizes, rng).astype(np.float32)
    cells = rng.choice(values.size, min(3, values.size), replace=False)
    values.flat[cells] = [np.nan, np.inf, -np.inf][: cells.size]
    return values


PATTERNS: dict[str, Callable[[Sizes, np.random.RandomState], Array]] = {
    "Count up": lambda sizes, rng: np.arange(1, math.prod(sizes) + 1).reshape(sizes),
    "All ones": lambda sizes, rng: np.ones(sizes, np.float32),
    "A single one": _single_one,
    "Checkerboard": _checkerboard,
    "Waves": _waves,
    "Random whole numbers": _whole_numbers,
    "Random quarters": lambda sizes, rng: _whole_numbers(sizes, rng) / np.float32(4),
    "Random normal": lambda sizes, rng: rng.standard_normal(sizes).astype(np.float32),
    "Random with NaN and inf": _with_specials,
}


def make_pattern(name: str, sizes: Sizes, seed: int, stream: str) -> Array:
    """`stream` names the tensor, so that two tensors with one seed differ."""
    # Links name patterns, and NumPy promises the same numbers for ever only from RandomState.
    return PATTERNS[name](sizes, np.random.RandomState([seed, *stream.encode()]))


def pattern_for(desc: OperatorDesc, field: str, name: str, seed: int, stream: str) -> Array:
    """A pattern that means something for that input: no negative variance, no endless sequence."""
    tensor = desc.inputs[field]
    values = make_pattern(name, tensor.Sizes, seed, stream)
    values = np.abs(values) if tensor.dtype.kind == "u" else values
    # Floats wait in float32, so that one that overflows FLOAT16 can be reported.
    held = TensorDesc.packed(
        tensor.Sizes, "FLOAT32" if tensor.dtype.kind == "f" else tensor.DataType
    )
    return as_stored(held, desc._meaningful(field, as_stored(held, values)))


def inputs_from(desc: OperatorDesc, make: Callable[[str, TensorDesc], Array]) -> dict[str, Array]:
    """Arbitrary values made into inputs that mean something, and that the tensors can hold."""
    inputs = {}
    for name, tensor in desc.inputs.items():
        packed = TensorDesc.packed(tensor.Sizes, tensor.DataType)
        inputs[name] = as_stored(
            tensor, desc._meaningful(name, as_stored(packed, make(name, packed)))
        )
    return inputs


def random_inputs(
    desc: OperatorDesc,
    rng: np.random.Generator,
    specials: bool = False,
    *,
    mean: float = 0,
    spread: float = USUAL_SPREAD,
) -> dict[str, Array]:
    """Normal numbers. With `specials`, a tenth of the cells are NaN, inf and the like."""

    def make(name: str, tensor: TensorDesc) -> Array:
        values = rng.normal(mean, spread, tensor.Sizes)
        return with_extremes(as_stored(tensor, values), 0.1, rng) if specials else values

    return inputs_from(desc, make)


def with_extremes(values: Array, share: float, rng: np.random.Generator) -> Array:
    """About that share of the cells, and at least one, take their type's most awkward values."""
    if values.dtype.kind == "f":
        extremes = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0], values.dtype)
    else:
        low, high = np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
        extremes = np.array([low, high, high - 1, 0, max(-1, low)], values.dtype)
    values = np.where(rng.random(values.shape) < share, rng.choice(extremes, values.shape), values)
    values.flat[rng.integers(values.size)] = extremes[0]
    return values
