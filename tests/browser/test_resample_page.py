"""The ResampleGrad page's pictures: hover, click, play and zoom."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_it_opens_on_microsofts_example(visit, with_device):
    user = visit()
    expect(user.values("x")).to_have_text(["1", "2", "3", "4"])
    expect(user.values("y")).to_have_text(["1", "1", "2"])
    expect(user.values("dy")).to_have_text(["4", "5", "6"])
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])
    expect(user.values("coverage")).to_have_text(["2", "1", "0", "0"])
    expect(user.values("weights")).to_have_text(["1", "", "1", "", "", "1"])
    expect(user.values("transpose")).to_have_text(["1", "1", "", "", "", "1"])
    expect(user.map("dx").locator(".gv-hatch")).to_have_count(2)
    expect(user.map("dx").locator(".heatmaplayer image")).to_have_count(1)
    expect(user.formula).to_have_text("9 = 1×4 + 1×5")
    expect(user.check("cpu")).to_contain_text("Y and dX agree")
    expect(user.check("device")).to_contain_text("on the device")
    expect(user.check("adjoint")).to_contain_text("21 = 21")


def test_hover_lights_partners_without_the_server(visit):
    user = visit()
    expect(user.formula).to_be_visible()
    sent = len(user.messages_sent)
    user.hover("dx", 0, 1)
    expect(user.formula).to_have_text("6 = 1×6")
    expect(user.inspector).to_contain_text("(2 − 0) / (3/2) − 1/2 = 5/6 → nearest is 1")
    expect(user.map("dy").locator(".gv-partners")).to_have_attribute("data-span", "0,1;2,3")
    expect(user.map("dy").locator(".gv-weight")).to_have_text(["×1"])
    user.hover("dx", 1, 0)
    expect(user.inspector).to_contain_text("no gradient reaches it")
    expect(user.map("dy").locator(".gv-partners")).to_have_count(0)
    user.hover("dy", 0, 1)
    expect(user.inspector).to_contain_text("dX[0, 0, 0, 0] gets 1×5")
    assert len(user.messages_sent) == sent


@pytest.mark.quick
def test_a_click_pins_a_cell_and_arrow_keys_move_it(visit):
    user = visit()
    user.choose("Start from an example", "Linear, doubled")
    expect(user.values("y")).to_have_count(36)
    user.click("y", 1, 1)
    user.page.mouse.move(700, 20)
    expect(user.formula).to_have_text("2 = 9/16×1 + 3/16×2 + 3/16×4 + 1/16×5")
    expect(user.map("x").locator(".gv-weight")).to_have_text(["×9/16", "×3/16", "×3/16", "×1/16"])
    user.page.keyboard.press("ArrowUp")
    expect(user.formula).to_have_text("1.25 = 3/4×1 + 1/4×2")
    expect(user.inspector).to_contain_text("held at the edge")


def test_stepping_accumulates_the_gradient(visit):
    user = visit()
    for partial in (["4", "0"], ["9", "0"], ["9", "6"]):
        user.press("button", "Step ›")
        expect(user.values("dx")).to_have_text([*partial, "0", "0"])
    user.press("button", "‹ Back")
    expect(user.inspector).to_contain_text("4 + 1×5 = 9")
    user.press("button", "▶ Play")
    expect(user.map("dx")).to_contain_text("the gradient of X")
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])


def test_ties_and_float32_misses_are_flagged(visit):
    user = visit()
    user.choose("Start from an example", "A tie that float32 misses")
    expect(user.map("y").locator(".gv-flag-tie")).to_have_count(2)
    expect(user.map("y").locator(".gv-flag-float32")).to_have_count(1)
    user.hover("y", 0, 4)
    expect(user.inspector).to_contain_text("nearest is 15 a tie, so up; float32 would pick 14")


def test_the_axis_diagram_is_linked(visit):
    user = visit()
    user.page.locator('.gv-cell[data-input="1"]').hover()
    expect(user.formula).to_have_text("6 = 1×6")
    expect(user.page.locator(".gv-link.gv-lit")).to_have_count(1)


def test_slices_of_a_resampled_channel_axis(visit):
    user = visit()
    user.choose("Start from an example", "Across channels")
    user.page.get_by_label("Slice channel of X").fill("1")
    expect(user.values("x").first).to_have_text("10")
    expect(user.page.get_by_label("Slice channel of Y")).to_have_value("1")
    expect(user.inspector).to_contain_text("several slices")
    user.go_to("ReluGrad")
    expect(user.map("coverage")).to_contain_text("Mask")
    user.go_to("ResampleGrad")
    expect(user.page.get_by_label("Slice channel of X")).to_have_value("1")


def test_a_large_tensor_is_an_overview_until_zoomed(visit):
    user = visit()
    user.type("Input sizes n", "1, 2, 600, 400")
    expect(user.map("x")).to_contain_text("2×2 means")
    user.page.get_by_label("Slice channel").fill("1")
    user.settle()
    user.map("x").locator(".gv-canvas").click()
    expect(user.values("x")).to_have_count(64)
    expect(user.inspector).to_contain_text("dX[0, 1, ")
    expect(user.inspector).not_to_contain_text("too many cells")
    user.press("button", "Fit")
    expect(user.map("x")).to_contain_text("2×2 means")


def test_dragging_zooms_every_map(visit):
    user = visit()
    user.type("Input sizes n", "1, 1, 40, 40")
    expect(user.map("x")).to_contain_text("1×1×40×40")
    box = user.map("x").locator(".nsewdrag").bounding_box()
    user.page.mouse.move(box["x"] + 2, box["y"] + 2)
    user.page.mouse.down()
    user.page.mouse.move(box["x"] + box["width"] * 0.19, box["y"] + box["height"] * 0.19, steps=5)
    user.page.mouse.up()
    expect(user.values("dx")).to_have_count(64)
    expect(user.values("dy")).to_have_count(4 * 12)


def test_two_conventions_side_by_side(visit):
    user = visit()
    user.press("tab", "Compare conventions")
    expect(user.values("b")).to_have_text(["0", "0", "4", "11"])
    expect(user.values("difference")).to_have_text(["9", "6", "−4", "−11"])
    user.hover("difference", 1, 1)
    expect(user.page.locator(".gv-for-conventions .gv-inspector")).to_contain_text("11 = 1×5 + 1×6")
    expect(user.map("source").locator(".gv-partners")).to_have_count(0)
    expect(user.map("source_b").locator(".gv-partners")).to_have_attribute("data-span", "0,1;1,3")
    expect(user.page.locator(".gv-for-conventions")).to_contain_text("= 7/6 → nearest is 1")
    assert user.map("a").bounding_box()["x"] < user.map("b").bounding_box()["x"]
    user.choose("Convention B", "PyTorch nearest")
    expect(user.page.get_by_text("A and B give the same result")).to_be_visible()
    user.press("radio", "Forward Y")
    expect(user.values("a")).to_have_text(["1", "1", "2"])


@pytest.mark.quick
def test_source_and_code_are_one_click_away(visit, with_device):
    user = visit()
    for tab, text in (
        ("Kernel source", "kernel void resample_gather"),
        ("Python", "gv.ResampleGradDesc("),
        ("C++", "DML_RESAMPLE_GRAD_OPERATOR_DESC"),
        ("Errors and tolerance", "Largest error in ULP"),
    ):
        user.press("tab", tab)
        expect(user.page.get_by_test_id("stMain")).to_contain_text(text)


def test_the_maps_work_before_plotly_has_loaded(visit):
    user, held = visit(), []
    user.page.route("**/plotly.min.js", lambda route: held.append(route))
    user.page.reload()
    expect(user.map("dx").locator(".gv-sketch")).to_be_visible()
    user.hover("dx", 0, 1)
    expect(user.formula).to_contain_text("6 = 1×6")
    held[0].continue_()
    expect(user.map("dx").locator(".nsewdrag")).to_be_visible()
    expect(user.map("dx").locator(".gv-sketch")).to_have_count(0)


def test_plotly_is_asked_for_again_after_a_failure(visit):
    user = visit()
    user.page.route("**/plotly.min.js", lambda route: route.abort())
    with user.page.expect_event("requestfailed", lambda request: "plotly.min" in request.url):
        user.page.reload()
    expect(user.map("dx").locator(".gv-sketch")).to_be_visible()
    user.page.unroute("**/plotly.min.js")
    user.type("Input sizes n", "1, 1, 3, 3")
    expect(user.map("dx").locator(".nsewdrag")).to_be_visible()
