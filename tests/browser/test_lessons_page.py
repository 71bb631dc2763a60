"""The Lessons page, as a student and a teacher meet it."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.classroom import Record, hold_class
from gradview.lessons.answers import Answers
from gradview.lessons.homework import Assignment
from gradview.lessons.library import BUNDLED
from support.lessons import LESSONS, right_answers
from support.playground import serve

pytestmark = pytest.mark.browser


def cell(sheet, name):
    return sheet.get_by_role("textbox", name=name, exact=True)


def test_a_student_completes_a_lesson_and_takes_it_to_its_operator(visit):
    user = visit("lessons?lesson=copy-and-sum&numbers=7&edits=dY:0=100")
    figure, exercise = (user.page.locator(f".gv-sheet-{kind}") for kind in ("figure", "exercise"))
    expect(figure.locator(".gv-formula")).to_have_text("1 × 100 + 1 × 5 + 1 × 1 + 1 × 1 = 107")
    cell(figure, "dY[0, 1]").fill("1/2")
    user.page.keyboard.press("Enter")
    expect(figure.locator('[data-id="dX:0"] .gv-value')).to_have_text("102.5")
    user.page.wait_for_url("**edits=dY%3A0%3D100%3BdY%3A1%3D1%2F2*")

    words = figure.locator("[aria-live]")
    for key, name in (("Left", "dY[0, 0]"), ("Left", "dX[0, 1]"), ("Down", "dX[1, 1]")):
        user.page.keyboard.press("Home")
        user.page.keyboard.press(f"Arrow{key}")
        expect(words).to_contain_text(name)
    expect(words).to_contain_text("1 × dY[2, 2] + ")
    cell(exercise, "dX[0, 1]").press("ArrowRight")
    expect(exercise.locator('[data-id="dY:0"]')).to_be_focused()

    expect(exercise.get_by_role("textbox")).to_have_count(4)
    shown = exercise.locator('[data-tensor="dY"] .gv-value').all_inner_texts()
    dy = np.array([int(text.replace("−", "-")) for text in shown]).reshape(4, 4)
    assert dy[:2, :2].tolist() == [[5, 5], [4, 5]]
    answers = dy.reshape(2, 2, 2, 2).sum(axis=(1, 3))
    for (row, column), answer in np.ndenumerate(answers):
        cell(exercise, f"dX[{row}, {column}]").fill(str(answer + column))
    user.press("button", "Check my answers")
    expect(exercise.get_by_role("status")).to_have_text("2 of 4 cells right, 2 wrong.")
    expect(exercise.locator('[data-id="dX:1"]')).to_have_attribute("data-mark", "wrong")
    expect(exercise.locator("h4")).to_contain_text("dX[0, 1]")
    expect(exercise.locator(".gv-formula")).to_contain_text(f"= {answers[0, 1]}".replace("-", "−"))
    expect(exercise.locator(".gv-linked")).to_have_count(4)
    exercise.locator('[data-id="dX:3"]').hover()
    expect(exercise.locator("h4")).to_contain_text("dX[1, 1]")
    expect(exercise.locator(".gv-formula")).to_have_count(0)

    for row in range(2):
        cell(exercise, f"dX[{row}, 1]").fill(str(answers[row, 1]))
    user.page.keyboard.press("Enter")
    expect(exercise.get_by_role("status")).to_contain_text("4 of 4 cells right. Well done.")

    user.press("button", "Open this exercise on the ResampleGrad page")
    expect(user.values("dy")).to_have_text(shown)
    expect(user.values("dx")).to_have_text([str(a).replace("-", "−") for a in answers.flat])

    user.go_to("Lessons")
    expect(exercise.get_by_role("status")).to_contain_text("Well done.")
    user.press("button", "New numbers")
    expect(cell(exercise, "dX[0, 0]")).to_have_value("")
    user.page.wait_for_url(lambda url: "numbers=" in url and "numbers=7&" not in f"{url}&")

    user.press("button", "Next: Linear weights and the transpose →")
    expect(figure.locator('[data-tensor="W"]')).to_be_visible()
    expect(user.page.locator(".gv-heading")).to_be_in_viewport()

    user.sidebar.get_by_text("Pooling and ties").click()
    expect(figure.locator('[data-tensor="dX"] .gv-cell')).to_have_count(12)
    user.press("button", "Open these numbers on the Operators page")
    expect(user.page.locator(".gv-heading h1")).to_have_text("MAX_POOLING_GRAD")
    expect(user.values("InputGradientTensor")).to_have_text(["8", "−4", "12"])


def test_homework_goes_from_a_teachers_link_to_a_file_and_outlasts_the_tab(visit):
    teacher = visit("lessons?lesson=attention")
    way_out = teacher.page.get_by_role("link", name="Open these numbers in Backprop")
    expect(way_out).to_have_attribute("href", re.compile(r"backprop\?s=2\."))
    teacher.press("button", "Make an assignment")
    teacher.type("Title", "Week <b>3</b>")
    for title in ("A value used twice: Two paths", "ReLU as a gate"):
        teacher.page.get_by_role("combobox", name="Exercises").fill(title)
        teacher.page.get_by_role("option", name=title, exact=True).click()
        teacher.settle()
    teacher.reload()
    link = teacher.page.get_by_test_id("stCode").first.inner_text().strip()
    assignment = Assignment.from_link(link)
    assert [each.lesson for each in assignment.exercises] == ["used-twice", "relu-gate"]
    right = right_answers(assignment, "student one")[assignment.exercises[0]]

    student = visit(link.split("/", 3)[3])
    expect(student.sidebar).to_contain_text("practice, not an exam")
    student.type("Your name", "  Student  ONE ")
    exercise = student.page.locator(".gv-sheet-exercise")
    for name, text in (("da", right["da:0"]), ("db", right["db:0"]), ("dx", right["db:0"])):
        cell(exercise, name).fill(text)
    student.press("button", "Check my answers")
    expect(student.page.get_by_role("link", name="in Backprop")).to_have_count(0)
    expect(exercise.locator(".gv-slip")).to_contain_text("You forgot to add the other use.")
    expect(exercise.locator(".gv-formula")).to_have_count(0)
    cell(exercise, "dx").fill(right["dx:0"])
    student.press("button", "Check my answers")
    expect(student.sidebar).to_contain_text("1 of 2 exercises done")
    assert "ONE" not in student.page.url

    later = visit(link.split("/", 3)[3])
    expect(later.page.locator(".gv-sheet-exercise").get_by_role("status")).to_contain_text("Well")
    later.press("button", "Hand in")
    with later.page.expect_download() as download:
        later.press("button", "Download my answers")
    content = download.value.path().read_bytes()
    answers = Answers.read(content)
    assert (answers.name, answers.typed[assignment.exercises[0]]) == ("Student ONE", right)

    later.page.get_by_role("button", name="Forget my progress").click()
    later.press("button", "Forget everything")
    expect(later.field("Your name")).to_be_visible()
    student.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(student.field("Your name")).to_be_visible()
    student.send_file("mine.json", content)
    expect(student.sidebar).to_contain_text("1 of 2 exercises done")
    student.press("button", "Leave the assignment")
    expect(student.sidebar).to_contain_text(f"1 of {len(LESSONS)} lessons done")


def test_a_teachers_text_stays_text_and_a_broken_file_is_named(visit, tmp_path):
    markup = "<img src=x class=injected>"
    text = (BUNDLED / "6-relu-gate.toml").read_text("utf-8")
    for words in ("ReLU as a gate", "ReLU keeps", "The slope is 1 if", "Which", "incoming"):
        text = text.replace(words, markup)
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    (tmp_path / "broken.toml").write_text(text.replace('= "dY"', '= "dy"'), "utf-8")
    with serve(GRADVIEW_LESSONS=str(tmp_path), GRADVIEW_DEVICE="reference") as (url, _):
        user = visit("lessons?lesson=mine", origin=url)
        expect(user.inspector).to_contain_text(markup)
        expect(user.page.locator(".injected")).to_have_count(0)
        expect(user.sidebar.get_by_role("radio")).to_have_count(len(LESSONS) + 1)
        expect(user.sidebar.get_by_role("alert")).to_contain_text(
            "broken.toml: steps.backward.InputGradientTensor: there is no tensor 'dy'"
        )


def test_students_at_the_same_time_each_get_their_own_answers(server):
    record = Record()
    # Playwright keeps this thread's event loop busy.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, hold_class(server, record, 3, 0, thinking=(0, 0))).result()
    assert record.errors == record.mix_ups == []
    assert len(record.waits["Check an answer"]) == 6
