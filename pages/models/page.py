"""The Models page: runs an uploaded DxDispatch model and explores each of its dispatches."""

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.operator import Sample
from gradview.display.limits import require_viewable
from gradview.experiments.uploaded_model import ModelRun, example_files
from pages.common.device_picker import chosen_device, device_picker
from pages.common.messages import caution, heading, note, problem
from pages.common.session import remembered
from pages.explorer.explorer import explorer
from pages.results.downloads import download
from pages.workbench.workbench import hand_over

FILES, UPLOADER = "models.files", "models.uploader"


def take_uploads() -> None:
    # Kept apart from the uploader, which forgets its files whenever it is not on screen.
    st.session_state[FILES] = tuple(st.session_state[UPLOADER] or ())


heading("Models", "Run a DxDispatch model on this device, and look inside each dispatch.")
with st.sidebar:
    st.file_uploader(
        "A model (.json) with its data files, or a .zip of them",
        accept_multiple_files=True,
        key=UPLOADER,
        on_change=take_uploads,
    )
    uploads = st.session_state.get(FILES, ())
    note(
        "A link cannot hold these files. Send the files, or edit a dispatch and copy that link."
        if uploads
        else "Until you upload one, this is an example."
    )
    device_picker()

device = chosen_device()
try:
    with st.spinner("Running the model"):
        run = remembered(
            "models.run",
            (device.name, *(file.file_id for file in uploads)),
            lambda: ModelRun(
                [(file.name, file.getvalue()) for file in uploads] or example_files(), device
            ),
        )
except InputError as error:
    problem(str(error))
    st.stop()

with st.container():
    for warning in run.warnings:
        caution(warning)
    st.code(
        run.report,
        language=None,
        wrap_lines=True,
        height=200 if len(run.report) > 700 else "content",
    )
if run.downloads:
    with st.sidebar:
        st.markdown("**Files that the model wrote**")
        for number, (name, content) in enumerate(run.downloads.items(), 1):
            note(name)
            download(f"Download file {number}", name, content)
if not run.dispatches:
    note("This model has no dispatch to look into.")
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    position = st.selectbox(
        "Dispatch",
        range(len(run.dispatches)),
        format_func=run.label_of,
        key=f"models.dispatch.{id(run)}",
    )
    wants_to_edit = st.button("Edit on the Operators page")
desc = run.dispatches[position].desc
require_viewable(desc)
checked = remembered("models.dispatch", (run, position), lambda: run.checked(position))
if wants_to_edit:
    st.session_state["operators.operator"] = desc.operator_type
    hand_over(f"operators.{desc.operator_type}", Sample("", desc, checked.inputs))
    st.switch_page("operators/page.py")
explorer("models", checked)
