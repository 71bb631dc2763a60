"""Tensors made from a rule and a seed."""

import math
from collections.abc import Callable

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc, as_stored

Sizes = tuple[int, ...]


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
