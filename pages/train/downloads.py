"""What a visitor takes away from a trained network: the model, and their whole picture."""

from collections.abc import Hashable
from functools import partial
from pathlib import PurePath

import streamlit as st

from gradview.core.pacing import checkpoint
from gradview.core.wording import sizes_text
from gradview.formats.store import KeptFile
from gradview.formats.tensors.pictures import sides_of
from gradview.formats.tensors.writers import picture_file
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate
from gradview.scheduler.budget import OverBudgetError
from gradview.training.applying import applied, applying
from gradview.training.pictures import read_whole
from gradview.training.trainer import Trainer
from pages.common.device_picker import chosen_device
from pages.common.messages import note, problem
from pages.common.work import remembered
from pages.results.downloads import download
from pages.train.run import TrainingRun
from pages.train.view import View

_WANTED = "train.whole_picture"


def downloads(run: TrainingRun[Trainer, View], file: KeptFile | None) -> None:
    view, state = run.view, st.session_state
    model, name = view.model, view.model.task_name
    is_ready = bool(run.steps_done) and not run.is_running and not view.has_overflowed
    download("Download the model (.onnx)", f"{name}.onnx", model.onnx_file, disabled=not is_ready)
    request = (run.saved_as, model.steps, file)
    if is_ready and state.get(_WANTED) == request:
        try:
            sizes, content = _whole_picture(view, file, request)
        except OverBudgetError as error:
            problem(f"{error} The command gradview train has no such limit.")
        else:
            stem = PurePath(file.name).stem if file else "picture"
            download("Download the picture (.png)", f"{stem}-{model.task.result_name}.png", content)
            note(f"The {model.task.result_name} picture has {sizes} pixels.")
        return
    st.button(
        f"{name.title()} the whole picture",
        on_click=lambda: state.update({_WANTED: request}),
        disabled=not is_ready,
    )
    note(
        "The model opens on the Models page, and takes pictures of any size."
        if is_ready
        else "These buttons work once the network is trained, and whenever you pause it."
    )


def _whole_picture(view: View, file: KeptFile | None, request: Hashable) -> tuple[str, bytes]:
    device = chosen_device()

    def cost() -> Estimate:
        sides = sides_of(file.read()) if file else view.usual_input.shape[1:]
        return applying(view.model, sides, device)

    estimate = remembered(f"{_WANTED}.cost", (request, device.name), cost)
    make = partial(_made, view, file, device)
    return remembered(_WANTED, request, make, estimate, "Applying the network")


def _made(view: View, file: KeptFile | None, device: Device) -> tuple[str, bytes]:
    pixels = applied(
        view.model, read_whole(file.read()).values if file else view.usual_input, device
    )
    checkpoint(1, "Writing the picture")
    return sizes_text(pixels.shape[:2]), picture_file(pixels, "PNG")
