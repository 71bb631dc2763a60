"""An output as the reference works it out, with the error that each cell may rightly have."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.reference.arithmetic import (
    SMALLEST_NORMAL,
    UNIT_ROUNDOFF,
    Arithmetic,
    current_arithmetic,
)
from gradview.reference.blocks import Box, checkpoint, part_of

_PER_CELL = ("values", "magnitude", "terms", "slack")
# Only a library function, or a division, counts as this many roundings or more.
_LEAST_FOR_A_FUNCTION = 5
# Up to here n − 1 is below 4√n.
_LONGEST_SHORT_SUM = 17


@dataclass(frozen=True)
class Expected:
    """An output, and what a comparison needs to know about how each cell came to be.

    A cell is a sum of `terms` terms whose absolute values add up to `magnitude`, and working out
    one term takes `roundings` roundings (a function that is good to n ULP counts as 2n). `slack`
    is the error that earlier steps pass on. The defaults describe a value that must be exact.
    """

    values: Array
    magnitude: Array | float = 0.0
    terms: Array | int = 1
    roundings: int = 0
    slack: Array | float = 0.0
    arithmetic: Arithmetic = field(default_factory=current_arithmetic)

    def __post_init__(self) -> None:
        checkpoint()  # each step of a formula makes one

    @property
    def total_roundings(self) -> Array:
        """A sum of n terms rounds n - 1 times. In a long sum the errors partly cancel."""
        terms = np.asarray(self.terms)
        additions = terms - 1.0
        if terms.max(initial=0) > _LONGEST_SHORT_SUM:
            additions = np.minimum(additions, 4 * np.sqrt(terms))
        additions = np.minimum(additions, self.arithmetic.most_additions)
        return np.asarray((additions + self.roundings) * (terms > 0))

    @property
    def bound(self) -> Array:
        """How far its arithmetic may rightly be from `values`."""
        own = self.total_roundings * (UNIT_ROUNDOFF * self.magnitude + SMALLEST_NORMAL)
        bound = (own if self.arithmetic.is_strict else self._loosened(own)) + self.slack
        return np.where(np.isfinite(bound), bound, 0)

    def _loosened(self, strict: Array) -> Array:
        how, additions = self.arithmetic, np.maximum(np.asarray(self.terms) - 1, 0)
        # Whatever the order, no partial sum passes that of all the terms of one sign.
        partial = (self.magnitude + np.fmin(np.abs(self.values), self.magnitude)) / 2
        any_order = UNIT_ROUNDOFF * (additions * partial + self.roundings * self.magnitude)
        share = how.narrow_error + how.function_error * (self.roundings >= _LEAST_FOR_A_FUNCTION)
        extra = (share * self.magnitude + how.least_step) * (self.total_roundings > 0)
        return np.asarray(np.maximum(strict, any_order) + extra)

    def at(self, cells: Any) -> "Expected":
        """Only these cells, as a flat list."""
        parts = (self.values, self.magnitude, self.terms, self.slack)
        values, magnitude, terms, slack = (
            np.broadcast_to(part, self.values.shape)[cells].reshape(-1) for part in parts
        )
        return replace(self, values=values, magnitude=magnitude, terms=terms, slack=slack)

    def within(self, box: Box) -> "Expected":
        return replace(self, **{name: part_of(getattr(self, name), box) for name in _PER_CELL})

    def widened(self, slack: Array | float) -> "Expected":
        earlier = np.where(np.isfinite(self.slack), self.slack, 0)
        return replace(self, slack=earlier + np.where(np.isfinite(slack), slack, 0))

    def beside(self, size: Array | float, roundings: int) -> "Expected":
        """Where the formula's textbook form subtracts numbers of that size."""
        return self.widened(textbook_error(size, roundings))

    def then(self, function: Callable[[Array], Array], roundings: int = 0) -> "Expected":
        """The result of a monotonic function, which passes this error on and adds its own."""
        values, bound = function(self.values), self.bound
        if not bound.any():
            return Expected(values, np.abs(values) if roundings else 0.0, roundings=roundings)
        moves = [np.abs(function(self.values + step) - values) for step in (bound, -bound)]
        slack = np.fmax(*(np.where(np.isfinite(move), move, 0) for move in moves))
        return Expected(values, np.abs(values), roundings=roundings, slack=slack)


class Assembly:
    """Puts an output together from its pieces. What is the same in every cell stays one number."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._parts: dict[str, Any] = {}

    def add(self, box: Box, piece: Expected) -> None:
        self._last = piece
        for name in _PER_CELL:
            new = getattr(piece, name)
            old = self._parts.setdefault(
                name, np.asarray(new).dtype.type(0) if np.ndim(new) else new
            )
            if np.ndim(old) or np.ndim(new) or old != new:
                self._parts[name] = old if np.ndim(old) else np.full(self._shape, old)
                self._parts[name][box] = new

    def whole(self) -> Expected:
        return replace(self._last, **self._parts)


def textbook_error(size: Array | float, roundings: int) -> Array | float:
    """What a form such as exp(x) − 1 loses by rounding numbers of `size` before they cancel."""
    how = current_arithmetic()
    if how.is_strict:
        return 0.0
    share = roundings * UNIT_ROUNDOFF + how.function_error * (roundings >= _LEAST_FOR_A_FUNCTION)
    return share * np.where(np.isfinite(size), size, 0)
