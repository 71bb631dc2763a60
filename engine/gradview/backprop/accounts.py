"""How one cell's value and its gradient were worked out, with the real numbers."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gradview.backprop.circuit import Cell, Stage, Template, Use
from gradview.backprop.paths import PathTracer
from gradview.backprop.rules import Form, rule_of
from gradview.backprop.softmax import Classification, classification
from gradview.core.tensor import Array


class Slope(NamedTuple):
    """A number that is marked as a weight or a slope."""

    slope: float


class Terms(NamedTuple):
    """The last `zeros` of them add nothing."""

    terms: list["Written"]
    sign: str = " + "
    zeros: int = 0


# Put together, the parts are a formula without names.
Written = list[str | float | Slope | Terms]


class Neighbours(NamedTuple):
    """Cells of one tensor, and the local slope between each and the cell in question."""

    tensor: str
    numbers: Array
    slopes: Array


class Share(NamedTuple):
    """What one use of a cell adds to its gradient: Σ slope × gradient over `readers`."""

    use: Use
    readers: Neighbours
    written: Written
    reason: Written


class Account(NamedTuple):
    # Empty for an input.
    written: Written
    sources: list[Neighbours]
    shares: list[Share]


class _Site(NamedTuple):
    """One cell of a stage's result, with the values of the cells that it read."""

    stage: Stage
    number: int
    result: float
    sources: list[Neighbours]
    values: Mapping[str, Array]

    @property
    def own(self) -> float:
        """The first read's cell at the same place."""
        return float(self.values[self.stage.reads[0]].flat[self.number])

    def read(self, at: int) -> list[float]:
        tensor, numbers, _ = self.sources[at]
        return [float(each) for each in self.values[tensor].ravel()[numbers]]

    def gives(self, terms: Iterable[float]) -> bool:
        """A form may not fit, as when an argument is a list of numbers that no cell holds."""
        listed = list(terms)
        return not abs(sum(listed) - self.result) > 1e-3 * sum(map(abs, listed)) + 1e-30


@np.errstate(all="ignore")
def account_of(tracer: PathTracer, cell: Cell) -> Account:
    circuit = tracer.run.circuit
    shares = [_share(tracer, cell, use) for use in circuit.uses[cell.tensor]]
    if not circuit.made_by[cell.tensor]:
        return Account([], [], shares)
    site = _site(tracer, circuit.made_by[cell.tensor], cell.number)
    reads_cells = any(each.numbers.size for each in site.sources)
    written = (_FORMS[rule_of(site.stage.kind).form] if reads_cells else _copy)(site)
    return Account(written or _listed(site), site.sources, shares)


def _site(tracer: PathTracer, stage_number: int, number: int) -> _Site:
    stage, sources = tracer.run.circuit.stage(stage_number), []
    for read in range(len(stage.reads)):
        links = tracer.links[Use(stage_number, read)]
        own = slice(*np.searchsorted(links.outputs, [number, number + 1]))
        sources.append(Neighbours(links.source, links.inputs[own], links.slopes[own]))
    result = tracer.run.value(Cell(stage.name, number))
    return _Site(stage, number, result, sources, tracer.run.values)


def _share(tracer: PathTracer, cell: Cell, use: Use) -> Share:
    links = tracer.links[use]
    own = links.inputs == cell.number
    readers = Neighbours(links.target, links.outputs[own], links.slopes[own])
    gradients = tracer.run.gradients_of(links.target).ravel()[readers.numbers]
    if not own.any():
        return Share(use, readers, [0.0], [f"No cell of {links.target} reads this cell."])
    site = _site(tracer, use.stage, int(readers.numbers[0]))
    reason = _reason(site, cell, use.read, len(gradients))
    return Share(use, readers, [_products(readers.slopes, gradients)], reason)


def _reason(site: _Site, cell: Cell, read: int, readers: int) -> Written:
    stage = site.stage
    rule, at = rule_of(stage.kind), stage.argument_of(read)
    if rule.form == "cross entropy" and at == 0:
        return _difference_of_probabilities(classification(stage, site.values), cell.number)
    if at < len(rule.reasons) and not stage.options.get("reduction"):
        return [rule.reasons[at]]
    if at >= len(rule.slopes):
        return []
    named = in_names(rule.slopes[at], stage)
    if readers > 1 or not _reads_one_each(site) or named == rule.slopes[at]:
        return [f"{'Each' if readers > 1 else 'The'} slope is {named}."]
    return [f"The slope is {named}, which is ", *_slope_in_numbers(site, rule.slopes[at]), "."]


def in_names(text: str, stage: Stage, **others: str) -> str:
    """A rule's text, with the stage's own names."""
    names = (stage.written(argument) for argument in stage.arguments.values())
    given = {
        key: f"({n})" if n.startswith("-") else n for key, n in zip("abc", names, strict=False)
    }
    return text.format(**given, y=stage.name, **others)


def _slope_in_numbers(site: _Site, text: str) -> Written:
    arguments = (_in_numbers(site, each) for each in site.stage.arguments.values())
    given: dict[str, Written] = dict(zip("abc", arguments, strict=False)) | {"y": [site.result]}
    pieces = enumerate(re.split(r"\{(\w)\}", text))
    return [
        part for at, piece in pieces for part in (given[piece] if at % 2 else [piece]) if part != ""
    ]


def _difference_of_probabilities(found: Classification, number: int) -> Written:
    p, t, total = (float(each.flat[number]) for each in (found.p, found.t, found.totals))
    is_whole = math.isclose(total, 1, abs_tol=1e-6)
    if math.isnan(t):
        return []
    numbers: Written = [p] if is_whole else [p, " × ", total]
    named = "p − t" if is_whole else "p × Σ t − t"
    over = f", divided by the {found.divisor} examples" * (found.divisor > 1)
    return [f"The slope is {named}, which is ", *numbers, " − ", t, f"{over}."]


def _added(terms: Sequence[Written], amounts: Iterable[float]) -> Terms:
    """Those that add nothing come last."""
    is_zero = [bool(amount == 0) for amount in amounts]
    order = sorted(range(len(terms)), key=is_zero.__getitem__)
    return Terms([terms[at] for at in order] or [[0.0]], zeros=sum(is_zero))


def _products(slopes: Array, values: Any) -> Terms:
    pairs = zip(slopes.tolist(), map(float, values), strict=True)
    return _added([[Slope(slope), "×", value] for slope, value in pairs], slopes * values)


def _in_numbers(site: _Site, template: Template) -> Written:
    return [site.read(part)[0] if isinstance(part, int) else part for part in template]


def _reads_one_each(site: _Site) -> bool:
    has_list = any("[" in part for part in site.stage.text if isinstance(part, str))
    return all(each.numbers.size == 1 for each in site.sources) and not has_list


def _plain(site: _Site) -> Written:
    return _in_numbers(site, site.stage.text) if _reads_one_each(site) else _weighted(site)


def _listed(site: _Site) -> Written:
    """For any function: the cells that it read."""
    lists = [Terms([[value] for value in site.read(at)], ", ") for at in range(len(site.sources))]
    arguments: list[Written] = [["[", each, "]"] for each in lists if each.terms]
    return [f"{site.stage.kind}(", Terms(arguments, ", "), ")"]


def _copy(site: _Site) -> Written:
    return [site.result]


def _weighted(site: _Site) -> Written:
    slopes, values = site.sources[0].slopes, site.read(0)
    reads = range(len(site.sources))
    biases = [bias for at in reads if site.stage.argument_of(at) == 2 for bias in site.read(at)]
    if not site.gives([*(slopes * values), *biases]):
        return []
    return [_products(slopes, values), *(part for bias in biases for part in (" + ", bias))]


def _product(site: _Site) -> Written:
    """The left one's slopes are the right one's cells."""
    slopes, values = site.sources[0].slopes, site.read(0)
    pairs = zip(values, slopes.tolist(), strict=True)
    is_left = site.stage.argument_of(0) == 0
    terms: list[Written] = [[a, "×", b] if is_left else [b, "×", a] for a, b in pairs]
    return [_added(terms, slopes * values)]


def _sum(site: _Site) -> Written:
    return [_added([[value] for value in site.read(0)], site.read(0))]


def _mean(site: _Site) -> Written:
    return ["(", *_sum(site), f") / {len(site.read(0))}"]


def _largest(site: _Site) -> Written:
    name = "min" if "min" in site.stage.kind else "max"
    return [f"{name}(", Terms([[value] for value in site.read(0)], ", "), ")"]


def _squares(site: _Site) -> Written:
    if len(site.sources) != 2 or len(site.read(0)) != len(site.read(1)):
        return []
    pairs = [*zip(site.read(0), site.read(1), strict=True)]
    added = _added([["(", y, " − ", t, ")²"] for y, t in pairs], [y - t for y, t in pairs])
    if site.stage.kind == "half_squared_error":
        return ["(", added, ") / 2"]
    is_mean = site.stage.options.get("reduction", "mean") == "mean"
    return ["(", added, f") / {len(pairs)}"] if is_mean else [added]


def _softmax(site: _Site) -> Written:
    own, total = site.own, Terms([["exp(", value, ")"] for value in site.read(0)])
    is_logarithm = site.stage.kind == "log_softmax"
    return [own, " − log(", total, ")"] if is_logarithm else ["exp(", own, ") / (", total, ")"]


def _cross_entropy(site: _Site) -> Written:
    if site.stage.argument_of(0):
        return []
    found, numbers = classification(site.stage, site.values), site.sources[0].numbers
    p, t = (each.ravel()[numbers].tolist() for each in (found.p, found.t))
    if not all(map(math.isfinite, t)):
        return []
    terms: list[Written] = [[want, "×log(", got, ")"] for got, want in zip(p, t, strict=True)]
    return ["−(", _added(terms, t), ")" + f" / {found.divisor}" * (found.divisor > 1)]


def _normalised(site: _Site) -> Written:
    x, others = site.read(0), [site.read(at) for at in range(1, len(site.sources))]
    if len(others) > 2 or any(len(each) != 1 for each in others) or site.stage.argument_of(0):
        return []
    own, epsilon = site.own, site.stage.options.get("eps", 1e-5)
    mean, variance = float(np.mean(x)), float(np.var(x))
    scale, shift = [*(each[0] for each in others), *(1.0, 0.0)[len(others) :]]
    if not site.gives([scale * (own - mean) / np.sqrt(variance + epsilon), shift]):
        return []
    return [scale, " × (", own, " − ", mean, ") / sqrt(", variance, f" + {epsilon:g}) + ", shift]


_FORMS: dict[Form, Callable[[_Site], Written]] = {
    "plain": _plain,
    "copy": _copy,
    "weighted": _weighted,
    "product": _product,
    "sum": _sum,
    "mean": _mean,
    "largest": _largest,
    "squares": _squares,
    "softmax": _softmax,
    "cross entropy": _cross_entropy,
    "normalised": _normalised,
}
