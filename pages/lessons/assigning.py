"""The form in which a teacher makes an assignment link."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from gradview.lessons.homework import LONGEST_TITLE, MOST_EXERCISES, Assignment, tidied
from gradview.lessons.lesson import Lesson
from pages.common.address import keep, kept_value, one_of
from pages.common.keeper import Part
from pages.common.link_values import stored, stored_list
from pages.common.messages import caution, heading, note
from pages.lessons.choice import exercise_title

_VIEW, _TITLE, _CHOSEN = "lessons.view", "lessons.assign.title", "lessons.assign.chosen"
_FIRST_TITLE = "Homework 1"


def is_assigning() -> bool:
    kept_value(_VIEW, "view", "", one_of(["assign"], "a view"), write=_or_none, is_view=True)
    return bool(st.session_state[_VIEW])


def assign_button() -> None:
    st.button("Make an assignment", on_click=lambda: st.session_state.update({_VIEW: "assign"}))


def stop_assigning() -> None:
    st.session_state[_VIEW] = ""


def draw_form(lessons: Mapping[str, Lesson]) -> None:
    state = st.session_state
    exercises = {f"{name}/{case}": (name, case) for name in lessons for case in lessons[name].cases}
    keep(Part("lessons.assign", "draft", _snapshot, _restore, _reset))
    if not set(state[_CHOSEN]) <= exercises.keys():  # a teacher has just removed a lesson
        state[_CHOSEN] = [each for each in state[_CHOSEN] if each in exercises]
    heading(
        "Make an assignment", "The class gets one link, and each student gets different numbers."
    )
    caution(
        "This is practice, not an exam. Students can check their answers as often as they like, "
        "the figures will work out any numbers for them, and nothing proves who typed a name."
    )
    title = st.text_input(
        "Title", key=_TITLE, max_chars=LONGEST_TITLE, persist_state="session", width=420
    )
    chosen = st.multiselect(
        "Exercises, in the order in which students get them",
        list(exercises),
        format_func=lambda each: exercise_title(lessons[exercises[each][0]], exercises[each][1]),
        key=_CHOSEN,
        max_selections=MOST_EXERCISES,
        placeholder="Choose one or more",
        persist_state="session",
    )
    if not (tidied(title) and chosen):
        note("The link appears once there is a title and an exercise.")
        return
    assignment = Assignment.of(title, map(exercises.__getitem__, chosen), lessons)
    link = f"{st.context.url or 'lessons'}?{assignment.query}"
    st.subheader("1. Give this link to your students", anchor=False)
    st.code(link, language=None, wrap_lines=True)
    if any(host in link for host in ("//127.0.0.1", "//localhost", "//[::1]")):
        note(
            "This link works only for students who run gradview on their own computer, on the "
            "same port. To serve a class from your computer, start gradview with --host, and "
            "make the link at the address that the class will use."
        )
    st.link_button("Open it as a student", link)
    st.subheader("2. Collect their files in a folder", anchor=False)
    st.write("Each student types a name, works the exercises, and downloads one file of answers.")
    st.subheader("3. Mark the folder", anchor=False)
    st.write("Run this command in a terminal. It writes a table of marks.")
    st.code("gradview mark FOLDER --output marks.csv", language=None)


def _or_none(text: str) -> str | None:
    return text or None


def _snapshot() -> dict[str, Any] | None:
    title, chosen = st.session_state.get(_TITLE, _FIRST_TITLE), st.session_state.get(_CHOSEN, [])
    return {"title": title, "chosen": list(chosen)} if chosen or title != _FIRST_TITLE else None


def _restore(draft: dict[str, Any]) -> None:
    title, chosen = stored(draft, "title", str), stored_list(draft, "chosen", str)
    st.session_state[_TITLE] = title[:LONGEST_TITLE]
    st.session_state[_CHOSEN] = [*dict.fromkeys(chosen)][:MOST_EXERCISES]


def _reset() -> None:
    st.session_state.update({_TITLE: _FIRST_TITLE, _CHOSEN: []})
