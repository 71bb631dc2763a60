"""Which lesson and case the visitor is on, and how far they have come."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import streamlit as st

from gradview.lessons.lesson import Lesson
from pages.common.address import kept_value, one_of
from pages.common.messages import plain
from pages.lessons.progress import progress

_KEY = "lessons.lesson"


def chosen_lesson(lessons: Mapping[str, Lesson]) -> str:
    kept_choice(_KEY, "lesson", list(lessons))
    return str(st.session_state[_KEY])


def lesson_list(
    lessons: Mapping[str, Lesson], on_change: Callable[[], object], is_open: bool
) -> None:
    done = {name for name, _ in progress().solved if name in lessons}
    begun = {attempt.lesson for attempt in progress().attempts if attempt.typed}
    titles = {name: lesson.title for name, lesson in lessons.items()}
    checklist(_KEY, "lessons", titles, done, begun, on_change, is_open)


def checklist(
    key: str,
    noun: str,
    titles: Mapping[str, str],
    done: Collection[str],
    begun: Collection[str],
    on_change: Callable[[], object] = lambda: None,
    is_open: bool = True,
) -> None:
    """Sets the value under `key`, which may also be none of the titles' names."""
    st.progress(len(done) / len(titles), f"{len(done)} of {len(titles)} {noun} done")
    marks = dict.fromkeys(begun, " · *started*") | dict.fromkeys(done, " **✓ done**")
    labels = {
        name: plain(f"{number}. {title}") + marks.get(name, "")
        for number, (name, title) in enumerate(titles.items(), 1)
    }
    chosen = st.session_state[key] if is_open else ""
    # Its labels change, and with them what the browser sends, so it keeps no choice of its own.
    own_key = f"{key}.{chosen}.{hash(tuple(labels.values()))}"

    def choose() -> None:
        st.session_state[key] = st.session_state[own_key]
        on_change()

    st.radio(
        noun.capitalize(),
        list(titles),
        list(titles).index(chosen) if chosen in titles else None,
        format_func=labels.__getitem__,
        key=own_key,
        on_change=choose,
        label_visibility="collapsed",
    )


def choose_case(name: str, lesson: Lesson) -> str:
    key, cases = f"lessons.case.{name}", list(lesson.cases)
    widget = kept_choice(key, "case", cases)
    if len(cases) > 1:
        st.segmented_control(
            "Case", cases, format_func=plain, required=True, label_visibility="collapsed", **widget
        )
    return str(st.session_state[key])


def kept_choice(key: str, noun: str, options: list[str]) -> dict[str, Any]:
    widget = kept_value(
        key, noun, options[0], one_of(options, f"a {noun}"), write=lambda t: t or None, is_view=True
    )
    if st.session_state.get(key) not in options:  # a teacher has just removed it
        st.session_state[key] = options[0]
    return widget


def next_lesson_button(lessons: Mapping[str, Lesson], name: str) -> None:
    next_button(_KEY, {name: lesson.title for name, lesson in lessons.items()}, name)


def next_button(key: str, titles: Mapping[str, str], name: str) -> None:
    names = list(titles)
    if later := names[names.index(name) + 1 :]:
        st.button(
            f"Next: {plain(titles[later[0]])} →",
            type="tertiary",
            key="lessons.next",
            on_click=lambda: st.session_state.update({key: later[0]}),
        )


def exercise_title(lesson: Lesson, case: str) -> str:
    return f"{lesson.title}: {case}" if len(lesson.cases) > 1 else lesson.title
