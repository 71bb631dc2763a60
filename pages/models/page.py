"""The Models page: runs an ONNX or a DxDispatch model, and looks inside it."""

import streamlit as st

from gradview.core.paths import PAGES
from gradview.experiments.uploaded_model import MOST_DISPATCHES, UploadedModel, example_files
from gradview.formats.dxdispatch.files import suffix_of
from gradview.inspection.opening import OpenedModel, bundled_files, files_that_stay, opened
from gradview.runtime.estimates import Estimate
from gradview.scheduler.jobs import scheduler
from pages.common.address import arrived_with, kept_value, one_of
from pages.common.device_picker import chosen_device, device_picker
from pages.common.messages import heading
from pages.common.uploads import Files, Uploads, reading
from pages.common.work import remembered
from pages.models import focus, inputs
from pages.models.dispatches import DISPATCH, show_dispatches
from pages.models.network import show_network

EXAMPLE = "models.example"
EXAMPLES = {"shapes": "A classifier of shapes", "dxdispatch": "A DxDispatch model"}
# Reading holds the file, its parsed form, the weights and a spare copy.
COPIES_WHILE_READING = 4


def load(files: Files, example: str) -> OpenedModel | UploadedModel:
    uploads = [(file.name, file.read()) for file in files]
    uploads = uploads or [*(bundled_files() if example == "shapes" else example_files())]
    return opened(uploads, scheduler().budget.memory_bytes // COPIES_WHILE_READING)


def loading(files: Files) -> Estimate:
    size, most = sum(file.size for file in files), scheduler().budget.memory_bytes
    return Estimate(0, max(reading(size).peak_bytes, min(most, size * COPIES_WHILE_READING)))


def files_changed(uploads: Uploads) -> None:
    """A picture that is dropped here is meant for the input, unless DxDispatch may read it."""
    suffixes = {file: suffix_of(file.name) for file in uploads.files}
    pictures = [file for file, suffix in suffixes.items() if suffix in (".png", ".jpg", ".jpeg")]
    is_for_input = ".onnx" in suffixes.values() or (
        len(pictures) == len(suffixes) and st.session_state[EXAMPLE] == "shapes"
    )
    if pictures and is_for_input and ".json" not in suffixes.values():
        uploads.set(*(file for file in suffixes if file not in pictures))
        inputs.give_picture(pictures[-1])
    focus.forget()


def main() -> None:
    st.html(PAGES / "models/text.css")
    heading("Models", "Run a trained network, select an output, and see what it depends on.")
    uploads = Uploads("models.files", files_that_stay)
    uploads.keep_as("files")
    # Links from before the ONNX example name only the dispatch.
    is_old_link = arrived_with("dispatch") and not (arrived_with("example") or uploads.files)
    example_widget = kept_value(EXAMPLE, "example", "shapes", one_of(EXAMPLES, "an example"))
    if is_old_link:
        st.session_state[EXAMPLE] = "dxdispatch"
    dispatch_widget = kept_value(
        DISPATCH,
        "dispatch",
        1,
        one_of(range(1, MOST_DISPATCHES + 1), "an operator run"),
        write=lambda number: None if number == 1 else str(number),
        is_view=True,
    )
    inputs.keep_inputs()
    focus.keep_focus()
    with st.sidebar:
        uploads.draw(
            "Your model",
            lambda: files_changed(uploads),
            help="Give an ONNX file (.onnx), which PyTorch and others can export, or a model for "
            "DxDispatch (.json), Microsoft's format for running DirectML operators. Add its data "
            "files, or put everything in a .zip. A .txt file with one name on each line names the "
            "classes or the tokens.",
        )
        if not (files := uploads.files):
            label = "Or look at an example"
            st.selectbox(
                label,
                EXAMPLES,
                format_func=EXAMPLES.__getitem__,
                on_change=focus.forget,
                **example_widget,
            )
        controls = st.container()
        device_picker()

    device, example = chosen_device(), st.session_state[EXAMPLE]
    key = files or example
    model = remembered("models.model", key, lambda: load(files, example), loading(files), "Reading")
    if isinstance(model, UploadedModel):
        show_dispatches(model, device, dispatch_widget)
    else:
        with controls:
            sources, preparation = inputs.draw_inputs(model, is_bundled=not files)
        show_network(model, sources, preparation, device)


main()
