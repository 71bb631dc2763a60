"""The Models page with ONNX models."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from gradview.formats.tensors.writers import as_picture
from support.small_models import model_bytes, residual_chain

pytestmark = pytest.mark.browser


def send(user, name, content, nth=0):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    user.page.locator("input[type=file]").nth(nth).set_input_files(file)
    expect(user.sidebar).to_contain_text(f"{name} (")
    user.settle()


def downloaded(user, name):
    with user.page.expect_download() as download:
        user.page.get_by_role("button", name=name, exact=True).click()
    return io.BytesIO(Path(download.value.path()).read_bytes())


def end(user, name):
    return user.page.locator(f'[data-end="{name}"]')


def box(user, key):
    return user.page.locator(f'[data-box="{key}"]')


def test_a_class_and_a_node_are_chosen_and_kept(visit):
    user = visit("models")
    heading = user.page.locator(".gv-node")
    expect(end(user, "saliency")).to_contain_text("of “star”")
    circle = end(user, "output").get_by_role("button", name="circle")
    circle.press("Enter")
    expect(end(user, "saliency")).to_contain_text("of “circle”")
    expect(circle).to_be_focused()
    box(user, 3).click()
    expect(heading).to_contain_text("Node 3: MaxPool")
    for key in ("ArrowRight", "PageUp", "PageDown"):
        user.page.keyboard.press(key)
    expect(user.page.locator(".gv-flowchart .gv-spoken")).to_contain_text("Conv, conv2, 1×24×16×16")
    expect(heading).to_contain_text("Node 4: Conv")
    user.settle()
    user.reload()
    expect(end(user, "saliency")).to_contain_text("of “circle”")
    expect(box(user, 4)).to_have_attribute("aria-pressed", "true")
    expect(user.inspector).to_contain_text("how fast the output changes")
    user.press("button", "Open on the Operators page")
    expect(user.field("FilterTensor sizes")).to_have_value("24, 12, 3, 3")
    user.page.go_back()
    expect(heading).to_contain_text("Node 4: Conv")


def test_a_pixel_of_ones_own_picture_is_followed_and_everything_comes_out(visit):
    user = visit("models", colour_scheme="dark")
    shades = np.random.default_rng(0).integers(256, size=(1, 3, 20, 40)) / 255
    send(user, "mine.png", as_picture(shades, "PNG"), nth=1)
    text = "(float[1, 3, h, w] x) => (float[1, 3, h, w] y) { y = Mul(x, x) }"
    send(user, "square.onnx", model_bytes(text))
    picture = end(user, "output").locator(".gv-pickable")
    size = picture.bounding_box()
    picture.click(position={"x": size["width"] * 30.5 / 40, "y": size["height"] * 5.5 / 20})
    expect(end(user, "saliency")).to_contain_text("[0, :, 5, 30]")
    user.settle()
    expected = np.zeros_like(shades)
    expected[..., 5, 30] = 2 * shades[..., 5, 30]
    np.testing.assert_allclose(np.load(downloaded(user, "gradients.npz"))["x"], expected, atol=1e-6)
    pixels = np.asarray(Image.open(downloaded(user, "output.png"))).transpose(2, 0, 1)
    np.testing.assert_allclose(pixels / 255, shades[0] ** 2, atol=0.51 / 255)
    end(user, "saliency").locator(".gv-end-grid").hover()
    expect(end(user, "saliency")).to_contain_text(f"Row 5, column 30: {expected.max():.6g}")
    picture.press("ArrowRight")
    expect(end(user, "output").locator("[aria-live]")).to_have_text("Row 5, column 31")
    picture.press("Enter")
    expect(end(user, "saliency")).to_contain_text("[0, :, 5, 31]")
    expect(picture).to_be_focused()
    user.type("The selected cell", "0, 7")
    expect(end(user, "output")).to_contain_text("Give an index below 1, 3, 20, 40")


def test_a_thousand_nodes_can_be_searched_and_only_those_in_sight_are_drawn(visit):
    user = visit("models")
    user.page.set_default_timeout(120_000)
    send(user, "small.png", as_picture(np.full((8, 8), 0.5), "PNG"), nth=1)
    send(user, "chain.onnx", residual_chain(250))
    expect(user.page.locator(".gv-model")).to_contain_text("1,000 nodes")
    search = user.page.get_by_role("searchbox", name="Find a node")
    search.fill("778")
    search.press("Enter")
    expect(user.page.locator(".gv-node")).to_contain_text("Node 778: Tanh")
    expect(box(user, 778).locator("canvas")).to_have_count(2)
    assert user.page.locator("[data-box]").count() < 30
    user.page.locator(".gv-overview-strip").click(position={"x": 1, "y": 20})
    expect(box(user, 1)).to_be_visible()


def test_the_first_nan_is_marked_and_selected(visit):
    user = visit("models")
    text = "(float[4, 4] x) => (float[4, 4] y) { a = Neg(x) b = Sqrt(a) y = Neg(b) }"
    send(user, "root.onnx", model_bytes(text))
    expect(user.page.get_by_role("alert")).to_contain_text("The first NaN is at node 2 (Sqrt)")
    expect(box(user, 2)).to_contain_text("NaN")
    expect(box(user, 3)).not_to_contain_text("NaN")
    expect(user.page.locator(".gv-node")).to_contain_text("Node 2: Sqrt")
