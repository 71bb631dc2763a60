"""Which lesson and case the visitor is on."""

from collections.abc import Mapping

import streamlit as st

from gradview.lessons.lesson import Lesson
from pages.common.address import arrived_with
from pages.common.messages import caution

_KEY = "lessons.lesson"


def choose_lesson(lessons: Mapping[str, Lesson]) -> str:
    wanted = arrived_with("lesson")
    if st.session_state.get(_KEY) not in lessons:
        st.session_state[_KEY] = wanted if wanted in lessons else next(iter(lessons))
    with st.container():
        if wanted and wanted not in lessons:
            caution(f"This link names a lesson that is not here: {wanted[:80]}")
    labels = {name: f"{n}\\. {lessons[name].title}" for n, name in enumerate(lessons, 1)}
    return st.sidebar.radio(
        "Lessons", list(lessons), format_func=labels.__getitem__, key=_KEY, persist_state="session"
    )


def choose_case(name: str, lesson: Lesson) -> str:
    key, cases, wanted = f"lessons.case.{name}", list(lesson.cases), arrived_with("case")
    if st.session_state.get(key) not in cases:
        st.session_state[key] = wanted if wanted in cases else cases[0]
    if len(cases) > 1:
        st.segmented_control(
            "LessonCase",
            cases,
            required=True,
            label_visibility="collapsed",
            key=key,
            persist_state="session",
        )
    return str(st.session_state[key])


def next_lesson_button(lessons: Mapping[str, Lesson], name: str) -> None:
    names = list(lessons)
    if later := names[names.index(name) + 1 :]:
        st.button(
            f"Next: {lessons[later[0]].title} →",
            type="tertiary",
            key="lessons.next",
            on_click=lambda: st.session_state.update({_KEY: later[0]}),
        )
