import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_zero_nan_and_infinity_are_explained(visit):
    user = visit("relu_grad")
    user.choose("Start from an example", "Zero, NaN and infinity")
    expect(user.values("dx")).to_have_text(["0", "0", "5", "0", "5", "0", "0", "inf", "NaN", "0"])
    for cell, words in (((0, 1), "corner"), ((0, 3), "NaN is not above"), ((1, 0), "not 0 × inf")):
        user.hover("x", *cell)
        expect(user.inspector).to_contain_text(words)
    expect(user.map("dx").locator(".gv-focus")).to_have_attribute("data-span", "1,2;0,1")


def test_dead_units(visit):
    user = visit("relu_grad")
    user.choose("Start from an example", "Dead units")
    expect(user.page.locator(".gv-summary")).to_contain_text("Dead here: 1, 4 (2 of 6")
    expect(user.map("coverage").locator(".gv-flag-dead")).to_have_count(8)


def test_rank_1_to_8(visit):
    user = visit("relu_grad")
    user.type("Sizes", "7")
    expect(user.values("dx")).to_have_count(7)
    user.press("button", "Step ›")
    expect(user.inspector).to_contain_text("dX[0]")
    user.type("Sizes", "2, 1, 1, 1, 1, 3, 2, 2")
    user.page.get_by_label("Slice axis 5").fill("2")
    expect(user.inspector).to_contain_text("dX[0, 0, 0, 0, 0, 2, 0, 0]")
    user.type("Sizes", "1, 1, 1, 1, 1, 1, 1, 1, 1")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("rank must be 1 to 8, got 9")
