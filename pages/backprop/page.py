"""The Backprop page: step through a formula or a small network, and trace one gradient."""

import streamlit as st

from gradview.backprop.figure import Figures
from gradview.core.paths import PAGES
from pages.backprop import descent
from pages.backprop.details import checks, details
from pages.backprop.place import BOARD, PAGE, actions_done, current_place, last_heard
from pages.backprop.workbench import BackpropWorkbench
from pages.board.board import is_being_saved, mount_board
from pages.common.messages import heading
from pages.common.work import remembered


def main() -> None:
    st.html(PAGES / "backprop/page.css")
    heading("Backprop", "Step through backpropagation, and see where each gradient comes from.")
    workbench = BackpropWorkbench()
    if not (result := workbench.run()):
        return
    source, run = result
    place, above = current_place(run), st.container()
    is_alone = is_being_saved(BOARD)
    figures = remembered(f"{PAGE}.figures.{is_alone}", run, lambda: Figures(run, is_alone=is_alone))
    cell = place.cell_in(run)
    study = remembered(f"{PAGE}.cell", (run, cell), lambda: figures.study_of(cell))
    steps = {
        "rate": descent.learning_rate(),
        "learned": descent.learned(run.circuit),
        "losses": [*descent.losses_up_to(run), run.loss],
    }
    about = {"serial": last_heard(), "done": actions_done(), "hint": workbench.hint_for(source)}
    mount_board(figures.at(place, study, descent=steps, **about), BOARD)
    # A mismatch must be seen first.
    with st.container() if all(run.steps) else above:
        checks(run)
    details(source, run, place)


main()
