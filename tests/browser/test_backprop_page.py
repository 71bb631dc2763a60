from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from gradview.formats.links import decode_state

pytestmark = pytest.mark.browser


def test_a_student_steps_edits_and_shares_a_chain(visit, with_device):
    user = visit("backprop")
    stepper, nudge = (user.page.locator(f".gv-bp-{part}") for part in ("stepper", "nudge"))
    expect(user.check("cpu")).to_contain_text("All 16 dispatches agree")
    expect(user.inspector).to_contain_text("= 1×3 + (−1)×(−1) + 2×0 + 0.5×2 + (−0.25)")
    layers = ["1 · Convolution", "2 · ReLU", "3 · Max pooling", "4 · Dense", "the loss"]
    steps = [f"Forward through {n}" for n in layers] + [
        f"Backward through {n}" for n in layers[::-1]
    ]
    for step in steps[1:]:
        stepper.get_by_role("button", name="Step ›").click()
        expect(stepper).to_contain_text(step)
    expect(user.page.locator(".gv-bp-call").first).to_contain_text("dw1 = CONVOLUTION(x0, dx1)")
    user.click("dw1", 1, 0)
    expect(user.inspector).to_contain_text("dw1[1, 0] = 7.25")
    expect(nudge).to_contain_text("The finite difference agrees")
    expect(user.page.locator('[data-side="x3"]')).to_contain_text("Σ 7.25")

    user.choose("Start from an example", "A ReLU on its kink")
    expect(nudge).to_contain_text("A corner, not an error. x0[0] sits on ReLU's kink")
    user.press("button", "Add a layer")
    user.choose("Layer 3", "Skip")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("it cannot add x0, which is 1×1×1×4")
    user.type("source", "2")
    user.press("tab", "Numbers")
    user.press("radio", "Paste")
    user.field("Text for x0").fill("1, 2, -1, 0.5")
    user.field("Text for x0").blur()
    # The dense layer gives 4, the skip doubles it, and the target is −1.
    expect(user.values("dx0")).to_have_text(["54", "18", "0", "−36"])
    user.click("dx0", 0, 3)
    expect(user.inspector).to_contain_text("dx0[3] = −36")
    nudge.get_by_role("slider").press("Home")
    expect(nudge).to_contain_text("This nudge takes x0[3] over ReLU's kink")

    def link():
        return parse_qs(urlsplit(user.page.url).query)["s"][0]

    for _ in range(200):
        if decode_state(link())["place"]["nudge"] == -1:
            break
        user.page.wait_for_timeout(100)
    friend = visit(f"backprop?s={link()}")
    expect(friend.inspector).to_contain_text("dx0[3] = −36")
    for part in (".gv-bp-chain", ".gv-bp-stepper", ".gv-bp-nudge", '[data-map="dx0"]'):
        expect(friend.page.locator(part)).to_have_text(user.page.locator(part).text_content())

    damaged = visit(f"backprop?s={link()[:-9]}")
    expect(damaged.page.locator(".gv-caution")).to_contain_text("This link cannot be opened")
    expect(damaged.check("loss")).to_contain_text("25.832")
