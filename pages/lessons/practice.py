"""The lessons as anyone meets them: one idea, a figure to change, and an exercise."""

import streamlit as st

from gradview.lessons.lesson import Lesson
from gradview.lessons.library import Library
from pages.common.device_picker import chosen_device, device_picker
from pages.common.messages import caution, heading, problem
from pages.common.page_links import link_to_page
from pages.lessons.assigning import assign_button, draw_form, is_assigning, stop_assigning
from pages.lessons.choice import choose_case, chosen_lesson, lesson_list, next_lesson_button
from pages.lessons.numbers import PracticeNumbers
from pages.lessons.progress import forget_button, progress
from pages.lessons.sheets import LessonSheets
from pages.results.checks import diagnostics


def draw_practice(library: Library) -> None:
    name, shows_form = chosen_lesson(library.lessons), is_assigning()
    with st.sidebar:
        for fault in library.problems:
            problem(fault)
        for doubt in library.all_doubts:
            caution(doubt)
        lesson_list(library.lessons, stop_assigning, is_open=not shows_form)
        link_to_page("validate", "Kernel exercises: write the code", exercise="relu-grad")
        assign_button()
        device_picker()
        forget_button()
    if shows_form:
        draw_form(library.lessons)
        return
    introduce(lesson := library.lessons[name], library.doubts.get(name, []))
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-try"):
        st.subheader("Try it", anchor=False, width="content")
        case_name = choose_case(name, lesson)
    sheets = LessonSheets(name, case_name, case := lesson.cases[case_name], chosen_device())
    numbers = PracticeNumbers(sheets.identity, case, progress().latest_seed(name, case_name))
    sheets.figure()
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-predict"):
        st.subheader("Predict, then check", anchor=False, width="content")
        numbers.button()
    sheets.exercise(numbers.seed)
    next_lesson_button(library.lessons, name)
    diagnostics(chosen_device(), "It works out the numbers of this lesson.")


def introduce(lesson: Lesson, doubts: list[str]) -> None:
    heading(lesson.title, lesson.idea)
    for doubt in doubts:
        caution(f"For this lesson's author: {doubt}")
    st.markdown(lesson.text)
