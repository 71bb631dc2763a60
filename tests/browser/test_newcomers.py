"""What a newcomer meets: the first screen, the gallery, the help, any screen and the keyboard."""

import pytest
from playwright.sync_api import expect

from compat.urls import URLS
from support.accessibility import cut_off, violations
from support.playground import MENU

pytestmark = pytest.mark.browser
PROJECTOR, SMALL_PROJECTOR, PHONE = (
    {"width": width, "height": height} for width, height in ((1280, 720), (1024, 768), (390, 844))
)


def resize(user, size, theme):
    user.page.set_viewport_size(size)
    user.page.emulate_media(color_scheme=theme)
    expect(user.page.get_by_test_id("stApp")).to_have_css("color-scheme", theme)
    if size is PHONE and user.sidebar.get_attribute("aria-expanded") == "true":
        user.sidebar.get_by_test_id("stSidebarCollapseButton").locator("button").dispatch_event(
            "click"
        )
    user.page.wait_for_function("!document.getAnimations().some((a) => a.playState == 'running')")
    user.settle()


def test_every_page_is_among_the_urls():
    paths = {url.partition("?")[0] for url, *_ in URLS}
    assert paths >= {place.path for places in MENU.values() for place in places}


@pytest.mark.parametrize(("url", "title", "text"), URLS, ids=[url for url, *_ in URLS])
def test_a_released_url_opens_a_page_that_is_accessible_on_any_screen(visit, url, title, text):
    user = visit(url)
    expect(user.page).to_have_title(f"{title} · gradview")
    expect(user.page.locator("body")).to_contain_text(text)
    assert violations(user) == []
    resize(user, PHONE, "dark")
    assert violations(user) + cut_off(user) == []
    if title != "Help":
        expect(user.page.get_by_role("link", name="Help", exact=True)).to_be_in_viewport()


def test_the_first_screen(visit, with_device):
    user = visit()
    for size in (SMALL_PROJECTOR, PROJECTOR):
        resize(user, size, "light")
        for part in (
            user.page.get_by_label("About gradview"),
            user.formula,
            user.values("dx").last,
        ):
            expect(part).to_be_in_viewport(ratio=1)

    expect(user.check("device")).to_be_hidden()
    user.page.get_by_text("Backward matches forward").first.click()
    expect(user.check("device")).to_be_visible()
    expect(user.map("error")).to_have_count(0)
    user.press("button", "Rounding errors")
    expect(user.values("error")).to_have_text(["0"] * 4)

    user.page.get_by_role("button", name="Rounding errors").focus()
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowRight"):
        user.page.keyboard.press(key)
    expect(user.page.locator(".gv-spoken")).to_have_text(
        "dX[0, 0, 0, 1] sum of weight × dY. 6 = 1×6"
    )

    user.press("button", "Show it on a photo")
    user.reload()
    expect(user.map("x")).to_contain_text("1×1×48×64")
    user.press("button", "Back to small numbers")
    expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])

    # The scanner and the ruler do notice faults.
    user.page.locator(".gv-lead").evaluate("p => p.style = 'color: #bbb; width: 2000px'")
    assert violations(user)[0].startswith("color-contrast")
    assert len(cut_off(user)) == 1


def test_from_a_search_to_a_backward_pass_and_its_help(visit):
    user = visit("operators")
    cards = user.page.locator(".gv-gallery a")
    expect(cards).to_have_count(177)
    user.type("Search the operators", "fully connected")
    cards.click()
    expect(user.page.locator(".katex")).to_be_visible()
    user.page.get_by_text("Show the backward pass too").click()
    user.click("gradient:ATensor", 0, 0)
    expect(user.inspector).to_contain_text("dA[0, 0] sum of sensitivity × gradient")

    assert violations(user) == []

    with user.page.context.expect_page() as opened:
        user.page.get_by_role("link", name="Help", exact=True).click()
    expect(opened.value.locator("h1")).to_contain_text("Operators")
    opened.value.close()
    user.page.go_back()
    expect(user.field("Search the operators")).to_have_value("fully connected")
