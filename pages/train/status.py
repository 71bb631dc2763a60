"""How far a run has come, how well it is doing, and where it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import streamlit as st

from gradview.runtime.device import Device
from gradview.training.descent import Descent
from gradview.training.diagnosis import Trouble
from pages.common.messages import caution, problem
from pages.results.cards import Card, show_cards
from pages.results.checks import diagnostics


class Status(NamedTuple):
    progress: Card
    score: Card
    trouble: Trouble | None
    device: Device
    about_the_run: str


def progress_card(run: Descent, loss: float) -> Card:
    progress = f"Step {run.steps_done:,} of {run.settings.steps:,}"
    latest = "Press Start, or press Step for a single step."
    if run.steps_done:
        latest = f"loss {loss:.4g}, learning rate now {run.learning_rate:g}"
    return Card("step", "Finished" if run.is_finished else "Progress", progress, latest)


@contextmanager
def status_around(status: Status) -> Iterator[None]:
    """Progress and trouble stand above the figures, and the device below them."""
    show_cards(status.progress, status.score)
    with st.container():
        if trouble := status.trouble:
            (problem if trouble.has_diverged else caution)(trouble.text)
    yield
    diagnostics(status.device, status.about_the_run)
