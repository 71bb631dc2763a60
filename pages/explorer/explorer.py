"""Any operator's tensors as linked maps. A click traces a cell to its partners."""

from functools import partial

import streamlit as st

from gradview.core.catalogue import summary_of
from gradview.display.board import Cell
from gradview.experiments.operator_figure import EXPLAINER, OperatorFigure
from gradview.runtime.checked_run import CheckedRun
from gradview.runtime.estimates import holding
from pages.board.board import Board, is_being_saved
from pages.common.work import remembered
from pages.explorer.backward import backward_card, chosen_backward_pass
from pages.results.checks import show_checks
from pages.results.details import ABOUT, details


def explorer(page: str, run: CheckedRun, parameter: str | None = None) -> None:
    """`parameter` is the one in the address that holds the pinned cell."""
    results = {name: (run, name) for name in run.outputs}
    with st.container(key="gv-switch-and-checks", horizontal=True, vertical_alignment="center"):
        backward = chosen_backward_pass(run)
        show_checks(results, *[backward_card(run, backward)] if backward else [])
    figure = OperatorFigure(run, backward.gradients if backward else {})
    tiling = holding(t for name, t in run.desc.tensors.items() if figure.mosaics[name].across > 1)
    maps = remembered("explorer.maps", (run, backward), figure.maps, tiling)
    board = Board(f"{page}.board", maps, parameter)
    pinned = board.pinned or figure.first_cell
    tracer = remembered("explorer.tracer", run, figure.tracer, doing="Tracing the cell")
    start = Cell(maps[pinned.map].side, pinned.index)
    work = partial(figure.facts, tracer, start)
    facts = remembered("explorer.trace", (run, backward, start), work, doing="Tracing the cell")
    if is_being_saved(f"{page}.board"):
        work = partial(figure.facts_for_every_cell, tracer, start)
        facts = remembered(
            "explorer.traces", (run, backward, start), work, doing="Tracing every cell"
        )
    board.draw(EXPLAINER, facts, pinned=pinned)
    details(page, results, {ABOUT: partial(_about, run)})


def _about(run: CheckedRun) -> None:
    operator = type(run.desc)
    st.markdown(summary_of(operator).replace("*", r"\*"))
    if operator.differences:
        st.markdown("**Where DirectML differs, or leaves the answer open:**")
    for difference in operator.differences:
        st.markdown("- " + difference.replace("*", r"\*"))
    st.markdown(
        "**Sensitivity** is how fast an output cell changes when one input cell does. It is the "
        "number that backpropagation multiplies by. gradview measures it on the reference, by "
        "changing the input a little. Where that would take long, the operator's gradient rule "
        "gives it.\n\n"
        "A cell with sensitivity 0 is read, but a small change to it changes nothing. Two entries "
        "mark a corner or a jump: the slope from the left, and then from the right. Integers are "
        "changed by 1, so their two entries are for a step down and a step up. At NaN and inf the "
        "sensitivity is undefined.\n\n"
        "A tensor with more than two axes is drawn as its planes, side by side and in order."
    )
