"""The Train page."""

import streamlit as st

from gradview.core.paths import PAGES
from gradview.runtime.advice import no_device_advice
from gradview.training.trainer import Trainer
from pages.common.device_picker import chosen_device, has_no_device
from pages.common.messages import advice, heading, note
from pages.common.session import remembered
from pages.train.run import TICK_SECONDS, TrainingRun
from pages.train.settings import sidebar
from pages.train.view import show

st.html(PAGES / "train/page.css")
heading("Train", "Forward, backward and a small step against the gradient, over and over.")
settings, picture = sidebar()
device = chosen_device()


def reset() -> None:
    st.session_state["train.resets"] = st.session_state.get("train.resets", 0) + 1


with st.container(), st.spinner("Building the network's kernels"):
    run = remembered(
        "train.run",
        (settings, picture, device.name, st.session_state.get("train.resets")),
        lambda: TrainingRun(Trainer(settings, picture, device)),
    )

is_finished = run.view.is_finished
is_running = run.is_started and not is_finished
with st.container(horizontal=True, key="train_controls", vertical_alignment="center"):
    st.button(
        "Pause" if is_running else "Start",
        key="train.start",
        type="primary",
        width=90,
        on_click=run.pause if is_running else run.start,
        disabled=is_finished,
    )
    st.button("Step", on_click=run.step, disabled=is_finished)
    st.button("Reset", on_click=reset)
    note(
        f"The network learns a correction to {run.view.guess_name} from patches around the border. "
        "It is scored on the middle, which it never trains on."
    )
with st.container():
    if has_no_device():
        advice(no_device_advice())


# The browser asks for each slice of work, so none is done once it has left this page.
@st.fragment(run_every=TICK_SECONDS if is_running else None)
def live() -> None:
    # Showing comes first: a tick that arrives during the work cancels whatever follows it.
    view = run.view
    show(view)
    if is_running and view.is_finished:
        st.rerun()
    run.advance()


live()
