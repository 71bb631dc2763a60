import io

import pytest
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_bad_link_opens_the_first_step_and_the_steps_build_the_model(visit, with_device):
    user = visit("workflow?step=Train&scale=&fusion=maybe")
    page = user.page
    expect(page.locator('[data-buffer="result"]')).to_contain_text("1×3×252×336")
    # How many operators, sets of weights and buffers are on the device after each step.
    for call, counts in {
        "CreateOperator": (0, 0, 0),
        "CompileOperator": (4, 0, 0),
        "CreateOperatorInitializer": (4, 2, 0),
        "BindInputs": (4, 2, 5),
        "RecordDispatch": (4, 2, 5),
    }.items():
        expect(user.check("call")).to_contain_text(call)
        for part, count in zip(("operator", "owned", "buffer"), counts, strict=True):
            expect(page.locator(f".gv-wf-{part}.gv-wf-made")).to_have_count(count)
        user.press("button", "Next ›")
    expect(user.check("cpu")).to_contain_text("All 4 operators agree")
    expect(page.locator(".gv-wf-buffer img")).to_have_count(5)
    expect(page.locator(".gv-wf-bar")).to_have_count(4 + 3)
    user.press("button", "Run again")
    expect(user.check("cost")).to_contain_text("run 2")

    page.get_by_text("Fuse the activation").click()
    expect(user.check("cpu")).to_contain_text("All 3 operators agree")
    expect(page.locator(".gv-wf-removed")).to_contain_text("saves 992 KiB")
    user.press("radio", "2×")
    expect(page.locator('[data-buffer="result"]')).to_contain_text("1×3×168×224")
    assert set(page.url.partition("?")[2].split("&")) == {"step=Execute", "fusion=true", "scale=2"}


def test_a_link_an_upload_and_the_reference(visit):
    user = visit("workflow?step=Execute&fusion=true&scale=2")
    result = user.page.locator('[data-buffer="result"]')
    expect(result).to_contain_text("1×3×168×224")
    expect(user.page.locator(".gv-wf-removed")).to_be_visible()
    expect(user.sidebar).to_contain_text("Stefan van der Walt, CC0")

    user.send_file("<b>numbers.txt", b"1, 2, 3")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("<b>numbers.txt: the upscaler needs")
    Image.new("L", (5, 3), 90).save(file := io.BytesIO(), "PNG")
    user.send_file("grey.png", file.getvalue())
    expect(result).to_contain_text("1×3×6×10")

    user.choose("Run on", "NumPy reference")
    expect(user.check("device")).to_contain_text("no device times")
    expect(user.check("cpu")).to_contain_text("Not compared")
    expect(user.page.locator(".gv-wf-bar")).to_have_count(0)
