"""A result under examination, and the one test of whether some values account for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array
from gradview.core.terms import Arrays, Cells, WeightedSum, all_cells
from gradview.reference import Expected
from gradview.reference.comparison import Comparison, compare_with

Outputs = Mapping[str, Expected]


@dataclass(frozen=True, eq=False)
class Case:
    desc: OperatorDesc
    inputs: Mapping[str, Array]
    expected: Outputs
    # The outputs that were given, and how far printing may have moved each of their cells.
    given: Mapping[str, Array]
    print_slack: Mapping[str, Array]

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        return {name: self._compared(name, self.expected[name]) for name in self.given}

    @cached_property
    def witness(self) -> tuple[str, tuple[int, ...]]:
        """A wrong cell. Most rivals fail on it, which spares looking at the rest."""
        return next((name, c.worst_cell) for name, c in self.comparisons.items() if not c.passed)

    def matches(self, outputs: Outputs) -> bool:
        """Whether `outputs` are the given ones, in every cell."""
        name, at = self.witness
        whole = outputs[name]
        parts = (whole.values, whole.magnitude, whole.terms, whole.slack)
        values, magnitude, terms, slack = (
            np.broadcast_to(part, whole.values.shape)[at].reshape(1) for part in parts
        )
        if not self.matches_witness(Expected(values, magnitude, terms, whole.roundings, slack)):
            return False
        return all(self._compared(name, outputs[name]) for name in self.given)

    def matches_witness(self, cell: Expected) -> bool:
        name, at = self.witness
        printing = self.print_slack[name][at] if name in self.print_slack else 0
        got = self.given[name][at].reshape(cell.values.shape)
        return compare_with(replace(cell, slack=cell.slack + printing), got).passed

    def _compared(self, name: str, expected: Expected) -> Comparison:
        if name in self.print_slack:
            earlier = np.where(np.isfinite(expected.slack), expected.slack, 0)
            expected = replace(expected, slack=earlier + self.print_slack[name])
        return compare_with(expected, self.given[name])


def sum_of(desc: OperatorDesc, inputs: Arrays, cells: Cells | None = None) -> WeightedSum | None:
    """For some cells of the output, or all in row-major order. None if they are no sums."""
    (name, output), *others = desc.outputs.items()
    if others or desc.data_type.dtype.kind != "f":
        return None
    # One cell tells the kind, before all of them are listed.
    if not isinstance(desc._terms(inputs, name, all_cells([1] * output.rank)), WeightedSum):
        return None
    terms = desc._terms(inputs, name, all_cells(output.Sizes) if cells is None else cells)
    return terms if isinstance(terms, WeightedSum) else None
