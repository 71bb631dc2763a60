"""A lesson's figure and exercise. sheet.js draws them and answers the pointer."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

import streamlit as st

from gradview.lessons.lesson import LessonCase
from gradview.lessons.lines import Cell
from gradview.lessons.sheets import Sheet, cell_id, exercise_sheet, figure_sheet, typed_cells
from gradview.lessons.worked_steps import WorkedSteps, edited
from gradview.runtime.device import Device
from pages.common.address import kept_value, revision
from pages.common.loader import mount
from pages.common.work import remembered
from pages.lessons.progress import progress, progress_revision, record
from pages.workbench.operator_choice import hand_to_operator
from pages.workbench.workbench import hand_over

# The path and the name of each page that is about one operator.
_OWN_PAGES = {
    "RESAMPLE_GRAD": ("resample_grad", "ResampleGrad"),
    "RESAMPLE_GRAD1": ("resample_grad", "ResampleGrad"),
    "ACTIVATION_RELU_GRAD": ("relu_grad", "ReluGrad"),
}


class LessonSheets:
    def __init__(
        self, name: str, case_name: str, case: LessonCase, device: Device, is_homework: bool = False
    ) -> None:
        self._name, self._case_name, self._case = name, case_name, case
        self._device, self._is_homework = device, is_homework
        # A component's key may not hold just any text.
        self.identity = f"{name}.{zlib.crc32(case_name.encode())}"
        self._edits_key = f"lessons.edits.{self.identity}"
        kept_value(self._edits_key, "edits", dict[str, str](), _edits_in, write=_edits_text)

    def figure(self) -> None:
        case, edits = self._case, typed_cells(st.session_state[self._edits_key])
        given, faults = edited(case, edits)
        recipe = (case, self._device.name, *edits.items())
        working = remembered(
            "lessons.figure", recipe, lambda: WorkedSteps(case, given, self._device)
        )

        def take(sent: Mapping[str, Any]) -> None:
            st.session_state[self._edits_key] = _texts(sent["typed"])

        sheet = figure_sheet(working, faults) | {"typed": _texts_of(edits), "prompt": case.prompt}
        self._draw("figure", "", sheet, take)
        if not self._is_homework:
            _way_out("Open these numbers", working)

    def exercise(self, seed: int) -> None:
        case = self._case
        working = remembered(
            "lessons.exercise",
            (case, self._device.name, seed),
            lambda: WorkedSteps(case, case.numbers(seed), self._device),
        )
        attempt = progress().attempt_at(self._name, self._case_name, seed, self._is_homework)
        checked = typed_cells(attempt.checked)
        sheet = exercise_sheet(working, case.asked(seed), checked, self._is_homework)
        # A lesson stays done, but homework counts as it stands.
        is_solved = sheet["isSolved"] or (attempt.was_solved and not self._is_homework)
        if is_solved != attempt.was_solved:
            record(attempt, was_solved=is_solved)
            st.rerun()  # the list has been drawn with the old tick

        def take(sent: Mapping[str, Any]) -> None:
            record(attempt, typed=_texts(sent["typed"]), checked=_texts(sent["checked"]))

        setting = f"This is the case “{self._case_name}”. " if self._case_name else ""
        entries = {"typed": attempt.checked, "draft": attempt.typed}
        place = f"{seed}.{progress_revision()}"
        self._draw("exercise", place, sheet | entries | {"prompt": setting + case.question}, take)
        with st.container():
            if sheet["isSolved"] and not self._is_homework:
                _way_out("Open this exercise", working)

    def _draw(
        self, kind: str, place: str, sheet: Sheet, take: Callable[[Mapping[str, Any]], None]
    ) -> None:
        key = f"lessons.{kind}.{self.identity}.{place}.{revision()}"
        mount(
            "lessons/sheet",
            sheet | {"kind": kind, "lesson": self._name},
            key=key,
            style="lessons/sheet",
            on_entries_change=lambda: take(st.session_state[key]["entries"]),
        )


def _texts_of(cells: Mapping[Cell, str]) -> dict[str, str]:
    return {cell_id(cell): text for cell, text in cells.items()}


def _texts(sent: object) -> dict[str, str]:
    return _texts_of(typed_cells(sent))


def _edits_in(text: str) -> dict[str, str]:
    entries = (entry.partition("=") for entry in text.split(";"))
    return _texts({at: unquote(value) for at, _, value in entries})


def _edits_text(edits: Mapping[str, str]) -> str | None:
    """A wrong entry may hold the separator, and must come back as it was typed."""
    escapes = str.maketrans({"%": "%25", ";": "%3B"})
    return ";".join(f"{at}={text.translate(escapes)}" for at, text in edits.items()) or None


def _way_out(label: str, working: WorkedSteps) -> None:
    """A formula opens in Backprop, and a step on the page of its operator."""
    if formula := working.case.formula:
        st.link_button(
            f"{label} in Backprop", f"backprop?s={formula.backprop_link(working.values)}"
        )
        return
    sample = working.sample()
    path, name = _OWN_PAGES.get(sample.desc.operator_type, ("operators", "Operators"))
    if st.button(f"{label} on the {name} page"):
        (hand_to_operator if path == "operators" else hand_over)(path, sample)
        st.switch_page(f"{path}/page.py")
