"""What a visitor can take away. A file is made only when its button is pressed."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

from gradview.formats.code.script import as_script
from gradview.formats.dxdispatch.experiment import Dispatches
from gradview.formats.dxdispatch.writer import as_model, export_warnings
from gradview.formats.tensors.writers import as_csv, as_npy, as_zip
from pages.common.messages import caution, note
from pages.results.checks import Results

_MOST_VALUES_SAVED_IN_ADVANCE = 2**16


def download(
    label: str, name: str, content: Callable[[], bytes | str] | bytes, *, disabled: bool = False
) -> None:
    st.download_button(
        label, content, name, key=f"download.{label}", on_click="ignore", disabled=disabled
    )


def _dispatches(results: Results) -> Dispatches:
    return {run.desc.operator_type.lower(): (run.desc, run.inputs) for run, _ in results.values()}


def download_model(label: str, dispatches: Dispatches) -> None:
    """One .json where the values fit inside it, and a .zip with .npy files otherwise."""
    for desc, _ in dispatches.values():
        for warning in export_warnings(desc):
            caution(f"{warning}.")
    stem = [*dispatches][-1]
    count = sum(values.size for _, inputs in dispatches.values() for values in inputs.values())
    if count <= _MOST_VALUES_SAVED_IN_ADVANCE and len(files := as_model(dispatches)) == 1:
        download(f"{label} (.json)", f"{stem}.json", *files.values())
    else:
        download(f"{label} (.zip)", f"{stem}.zip", lambda: as_zip(as_model(dispatches)))


def downloads(results: Results) -> None:
    dispatches = _dispatches(results)
    st.markdown("**Link.** The address in your browser opens this page as it is now.")
    st.markdown(
        "**Experiment.** The model file holds the operator and its data in Microsoft's "
        "DxDispatch format. The Models page and `gradview run` open it."
    )
    with st.container(horizontal=True):
        download_model("Model", dispatches)
        download("Python script", f"{[*dispatches][-1]}.py", partial(as_script, dispatches))
    st.markdown("**Results**")
    with st.container(horizontal=True):
        for name, (run, tensor) in results.items():
            plain = re.sub(r"\W+", "", name)
            download(f"{plain}.npy", f"{plain}.npy", partial(as_npy, run.outputs[tensor]))
            download(f"{plain}.csv", f"{plain}.csv", partial(as_csv, run.outputs[tensor]))
    note("To save one map as a picture, point at it and press PNG in its corner.")
