"""Work survives other pages, reloads, Back and Forward, and a restart of the server."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from gradview.formats.tensors.writers import as_npy
from gradview.lessons.library import BUNDLED
from support.environment import ROOT
from support.playground import free_port, serve

pytestmark = pytest.mark.browser
SIZES = "Output sizes m"


def photo(width, height):
    ramp = Image.radial_gradient("L").resize((width, height))
    Image.merge("RGB", [ramp, ramp.rotate(180), ramp]).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def test_edits_survive_another_page_a_reload_back_and_forward(visit):
    user = visit()
    # The click on the link is what sends this entry.
    user.field(SIZES).fill("1, 1, 3, 1")
    user.go_to("ReluGrad")
    user.page.go_back()
    expect(user.field(SIZES)).to_have_value("1, 1, 3, 1")
    user.settle()
    user.page.go_forward()
    user.type("Sizes", "2, 7")
    user.reload()
    user.page.go_back()
    expect(user.field(SIZES)).to_have_value("1, 1, 3, 1")
    expect(user.values("dx")).to_have_text(["9", "0", "6", "0"])
    user.press("button", "Reset")
    user.reload()
    user.press("button", "↶ Undo")
    expect(user.field(SIZES)).to_have_value("1, 1, 3, 1")
    user.reload()
    user.press("button", "↷ Redo")
    expect(user.field(SIZES)).to_have_value("1, 1, 1, 3")
    user.go_to("ReluGrad")
    expect(user.field("Sizes")).to_have_value("2, 7")


def test_a_long_run_s_first_report_does_not_replace_its_last(visit):
    user = visit()
    remembered = user.page.evaluate("""async () => {
        const address = new (await import("/gradview-static/common/address.js")).default();
        for (const [number, histories] of [[2, {A: "last"}], [1, {A: "first", B: "first"}]]) {
            const parameters = {s: histories.A};
            address.update({visit: "v", hasHeard: true, number, parameters, histories}, {});
        }
        return JSON.parse(sessionStorage.getItem("gradview.work.1"));
    }""")
    assert (remembered["A"], remembered["B"]) == ("last", "first")
    assert "s=last" in user.page.evaluate("location.search")


def test_an_edited_link_survives_a_restart_of_the_server(visit):
    port = free_port()
    with serve(port=port, GRADVIEW_DEVICE="reference") as (url, _):
        user = visit(origin=url)
        user.type(SIZES, "1, 1, 3, 1")
        user.reload()
        user.type(SIZES, "1, 1, 3, 3")
        user.upload("dy.npy", as_npy(np.ones((1, 1, 150, 150))), nth=1)
        expect(user.map("dy")).to_contain_text("1×1×150×150")
        user.settle()
    app = user.page.get_by_test_id("stApp")
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    with serve(port=port, GRADVIEW_DEVICE="reference"):
        expect(app).to_have_attribute("data-test-connection-state", "CONNECTED", timeout=90_000)
        user.settle()
        user.press("tab", "Descriptor")
        user.type("Input sizes n", "1, 1, 1, 1")
        user.type(SIZES, "1, 1, 150, 150")
        expect(user.values("dx")).to_have_text(["22500"])


def test_a_large_photo_replaces_a_small_one_and_opens_elsewhere(visit, with_device):
    user = visit()
    user.upload("small.jpg", photo(20, 10))
    expect(user.map("x")).to_contain_text("1×3×10×20")
    user.send_file("large.jpg", photo(1920, 1080))
    expect(user.check("cpu")).to_contain_text("Checking")
    expect(user.check("cpu")).to_contain_text("agree", timeout=90_000)
    user.map("x").click()
    user.press("tab", "Errors and tolerance")
    expect(user.map("x")).to_contain_text("1×3×1080×1920")

    other = visit(user.path)
    expect(other.map("x")).to_contain_text("1×3×1080×1920")
    other.press("tab", "Data and upload")
    expect(other.sidebar).to_contain_text("large.jpg")
    other.press("button", "Remove")
    expect(other.sidebar).not_to_contain_text("large.jpg")
    user.press("button", "↶ Undo")
    expect(user.map("x")).to_contain_text("1×3×10×20")


def test_undo_reaches_fields_on_a_hidden_tab(visit):
    user = visit()
    user.type(SIZES, "1, 1, 3, 1")
    user.press("tab", "Device")
    user.press("button", "↶ Undo")
    user.press("tab", "Descriptor")
    user.press("radio", "FLOAT16")
    expect(user.field(SIZES)).to_have_value("1, 1, 1, 3")


def test_typing_quickly_down_a_column_loses_no_digit(visit):
    user = visit("relu_grad")
    user.type("Sizes", "8, 1")
    user.press("tab", "Data and upload")
    user.press("radio", "Grid")
    user.field("X [0,0]").click()
    numbers = [str(101 * row) for row in range(1, 9)]
    user.page.keyboard.type("\n".join(numbers) + "\n", delay=15)
    expect(user.values("x")).to_have_text(numbers)
    user.type("X [1,0]", "")
    expect(user.values("x").nth(1)).not_to_have_text("202")
    shown = user.field("X [1,0]").get_attribute("placeholder")
    expect(user.values("x").nth(1)).to_have_text(shown.replace("-", "−"))


def test_answers_last_and_stay_out_of_the_link(visit):
    user = visit("lessons?lesson=copy-and-sum&numbers=7")
    exercise = user.page.locator(".gv-sheet-exercise")
    cells, done = exercise.get_by_role("textbox"), user.sidebar.get_by_text("✓ done")
    expect(cells).to_have_count(4)  # the sheet's script may load after the run has ended
    shown = exercise.locator('[data-tensor="dY"] .gv-value').all_inner_texts()
    dy = np.array([int(text.replace("−", "-")) for text in shown]).reshape(2, 2, 2, 2)
    answers = [str(answer) for answer in dy.sum(axis=(1, 3)).flat]
    cells.first.fill(answers[0])
    cells.first.blur()
    user.settle()
    user.reload()
    expect(cells.first).to_have_value(answers[0])
    expect(exercise.locator('[data-mark="right"]')).to_have_count(0)
    for number, answer in enumerate(answers):
        cells.nth(number).fill(answer)
    user.press("button", "Check my answers")
    expect(done).to_have_count(1)
    link = user.path

    user.sidebar.get_by_text("Pooling and ties").click()
    expect(user.page.locator(".gv-heading")).to_contain_text("Pooling")
    user.settle()
    user.reload()
    expect(done).to_have_count(1)
    user.sidebar.get_by_text("✓ done").click()
    expect(exercise.get_by_role("status")).to_contain_text("Well done.")
    user.page.evaluate("localStorage.clear()")  # as in someone else's browser
    expect(visit(link).page.locator(".gv-sheet-exercise input").first).to_have_value("")


def test_a_lessons_title_is_not_markdown(visit, tmp_path):
    title = "dy*w*x _a_ $b$ :red[c] :smile: www.d.example -> [e](f)"
    text = (BUNDLED / "6-relu-gate.toml").read_text("utf-8").replace("ReLU as a gate", title)
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    with serve(GRADVIEW_LESSONS=str(tmp_path), GRADVIEW_DEVICE="reference") as (url, _):
        user = visit("lessons?lesson=attention", origin=url)
        for place in (user.sidebar, user.page.get_by_role("button", name="Next:")):
            expect(place).to_contain_text("dy*w*x")
            assert title in place.inner_text().replace("\u2060", "")
            expect(place.locator("em, a[href*=example]")).to_have_count(0)


def test_a_run_on_ones_own_picture_survives_a_reload(visit):
    user = visit("train")
    user.send_file("mine.jpg", photo(64, 48))
    expect(user.sidebar).to_contain_text("1×3×48×64")
    user.settle()
    user.press("button", "Start")
    expect(user.check("step")).to_contain_text(re.compile(r"Step \d\d"))
    user.reload()
    expect(user.check("step")).to_contain_text(re.compile(r"Step [\d,]{2}"))
    expect(user.sidebar).to_contain_text("mine.jpg")


def test_files_add_up_and_survive_other_pages(visit):
    text = (ROOT / "docs/examples/resample_grad.json").read_text("utf-8").split("\n", 1)[1]
    model = json.loads(text)
    model["resources"]["dy"]["initialValues"] = {"sourcePath": "dy.npy"}
    user = visit("models?example=dxdispatch")
    user.send_file("model.json", json.dumps(model).encode())
    expect(user.page.get_by_role("alert")).to_contain_text("dy.npy")
    user.go_to("Workflow")
    user.send_file("mine.jpg", photo(20, 10))
    expect(user.sidebar).to_contain_text("1×3×10×20")
    user.settle()
    user.reload()
    expect(user.sidebar).to_contain_text("mine.jpg")
    user.go_to("Models")
    user.send_file("dy.npy", as_npy(np.float32([1, 2, 30])))
    expect(user.page.get_by_test_id("stCode").first).to_contain_text("3, 30, 0, 0")
    expect(user.sidebar.get_by_role("button", name="Remove")).to_have_count(2)


def test_a_kernel_survives_and_a_verdict_is_on_what_is_shown(visit):
    user, text = visit("validate?check=kernel&operator=ACTIVATION_RELU"), "// mine"
    user.field("Your kernel").fill(text)
    user.type("InputTensor sizes", "2")
    user.press("radio", "A result")
    user.field("Paste your").fill("7 7")
    user.press("button", "Check the result")
    user.send_file("mine.csv", b"8,8")
    expect(user.field("Paste your")).to_have_value("")
    user.type("InputTensor sizes", "many")
    user.reload()
    expect(user.field("InputTensor sizes")).to_have_value("many")
    expect(user.page.get_by_text("Read mine.csv as")).to_be_visible()
    expect(user.page.get_by_role("button", name="Remove")).to_be_visible()
    user.press("radio", "A kernel")
    expect(user.field("Your kernel")).to_have_value(text)
    expect(user.page.get_by_text("came from a link")).to_have_count(0)
    expect(visit(user.path).page.get_by_text("came from a link")).to_be_visible()
