"""The Validate page in Chromium: the editor, and the maps of a wrong result."""

import re

import pytest
from playwright.sync_api import expect

from gradview.validate.exercises.library import exercises

pytestmark = pytest.mark.browser


def test_a_kernel_is_edited_fails_is_fixed_and_passes(visit, with_device):
    visitor = visit("validate?check=kernel")
    page, editor = visitor.page, visitor.field("Your kernel")
    verdict = page.locator(".gv-verdict")

    def replace_and_run(old, new):
        """The press follows the last key at once, before the editor has sent anything."""
        start = editor.input_value().index(old)
        editor.focus()
        editor.evaluate(
            "(area, span) => area.setSelectionRange(...span)", [start, start + len(old)]
        )
        page.keyboard.type(new)
        page.get_by_role("button", name="Run the kernel").click()

    starter = editor.input_value()
    expect(page.locator(".gv-code .gv-keyword").get_by_text("kernel", exact=True)).to_be_visible()
    line = starter[: starter.index("sum +=")].count("\n") + 1

    # Tab passes through the editor until it is used. Then it indents, except after Esc.
    for keys in (["Tab"], ["End", "Tab", "Control+z", "Escape", "Tab"]):
        editor.focus()
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("button", name="Run the kernel")).to_be_focused()
        assert editor.input_value() == starter

    replace_and_run("sum +=", "som =")
    expect(verdict).to_contain_text(f"At line {line}, column")
    expect(page.locator(".gv-line-error")).to_have_attribute("data-line", str(line))

    replace_and_run("som =", "sum =")
    expect(page.locator(".gv-diagnosis")).to_contain_text("Overwriting instead of adding")
    expect(visitor.values("yours")).to_have_count(12)
    expect(visitor.formula).to_contain_text("is wrong")
    expect(page.locator(".gv-line-error")).to_have_count(0)
    wrong = editor.input_value()

    replace_and_run("sum = share", "sum += share")
    expect(verdict).to_contain_text("The kernel is right")
    expect(page.locator(".gv-timings tr")).to_have_count(2)
    expect(visitor.map("error")).to_have_count(0)
    assert editor.input_value() == starter

    page.get_by_role("button", name="Options").click()
    visitor.type("Local size", "none")
    page.keyboard.press("Escape")
    visitor.choose("Load", "Wrong: Corners aligned")
    page.get_by_role("button", name="Run the kernel").click()
    expect(page.locator(".gv-diagnosis")).to_contain_text("The align-corners convention")

    editor.fill(wrong)
    expect(page.get_by_text("This verdict is out of date: the kernel changed")).to_be_visible()
    visitor.choose("Load", "The starter for this operator")
    expect(editor).to_have_value(starter)
    visitor.choose("Load", f"Your text 1: RESAMPLE_GRAD, {len(wrong.splitlines())} lines")
    expect(editor).to_have_value(wrong)

    visitor.press("radio", "A result")
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": b"1,2,3,4\n" * 3}
    page.locator("input[type=file]").last.set_input_files(file)
    expect(page.locator(".gv-diagnosis")).to_contain_text("None of the known mistakes")
    expect(page.get_by_text("Read mine.csv as 3×4")).to_be_visible()
    visitor.press("radio", "A kernel")
    expect(editor).to_have_value(wrong)


def test_stop_ends_an_endless_loop_before_its_time_limit(visit, with_device):
    visitor = visit("validate?check=kernel&operator=ACTIVATION_RELU")
    page = visitor.page
    visitor.field("Your kernel").fill(
        "kernel void k(volatile global float *x, global float *y) "
        "{ while (x[0] == x[0]) y[0] = 1; }"
    )
    page.get_by_role("button", name="Options").click()
    page.get_by_role("tab", name="Running").click()
    limit = page.get_by_role("spinbutton", name="Time limit in seconds")
    limit.fill("60")
    limit.press("Enter")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Run the kernel").click()
    expect(page.get_by_text("Building and running")).to_be_visible()
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_text("There is no verdict: you stopped it")).to_be_visible(timeout=40_000)


def test_an_exercise_is_solved_and_kept_apart_from_a_visitors_own_kernel(visit, with_device):
    visitor = visit("validate?check=kernel")
    page, editor = visitor.page, visitor.field("Your kernel")
    relu, last = exercises()["relu-grad"], exercises()["linear-resample-grad"]
    verdict = page.locator(".gv-verdict")

    def run(code):
        editor.fill(relu.filled_with(code))
        page.get_by_role("button", name="Run the tests").click()

    editor.fill("// my own")
    visitor.press("radio", "Kernel exercises")
    expect(editor).to_have_value(relu.unfilled)
    expect(visitor.values("dx")).to_have_count(8)
    expect(page).to_have_url(re.compile(r"\?check=exercise&exercise=relu-grad$"))
    run("float passed = ;")
    mark, gap = (page.locator(name).bounding_box() for name in (".gv-line-error", ".gv-gap"))
    assert mark["y"] - gap["y"] == mark["height"]
    run("float passed = input >= 0 ? gradient : 0;")
    expect(verdict).to_contain_text("Your gate is open where x is exactly 0")
    expect(visitor.inspector).to_contain_text("dx[1, 2]")
    run(relu.answer)
    expect(verdict).to_contain_text("Solved")
    visitor.press("button", "Next: Average pooling →")
    expect(editor).to_have_value(exercises()["average-pooling"].unfilled)

    visitor.sidebar.get_by_text("10. Linear resampling, backward").click()
    expect(editor).to_have_value(last.unfilled)
    expect(page.locator(".gv-gap")).to_be_in_viewport(ratio=1)
    editor.fill(last.filled_with("// halfway"))
    visitor.press("button", "Show a hint")
    visitor.reload()
    expect(editor).to_have_value(last.filled_with("// halfway"))
    expect(page.get_by_text("Hint 1 of 3")).to_be_visible()

    visitor.press("radio", "A kernel")
    expect(editor).to_have_value("// my own")
    expect(page).not_to_have_url(re.compile("exercise"))

    another_tab = visit("lessons")
    another_tab.page.get_by_role("link", name="Kernel exercises").click()
    expect(another_tab.field("Your kernel")).to_have_value(relu.filled_with(relu.answer))
    expect(another_tab.sidebar).to_contain_text("1 of 10 solved")
