"""Two conventions side by side on the page's data, with their difference."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import streamlit as st

from gradview.core.operator import OperatorDesc
from gradview.core.wording import counted
from gradview.display.board import Cell, Map
from gradview.experiments.difference import Difference, difference
from gradview.experiments.gradient import GradientExperiment
from gradview.operators.resampling.conventions import CONVENTIONS
from gradview.operators.resampling.definitions import ResamplingGrad
from gradview.runtime.checked_run import CheckedRun, checked_run
from gradview.runtime.estimates import Estimate, estimate_of
from gradview.scheduler.budget import OverBudgetError
from gradview.trace.resampled_axes import describe_axes
from pages.board.board import Board
from pages.common.messages import note, problem
from pages.common.work import remembered

_CURRENT = "The descriptor above"
_GRADIENT, _FORWARD = "Gradient dX", "Forward Y"
_NAMES = (_CURRENT, *CONVENTIONS)
COMPARISON_CHOICES = {
    "compare.A": _NAMES,
    "compare.B": _NAMES,
    "compare.pass": (_GRADIENT, _FORWARD),
}


def compare_conventions(study: GradientExperiment) -> None:
    for key, default in zip(
        COMPARISON_CHOICES, (_CURRENT, "DirectML nearest", _GRADIENT), strict=True
    ):
        st.session_state.setdefault(key, default)
    note("A convention is one framework's rule for where each output cell reads the input.")
    *columns, last = st.columns(3)
    names = [
        column.selectbox(
            f"Convention {label}",
            _NAMES,
            format_func=_label,
            key=f"compare.{label}",
            persist_state="session",
        )
        for column, label in zip(columns, "AB", strict=True)
    ]
    passes = COMPARISON_CHOICES["compare.pass"]
    shown = last.segmented_control(
        "Compare", passes, required=True, key="compare.pass", persist_state="session"
    )
    is_gradient, own = shown == _GRADIENT, cast(ResamplingGrad, study.desc)
    descs = [own if name == _CURRENT else CONVENTIONS[name].applied_to(own) for name in names]
    passes_run = [desc if is_gradient else desc.forward() for desc in descs]
    estimate = sum((estimate_of(desc, study.device) for desc in passes_run), Estimate())
    # The difference needs every cell's tolerance, so the references run a second time.
    estimate = Estimate(2 * estimate.seconds, estimate.peak_bytes + 6 * estimate.kept_bytes)
    try:
        runs, apart = remembered(
            "compare", (study, *passes_run), partial(_compared, study, passes_run), estimate
        )
    except OverBudgetError as error:
        problem(str(error))
        return

    for name, run in zip(names, runs, strict=True):
        if not run.comparison.passed:
            problem(f"Under {_label(name)} the device {run.comparison}")
    note(_sentence(apart))
    side, other_side = ("input", "output") if is_gradient else ("output", "input")
    result, source, values = ("dX", "dY", study.dy) if is_gradient else ("Y", "X", study.x)
    maps = {
        "a": Map(runs[0].result, side, "A", _label(names[0]), coloured_with=runs[1].result),
        "b": Map(runs[1].result, side, "B", _label(names[1]), coloured_with=runs[0].result),
        "difference": Map(apart.values, side, "A − B", "difference"),
        "source": Map(values, other_side, source, "A's terms"),
        "source_b": Map(values, other_side, source, "B's terms"),
    }
    facts = {"name": result, "source": source, "axes": list(map(describe_axes, descs))}
    Board("compare.board", maps, "compared").draw(
        "resample_grad/conventions",
        facts,
        descs[0].axis_maps(),
        Cell("difference", apart.first_cell),
    )


def _label(name: str) -> str:
    return "This page's settings" if name == _CURRENT else name


def _compared(
    study: GradientExperiment, descs: Sequence[OperatorDesc]
) -> tuple[list[CheckedRun], Difference]:
    known = {"InputTensor": study.x, "InputGradientTensor": study.dy}
    done = {run.desc: run for run in (study.forward, study.backward)}
    runs = [done.get(desc) or checked_run(desc, known, study.device) for desc in descs]
    return runs, difference(*runs)


def _sentence(apart: Difference) -> str:
    if not apart.differing_cells:
        return "A and B give the same result on this data."
    where = f"A and B differ in {apart.differing_cells:,} of {counted(apart.values.size, 'cell')}"
    if not apart.special_cells:
        return f"{where}, by up to {apart.largest:.4g}."
    rest = f" The others differ by up to {apart.largest:.4g}."
    return f"{where}. In {apart.special_cells:,} of these, one side is NaN or infinite." + rest * (
        apart.special_cells < apart.differing_cells
    )
