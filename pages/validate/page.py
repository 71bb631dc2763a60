"""The Validate page: a verdict on a result made elsewhere, on a kernel, or on an exercise."""

from typing import Any

import streamlit as st

from gradview.core.paths import PAGES
from pages.common.address import arrived_with, keep, kept_value, one_of
from pages.common.keeper import Part
from pages.common.messages import heading
from pages.validate.case import PAGE, CaseBench, case_line
from pages.validate.draft import kept_draft
from pages.validate.exercises.choice import PARAMETER, keep_choice
from pages.validate.exercises.progress import has_begun, kept_work
from pages.validate.exercises.sheet import draw_exercises
from pages.validate.kernel import KernelPanel
from pages.validate.options import keep_options, restore_options
from pages.validate.result import ResultPanel
from pages.workbench.operator_choice import choose_operator

MODES = {"result": "A result", "kernel": "A kernel", "exercise": "Kernel exercises"}
_MODE = "validate.mode"
# The parameters of the visitor's own check.
_OWN_PARAMETERS = ("operator", "s", "k", "o", "r")


def main() -> None:
    st.html(PAGES / "validate/page.css")
    mode = _choose_mode()
    if mode == "exercise":
        _leave_own_check_out_of_address()
        draw_exercises(kept_work())
        return
    if has_begun():  # the last keys may have come with the press that left an exercise
        kept_work()
    _draw_own_check(mode)


def _choose_mode() -> str:
    names_only_an_exercise = arrived_with(PARAMETER) is not None and not arrived_with("check")
    widget = kept_value(_MODE, "check", "result", one_of(MODES, "a check"), is_view=True)
    if names_only_an_exercise:
        st.session_state[_MODE] = "exercise"
    is_exercise = st.session_state.get(_MODE) == "exercise"
    keep_choice(is_shown=is_exercise)
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(
            "Validate",
            "Learn to write kernels: fill the gap in one, and have it tested."
            if is_exercise
            else "Check your result or your kernel against the reference, and find the mistake.",
        )
        mode = st.segmented_control(
            "What to check",
            MODES,
            format_func=MODES.__getitem__,
            required=True,
            label_visibility="collapsed",
            **widget,
        )
    return str(mode)


def _leave_own_check_out_of_address() -> None:
    """The tab still remembers it. A teacher who copies an exercise's address gives none away."""

    def nothing(*_: object) -> None:
        pass

    for name in _OWN_PARAMETERS:
        keep(
            Part(
                f"validate.without.{name}",
                name,
                nothing,
                nothing,
                nothing,
                is_plain=True,
                view=True,
            )
        )


def _draw_own_check(mode: str) -> None:
    operator = choose_operator(PAGE, "RESAMPLE_GRAD")
    keep_options()
    draft, results = kept_draft(), ResultPanel(operator.operator_type)

    def open_work(state: dict[str, Any]) -> None:
        restore_options(state)
        results.restore(state)
        if "kernel" in state:
            draft.restore(state)

    bench = CaseBench(operator, open_work)
    panel, case = KernelPanel(draft) if mode == "kernel" else results, bench.case()
    with st.container():
        if case:
            case_line(case)
    with st.container(gap="xsmall"):
        panel.draw_entry(case.desc if case else bench.desc, case if bench.is_valid else None)
    with st.container(gap="xsmall"):
        if case:
            panel.draw_outcome(case)


main()
