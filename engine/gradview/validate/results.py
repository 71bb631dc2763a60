"""The verdict on a result that was made elsewhere."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradview import reference
from gradview.comparison import compare_with
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import values_for
from gradview.errors import InputError
from gradview.runtime.binding import by_tensor
from gradview.validate.report import Explanation, ResultReport, WrongCell

__all__ = ["Explanation", "ResultReport", "WrongCell", "check_result"]


def check_result(
    desc: OperatorDesc,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    *,
    explain: bool = True,
) -> ResultReport:
    """Judge some or all of the outputs. Without `explain` there is only the verdict, quickly."""
    if not outputs:
        raise InputError("there is no result to check")
    inputs = by_tensor(inputs, desc.inputs, desc)
    stored = {name: values_for(tensor, inputs[name], name) for name, tensor in desc.inputs.items()}
    given = {name: values_for(desc.outputs[name], values, name) for name, values in outputs.items()}
    expected = reference.evaluate(desc, stored)
    comparisons = {name: compare_with(expected[name], values) for name, values in given.items()}
    worst = tuple(
        WrongCell(
            name, at, *(np.asarray(v[at]).item() for v in (given[name], c.expected, c.tolerance))
        )
        for name, c in comparisons.items()
        if explain and not c.passed
        for at in [c.worst_cell]
    )
    return ResultReport(given, comparisons, worst)
