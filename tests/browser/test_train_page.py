"""The Train page in Chromium."""

import io
import re
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

import gradview as gv
from gradview.training.pictures import bundled_picture
from gradview.training.settings import Settings
from gradview.training.trainer import Trainer

pytestmark = pytest.mark.browser


def button(visitor, name):
    return visitor.page.get_by_role("button", name=name, exact=True)


def steps_done(visitor):
    return int(re.search(r"Step ([\d,]+)", visitor.check("step").inner_text())[1].replace(",", ""))


def test_a_paused_and_stepped_run_is_the_engines_run(visit, with_device):
    visitor = visit("train?steps=20000&learning_rate=0.003&seed=4")
    page, network = visitor.page, visitor.page.locator(".gv-train-grid figure").last
    visitor.press("button", "Step")
    expect(visitor.check("step")).to_contain_text("Step 1 of 20,000")
    button(visitor, "Resume").click()
    expect(network).to_contain_text(re.compile(r"at step [\d,]{2,}, "))

    # Another page ends the work, and the run is still there afterwards.
    visitor.click_in_menu("ReluGrad")
    expect(page.locator(".gv-heading")).to_contain_text("ReluGrad")
    visitor.settle()
    sent = len(visitor.messages_sent)
    page.wait_for_timeout(1000)
    assert len(visitor.messages_sent) == sent
    visitor.click_in_menu("Train")
    button(visitor, "Pause").click()
    expect(button(visitor, "Resume")).to_be_visible()
    visitor.settle()
    steps = steps_done(visitor) + 1
    visitor.press("button", "Step")

    trainer = Trainer(Settings("upscale", 20000, 0.003, 4), bundled_picture(), gv.open_device())
    for _ in range(steps):
        trainer.step()
    assert steps > 10
    expect(network).to_contain_text(f"at step {steps:,}, {trainer.score().psnr:.2f} dB")
    expect(visitor.check("step")).to_contain_text(f"loss {trainer.losses[-1]:.4g},")
    expect(page.locator(".gv-train-cards article")).to_have_count(6)
    page.get_by_role("group", name="The filters of layer 4").press("ArrowDown")
    first = f"{trainer.weights()['w4'][1, 0, 0, 0]:.2g}".replace("-", "−")
    reading = page.locator(".gv-train [aria-live=polite]")
    expect(reading).to_contain_text(f"layer 4 from channel 0 to channel 1 are [{first}, ")
    page.get_by_role("group", name="The pictures, magnified").press("ArrowRight")
    expect(network.locator("img")).to_have_css("transform", "matrix(3, 0, 0, 3, 0, 0)")
    expect(page).to_have_url(re.compile("task=upscale&steps=20000&learning_rate=0.003&seed=4"))
    visitor.press("button", "Reset")
    expect(network).to_contain_text("at step 0,")


def test_a_bad_link_uploads_and_a_diverging_run_on_the_reference(visit):
    visitor = visit("train?task=denoise&seed=<b>x")
    page = visitor.page
    expect(page.get_by_text("seed must be a whole number, got '<b>x'")).to_be_visible()
    expect(page).to_have_url(re.compile("task=denoise&seed=0"))

    Image.radial_gradient("L").resize((64, 48)).save(file := io.BytesIO(), "PNG")
    visitor.send_file("ring.png", file.getvalue())
    expect(visitor.sidebar).to_contain_text("1×1×48×64")
    visitor.settle()
    visitor.send_file("<i>.png", b"1 2 3")
    expect(visitor.sidebar.get_by_role("alert")).to_contain_text("<i>.png: training needs a PNG")
    expect(visitor.sidebar).to_contain_text("ring.png")

    visitor.choose("Run on", "NumPy reference")
    expect(visitor.check("device")).to_contain_text("not an OpenCL device")
    page.get_by_role("spinbutton", name="Steps").fill("20")
    page.keyboard.press("Enter")
    expect(visitor.check("step")).to_contain_text("Step 0 of 20")
    page.get_by_role("slider").press("End")
    expect(page).to_have_url(re.compile("learning_rate=5.0"))
    button(visitor, "Start").click()
    expect(page.get_by_role("alert").last).to_contain_text("The run diverged")
    expect(button(visitor, "Start")).to_be_disabled()
    expect(visitor.check("step")).to_contain_text("Step 20 of 20")


def downloaded(visitor, label):
    with visitor.page.expect_download() as download:
        button(visitor, label).click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def test_the_downloads_of_an_antialiaser_and_of_a_painting(visit):
    visitor = visit("train?task=antialias&steps=3")
    page = visitor.page
    expect(button(visitor, "Download the model (.onnx)")).to_be_disabled()
    button(visitor, "Start").click()
    expect(visitor.check("step")).to_contain_text("Finished")
    Image.radial_gradient("L").resize((300, 20)).save(file := io.BytesIO(), "PNG")
    visitor.send_file("strip.png", file.getvalue())
    expect(visitor.sidebar).to_contain_text("shrunk from 20×300")
    expect(visitor.check("step")).to_contain_text("Step 3 of 3")
    visitor.press("button", "Antialias the whole picture")
    name, picture = downloaded(visitor, "Download the picture (.png)")
    assert (name, Image.open(io.BytesIO(picture)).size) == ("strip-antialiased.png", (300, 20))
    model = downloaded(visitor, "Download the model (.onnx)")

    visitor.go_to("Models")
    page.locator("input[type=file]").first.set_input_files(
        {"name": model[0], "mimeType": "application/octet-stream", "buffer": model[1]}
    )
    expect(page.get_by_text("2,845").first).to_be_visible()

    painter = visit("train?task=stylize&style=stripes")
    pictures = painter.page.locator(".gv-train-grid figure")
    expect(pictures.last).to_contain_text("Gradient from −", timeout=90_000)
    painter.press("button", "Step")
    expect(pictures.first).to_contain_text("at step 1")
    expect(button(painter, "Resume")).to_be_enabled()
    _, picture = downloaded(painter, "Download the picture (.png)")
    assert Image.open(io.BytesIO(picture)).size == (256, 160)


def test_a_network_goes_from_backprop_to_toy_data_and_a_moment_comes_back(visit):
    visitor = visit("train?task=toy")
    page = visitor.page
    visitor.press("link", "Change it in Backprop →")
    visitor.press("link", "Train it on toy data →")
    expect(page).to_have_url(re.compile("task=toy.*network="))
    visitor.press("radio", "XOR")
    button(visitor, "Start").click()
    expect(visitor.check("step")).to_contain_text(re.compile(r"Step [\d,]{2,} of"))
    button(visitor, "Pause").click()
    expect(button(visitor, "Resume")).to_be_visible()
    visitor.settle()
    steps = steps_done(visitor)
    visitor.reload()
    expect(visitor.check("step")).to_contain_text(f"Step {steps:,} of")

    visitor.press("link", "Open this moment in Backprop →")
    expect(page.locator(".gv-heading")).to_contain_text("Backprop")
    loss_box = page.locator('[data-box="loss"] [data-of="value"]')
    expect(loss_box).to_have_text(re.compile(r"\d"))
    shown = float(loss_box.inner_text().replace("−", "-"))
    page.go_back()
    visitor.press("button", "Step")
    loss = re.search(r"loss (\S+),", visitor.check("step").inner_text())[1]
    assert shown == pytest.approx(float(loss), rel=5e-3)
