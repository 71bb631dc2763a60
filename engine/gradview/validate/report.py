"""What a check of a result finds, with its sentences ready to show."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.core.wording import counted
from gradview.reference.comparison import Comparison


def number_text(value: float) -> str:
    """Integers in full, and other numbers with the digits that tell one float32 from the next."""
    if isinstance(value, int):
        return str(value)
    with np.errstate(over="ignore"):
        narrow = float(str(np.float32(value)))
    return f"{narrow if math.isclose(narrow, value, rel_tol=2e-7) else value:.9g}"


@dataclass(frozen=True)
class ReadCell:
    """An input cell that an output cell depends on."""

    tensor: str
    index: tuple[int, ...]
    value: float


@dataclass(frozen=True)
class WrongCell:
    tensor: str
    index: tuple[int, ...]
    got: float
    expected: float
    tolerance: float
    # Such as `9 = 1×4 + 1×5`. Empty where the cell is no sum, or was too costly to trace.
    sum: str = ""
    # In the order of the sum. A long list is cut short, and `reads_all` is then false.
    reads: tuple[ReadCell, ...] = ()
    reads_all: bool = False

    def __str__(self) -> str:
        should = self.sum or number_text(self.expected)
        return f"{self.tensor}{list(self.index)} is {number_text(self.got)}, but should be {should}"


@dataclass(frozen=True)
class Explanation:
    """A mistake that reproduces the result in every cell. `name` never changes."""

    name: str
    title: str
    cause: str
    fix: str


@dataclass(frozen=True, eq=False)
class ResultReport:
    # Both go by tensor name, and hold only the outputs that were given.
    outputs: Mapping[str, Array]
    comparisons: Mapping[str, Comparison]
    worst: tuple[WrongCell, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    # What the explanations, or the lack of any, amount to. Empty for a right result.
    diagnosis: str = ""
    notes: tuple[str, ...] = ()
    # Whether the tolerance allows for the digits that a printout lost.
    is_printed: bool = False

    @property
    def passed(self) -> bool:
        return all(self.comparisons.values())

    @property
    def verdict(self) -> str:
        cells = sum(values.size for values in self.outputs.values())
        wrong = sum(comparison.wrong_cells for comparison in self.comparisons.values())
        if not wrong:
            subject = "the one cell agrees" if cells == 1 else f"all {cells:,} cells agree"
            precision = ", to the printed precision" * self.is_printed
            return f"Right: {subject} with the reference{precision}."
        verb = "differs" if wrong == 1 else "differ"
        return f"Wrong: {wrong:,} of {counted(cells, 'cell')} {verb} from the reference."

    def lines(self) -> list[str]:
        """The whole report as plain text."""
        lines = [self.verdict, *self.notes]
        for name, c in self.comparisons.items():
            lines.append(
                f"{name}: largest error {c.max_absolute_error:.3g}; tolerance: {c.tolerance_rule}"
            )
        if self.worst:
            lines += ["", "The worst cells:", *(f"  {cell}" for cell in self.worst)]
        if self.diagnosis:
            lines += ["", self.diagnosis]
        for found in self.explanations:
            lines += [f"  {found.title} [{found.name}]", f"    {found.cause}", f"    {found.fix}"]
        return lines

    def as_data(self) -> dict[str, Any]:
        """For strict JSON, so NaN and the infinities are strings."""
        data: dict[str, Any] = _plain(
            {
                "passed": self.passed,
                "verdict": self.verdict,
                "outputs": {name: _summary(c) for name, c in self.comparisons.items()},
                "worst": [asdict(cell) for cell in self.worst],
                "diagnosis": self.diagnosis,
                "explanations": [asdict(explanation) for explanation in self.explanations],
                "notes": self.notes,
            }
        )
        return data


def _summary(comparison: Comparison) -> dict[str, Any]:
    return {
        "passed": comparison.passed,
        "cells": comparison.error.size,
        "wrong_cells": comparison.wrong_cells,
        "max_absolute_error": comparison.max_absolute_error,
        "max_relative_error": comparison.max_relative_error,
        "max_ulp_error": comparison.max_ulp_error,
        "tolerance_rule": comparison.tolerance_rule,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
