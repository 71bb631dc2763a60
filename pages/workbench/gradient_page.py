"""What the ResampleGrad and ReluGrad pages have in common."""

import time

import streamlit as st

from gradview.experiments.gradient import GradientExperiment
from pages.board.board import Map
from pages.common.address import arrived_with
from pages.results.checks import Results, adjoint_card, checks_strip, waiting_strip

# The server sends the maps, and the browser draws them, sooner if nothing else is running.
_SECONDS_TO_PAINT = 0.4


def results_of(study: GradientExperiment) -> Results:
    return {"Y": (study.forward, "OutputTensor"), "dX": (study.backward, "OutputGradientTensor")}


def study_strip(study: GradientExperiment) -> None:
    if (arrived_with("cell") or "").startswith("error~"):  # a link into a map that the checks make
        for step in study.checks_left:
            step()
    if study.checks_left:
        waiting_strip("dX", study.backward)
    else:
        checks_strip(results_of(study), adjoint_card(study.adjoint))


def error_map(study: GradientExperiment) -> dict[str, Map]:
    if study.device.is_reference or study.checks_left:
        return {}
    error = study.backward.comparison.error
    return {"error": Map(error, "input", "|device − CPU|", "error in dX", "error")}


def finish_checks(study: GradientExperiment) -> None:
    """Comes last, so that a large study's maps are on screen while the reference works."""
    if steps := study.checks_left:
        time.sleep(_SECONDS_TO_PAINT)
        for step in steps:
            st.empty()  # here a newer edit can end this run
            step()
        st.rerun()
