"""The Operators and Models pages, and what a visitor takes away."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.environment import ROOT, python

pytestmark = pytest.mark.browser


def downloaded(user, button):
    with user.page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_bytes()


def test_tracing_cells_and_working_out_sizes(visit, server):
    user = visit("operators?operator=convolution")
    user.click("OutputTensor", 2, 0)
    expect(user.inspector).to_contain_text("It is made from 18 cells")
    expect(user.map("InputTensor").locator(".gv-partners")).to_have_count(9)
    user.click("FilterTensor", 1, 2)
    expect(user.inspector).to_contain_text("It reaches 36 cells")
    user.type("Strides", "2, 2")
    expect(user.field("OutputTensor sizes")).to_have_value("1, 1, 3, 3")
    user.sidebar.get_by_text("BiasTensor").first.click()
    expect(user.map("BiasTensor")).to_contain_text("1×1×1×1")
    user.settle()
    user.click("OutputTensor", 1, 2)
    expect(user.inspector).to_contain_text("It is made from 19 cells")

    student = visit(user.page.url.removeprefix(server + "/"))
    expect(student.inspector).to_contain_text("OutputTensor[0, 0, 1, 2]")
    expect(student.values("OutputTensor")).to_have_text(
        user.values("OutputTensor").all_text_contents()
    )


def test_paste_link_and_downloads(visit, server, tmp_path):
    user = visit()
    user.press("tab", "Data and upload")
    user.press("radio", "Paste", nth=1)
    user.field("Text for dY").fill("tensor([[ 1.5, −2., 7.]])")
    user.field("Text for dY").press("Control+Enter")
    expect(user.values("dx")).to_have_text(["−0.5", "7", "0", "0"])
    user.click("dx", 0, 1)
    user.press("tab", "Save and share")

    button = lambda name: user.page.get_by_role("button", name=name, exact=True)  # noqa: E731
    assert np.load(io.BytesIO(downloaded(user, button("dX.npy")))).ravel().tolist() == [
        -0.5,
        7,
        0,
        0,
    ]
    assert b"-0.5,7" in downloaded(user, button("dX.csv"))
    (tmp_path / "script.py").write_bytes(downloaded(user, button("Python script")))
    assert "-0.5" in python(tmp_path / "script.py").stdout
    model = downloaded(user, button("Model (.json)"))
    user.hover("dx", 0, 0)
    figure = Image.open(io.BytesIO(downloaded(user, user.map("dx").get_by_role("button"))))
    assert (163, 68, 6) in {colour for _, colour in figure.convert("RGB").getcolors(2**20)}

    student = visit(user.page.url.removeprefix(server + "/"))
    expect(student.formula).to_have_text("7 = 1×7")
    student.go_to("Models")
    file = {"name": "saved.json", "mimeType": "application/json", "buffer": model}
    student.page.get_by_text("Or look at an example").wait_for()
    student.page.locator("input[type=file]").first.set_input_files(file)
    expect(student.page.get_by_test_id("stCode").first).to_contain_text("-0.5, 7, 0, 0")
    student.choose("Operator run", "2. resample_grad: RESAMPLE_GRAD")
    expect(student.values("OutputGradientTensor")).to_have_text(["−0.5", "7", "0", "0"])
    student.press("button", "Edit on the Operators page")
    expect(student.field("InputGradientTensor sizes")).to_have_value("1, 1, 1, 3")
    expect(student.values("OutputGradientTensor")).to_have_text(["−0.5", "7", "0", "0"])


def test_an_uploaded_model_cannot_reach_the_servers_files(visit, tmp_path):
    np.save(tmp_path / "private.npy", np.float32([4, 5, 6]))
    model = json.loads(
        (ROOT / "docs/examples/resample_grad.json").read_text("utf-8").split("\n", 1)[1]
    )
    model["commands"].append(
        {"type": "writeFile", "resource": "dx", "targetPath": str(tmp_path / "out.npy")}
    )
    user = visit("models")

    def upload(name):
        file = {"name": name, "mimeType": "application/json", "buffer": json.dumps(model).encode()}
        user.page.locator("input[type=file]").first.set_input_files(file)

    upload("writes.json")
    written = downloaded(user, user.page.get_by_role("button", name="Download file 1"))
    assert np.load(io.BytesIO(written)).tolist() == [9, 6, 0, 0]
    assert not (tmp_path / "out.npy").exists()

    user.sidebar.get_by_role("button", name="Remove").click()
    user.page.get_by_text("Or look at an example").wait_for()
    model["resources"]["dy"]["initialValues"] = {"sourcePath": str(tmp_path / "private.npy")}
    upload("reads.json")
    expect(user.page.get_by_role("alert")).to_contain_text(
        "no file given with the model has the name"
    )
