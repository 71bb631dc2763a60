"""The Workflow page."""

import streamlit as st

from gradview.core.paths import PAGES
from gradview.workflow.upscaler import Upscaler
from pages.common.device_picker import chosen_device
from pages.common.messages import heading
from pages.common.work import remembered
from pages.workflow.diagram import diagram
from pages.workflow.results import before_and_after, checks, run_again_if_asked, timeline
from pages.workflow.settings import sidebar
from pages.workflow.steps import code, step_summary, stepper

st.html(PAGES / "workflow/page.css")
heading(
    "Workflow",
    "DirectML is Microsoft's library of operators. Follow its six steps on a small model that "
    "enlarges a picture.",
)
settings = sidebar()
device = chosen_device()
step = stepper()


def upscaler(fused: bool) -> Upscaler:
    return remembered(
        f"workflow.{fused}",
        (settings.origin, settings.scale, device.name),
        lambda: Upscaler(settings.image, settings.scale, fused, device),
        doing="Taking the model through its steps",
    )


model = upscaler(settings.fused)
twin = upscaler(not settings.fused) if step == "Execute" else None
if twin:
    run_again_if_asked(model, twin)

step_summary(step, model)
diagram(step, model)
quiet_line = st.container()
if twin:
    before_and_after(model)
    timeline(model, twin)
with quiet_line:
    checks(model, is_executed=bool(twin))
code(step, model)
