"""Traces one cell of any operator, and finds the corners and jumps that a gradient hides.

Partners come from the operator's terms. Where those are too many to list, an input cell's are the
outputs that some wild value in it changes. Slopes are finite differences of the float64
reference, from each side.
"""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gradview import reference
from gradview.core.axis_links import TooLargeError
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, index_of
from gradview.core.terms import all_cells, reads_of
from gradview.trace.links import links_of

MOST_CELLS_TRACED = 2**18  # in all of an operator's tensors
MOST_LINKS = 600
_SEARCH_SECONDS = 2.5
_NUDGING_SECONDS = 1.0
_RUNS_PER_NUDGE = 4
_MOST_TERMS_LISTED = 2**20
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
        try:
            found = links_of(
                self._desc, self._inputs, tensor, tuple(np.array([at]) for at in index)
            )
        except TooLargeError:
            return Trace([], False)
        partners = [
            (each.source, index_of(cell, self._inputs[each.source].shape), slope)
            for each in found
            for cell, slope in zip(
                each.inputs[: MOST_LINKS + 1], each.slopes.tolist(), strict=False
            )
        ]
        # Nudging takes several runs for each partner. Where that is too slow, the slopes of the
        # operator's own terms serve, which exist only between floats.
        nudges_all = _RUNS_PER_NUDGE * len(partners) * self._seconds_per_run < _NUDGING_SECONDS
        links: list[Link] = []
        deadline = time.monotonic() + _SEARCH_SECONDS
        for name, at, slope in partners[:MOST_LINKS]:
            left = right = slope
            if (
                nudges_all
                or not self._inputs[name].dtype.kind == self._outputs[tensor].dtype.kind == "f"
            ):
                if time.monotonic() > deadline:
                    return Trace(links, False)
                left, right = (float(side[tensor][index]) for side in self._slopes(name, at))
            links.append(Link(name, at, left, right))
        return Trace(links, len(partners) <= MOST_LINKS)

    def _readers(self, name: str, index: tuple[int, ...]) -> Trace:
        cell = int(np.ravel_multi_index(index, self._inputs[name].shape))
        changes = list(self._changes(name, cell))
        left, right = self._slopes(name, index)
        links: list[Link] = []
        for output, values in self._outputs.items():
            is_reached = self._listing(name, cell, output)
            for reached in np.flatnonzero(
                np.any([is_reached, *(c[output] for c in changes)], axis=0)
            ):
                if len(links) == MOST_LINKS:
                    return Trace(links, False)
                at = index_of(reached, values.shape)
                links.append(Link(output, at, float(left[output][at]), float(right[output][at])))
        return Trace(links, True)

    def _listing(self, name: str, cell: int, output: str) -> Array:
        """The output's cells that have this one among their terms, if they are few enough."""
        sizes, listing = self._outputs[output].shape, np.zeros(self._outputs[output].size, bool)
        if self._desc.cost.operations <= _MOST_TERMS_LISTED:
            with contextlib.suppress(TooLargeError):
                for read in reads_of(self._desc._terms(self._inputs, output, all_cells(sizes))):
                    if read.tensor == name and read.is_exact:
                        numbers = np.ravel_multi_index(read.cells, self._inputs[name].shape)
                        listing |= (read.used & (numbers == cell)).any(axis=1)
        return listing.reshape(sizes)

    def _changes(self, name: str, cell: int) -> Iterator[dict[str, Array]]:
        """For each wild value in turn, which output cells change when `cell` takes it."""
        values = self._finite[name]
        wild: list[float] = [np.nan, _WILD, -_WILD]
        if values.dtype.kind != "f":
            limits, own = np.iinfo(values.dtype), int(values.flat[cell])
            wild = [own + (own < limits.max), limits.max, limits.min]
        for value in wild:
            changed = values.copy()
            changed.flat[cell] = value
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
