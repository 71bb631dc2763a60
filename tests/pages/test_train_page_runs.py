"""The Train page without a browser: its links, its figures and its turns on the device."""

import io
import json

import numpy as np
import pytest
import streamlit as st
from PIL import Image

import gradview as gv
from gradview.scheduler.budget import Budget
from gradview.scheduler.jobs import scheduler
from gradview.training.inspection import layer_reports, loss_curve
from gradview.training.pictures import bundled_picture
from gradview.training.settings import Settings
from gradview.training.trainer import Trainer
from support.headless import address_of, checked, component_data, html_of, open_page, press, upload

DEFAULTS = {"task": "upscale", "steps": "1000", "learning_rate": "0.005", "seed": "0"}


def figures(page):
    return json.loads(component_data(page, "train")["figures"], parse_constant=pytest.fail)


@pytest.mark.parametrize(
    "link",
    [{"task": ""}, {"steps": "1.5"}, {"learning_rate": "nan"}, {"seed": "9" * 30}],
)
def test_a_bad_link_opens_the_defaults_and_says_so(link):
    page = open_page("train", **link)
    assert "This link cannot be used" in html_of(page)
    assert address_of(page) == DEFAULTS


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
    assert "grown too large for FLOAT32" in html_of(page)
    assert [button.label for button in page.main.button if not button.disabled] == ["Reset"]
    assert [step for step, *_ in figures(page)["losses"]] == [1]


def test_a_run_goes_on_from_its_link_and_comes_back_with_undo():
    page = press(press(open_page("train", steps="20"), "Step"), "Step")
    link, second = address_of(page), figures(page)
    other = open_page("train", **link)
    assert other.button("train.start").label == "Resume"
    assert figures(other)["losses"] == second["losses"]
    assert figures(press(other, "Step")) == figures(press(page, "Step"))
    assert address_of(other)["run"] != link["run"]

    third = figures(page)["losses"]
    assert figures(checked(page.number_input("train.seed").set_value(4).run()))["losses"] == []
    assert figures(press(page, "↶ Undo"))["losses"] == third
    assert figures(press(page, "Reset"))["losses"] == []
    assert figures(press(page, "↶ Undo"))["losses"] == third


@pytest.mark.parametrize("change", [{"run": "0" * 32}, {"run": "../x"}, {"seed": "5"}])
def test_a_run_that_is_gone_or_another_is_said_to_be(change):
    link = address_of(press(open_page("train"), "Step"))
    page = checked(open_page("train", **link | change).run())
    assert "trained network cannot be opened" in html_of(page)
    assert figures(page)["losses"] == []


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


def png(height, width):
    Image.radial_gradient("L").resize((width, height)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.slow
def test_a_picture_past_the_budget_is_refused_and_the_run_stays(monkeypatch):
    page = press(upload(open_page("train"), "large.png", png(2000, 2400)), "Step")
    monkeypatch.setattr(scheduler(), "budget", Budget(memory_bytes=2**28))
    assert "this server allows 256.0 MiB" in html_of(press(page, "Upscale the whole picture"))
    assert len(figures(page)["losses"]) == 1


@pytest.mark.slow
def test_a_painting_outlasts_another_task_and_goes_on_from_its_link():
    def painting(page):
        return component_data(page, "stylize")["figures"]

    page = upload(open_page("train", task="stylize", style="stripes"), "ring.png", png(48, 48))
    first, link = painting(press(page, "Step")), address_of(page)
    assert first["pictures"][0][:2] == ["Picture", "at step 1"]
    assert painting(open_page("train", **link)) == first
    page.session_state["train.task"] = "denoise"
    assert figures(checked(page.run()))["losses"] == []
    assert "style" not in address_of(page)
    assert painting(press(page, "↶ Undo")) == first
