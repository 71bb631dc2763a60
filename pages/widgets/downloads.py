"""What a visitor can take away. A file is made only when its button is pressed."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

from gradview.data.writers import as_csv, as_npy
from gradview.export.model import as_model, as_zip
from gradview.export.script import as_script
from widgets.checks import Results
from widgets.messages import note

_MOST_VALUES_ZIPPED_AT_ONCE = 2**16


def download(label: str, name: str, content: Callable[[], bytes | str] | bytes) -> None:
    st.download_button(label, content, name, key=f"download.{name}", on_click="ignore")


def downloads(results: Results, *, has_link: bool) -> None:
    runs = dict.fromkeys(run for run, _ in results.values())
    dispatches = {run.desc.operator_type.lower(): (run.desc, run.inputs) for run in runs}
    stem = [*dispatches][-1]
    if has_link:
        st.markdown(
            "**Link.** The address bar reproduces this page, with the pinned cell. Copy it."
        )
    st.markdown(
        "**Experiment.** The model opens on the Models page, in `gradview run` and in DxDispatch."
    )
    with st.container(horizontal=True):
        is_small = (
            sum(a.size for run in runs for a in run.inputs.values()) <= _MOST_VALUES_ZIPPED_AT_ONCE
        )
        files = as_model(dispatches) if is_small else None
        if files and len(files) == 1:
            download("Model (.json)", f"{stem}.json", *files.values())
        else:
            download(
                "Model with its data (.zip)", f"{stem}.zip", lambda: as_zip(as_model(dispatches))
            )
        download("Python script", f"{stem}.py", partial(as_script, dispatches))
    st.markdown("**Results**")
    with st.container(horizontal=True):
        for name, (run, tensor) in results.items():
            plain = re.sub(r"\W+", "", name)
            download(f"{plain}.npy", f"{plain}.npy", partial(as_npy, run.outputs[tensor]))
            download(f"{plain}.csv", f"{plain}.csv", partial(as_csv, run.outputs[tensor]))
    note("For a figure, point at a map and press PNG in its corner.")
