"""The ResampleGrad page."""

from functools import partial

import streamlit as st

from gradview.experiments.gradient_figures import resample_board
from gradview.operators.resampling.definitions import ResampleGradDesc
from pages.board.board import draw_board
from pages.common.messages import heading
from pages.resample_grad.conventions import COMPARISON_CHOICES, compare_conventions
from pages.resample_grad.form import ResampleForm
from pages.resample_grad.welcome import PHOTO_EXAMPLE, explain_the_maps, welcome
from pages.results.details import ABOUT, TABS, details, help_text
from pages.workbench.data_source import DataSource
from pages.workbench.gradient_page import (
    GradientBench,
    finish_checks,
    results_of,
    study_strip,
)

PAGE = "resample_grad"
COMPARE = "Compare conventions"
_INPUTS = ("InputTensor", "InputGradientTensor")


def main() -> None:
    welcome()
    heading("ResampleGrad", "Resampling is resizing a picture. This is its backward pass.")
    lead = st.container(horizontal=True, vertical_alignment="center")
    form = ResampleForm(PAGE)
    x = DataSource(PAGE, "X", "Input X", "Count up", form.fit_input)
    dy = DataSource(
        PAGE,
        "dY",
        "Incoming gradient dY",
        "Random whole numbers",
        lambda sizes: form.fit_output(sizes, keep_input=x.is_brought),
    )
    choices = {f"{PAGE}.details": (COMPARE, *TABS), **COMPARISON_CHOICES}
    workbench = GradientBench(
        form,
        [*ResampleGradDesc.samples(), PHOTO_EXAMPLE],
        lambda name: x if name == "InputTensor" else dy,
        choices,
    )
    with lead:
        explain_the_maps(workbench)
    if not (study := workbench.study()):
        return

    study_strip(study)
    draw_board(f"{PAGE}.board", resample_board(study, *map(workbench.palette_of, _INPUTS)))
    first_tabs = {ABOUT: partial(help_text, PAGE), COMPARE: partial(compare_conventions, study)}
    details(PAGE, results_of(study), first_tabs)
    finish_checks(study)


main()
