"""Tries each known mistake on a wrong result, and words what came of it."""

from dataclasses import dataclass, replace

import numpy as np

from gradview.core.axis_links import TooLargeError
from gradview.validate.case import Case
from gradview.validate.mistakes import MISTAKES, Mistake
from gradview.validate.mistakes.variant import Variant
from gradview.validate.report import Explanation

MOST_CELLS_DIAGNOSED = 2**24  # in all of an operator's tensors
_ROUNDING_SIZED = 1e-5


@dataclass(frozen=True)
class Diagnosis:
    explanations: tuple[Explanation, ...]
    sentence: str


@np.errstate(all="ignore")
def diagnose(case: Case) -> Diagnosis:
    if sum(tensor.element_count for tensor in case.desc.tensors.values()) > MOST_CELLS_DIAGNOSED:
        return Diagnosis(
            (),
            f"No mistake was tried, since the tensors have over {MOST_CELLS_DIAGNOSED:,} cells; "
            "check a smaller case.",
        )
    found, untried = [], []
    for mistake in MISTAKES:
        try:
            if explanation := _tried(mistake, case):
                found.append(explanation)
        except TooLargeError:
            untried.append(mistake.name)
    sentence = _sentence(case, len(found))
    if untried and not found:
        sentence += f" The case is too large to try all forms of: {', '.join(untried)}."
    return Diagnosis(tuple(found), sentence)


def _tried(mistake: Mistake, case: Case) -> Explanation | None:
    for way in mistake.ways:
        for variant in way(case):
            if _explains(variant, case):
                return Explanation(mistake.name, mistake.title, variant.cause, mistake.fix)
    return None


def _explains(variant: Variant, case: Case) -> bool:
    if not case.matches(variant.outputs):
        return False
    # If the right values fit as well under the variant's tolerance, its mistake did nothing.
    right = {
        name: replace(variant.outputs[name], values=case.expected[name].values)
        for name in case.given
    }
    return variant.is_bound or not case.matches(right)


def _sentence(case: Case, count: int) -> str:
    if count == 1:
        return "One known mistake reproduces your numbers in every cell."
    if count:
        return (
            f"{count} known mistakes each reproduce your numbers in every cell, and this data "
            "cannot tell them apart; try other sizes and less regular values."
        )
    sentence = "None of the known mistakes reproduces your numbers."
    if not any(values.any() for values in case.given.values()):
        return f"{sentence} Every cell that you gave is 0."
    if all(_is_rounded_to_half(case, name) for name, c in case.comparisons.items() if not c.passed):
        return f"{sentence} They are the right ones rounded to FLOAT16."
    share = max(
        c.max_absolute_error / np.abs(c.expected[np.isfinite(c.expected)]).max(initial=0.0)
        if c.expected.dtype.kind == "f"
        else np.inf
        for c in case.comparisons.values()
        if not c.passed
    )
    if share < _ROUNDING_SIZED:
        sentence += f" The errors are small: at most {share:.2g} of the largest value."
    return sentence


def _is_rounded_to_half(case: Case, name: str) -> bool:
    given, halves = case.given[name], case.comparisons[name].expected.astype(np.float16)
    return given.dtype == np.float32 and np.array_equal(given, halves, equal_nan=True)
