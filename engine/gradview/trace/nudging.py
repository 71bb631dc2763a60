"""Which cells affect which, and how strongly, for any operator.

Both come from experiments on the float64 reference, so an operator need not describe them. A cell
is read if some wild value in it changes the result; its sensitivity is a finite difference.
"""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradview import reference
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, index_of

MOST_CELLS_TRACED = 2**18  # in all of an operator's tensors
MOST_LINKS = 600
_SEARCH_SECONDS = 2.5
_ONE_BY_ONE_SECONDS = 0.6
_RELATIVE_STEP, _STEP_AT_ZERO = 1e-5, 1e-7
_ROUNDING = 16 * np.finfo(np.float64).eps
_WANTED_ACCURACY = 1e-5
_WILD = 1e4


@dataclass(frozen=True)
class Link:
    """A partner cell, and the slope of the output against the input from the left and the right.

    A slope is infinite where the output jumps, and NaN where the output is not finite.
    """

    tensor: str
    index: tuple[int, ...]
    left: float
    right: float

    @property
    def is_smooth(self) -> bool:
        return math.isclose(self.left, self.right, rel_tol=1e-3, abs_tol=_WANTED_ACCURACY)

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
        self._outputs = self._run(self._inputs)
        start = time.perf_counter()
        self._finite_outputs = self._run(self._finite)
        self._seconds_per_run = time.perf_counter() - start

    def trace(self, tensor: str, index: tuple[int, ...]) -> Trace:
        """The outputs that an input cell reaches, or the inputs that an output cell reads."""
        if tensor in self._inputs:
            return self._readers(tensor, index)
        links: list[Link] = []
        deadline = time.monotonic() + _SEARCH_SECONDS
        for name, values in self._inputs.items():
            # Changing many cells at once can miss one that matters only when it alone wins.
            one_by_one = 3 * values.size * self._seconds_per_run < _ONE_BY_ONE_SECONDS
            groups = (
                [range(n, n + 1) for n in range(values.size)]
                if one_by_one
                else [range(values.size)]
            )
            for cell in (c for cells in groups for c in self._sources(name, cells, tensor, index)):
                if len(links) == MOST_LINKS or time.monotonic() > deadline:
                    return Trace(links, False)
                at = index_of(cell, values.shape)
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
                at = index_of(reached, values.shape)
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
        rng = np.random.default_rng(cells.start)
        spread = 1 + rng.random(len(cells))
        if values.dtype.kind == "f":
            wild: list[Array | float] = [np.nan, _WILD * spread, -_WILD * spread]
            wild += [rng.normal(0, _WILD, len(cells)) for _ in range(3 * (len(cells) > 1))]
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

    def _slopes(self, name: str, index: tuple[int, ...]) -> list[dict[str, Array]]:
        """Every output's slope for a step down and for a step up. Integers step by 1."""
        if self._inputs[name].dtype.kind != "f":
            return [self._quotients(name, index, step) for step in (-1, 1)]
        size = abs(self._inputs[name][index])
        step = _RELATIVE_STEP * size if 0 < size < np.inf else _STEP_AT_ZERO
        return [self._one_sided(name, index, sign * step) for sign in (-1, 1)]

    @np.errstate(all="ignore")
    def _one_sided(self, name: str, index: tuple[int, ...], step: float) -> dict[str, Array]:
        slopes, finer = (self._quotients(name, index, size) for size in (step, step / 8))
        for output, slope in slopes.items():
            jumps = (slope != 0) & np.isclose(finer[output], 8 * slope, rtol=1e-2, atol=0)
            slope[jumps] = np.inf
        # A step that is lost in a much larger output's rounding grows, for those cells alone.
        for _ in range(12):
            blurred = {
                output: _ROUNDING * np.abs(self._outputs[output] / step)
                > _WANTED_ACCURACY * np.maximum(np.abs(slope), 1)
                for output, slope in slopes.items()
                if self._outputs[output].dtype.kind == "f"
            }
            if not any(cells.any() for cells in blurred.values()):
                break
            step *= 100
            coarser = self._quotients(name, index, step)
            for output, cells in blurred.items():
                slopes[output][cells] = coarser[output][cells]
        return slopes

    @np.errstate(all="ignore")
    def _quotients(self, name: str, index: tuple[int, ...], step: float) -> dict[str, Array]:
        changed = self._inputs[name].copy()
        move = np.add if step > 0 else np.subtract
        changed[index] = move(changed[index], changed.dtype.type(abs(step)))
        outputs = self._run(self._inputs | {name: changed})
        return {n: _minus(outputs[n], before) / step for n, before in self._outputs.items()}

    def _run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return {name: e.values for name, e in reference.evaluate(self._desc, inputs).items()}


def _minus(after: Array, before: Array) -> Array:
    difference = np.subtract(after, before)
    if difference.dtype.kind == "f":
        is_noise = np.isfinite(before) & (np.abs(difference) <= _ROUNDING * np.abs(before))
        return np.where(is_noise, 0, difference)
    # An unsigned result that fell by one must read -1.
    return difference.astype(f"i{difference.itemsize}")
