"""Which cells affect which, and how strongly, for any operator.

Both come from experiments on the float64 reference, so an operator need not describe them. A cell
is read if some wild value in it changes the result; its sensitivity is a finite difference.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradview import reference
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array

MOST_CELLS_TRACED = 2**18  # in all of an operator's tensors
MOST_LINKS = 600
_SEARCH_SECONDS = 2.5
_STEP = 1e-6
_WILD = 1e4


@dataclass(frozen=True)
class Link:
    """A partner cell, and the slope of the output against the input from the left and the right."""

    tensor: str
    index: tuple[int, ...]
    left: float
    right: float

    @property
    def is_smooth(self) -> bool:
        return abs(self.left - self.right) <= 1e-3 * max(abs(self.left), abs(self.right), 1e-2)

    @property
    def slope(self) -> float:
        return (self.left + self.right) / 2


@dataclass(frozen=True)
class Trace:
    links: list[Link]
    is_complete: bool


class Tracer:
    def __init__(self, desc: OperatorDesc, inputs: Mapping[str, Array]) -> None:
        self._desc = desc
        self._inputs = {
            name: values.astype(np.float64) if values.dtype.kind == "f" else values
            for name, values in inputs.items()
        }
        # NaN and inf would hide every change behind them.
        self._finite = {n: np.where(np.isfinite(v), v, 1) for n, v in self._inputs.items()}
        self._outputs, self._finite_outputs = self._run(self._inputs), self._run(self._finite)

    def trace(self, tensor: str, index: tuple[int, ...]) -> Trace:
        """The outputs that an input cell reaches, or the inputs that an output cell reads."""
        if tensor in self._inputs:
            return self._readers(tensor, index)
        links: list[Link] = []
        deadline = time.monotonic() + _SEARCH_SECONDS
        for name, values in self._inputs.items():
            for cell in self._sources(name, range(values.size), tensor, index):
                if len(links) == MOST_LINKS or time.monotonic() > deadline:
                    return Trace(links, False)
                at = _index(cell, values.shape)
                left, right = (float(side[tensor][index]) for side in self._slopes(name, at))
                links.append(Link(name, at, left, right))
        return Trace(links, True)

    def _readers(self, name: str, index: tuple[int, ...]) -> Trace:
        cell = int(np.ravel_multi_index(index, self._inputs[name].shape))
        changes = list(self._changes(name, range(cell, cell + 1)))
        left, right = self._slopes(name, index)
        links: list[Link] = []
        for output, values in self._outputs.items():
            for reached in np.flatnonzero(np.any([change[output] for change in changes], axis=0)):
                if len(links) == MOST_LINKS:
                    return Trace(links, False)
                at = _index(int(reached), values.shape)
                links.append(Link(output, at, float(left[output][at]), float(right[output][at])))
        return Trace(links, True)

    def _sources(self, name: str, cells: range, output: str, at: tuple[int, ...]) -> Iterator[int]:
        """Halves `cells` again and again, dropping each part that the output does not read."""
        if not any(change[output][at] for change in self._changes(name, cells)):
            return
        if len(cells) == 1:
            yield cells[0]
            return
        for half in (cells[: len(cells) // 2], cells[len(cells) // 2 :]):
            yield from self._sources(name, half, output, at)

    def _changes(self, name: str, cells: range) -> Iterator[dict[str, Array]]:
        """For each wild value in turn, which output cells change when `cells` take it."""
        values = self._finite[name]
        # Unequal, so that a change to many cells does not cancel out.
        spread = 1 + np.random.default_rng(cells.start).random(len(cells))
        if values.dtype.kind == "f":
            wild: list[Array | float] = [np.nan, _WILD * spread, -_WILD * spread]
        else:
            limits, own = np.iinfo(values.dtype), values.flat[cells.start : cells.stop]
            wild = [own + (spread * 3 - 2).astype(values.dtype), limits.max, limits.min]
        for value in wild:
            changed = values.copy()
            changed.flat[cells.start : cells.stop] = value
            outputs = self._run(self._finite | {name: changed})
            yield {
                output: ~(
                    (outputs[output] == before) | (np.isnan(outputs[output]) & np.isnan(before))
                )
                for output, before in self._finite_outputs.items()
            }

    @np.errstate(all="ignore")
    def _slopes(self, name: str, index: tuple[int, ...]) -> list[dict[str, Array]]:
        """Every output's slope for a step down and for a step up. Integers step by 1."""
        values = self._inputs[name]
        is_float = values.dtype.kind == "f"
        size = _STEP * max(1, abs(values[index])) if is_float and np.isfinite(values[index]) else 1
        slopes = []
        for move, step in ((np.subtract, -size), (np.add, size)):
            changed = values.copy()
            changed[index] = move(values[index], values.dtype.type(size))
            outputs = self._run(self._inputs | {name: changed})
            slopes.append(
                {n: _minus(outputs[n], before) / step for n, before in self._outputs.items()}
            )
        return slopes

    def _run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return {name: e.values for name, e in reference.evaluate(self._desc, inputs).items()}


def _minus(after: Array, before: Array) -> Array:
    difference = np.subtract(after, before)
    # An unsigned result that fell by one must read -1.
    return (
        difference.astype(f"i{difference.itemsize}") if difference.dtype.kind == "u" else difference
    )


def _index(cell: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(at) for at in np.unravel_index(cell, shape))
