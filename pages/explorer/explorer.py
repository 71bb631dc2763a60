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
from pages.results.checks import show_checks
from pages.results.details import ABOUT, details


def explorer(page: str, run: CheckedRun, parameter: str | None = None) -> None:
    """`parameter` is the one in the address that holds the pinned cell."""
    results = {name: (run, name) for name in run.outputs}
    show_checks(results)
    figure = OperatorFigure(run)
    tiling = holding(t for name, t in run.desc.tensors.items() if figure.mosaics[name].across > 1)
    maps = remembered("explorer.maps", run, figure.maps, tiling)
    board = Board(f"{page}.board", maps, parameter)
    pinned = board.pinned or figure.first_cell
    tracer = remembered("explorer.tracer", run, figure.tracer, doing="Tracing the cell")
    start = Cell(maps[pinned.map].side, pinned.index)
    work = partial(figure.facts, tracer, start)
    facts = remembered("explorer.trace", (run, start), work, doing="Tracing the cell")
    if is_being_saved(f"{page}.board"):
        work = partial(figure.facts_for_every_cell, tracer, start)
        facts = remembered("explorer.traces", (run, start), work, doing="Tracing every cell")
    board.draw(EXPLAINER, facts, pinned=pinned)
    details(page, results, {ABOUT: partial(_about, run)})


def _about(run: CheckedRun) -> None:
    operator = type(run.desc)
    st.markdown(summary_of(operator).replace("*", r"\*"))
    for difference in operator.differences:
        st.markdown("- " + difference.replace("*", r"\*"))
    st.markdown(
        "**Sensitivity** is how fast an output cell changes when one input cell does: the number "
        "that backpropagation multiplies by. It is measured on the float64 reference, by nudging "
        "the input; where that would take long, the operator's gradient rule gives it. "
        "A cell with sensitivity 0 is read, but a small nudge to it changes nothing. "
        "Two entries mark a corner or a jump: the slope from the left, then from the right. "
        "It is undefined at NaN and inf. Integers are nudged by 1, so their two entries are for a "
        "step down and a step up."
        "\n\nA tensor's planes stand side by side, in row-major order."
    )
