"""The Train page without a browser: its links, its figures and its turns on the device."""

import json
import runpy
import sys
import threading
import time

import numpy as np
import pytest
import streamlit as st

import gradview as gv
from gradview.training.inspection import layer_reports, loss_curve
from gradview.training.pictures import bundled_picture
from gradview.training.settings import Settings
from gradview.training.trainer import Trainer
from support.environment import ROOT
from support.headless import checked, component_data, html_of, open_page

DEFAULTS = {"task": "upscale", "steps": "1000", "learning_rate": "0.005", "seed": "0"}


def press(page, label):
    return checked(next(b for b in page.button if b.label == label).click().run())


def figures(page):
    return json.loads(component_data(page, "train")["figures"], parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "link",
    [{"task": ""}, {"steps": "1.5"}, {"learning_rate": "nan"}, {"seed": "9" * 30, "steps": "5"}],
)
def test_a_bad_link_opens_the_defaults_and_says_so(link):
    page = open_page("train", **link)
    assert "This link cannot be used" in html_of(page)
    assert component_data(page, "address") == DEFAULTS


def test_without_a_device_it_trains_on_the_reference_and_says_so(monkeypatch):
    monkeypatch.setattr("gradview.runtime.selection.possible_devices", list)
    monkeypatch.setenv("GRADVIEW_DEVICE", "reference")
    st.cache_resource.clear()
    try:
        page = press(open_page("train"), "Step")
    finally:
        st.cache_resource.clear()
    assert "NumPy reference (not an OpenCL device)" in html_of(page)
    assert "gv-caution" in html_of(page)
    assert len(figures(page)["losses"]) == 1


def test_an_overflowed_run_ends_and_can_still_be_drawn():
    page = open_page("train", learning_rate="1e9", task="denoise")
    press(press(page, "Step"), "Step")
    assert "outgrown FLOAT32" in html_of(page)
    assert [button.label for button in page.button if not button.disabled] == ["Reset"]
    assert [step for step, *_ in figures(page)["losses"]] == [1]


def test_the_page_answers_while_another_visitor_has_the_device():
    page = open_page("train")
    with sys.modules["pages.train.turns"].turn(0, patience=60):
        checked(press(page, "Start").run())
        assert figures(page)["losses"] == []
    checked(page.run())
    paused = figures(press(page, "Pause"))
    assert paused["losses"]
    assert figures(checked(page.run())) == paused


def test_the_run_that_has_gone_longest_without_a_turn_is_next():
    turns, served = runpy.run_path(str(ROOT / "pages/train/turns.py")), []

    def ask(last_turn):
        with turns["turn"](last_turn, patience=60) as is_mine:
            served.append((last_turn, is_mine))

    threads = [threading.Thread(target=ask, args=(last_turn,)) for last_turn in (3, 1, 4, 2)]
    with turns["turn"](0, patience=0):
        for thread in threads:
            thread.start()
        while len(turns["_waiting"]) + len(served) < len(threads):
            time.sleep(0.001)
    for thread in threads:
        thread.join()
    assert served == [(1, True), (2, True), (3, True), (4, True)]


def test_a_thinned_loss_curve_keeps_its_peak_and_its_end():
    trainer = Trainer(Settings(steps=20_000), bundled_picture(), gv.open_device("reference"))
    trainer.losses = [1.0] * 1233 + [9.0] + [2.0] * 18_766
    curve = loss_curve(trainer)
    assert len(curve) < 260
    assert (1234, 9, 1) in curve
    assert curve[-1] == (20_000, 2, 2)


def test_the_last_layers_gradient_size_follows_from_the_loss(backend):
    trainer = Trainer(Settings(), bundled_picture(), backend)
    assert layer_reports(trainer)[-1]["gradients"] == {"dY": None, "dW": None}
    trainer.step()
    # dY = 2 × error / n for the n = 4×16×16 outputs, and the loss is the mean squared error.
    expected = 2 * np.sqrt(trainer.losses[0]) / 1024
    assert layer_reports(trainer)[-1]["gradients"]["dY"] == pytest.approx(expected, rel=1e-5)
