"""The Workflow page."""

import streamlit as st

from gradview.runtime.advice import no_device_advice
from gradview.workflow.upscaler import Upscaler
from widgets.device_picker import chosen_device, has_no_device
from widgets.messages import advice, heading
from widgets.server import STATIC
from widgets.session import remembered
from widgets.workflow_diagram import diagram
from widgets.workflow_results import before_and_after, checks, timeline
from widgets.workflow_settings import sidebar
from widgets.workflow_steps import code, step_summary, stepper

st.html(STATIC / "workflow.css")
heading(
    "Workflow", "An image upscaler, run DirectML's way: prepare it once, then execute it often."
)
settings = sidebar()
device = chosen_device()
step = stepper()


def upscaler(fused: bool) -> Upscaler:
    return remembered(
        f"workflow.{fused}",
        (settings.origin, settings.scale, device.name),
        lambda: Upscaler(settings.image, settings.scale, fused, device),
    )


with st.container(), st.spinner("Taking the model through its steps"):
    model = upscaler(settings.fused)
    twin = upscaler(not settings.fused) if step == "Execute" else None

step_summary(step, model)
if has_no_device():
    advice(no_device_advice())
diagram(step, model)
if twin:
    timeline(model, twin)
    before_and_after(model)
    checks(model, twin)
code(step, model)
