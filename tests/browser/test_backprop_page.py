import pytest
from playwright.sync_api import expect

from gradview.backprop.handover import link_state
from gradview.formats.links import encode_state

pytestmark = pytest.mark.browser


def box(user, name, of):
    return user.page.locator(f'[data-box="{name}"] [data-of="{of}"]')


def write(user, text):
    user.field("Formula").fill(text)
    user.field("Formula").blur()
    user.settle()


def test_a_class_is_asked_and_then_shown_the_gradients_of_a_circuit(visit, with_device):
    user = visit("backprop")
    figure, nudge = user.page.locator(".gv-board"), user.page.locator(".gv-bp-nudge")
    expect(box(user, "f", "value")).to_have_text("−12")
    write(user, "x = 3\ny = -4\na = x * y\nf = a + x ** 2")
    expect(box(user, "f", "value")).to_have_text("−3")
    expect(user.page.locator('[data-of="gradient"]')).to_have_text(["?"] * 5)
    box(user, "v1", "gradient").click()
    user.press("button", "Step ›")
    expect(user.page.locator('[data-box="x"] u')).to_have_text("6 + ?")
    expect(box(user, "x", "gradient")).to_have_text("?")
    expect(figure).not_to_contain_text("Paths")
    user.press("button", "Step ›")
    expect(user.inspector).to_contain_text("dx = 2= 6 + (−4)")
    expect(figure).to_contain_text("This cell has 2 paths on which no slope is 0")
    expect(nudge).to_contain_text("A tiny nudge agrees")
    expect(user.page.get_by_role("button", name="‹ Back")).to_be_focused()

    # Both arrive, although the second does not wait for the first.
    for name, text in (("x", "1/2"), ("y", "2")):
        box(user, name, "value").get_by_role("textbox").fill(text)
        user.page.keyboard.press("Enter")
    expect(box(user, "x", "gradient")).to_have_text("3")
    expect(user.field("Formula")).to_have_value("x = 0.5\ny = 2\na = x * y\nf = a + x ** 2")
    user.page.get_by_role("button", name="Take a step of gradient descent").dblclick()
    expect(user.page.locator(".gv-bp-descent")).to_contain_text("f: 1.25 → 1.159 → 1.071")
    user.settle()
    user.reload()
    expect(user.page.locator(".gv-bp-descent")).to_contain_text("It fell.")
    expect(user.page.locator(".gv-bp-stepper")).to_contain_text("Backward through a = x × y")

    write(user, "f = constructor * (<b>")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("line 1, column")
    user.reload()
    expect(user.field("Formula")).to_have_value("f = constructor * (<b>")
    write(user, "f = sum(constructor * __proto__)  # <b>x</b>")
    expect(user.map("constructor")).to_be_visible()
    expect(user.page.locator('[data-box="f"] em')).to_have_text("<b>x</b>")


def test_numbers_that_are_typed_before_the_last_answer_came_all_count(visit, with_device):
    state = link_state("x = 3\ny = -4\nf = x * y", {})
    user = visit(f"backprop?s={encode_state(state)}")
    with user.slow_connection() as until_answered:
        for name, text in (("x", "1/2"), ("y", "6")):
            box(user, name, "value").get_by_role("textbox").fill(text)
            user.page.keyboard.press("Enter")
            until_answered()
    expect(user.field("Formula")).to_have_value("x = 0.5\ny = 6\nf = x * y")
    expect(box(user, "f", "value")).to_have_text("3")


def test_a_student_edits_and_shares_a_chain(visit, with_device):
    user = visit("backprop")
    nudge = user.page.locator(".gv-bp-nudge")
    user.press("radio", "Layers")
    user.press("button", "Step ›")
    expect(user.inspector).to_contain_text("The slope is p − t, which is 0.3208 − 1")
    expect(user.values("p of loss")).to_have_text(["0.3208", "0.6792"])
    user.press("button", "End")
    user.page.set_viewport_size({"width": 1024, "height": 768})
    for part in (user.formula.first, nudge.get_by_role("table")):
        expect(part).to_be_in_viewport(ratio=1)
    spoken = user.page.locator(".gv-board > .gv-spoken")
    user.page.locator(".gv-viewport").press("ArrowDown")
    expect(spoken).to_contain_text("dw1[0, 0] = ")
    user.map("dw1").get_by_role("application").focus()
    for key, cell in (("ArrowRight", "0, 1"), ("ArrowDown", "1, 1"), ("ArrowLeft", "1, 0")):
        user.page.keyboard.press(key)
        expect(spoken).to_contain_text(f"dw1[{cell}] = ")
        user.settle()
    expect(nudge).to_contain_text("A tiny nudge agrees")
    user.page.get_by_role("combobox", name="Colours").select_option("traced")
    expect(box(user, "x3", "gradient")).to_contain_text("Σ")

    user.choose("Start from an example", "A ReLU on its kink")
    expect(nudge).to_contain_text("This is a corner, not an error. x0[0] sits on the kink of relu")
    user.press("button", "Add a layer")
    user.choose("Layer 3", "Skip")
    expect(user.sidebar.get_by_role("alert")).to_contain_text("it cannot add x0, which is 1×1×1×4")
    user.type("source", "2")
    user.type("Value", "1")
    # The dense layer gives 4, the skip doubles it, and the target is −1.
    expect(user.values("dx0")).to_have_text(["54", "18", "0", "−36"])
    user.click("dx0", 0, 3)
    expect(nudge).to_contain_text("Nudge x0[3]")
    nudge.get_by_role("slider").press("Home")
    expect(nudge).to_contain_text("This nudge takes x0[3] over the kink of relu")
    user.settle()

    friend = visit(user.path)
    expect(friend.inspector).to_contain_text("dx0[3] = −36")
    for part in (".gv-bp-stepper", ".gv-bp-nudge", '[data-map="dx0"]'):
        expect(friend.page.locator(part)).to_have_text(user.page.locator(part).text_content())


def test_a_long_sum_expands_and_a_saved_copy_steps(visit, with_device, tmp_path):
    state = link_state("y = w @ x", {"w": [0] * 10 + [2, 3], "x": range(12)})
    user = visit(f"backprop?s={encode_state(state)}")
    box(user, "y", "value").click()
    expect(user.formula.first).to_have_text("= 2×10 + 3×11 + 10 more terms, all 0")
    user.press("button", "10 more terms, all 0")
    expect(user.formula.first).to_contain_text("3×11 + 0×0 + 0×1")

    with user.page.expect_download() as download:
        user.press("button", "HTML file")
    download.value.save_as(tmp_path / "copy.html")
    user.page.goto((tmp_path / "copy.html").as_uri())
    user.requests.pop()
    user.page.get_by_role("button", name="‹ Back").click()
    expect(box(user, "w", "gradient")).to_have_text("?")
    user.page.get_by_role("button", name="End").click()
    user.click("dx", 0, 11)
    expect(user.page.locator(".gv-bp-nudge")).to_contain_text("Nudge x[11]")
