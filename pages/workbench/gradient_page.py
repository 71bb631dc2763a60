"""What the ResampleGrad and ReluGrad pages have in common."""

import time
from collections.abc import Mapping
from typing import cast

import streamlit as st

from gradview.core.operator import GradientDesc, OperatorDesc
from gradview.core.tensor import Array
from gradview.experiments.gradient import GradientExperiment
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate
from pages.common.address import arrived_with
from pages.common.work import remembered
from pages.results.checks import Results, adjoint_card, show_checks, show_checks_to_come
from pages.workbench.workbench import Workbench

# The server sends the maps, and the browser draws them, sooner if nothing else is running.
_SECONDS_TO_PAINT = 0.4


class GradientBench(Workbench):
    """For a gradient operator, whose forward pass's input needs values too."""

    def study(self) -> GradientExperiment | None:
        return self.run(_study)

    def _readers(self, desc: OperatorDesc) -> dict[str, OperatorDesc]:
        passes = (cast(GradientDesc, desc).forward(), desc)
        return {name: reader for reader in passes for name in reader.inputs}

    def _estimate(self, device: Device) -> Estimate:
        return GradientExperiment.estimate(cast(GradientDesc, self.desc), device)


def _study(desc: OperatorDesc, arrays: Mapping[str, Array], device: Device) -> GradientExperiment:
    x, dy = arrays["InputTensor"], arrays["InputGradientTensor"]
    study = GradientExperiment(cast(GradientDesc, desc), x, dy, device)
    # These are computed when first asked for, which must be here and not while the page is drawn.
    _ = study.coverage, study.checks_left or study.adjoint
    return study


def _check(study: GradientExperiment) -> None:
    if steps := study.checks_left:
        estimate = GradientExperiment.estimate(study.desc, study.device)
        remembered("checks", study, lambda: [bool(step()) for step in steps], estimate)


def results_of(study: GradientExperiment) -> Results:
    return {"Y": (study.forward, "OutputTensor"), "dX": (study.backward, "OutputGradientTensor")}


def study_strip(study: GradientExperiment) -> None:
    if (arrived_with("cell") or "").startswith("error~"):  # a link into a map that the checks make
        _check(study)
    if study.checks_left:
        show_checks_to_come("dX", study.backward)
    else:
        show_checks(results_of(study), adjoint_card(study.adjoint))


def finish_checks(study: GradientExperiment) -> None:
    """Comes last, so that a large study's maps are on screen while the reference works."""
    if study.checks_left:
        time.sleep(_SECONDS_TO_PAINT)
        _check(study)
        st.rerun()
