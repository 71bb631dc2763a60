"""A student's file of answers: downloading it, and going on from one."""

from collections.abc import Mapping, Sequence

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import counted
from gradview.lessons.answers import Answers
from gradview.lessons.homework import Assignment, Exercise
from gradview.lessons.lesson import Lesson
from gradview.lessons.marking import Marks
from gradview.lessons.progress import Attempt
from pages.common.messages import caution, heading, problem, table
from pages.common.work import remembered
from pages.lessons.progress import progress, take_over


def draw_hand_in(
    assignment: Assignment,
    name: str,
    attempts: Mapping[Exercise, Attempt],
    titles: Sequence[str],
    lessons: Mapping[str, Lesson],
) -> None:
    answers = Answers(name, assignment, {each: attempts[each].typed for each in attempts})
    marks = _marks_of(answers, lessons)
    heading("Hand in", f"{assignment.title}, by {name}")
    table([_row(t, marks.get(each)) for t, each in zip(titles, assignment.exercises, strict=True)])
    if empty := sum(len(each.blank) for each in marks.values()):
        caution(f"You have not yet filled in {counted(empty, 'cell')}.")
    st.download_button(
        "Download my answers",
        answers.as_file(),
        answers.file_name,
        "application/json",
        on_click="ignore",
        type="primary",
    )
    st.write(
        "Send this file to your teacher: **downloading it does not hand it in**. It holds your "
        "name, the assignment and what you typed. If you change an answer, download it again."
    )


def load_answers(assignment: Assignment, lessons: Mapping[str, Lesson]) -> None:
    label = "Or continue from a file of answers that you downloaded on another computer"
    if not (file := st.file_uploader(label, width=420)):
        return
    try:
        answers = Answers.read(file.getvalue())
        if answers.assignment != assignment:
            raise InputError("belongs to another assignment")
    except InputError as error:
        problem(f"{file.name}: {error}.")
        return
    marks, cases = _marks_of(answers, lessons), assignment.cases_in(lessons)
    loaded = progress().with_name(assignment.title, answers.name)
    for exercise, case in cases.items():
        seed = assignment.seed_for(answers.name, exercise, case)
        attempt = loaded.attempt_at(exercise.lesson, exercise.case, seed, is_homework=True)
        # What this browser already has may be newer, so it stays.
        if (typed := dict(answers.typed.get(exercise, {}))) and not attempt.typed:
            is_solved = marks[exercise].is_solved
            loaded = loaded.with_changes(attempt, typed=typed, checked=typed, was_solved=is_solved)
    take_over(loaded)
    st.rerun()


def _marks_of(answers: Answers, lessons: Mapping[str, Lesson]) -> dict[Exercise, Marks]:
    cases = answers.assignment.cases_in(lessons)
    return remembered(
        "lessons.marks",
        (answers.as_file(), *cases.values()),
        lambda: {exercise: answers.marks_for(exercise, lessons) for exercise in cases},
    )


def _row(title: str, marks: Marks | None) -> dict[str, str]:
    if not marks:
        return {"Exercise": title, "Right": "It cannot be opened here.", "Wrong": "", "Empty": ""}
    wrong, empty = len(marks.wrong) + len(marks.unreadable), len(marks.blank)
    return {
        "Exercise": title,
        "Right": f"{len(marks.right)} of {len(marks.right) + wrong + empty}"
        + " ✓" * marks.is_solved,
        "Wrong": str(wrong or ""),
        "Empty": str(empty or ""),
    }
