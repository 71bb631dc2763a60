"""A DxDispatch model: its report, and each of its dispatches as on the Operators page."""

from typing import Any

import streamlit as st

from gradview.core.operator import Sample
from gradview.core.wording import counted, quoted
from gradview.display.limits import require_viewable
from gradview.experiments.uploaded_model import ModelRun, UploadedModel
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate
from pages.common.messages import caution, note, problem
from pages.common.work import remembered
from pages.explorer.explorer import explorer
from pages.results.downloads import download
from pages.workbench.operator_choice import hand_to_operator

DISPATCH = "models.dispatch"


def show_dispatches(model: UploadedModel, device: Device, dispatch_widget: dict[str, Any]) -> None:
    estimate = model.estimate(device)
    run = remembered("models.run", (model, device.name), lambda: ModelRun(model, device), estimate)
    st.html(
        '<p class="gv-model"><b>DxDispatch</b> is Microsoft\'s JSON format for running DirectML '
        "operators. A model in it lists some tensors, and the operators to run on them. This one "
        f"has {counted(len(run.dispatches), 'operator run')}, and its report follows below.</p>"
    )
    with st.container():
        for warning in run.warnings:
            caution(warning)
        if run.wrong:
            runs = counted(len(run.wrong), "operator run")
            problem(
                f"The device differs from the reference in {runs}, first in "
                f"{quoted(run.wrong[0])}. The report below has the details."
            )
    # The report is drawn first, so that it is there even if the operator run cannot be shown.
    chosen, report = st.container(gap="xsmall"), st.container(gap="xsmall")
    with report:
        _show_report(run)
    if run.dispatches:
        with chosen:
            _show_dispatch(run, estimate, dispatch_widget)


def _show_dispatch(run: ModelRun, estimate: Estimate, dispatch_widget: dict[str, Any]) -> None:
    labels = {number + 1: run.label_of(number) for number in range(len(run.dispatches))}
    if st.session_state[DISPATCH] not in labels:  # after another model, it may be an old label
        st.session_state[DISPATCH] = 1
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox(
            "Operator run", labels, format_func=labels.__getitem__, width=520, **dispatch_widget
        )
        wants_to_edit = st.button("Edit on the Operators page")
    desc = run.desc_of(number - 1)
    require_viewable(desc)
    checked = remembered("models.checked", (run, number), lambda: run.checked(number - 1), estimate)
    if wants_to_edit:
        hand_to_operator("operators", Sample("", desc, checked.inputs))
        st.switch_page("operators/page.py")
    explorer("models", checked)


def _show_report(run: ModelRun) -> None:
    st.html('<header class="gv-node"><h2>The model\'s report</h2></header>')
    note(
        "This is written in DxDispatch's words. A dispatch is one operator run, and a resource is "
        "a tensor. The “CPU” time is how long the program waited, and the “GPU” time is how long "
        "the device worked, whatever kind of device it is."
    )
    st.code(
        run.report,
        language=None,
        wrap_lines=True,
        height=300 if len(run.report) > 1000 else "content",
    )
    if run.downloads:
        with st.sidebar:
            st.markdown("**Files that the model wrote**")
            for number, (name, content) in enumerate(run.downloads.items(), 1):
                note(name)
                download(f"Download file {number}", name, content)
