"""A lesson's figure and exercise. sheet.js draws them and answers the pointer."""

import secrets
import zlib
from collections.abc import Mapping

import streamlit as st

from gradview.lessons.lesson import SEEDS, Cell, LessonCase
from gradview.lessons.sheets import Sheet, cell_id, exercise_sheet, figure_sheet, typed_cells
from gradview.lessons.worked_steps import WorkedSteps, edited
from pages.common.address import arrived_with, show_in_address
from pages.common.device_picker import chosen_device
from pages.common.loader import mount
from pages.common.messages import caution, note
from pages.common.session import remembered
from pages.workbench.workbench import hand_over

_SEED = "lessons.seed"
_SHORT_SEEDS = 99_999
_OWN_PAGES = {
    "RESAMPLE_GRAD": "resample_grad",
    "RESAMPLE_GRAD1": "resample_grad",
    "ACTIVATION_RELU_GRAD": "relu_grad",
}


class LessonSheets:
    def __init__(self, name: str, case_name: str, case: LessonCase) -> None:
        self._name, self._case_name, self._case = name, case_name, case
        self._device = chosen_device()
        # A component's key may not hold just any text.
        self._identity = f"{name}.{zlib.crc32(case_name.encode())}"
        self._edits: Mapping[Cell, str] = {}

    def figure(self) -> None:
        case, key = self._case, f"lessons.figure.{self._identity}"
        if link := arrived_with("edits"):
            pairs = (edit.partition("=") for edit in link.split(";"))
            st.session_state["lessons.typed.figure"] = (key, {at: text for at, _, text in pairs})
        self._edits = _typed("figure", key)
        given, faults = edited(case, self._edits)
        recipe = (case, self._device.name, *self._edits.items())
        working = remembered(
            "lessons.figure", recipe, lambda: WorkedSteps(case, given, self._device)
        )
        self._draw("figure", key, figure_sheet(working, faults), self._edits, case.prompt)
        with st.container(horizontal=True, vertical_alignment="center"):
            _explorer_button("Open these numbers in the explorer", working)
            note(f"Computed on {self._device.name}")

    def exercise(self) -> None:
        case = self._case
        with st.container(horizontal=True, vertical_alignment="center", key="lesson-predict"):
            st.subheader("Predict, then check", anchor=False, width="content")
            st.button("New numbers", key="lessons.new", on_click=_draw_seed)
            seed = _seed()
        key = f"lessons.exercise.{self._identity}.{seed}"
        working = remembered(
            "lessons.exercise",
            (case, self._device.name, seed),
            lambda: WorkedSteps(case, case.numbers(seed), self._device),
        )
        typed = _typed("exercise", key)
        sheet = exercise_sheet(working, case.asked(seed), typed)
        setting = f"{self._case_name}. " if self._case_name else ""
        self._draw("exercise", key, sheet, typed, setting + case.question)
        with st.container():
            if sheet["isSolved"]:
                _explorer_button("Open this exercise in the explorer", working)

    def publish(self) -> None:
        edits = ";".join(f"{cell_id(cell)}={text}" for cell, text in self._edits.items())
        show_in_address(
            {
                "lesson": self._name,
                "case": self._case_name or None,
                "numbers": str(st.session_state[_SEED]),
                "edits": edits or None,
            }
        )

    def _draw(
        self, kind: str, key: str, sheet: Sheet, typed: Mapping[Cell, str], prompt: str
    ) -> None:
        data = {
            "kind": kind,
            "lesson": self._name,
            "prompt": prompt,
            "typed": {cell_id(cell): text for cell, text in typed.items()},
        }
        mount(
            "lessons/sheet",
            sheet | data,
            key=key,
            style="lessons/sheet",
            on_typed_change=lambda: None,
        )


def _seed() -> int:
    if text := arrived_with("numbers"):
        if text.isdecimal() and len(text) <= 10 and int(text) in SEEDS:
            st.session_state[_SEED] = int(text)
        else:
            caution("The numbers that this link names are damaged, so these are new ones.")
    if _SEED not in st.session_state:
        _draw_seed()
    return int(st.session_state[_SEED])


def _draw_seed() -> None:
    step = 1 + secrets.randbelow(_SHORT_SEEDS - 1)
    st.session_state[_SEED] = (st.session_state.get(_SEED, 0) + step - 1) % _SHORT_SEEDS + 1


def _typed(kind: str, key: str) -> dict[Cell, str]:
    """What the browser last sent for this sheet. It outlasts a visit to the explorer."""
    slot = f"lessons.typed.{kind}"
    if (sent := (st.session_state.get(key) or {}).get("typed")) is not None:
        st.session_state[slot] = (key, sent)
    owner, kept = st.session_state.get(slot, (None, None))
    return typed_cells(kept if owner == key else None)


def _explorer_button(label: str, working: WorkedSteps) -> None:
    if not st.button(label):
        return
    sample = working.sample()
    operator = sample.desc.operator_type
    if page := _OWN_PAGES.get(operator):
        hand_over(page, sample)
    else:
        hand_over(f"operators.{operator}", sample)
        st.session_state["operators.operator"] = operator
    st.switch_page(f"{page or 'operators'}/page.py")
