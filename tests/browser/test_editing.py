"""The form and the data: edits, mistakes, the grid and uploads."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_sizes_and_scales_are_linked_until_set_apart(visit):
    user = visit()
    user.type("Output sizes m", "1, 1, 3, 1")
    expect(user.field("Scales s")).to_have_value("1, 1, 1.5, 0.5")
    expect(user.values("dx")).to_have_text(["9", "0", "6", "0"])
    user.type("Scales s", "1, 1, 1/2, 3/2")
    expect(user.field("Output sizes m")).to_have_value("1, 1, 1, 3")
    user.press("radio", "Independent")
    user.type("Scales s", "1, 1, 1, 1")
    expect(user.values("dx")).to_have_text(["4", "11", "0", "0"])


def test_a_convention_sets_the_fields_until_one_is_edited(visit):
    user = visit()
    user.choose("Convention", "PyTorch bilinear, align_corners")
    expect(user.field("Scales s")).to_have_value("1, 1, 0.5, 2")
    expect(user.values("dx")).to_have_text(["6.5", "8.5", "0", "0"])
    user.choose("Convention", "ONNX nearest, half_pixel")
    expect(user.page.get_by_role("radio", name="INCREASING")).to_be_checked()
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])
    user.type("InputPixelOffsets a", "0, 0, 0, 0")
    expect(user.page.get_by_role("combobox", name="Convention")).to_have_value("Custom")


def test_a_wrong_entry_is_explained_and_kept(visit):
    user = visit()
    user.type("Scales s", "1, 1, <b>x</b>, 2")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("'<b>x</b>' is not a number")
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])
    user.go_to("ReluGrad")
    expect(user.map("coverage")).to_contain_text("Mask")
    user.go_to("ResampleGrad")
    expect(user.field("Scales s")).to_have_value("1, 1, <b>x</b>, 2")
    user.type("Scales s", "1, 1, 1, 1")
    expect(user.sidebar.get_by_role("alert")).to_have_count(0)
    expect(user.map("y")).to_contain_text("1×1×2×2")


def test_strides_and_half_precision(visit):
    user = visit()
    user.press("radio", "FLOAT16")
    user.sidebar.get_by_text("Strides and memory layout").click()
    user.type("Strides", "0, 0, 0, 0")
    expect(user.values("dy")).to_have_text(["4", "4", "4"])
    expect(user.values("dx")).to_have_text(["8", "4", "0", "0"])


def test_the_grid_overwrites_a_cell(visit):
    user = visit()
    user.press("tab", "Data and upload")
    user.press("radio", "Grid", nth=1)
    for text, result in (("nan", "NaN"), ("1/2", "5.5")):
        user.type("dY [0]", text)
        expect(user.values("dx")).to_have_text([result, "6", "0", "0"])


def test_an_uploaded_picture(visit, with_device):
    pixels = np.zeros((4, 2, 3), np.uint8)
    pixels[0, 1] = (255, 51, 0)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    user = visit()
    user.upload("**dot**.png", file.getvalue())
    expect(user.values("x")).to_have_text(["0", "1"] + ["0"] * 6)
    expect(user.map("y")).to_contain_text("1×3×2×3")
    expect(user.sidebar).to_contain_text("**dot**.png")
    expect(user.sidebar).to_contain_text("1×3×4×2, RGB")
    user.page.get_by_label("Slice channel").fill("1")
    expect(user.values("x").nth(1)).to_have_text("0.2")
    expect(user.check("cpu")).to_contain_text("agree")


def test_an_uploaded_gradient_with_special_values(visit):
    user = visit()
    user.upload("dy.npy", npy(np.array([[1, 2, np.inf], [np.nan, 5, -np.inf]])), nth=1)
    expect(user.values("dx")).to_have_text(["3", "inf", "0", "0", "NaN", "−inf", "0", "0"])
    for kind in ("nan", "inf", "minusInf", "blank"):
        expect(user.page.locator(f'.gv-legend [data-kind="{kind}"]')).to_be_visible()
    expect(user.check("adjoint")).to_contain_text("with NaN and inf set to 0")


def test_a_bad_file_is_refused_and_the_result_stays(visit):
    user = visit()
    user.upload("cut.npy", npy(np.ones(100))[:200])
    expect(user.sidebar.get_by_role("alert")).to_contain_text("cut short")
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])


def test_visitors_do_not_share_settings(visit):
    first, second = visit(), visit()
    first.type("Output sizes m", "1, 1, 3, 1")
    expect(first.values("dx")).to_have_text(["9", "0", "6", "0"])
    second.press("radio", "FLOAT16")
    expect(second.field("Output sizes m")).to_have_value("1, 1, 1, 3")
    expect(second.values("dx")).to_have_text(["9", "6", "0", "0"])
