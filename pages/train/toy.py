"""The task in which a network from Backprop learns to sort points into two classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import streamlit as st

from gradview.backprop.handover import handed_over, link_state
from gradview.backprop.presets import PRESETS, TOY_NETWORK
from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.formats.links import encode_state
from gradview.training.inspection import loss_curve
from gradview.training.settings import ToySettings
from gradview.training.toy.diagnosis import toy_trouble
from gradview.training.toy.network import ToyNetwork
from gradview.training.toy.trainer import BATCH, POINTS, ToyTrainer
from pages.common.address import keep
from pages.common.keeper import Part
from pages.common.loader import mount
from pages.common.messages import note
from pages.common.page_links import link_to_page
from pages.results.cards import Card
from pages.train.controls import RunPlace
from pages.train.settings import SettingsForm, close_sidebar
from pages.train.status import Status, progress_card, status_around

TITLES = {"toy": "Toy data"}
_PLACE, _NETWORK = RunPlace("train.toy.run"), "train.toy.network"
_DATA = {"xor": "XOR", "circles": "Circles", "spiral": "Spiral", "blobs": "Two blobs"}
_OPTIMIZERS = {"sgd": "SGD", "momentum": "Momentum", "adam": "Adam"}
_RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 30.0)
# So that the boundary can be seen to move.
_STEPS_IN_A_TICK = 30


@dataclass(frozen=True)
class View:
    status: Status
    figures: dict[str, Any]
    moment: Mapping[str, Array]


def draw(task: str) -> None:
    _PLACE.keep()
    keep(Part(_NETWORK, "network", lambda: st.session_state[_NETWORK][0], _open, _reset))
    state, network, given = st.session_state[_NETWORK]
    form = SettingsForm("train.toy", ToySettings(), ())
    with st.sidebar:
        form.pills("data", "Points", _DATA)
        _show_network(network, given)
        about = (
            "The optimiser turns gradients into steps. SGD, or stochastic gradient descent, steps "
            "against one batch's gradient. Momentum also adds 0.9 of its last step. "
            "Adam scales each weight's step by the usual size of its gradient."
        )
        form.pills("optimizer", "Optimiser", _OPTIMIZERS, about)
        about_seed = "The seed decides the random points and batches."
        form.descent(_RATES, "weight", about_seed, 500, "This sets how far a step goes.")
    close_sidebar()
    settings = form.settings
    run = _PLACE.run_for(
        (settings, repr(state)),
        lambda device: ToyTrainer(settings, network, given, device),
        _view_of,
    )
    run.most_steps_in_a_tick = _STEPS_IN_A_TICK

    def hand_back() -> None:
        if run.is_running:
            return note("Pause to open this moment in Backprop.")
        try:
            source = network.moment(run.view.moment)
        except InputError as error:
            return note(f"Backprop cannot show a batch of this network: {error}.")
        link = encode_state(link_state(source, run.view.moment))
        return link_to_page("backprop", "Open this moment in Backprop", s=link)

    aim = (
        "The network learns to tell the squares from the dots by where they lie. "
        f"Each step learns from a batch of {BATCH} of the {POINTS} points."
    )
    _PLACE.draw(run, _show, aim, hand_back)


def _open(state: dict[str, Any]) -> None:
    source, given = handed_over(state)
    network = ToyNetwork(source)
    if missing := [name for name in network.weights if name not in given]:
        raise InputError(f"it has no numbers for {missing[0]}")
    st.session_state[_NETWORK] = (state, network, given)


def _reset() -> None:
    preset = PRESETS[TOY_NETWORK]
    st.session_state[_NETWORK] = (None, ToyNetwork(preset.source), preset.given)


def _show_network(network: ToyNetwork, given: Mapping[str, Array]) -> None:
    stages = network.source.circuit.stages
    lines = "\n".join(f"{stage.name} = {stage.written()}" for stage in stages)
    st.html(f'<p class="gv-train-label">The network</p><p class="gv-toy-lines">{escape(lines)}</p>')
    link_to_page(
        "backprop", "Change it in Backprop", s=encode_state(link_state(network.source, given))
    )


def _view_of(trainer: ToyTrainer) -> View:
    verdict, moment = trainer.verdict(), trainer.moment()
    count = sum(moment[name].size for name in trainer.network.weights)
    score = Card(
        "score",
        "On points that it has not seen",
        f"{verdict.unseen:.0%} right",
        f"It gets {verdict.trained:.0%} right of those that it trains on.",
    )
    status = Status(
        progress_card(trainer, sum(trainer.losses[-1:])),
        score,
        toy_trouble(trainer, verdict),
        trainer.device,
        f"{_OPTIMIZERS[trainer.settings.optimizer]} updates {count:,} weights at each step.",
    )
    figures = {
        "plane": verdict.plane.round(2).tolist(),
        "places": trainer.trained.places.astype(float).round(3).tolist(),
        "classes": trainer.trained.classes.tolist(),
        "steps": trainer.settings.steps,
        "losses": loss_curve(trainer),
    }
    return View(status, figures, moment)


def _show(view: View) -> None:
    with status_around(view.status):
        mount("train/toy", view.figures, key="train.toy.board", style="train/toy")
