"""An assignment as a student meets it: their name, their exercises, and the file to hand in."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import counted
from gradview.formats.dxdispatch.document import Node
from gradview.lessons.homework import (
    LONGEST_NAME,
    PARAMETER,
    PRACTICE_NOTICE,
    Assignment,
    Exercise,
    student_name,
)
from gradview.lessons.lesson import Lesson
from gradview.lessons.library import Library
from gradview.lessons.progress import Attempt
from gradview.runtime.run import device_of
from pages.common.address import arrived_with, keep
from pages.common.keeper import Part
from pages.common.messages import heading, note, plain, problem
from pages.common.work import remembered
from pages.lessons.choice import checklist, exercise_title, kept_choice, next_button
from pages.lessons.handing_in import draw_hand_in, load_answers
from pages.lessons.practice import introduce
from pages.lessons.progress import forget_button, progress, sign
from pages.lessons.sheets import LessonSheets

_KEY, _PLACE = "lessons.assignment", "lessons.homework.place"
_HAND_IN = "hand-in"


def opened_assignment() -> Assignment | None:
    def snapshot() -> dict[str, Any] | None:
        return assignment.as_data() if (assignment := st.session_state.get(_KEY)) else None

    def restore(data: dict[str, Any]) -> None:
        st.session_state[_KEY] = Assignment.read(Node(data))

    # A link to a lesson means that lesson, even in a tab that has had an assignment.
    is_leaving = arrived_with("lesson") and not arrived_with(PARAMETER)
    keep(Part(_KEY, PARAMETER, snapshot, restore, _leave))
    if is_leaving:
        _leave()
    opened: Assignment | None = st.session_state[_KEY]
    return opened


def draw_homework(assignment: Assignment, library: Library) -> None:
    lessons, name = library.lessons, progress().name_for(assignment.title)
    exercises = {str(number): each for number, each in enumerate(assignment.exercises, 1)}
    titles = {number: _title(exercise, lessons) for number, exercise in exercises.items()}
    kept_choice(_PLACE, "part", [*exercises, _HAND_IN])
    place = st.session_state[_PLACE]
    attempts = _attempts(assignment, name, lessons) if name else {}
    with st.sidebar:
        st.subheader(plain(assignment.title), anchor=False)
        if name:
            _sidebar(assignment, name, titles, {n: attempts.get(e) for n, e in exercises.items()})
        note(PRACTICE_NOTICE)
        st.button("Leave the assignment", on_click=_leave, type="tertiary")
        forget_button()
    if not name:
        _ask_name(assignment, list(titles.values()), lessons)
    elif place == _HAND_IN:
        draw_hand_in(assignment, name, attempts, list(titles.values()), lessons)
    else:
        _draw_exercise(exercises[place], attempts.get(exercises[place]), name, library)
        next_button(_PLACE, titles | {_HAND_IN: "Hand in"}, place)


def _leave() -> None:
    st.session_state[_KEY] = None


def _title(exercise: Exercise, lessons: Mapping[str, Lesson]) -> str:
    lesson = lessons.get(exercise.lesson)
    return exercise_title(lesson, exercise.case) if lesson else exercise.label


def _attempts(
    assignment: Assignment, name: str, lessons: Mapping[str, Lesson]
) -> dict[Exercise, Attempt]:
    """Of the exercises that this server has."""
    cases = assignment.cases_in(lessons)
    seeds = remembered(
        "lessons.homework",
        (assignment, name, *cases.values()),
        lambda: {each: assignment.seed_for(name, each, case) for each, case in cases.items()},
    )
    return {e: progress().attempt_at(e.lesson, e.case, seed, True) for e, seed in seeds.items()}


def _sidebar(
    assignment: Assignment,
    name: str,
    titles: Mapping[str, str],
    attempts: Mapping[str, Attempt | None],
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        note(name)
        st.button("Change name", on_click=lambda: sign(assignment.title, ""), type="tertiary")
    begun = {number: each for number, each in attempts.items() if each and each.typed}
    done = [
        number for number, each in begun.items() if each.was_solved and each.typed == each.checked
    ]
    checklist(_PLACE, "exercises", titles, done, begun)
    st.button(
        "Hand in",
        on_click=lambda: st.session_state.update({_PLACE: _HAND_IN}),
        type="primary" if len(done) == len(titles) else "secondary",
    )


def _ask_name(assignment: Assignment, titles: list[str], lessons: Mapping[str, Lesson]) -> None:
    heading(assignment.title, f"This homework has {counted(len(titles), 'exercise')}.")
    st.markdown("\n".join(f"1. {plain(title)}" for title in titles))
    st.write(
        "Your name decides your numbers, so write it as your teacher knows it. Capitals and extra "
        "spaces make no difference. There is no account: your answers stay in this browser, and "
        "at the end you download them as a file to hand in."
    )
    with st.form("lessons.name", border=False, width=420):
        text = st.text_input("Your name", max_chars=LONGEST_NAME)
        if st.form_submit_button("Start", type="primary"):
            try:
                sign(assignment.title, student_name(text))
            except InputError as error:
                problem(f"That cannot be used, because {error}.")
            else:
                st.rerun()
    load_answers(assignment, lessons)


def _draw_exercise(
    exercise: Exercise, attempt: Attempt | None, name: str, library: Library
) -> None:
    try:
        case = exercise.case_in(library.lessons)
    except InputError as error:
        heading(_title(exercise, library.lessons), "")
        problem(f"This exercise cannot be opened, because {error}. Please tell your teacher.")
        return
    assert attempt
    introduce(library.lessons[exercise.lesson], library.doubts.get(exercise.lesson, []))
    with st.container(key="lesson-try"):
        st.subheader("A worked example", anchor=False)
    # The marks must be those of `gradview mark`, whatever device this server has.
    sheets = LessonSheets(
        exercise.lesson, exercise.case, case, device_of("reference"), is_homework=True
    )
    sheets.figure()
    with st.container(key="lesson-predict"):
        st.subheader(plain(f"The exercise for {name}"), anchor=False)
    sheets.exercise(attempt.seed)
