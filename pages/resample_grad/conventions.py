"""Two conventions side by side on the page's data, with their difference."""

from typing import cast

import streamlit as st

from gradview.core.wording import counted
from gradview.experiments.difference import difference
from gradview.experiments.gradient import GradientExperiment
from gradview.operators.resampling.conventions import CONVENTIONS
from gradview.operators.resampling.definitions import ResamplingGrad
from gradview.trace.resampled_axes import describe_axes
from pages.board.board import Board, Map
from pages.common.messages import note, problem
from pages.common.session import remembered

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
    *columns, last = st.columns(3)
    names = [
        column.selectbox(label, _NAMES, key=f"compare.{label}", persist_state="session")
        for column, label in zip(columns, "AB", strict=True)
    ]
    passes = COMPARISON_CHOICES["compare.pass"]
    shown = last.segmented_control(
        "Compare", passes, required=True, key="compare.pass", persist_state="session"
    )
    first, second = (_under(study, name, slot) for name, slot in zip(names, "AB", strict=True))
    is_gradient = shown == _GRADIENT
    runs = [each.backward if is_gradient else each.forward for each in (first, second)]
    apart = difference(*runs)

    for name, run in zip(names, runs, strict=True):
        if not run.comparison.passed:
            problem(f"Under {name} the device {run.comparison}")
    note(
        f"A and B differ in {apart.differing_cells:,} of {counted(apart.values.size, 'cell')}, "
        f"by up to {apart.largest:.4g}."
        if apart.differing_cells
        else "A and B give the same result on this data."
    )
    side, other_side = ("input", "output") if is_gradient else ("output", "input")
    maps = {
        "a": Map(runs[0].result, side, "A", names[0], coloured_with=runs[1].result),
        "b": Map(runs[1].result, side, "B", names[1], coloured_with=runs[0].result),
        "difference": Map(apart.values, side, "A − B", "difference"),
        "source": Map(study.dy if is_gradient else study.x, other_side),
    }
    descs = [cast(ResamplingGrad, each.desc) for each in (first, second)]
    facts = {"name": "dX" if is_gradient else "Y", "axes": list(map(describe_axes, descs))}
    Board("compare.board", maps, "compared").draw(
        "resample_grad/conventions", facts, descs[0].axis_maps()
    )


def _under(study: GradientExperiment, name: str, slot: str) -> GradientExperiment:
    if name == _CURRENT:
        return study
    desc = CONVENTIONS[name].applied_to(cast(ResamplingGrad, study.desc))
    return remembered(
        f"compare.study{slot}",
        (study, name),
        lambda: GradientExperiment(desc, study.x, study.dy, study.device),
    )
