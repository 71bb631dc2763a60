"""The verdict on a result that was made elsewhere."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gradview import reference
from gradview.core.binding import by_tensor
from gradview.core.errors import BindingError, InputError
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, values_for
from gradview.reference.comparison import compare_with
from gradview.validate.case import Case
from gradview.validate.diagnosis import diagnose
from gradview.validate.printed import Rounding
from gradview.validate.report import Explanation, ResultReport, WrongCell
from gradview.validate.worst_cells import worst_cells

__all__ = ["Explanation", "ResultReport", "Rounding", "WrongCell", "check_result"]


def check_result(
    desc: OperatorDesc,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    rounding: Mapping[str, Rounding | None] | None = None,
    *,
    explain: bool = True,
) -> ResultReport:
    """Judge some or all of the outputs. Without `explain` there is only the verdict, quickly.

    `rounding` names the outputs that went through a printout.
    """
    inputs = by_tensor(inputs, desc.inputs, desc)
    stored = {name: values_for(tensor, inputs[name], name) for name, tensor in desc.inputs.items()}
    given = _given(desc, outputs)
    printed = {
        name: how
        for name, values in given.items()
        if (how := (rounding or {}).get(name)) and values.dtype.kind == "f"
    }
    slack = {name: how.slack(given[name]) for name, how in printed.items()}
    slack = {name: cells for name, cells in slack.items() if cells.any()}
    case = Case(desc, stored, reference.evaluate(desc, stored), given, slack)

    comparisons, notes = dict(case.comparisons), []
    for name in slack:
        strict = compare_with(case.expected[name], given[name]).tolerance_rule
        rule = f"{strict}, plus the printout's rounding"
        comparisons[name] = replace(comparisons[name], tolerance_rule=rule)
        notes.append(f"{name} is checked as a printout, to {printed[name]}.")
    notes += _too_few_digits(case, printed)
    if missing := [name for name in desc.outputs if name not in given]:
        notes.append(f"Not given, and so not checked: {', '.join(missing)}.")
    report = ResultReport(given, comparisons, notes=tuple(notes), is_printed=bool(slack))
    if report.passed or not explain:
        return report
    diagnosis = diagnose(case)
    return replace(
        report,
        worst=worst_cells(case),
        explanations=diagnosis.explanations,
        diagnosis=diagnosis.sentence,
    )


def _given(desc: OperatorDesc, outputs: Mapping[str, Any]) -> dict[str, Array]:
    if not outputs:
        raise InputError("there is no result to check")
    for name in outputs:
        if name not in desc.outputs:
            known = ", ".join(desc.outputs)
            raise BindingError(name, f"is not among the outputs of {desc.operator_type}: {known}")
    with np.errstate(over="ignore"):
        return {
            name: values_for(tensor, outputs[name], name)
            for name, tensor in desc.outputs.items()
            if name in outputs
        }


def _too_few_digits(case: Case, printed: Mapping[str, Rounding]) -> list[str]:
    notes = []
    for name, how in printed.items():
        if how.shown and not case.comparisons[name].passed:
            values = case.given[name]
            coarse = replace(
                case, given={name: values}, print_slack={name: how.shown.slack(values)}
            )
            if coarse.comparisons[name].passed:
                notes.append(
                    f"{name} agrees to the {how.shown} that it shows, which is too little to call "
                    "it right; give six digits or more."
                )
    return notes
