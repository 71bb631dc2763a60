"""An exercise on screen: its task, its help, and the editor. Only a press runs the kernel."""

from collections.abc import Callable, Mapping
from html import escape

import streamlit as st

from gradview.core.paths import PAGES
from gradview.runtime.estimates import estimate_of
from gradview.validate.exercises.attempts import Attempt, attempt
from gradview.validate.exercises.library import GAP_CLOSES, GAP_OPENS
from gradview.validate.kernel import Checker
from pages.common.device_picker import chosen_device, device_picker
from pages.common.messages import advice, note
from pages.results.downloads import download
from pages.validate.editor import editor
from pages.validate.exercises.choice import chosen_name, exercise_list
from pages.validate.exercises.outcome import draw_outcome
from pages.validate.exercises.progress import Work, forget_button
from pages.validate.runs import marks_for
from pages.validate.safety import obstacle_here, refusal_here, start_kernel_job

_FOLDER = PAGES / "validate/exercises"
_BUTTONS = {"check": ("Run the tests", "Try your kernel on each test's numbers (Ctrl+Enter)")}
_AT_HOME = (
    " To do these exercises, start `gradview` on your own computer. “Save .cl” saves your code."
)


def draw_exercises(works: Mapping[str, Work]) -> None:
    st.html(_FOLDER / "sheet.css")
    work = works[chosen_name()]
    with st.sidebar:
        exercise_list(works)
        note("Your code and your progress are kept in this browser.")
        device_picker()
        forget_button(works)
    with st.container(key="exercise-task", gap="xsmall"):
        _draw_task(work, works)
        _draw_tools(work)
        _draw_help(work)
    with st.container(key="exercise-editor", gap="xsmall"):
        _draw_editor(work)
    with st.container(key="exercise-outcome", gap="xsmall"):
        draw_outcome(work, works)


def _draw_task(work: Work, works: Mapping[str, Work]) -> None:
    exercise = work.exercise
    title = f"{[*works].index(exercise.name) + 1}. {exercise.title}"
    st.html(f'<div class="gv-exercise"><h2>{escape(title)}</h2>{escape(exercise.idea)}</div>')
    st.markdown(exercise.task)


def _draw_tools(work: Work) -> None:
    is_last_hint = work.hints_shown >= len(work.exercise.hints)

    def show_hint() -> None:
        work.hints_shown = 0 if is_last_hint else work.hints_shown + 1

    def toggle_solution() -> None:
        work.shows_solution = not work.shows_solution

    with st.container(horizontal=True, gap="xsmall"):
        with st.popover("New to kernels? Start here"):
            st.markdown((_FOLDER / "primer.md").read_text("utf-8"))
        label = "Another hint" if work.hints_shown else "Show a hint"
        st.button(
            "Hide the hints" if is_last_hint else label, key="exercise.hint", on_click=show_hint
        )
        label = "Hide the solution" if work.shows_solution else "Show the solution"
        st.button(label, key="exercise.solution", on_click=toggle_solution)
        st.button("Start again", on_click=work.start_again)
        if work.draft.earlier:
            st.button("Bring back my code", on_click=work.bring_back)
        download("Save .cl", f"{work.exercise.name}.cl", lambda: work.draft.text)


def _draw_help(work: Work) -> None:
    exercise = work.exercise
    if not (work.hints_shown or work.shows_solution):
        return
    with st.container(key="exercise-help", gap="xsmall"):
        for number, hint in enumerate(exercise.hints[: work.hints_shown], 1):
            st.markdown(f"**Hint {number} of {len(exercise.hints)}.** {hint}")
        if work.shows_solution:
            st.markdown(f"**The solution.** {exercise.about_solution}")
            st.code(exercise.answer, "c")


def _draw_editor(work: Work) -> None:
    obstacle, press = obstacle_here(), work.draft.take_press()
    with st.container():
        if obstacle:
            advice(obstacle + _AT_HOME * bool(refusal_here()))
    if press and not obstacle and not work.is_running:
        _start(work, press.text)
    job = work.job
    editor(
        work.draft,
        marks_for(job, job.result.report if job.result else None) if job else [],
        can_run=not obstacle and not work.is_running,
        checked=work.checked,
        key=f"validate.exercises.editor.{work.exercise.name}",
        buttons=_BUTTONS,
        gap=(GAP_OPENS, GAP_CLOSES),
    )


def _start(work: Work, text: str) -> None:
    exercise, device = work.exercise, chosen_device()

    def run(progress: Callable[..., None]) -> Attempt:
        with Checker(device, heartbeat=progress) as checker:
            return attempt(exercise, text, checker, progress)

    work.job = start_kernel_job(run, estimate_of(exercise.desc, device))
    work.checked, work.is_running = text, True
