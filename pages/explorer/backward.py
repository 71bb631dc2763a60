"""The switch that adds an operator's backward pass to its figure."""

from functools import partial

import streamlit as st

from gradview.core.sampling import PATTERNS
from gradview.core.wording import counted
from gradview.experiments.backward_pass import (
    BackwardPass,
    backward_estimate,
    backward_pass,
    why_no_gradient,
)
from gradview.graph.differentiation import NoGradientError
from gradview.runtime.checked_run import CheckedRun
from gradview.scheduler.budget import OverBudgetError
from pages.common.address import kept_value, one_of
from pages.common.messages import note, problem
from pages.common.work import remembered
from pages.results.cards import Card
from pages.results.checks import comparison_card

_USUAL_PATTERN = "Random whole numbers"


def chosen_backward_pass(run: CheckedRun) -> BackwardPass | None:
    """Draws the switch."""
    switch = kept_value(
        "explorer.backward", "backward", False, "1".__eq__, write=lambda on: "1" if on else None
    )
    choice = kept_value(
        "explorer.dy",
        "dy",
        _USUAL_PATTERN,
        one_of(PATTERNS, "a pattern"),
        write=lambda name: None if name == _USUAL_PATTERN else name,
    )
    if why := why_no_gradient(run.desc):
        note(f"No gradient passes back through it, because {why}.")
        return None
    about = "The output is given a gradient, and each input then gets its own."
    if not st.toggle("Show the backward pass too", help=about, **switch):
        return None
    pattern = st.selectbox(
        "The output's gradient",
        PATTERNS,
        format_func=lambda name: f"The output's gradient: {name[0].lower()}{name[1:]}",
        label_visibility="collapsed",
        width=340,
        **choice,
    )
    try:
        cost = remembered("explorer.cost", run, partial(backward_estimate, run.desc, run.device))
        work = partial(backward_pass, run, pattern)
        return remembered("explorer.pass", (run, pattern), work, cost, "Running the backward pass")
    except (NoGradientError, OverBudgetError) as error:
        problem(f"The backward pass cannot be shown: {error}")
        return None


def backward_card(run: CheckedRun, backward: BackwardPass) -> Card:
    named = (
        (f"The backward pass's {checked.step.desc.operator_type}", comparison)
        for checked in backward.steps
        for comparison in checked.comparisons.values()
    )
    scope = f", in each of {counted(len(backward.steps), 'step')}"
    return comparison_card(run.device, named, "The gradients agree", scope)._replace(
        name="backward"
    )
