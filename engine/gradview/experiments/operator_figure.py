"""Any operator's tensors as a board, with the traces that its explainer puts into words."""

import math
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from gradview.core.axis_links import TooLargeError
from gradview.core.pacing import checkpoint, working_clock
from gradview.core.tensor import Array
from gradview.display.board import Cell, Map, board_figure, error_map
from gradview.display.figure import Figure
from gradview.display.mosaic import Mosaic
from gradview.runtime.checked_run import CheckedRun
from gradview.trace.nudging import MOST_CELLS_TRACED, Link, Trace, Tracer
from gradview.trace.written_sums import SumWriter, joined, sum_of, total_of

EXPLAINER = "explorer/explainer"
# A figure with no server carries its traces. These bound its size, and the wait for it.
_MOST_LINKS_SAVED, _MOST_SECONDS_TRACING = 40_000, 10
# How far from the middle the first cell is looked for.
_REACH = 16
# A sensitivity is measured, and shown to four digits.
_SLOPE_ERROR = 1e-4
# Before the name of a tensor, it names the map of that tensor's gradient.
_GRADIENT = "gradient:"
# What formulas call the tensors whose own names they do not use.
_LETTERS = {"InputTensor": "X", "OutputTensor": "Y", "FilterTensor": "W"}
_LETTERS |= {"InputGradientTensor": "dY", "OutputGradientTensor": "dX"}


class OperatorFigure:
    """A cell is a tensor's name and a place in its mosaic."""

    def __init__(self, run: CheckedRun, gradients: Mapping[str, Array] = {}) -> None:
        """With `gradients`, by tensor, it shows the backward pass too."""
        self._gradients = gradients
        self._run, self._tensors = run, {**run.outputs, **run.inputs}
        self.mosaics = {name: Mosaic(values.shape) for name, values in self._tensors.items()}

    @property
    def first_cell(self) -> Cell:
        """In the first output's first plane: near the middle, but a number other than 0."""
        name, values = next(iter(self._run.outputs.items()))
        plane = np.atleast_2d(values[(0,) * (values.ndim - 2)])
        middle = np.array(plane.shape) // 2
        corner = np.maximum(middle - _REACH, 0)
        near = plane[corner[0] :, corner[1] :][: 2 * _REACH, : 2 * _REACH]
        places = [middle, *np.argwhere(np.isfinite(near) & (near != 0)) + corner]
        row, column = min(places[1:] or places, key=lambda place: np.square(place - middle).sum())
        return Cell(name, (int(row), int(column)))

    def standalone(self) -> Figure:
        facts = self.facts_for_every_cell(self.tracer(), self.first_cell)
        return board_figure(self.maps(), EXPLAINER, facts, pinned=self.first_cell)

    def maps(self) -> dict[str, Map]:
        def tiled(each: Map) -> Map:
            picture = self.mosaics[each.side].picture(each.values)
            return replace(each, values=picture, mosaic_of=each.values.shape)

        run, maps = self._run, {}
        for name, values in {**run.inputs, **run.outputs}.items():
            role, letter = "input" if name in run.inputs else "output", self._letter(name)
            maps[name] = Map(values, name, name, f"{letter} in the formula" if letter else role)
            if name in self._gradients:
                title = f"d{letter or name.replace('Tensor', '')}"
                maps[_GRADIENT + name] = Map(self._gradients[name], name, title, "its gradient")
        if not run.device.is_reference:
            name, errors = max(
                run.comparisons.items(),
                key=lambda each: (each[1].wrong_cells, each[1].max_absolute_error),
            )
            maps["error"] = error_map(errors.error, name, name, is_wrong=not errors.passed)
        return {name: tiled(each) for name, each in maps.items()}

    def _letter(self, tensor: str) -> str:
        """What the operator's formula calls the tensor, if it is there."""
        letter = _LETTERS.get(tensor, tensor.removesuffix("Tensor"))
        return letter if letter in re.findall(r"[A-Za-z]+", self._run.desc.formula) else ""

    def tracer(self) -> Tracer | None:
        cells = sum(values.size for values in self._tensors.values())
        return Tracer(self._run.desc, self._run.inputs) if cells <= MOST_CELLS_TRACED else None

    def facts(self, tracer: Tracer | None, pinned: Cell) -> dict[str, Any]:
        return {"outputs": list(self._run.outputs), "trace": self._trace(tracer, pinned)}

    def facts_for_every_cell(self, tracer: Tracer | None, pinned: Cell) -> dict[str, Any]:
        """If they are too many, those that the fewest clicks reach from the pinned one."""
        traces, links, start = [], 0, working_clock()
        for trace in self._traces_from(tracer.remembering(), pinned) if tracer else ():
            traces.append(trace)
            links += 1 + len(trace["links"])
            if links > _MOST_LINKS_SAVED or working_clock() - start > _MOST_SECONDS_TRACING:
                break
        return self.facts(tracer, pinned) | {"traces": traces}

    def _traces_from(self, tracer: Tracer, first: Cell) -> Iterator[dict[str, Any]]:
        every_cell = (
            Cell(name, self.mosaics[name].place_of(index))
            for name, values in self._tensors.items()
            for index in np.ndindex(values.shape)
        )
        seen: set[Cell] = set()
        for root in chain([first], every_cell):
            waiting = deque([root])
            while waiting:
                if (cell := waiting.popleft()) not in seen:
                    checkpoint()
                    seen.add(cell)
                    yield (trace := self._trace(tracer, cell))
                    waiting.extend(Cell(link["side"], link["place"]) for link in trace["links"])

    def _trace(self, tracer: Tracer | None, cell: Cell) -> dict[str, Any]:
        tensors, name = self._tensors, cell.map
        index = self.mosaics[name].index_at(*cell.index)
        facts = {"side": name, "place": cell.index, "value": _exact(tensors[name][index])}
        facts["sum"] = self._sum(name, index)
        if tracer is None:
            return facts | {"limit": MOST_CELLS_TRACED}
        trace = tracer.trace(name, index)
        links = [
            {
                "side": link.tensor,
                "place": self.mosaics[link.tensor].place_of(link.index),
                "index": link.index,
                "value": _exact(tensors[link.tensor][link.index]),
                "slopes": _slope_texts(link),
                "isWhole": tensors[name if name in self._run.inputs else link.tensor].dtype.kind
                != "f",
            }
            for link in trace.links
        ]
        if name in self._gradients and name in self._run.inputs:
            facts["gradientSum"] = self._gradient_sum(name, index, trace)
        return facts | {"links": links, "isRanked": trace.is_ranked, "count": trace.count}

    def _gradient_sum(self, name: str, index: tuple[int, ...], trace: Trace) -> str:
        """What follows an input cell's gradient: each sensitivity times its output's gradient.

        There is none where the terms do not add up to it, as at a corner.
        """
        links = [link for link in trace.links if link.tensor in self._gradients]
        if trace.count != len(trace.links) or not all(link.is_smooth for link in links):
            return ""
        terms = [(k.slope, float(self._gradients[k.tensor][k.index])) for k in links if k.slope]
        products, value = [a * b for a, b in terms], self._gradients[name][index]
        rounding = max(_SLOPE_ERROR, 8 * np.finfo(value.dtype).eps)
        if not terms or not abs(sum(products) - value) <= rounding * sum(map(abs, products)):
            return ""
        shown = [(float(f"{a:.4g}"), float(f"{b:.4g}")) for a, b in terms]
        writer = SumWriter(lambda number: _exact(f"{number:.4g}"))
        sign = "=" if sum(a * b for a, b in shown) == float(value) else "≈"
        return f"{sign} {joined([writer.product(*each) for each in shown], len(shown))}"

    def _sum(self, name: str, index: tuple[int, ...]) -> str:
        """What follows an output cell's value: `= 1×4 + 1×5`, with ≈ if anything was rounded."""
        run, is_rounded = self._run, False
        if name not in run.outputs or not run.comparisons[name].passed:
            return ""
        try:
            terms = sum_of(run.desc, run.inputs, tuple(np.array([at]) for at in index))
        except TooLargeError:
            return ""
        value = float(run.outputs[name][index])
        if not terms or math.isnan(total := total_of(terms)) != math.isnan(value):
            return ""

        def number(each: float) -> str:
            nonlocal is_rounded
            is_rounded |= math.isfinite(each) and float(f"{each:.4g}") != each
            return _exact(f"{each:.4g}")

        text = SumWriter(number).sum(terms)
        if text.strip("()") == _exact(run.outputs[name][index]):
            return ""
        is_same = math.isnan(value) or math.isclose(total, value, rel_tol=1e-13)
        return f"{'=' if is_same and not is_rounded else '≈'} {text}"


def _exact(value: Any) -> str:
    # The shortest text for a half is "0.1", which hides that it holds 0.099975586.
    value = np.float32(value) if isinstance(value, np.float16) else value
    return str(value).removesuffix(".0").replace("nan", "NaN").replace("-", "−")


def _slope_texts(link: Link) -> list[str]:
    """One text, or two where the sides differ."""

    def text(slope: float) -> str:
        return (
            "undefined"
            if math.isnan(slope)
            else "jump"
            if math.isinf(slope)
            else _exact(f"{slope + 0.0:.4g}")
        )

    if not link.is_measured:
        return ["not measured"]
    return list(
        dict.fromkeys(map(text, [link.slope] if link.is_smooth else [link.left, link.right]))
    )
