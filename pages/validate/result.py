"""Checks a result that was pasted or uploaded."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc
from gradview.formats.store import GoneError, KeptFile
from gradview.formats.tensors.files import fit_to, read_tensor
from gradview.formats.tensors.rounding import Rounding
from gradview.formats.tensors.writers import as_csv, as_npy
from gradview.validate.examples import wrong_result
from gradview.validate.judging import judge
from gradview.validate.results import explained
from gradview.validate.submission import Submission
from pages.common.address import keep
from pages.common.keeper import Part
from pages.common.link_values import stored, stored_or, stored_texts
from pages.common.messages import caution, note, problem
from pages.common.uploads import Uploads, reading
from pages.common.work import PageEnds, remembered
from pages.validate.case import Case
from pages.validate.maps import case_maps
from pages.validate.options import (
    chosen_options,
    draw_tolerance,
)
from pages.validate.report import result_details, verdict

_MOST_VALUES_AS_TEXT = 4096
_WANTS_EXAMPLE = "validate.wants_example"


@dataclass(frozen=True, eq=False)
class _Given:
    values: Array
    rounding: Rounding | None
    note: str
    warnings: list[str]


class ResultPanel:
    """An output has a text or a file, never both. So what is judged is what the page shows."""

    def __init__(self, operator: str) -> None:
        self._prefix = f"validate.{operator}.result."
        self._given: dict[str, _Given] = {}
        keep(Part(self._prefix, "r", self._snapshot, self.restore, self._reset))

    @property
    def _names(self) -> tuple[str, ...]:
        """Every output that has had an entry, also one that is switched off now."""
        names: tuple[str, ...] = st.session_state.get(self._prefix, ())
        return names

    def _snapshot(self) -> dict[str, Any] | None:
        sources = {name: source for name in self._names if (source := self._source(name))}
        texts = {name: text for name, text in sources.items() if isinstance(text, str)}
        files = {name: file for name, file in sources.items() if name not in texts}
        return {"results": texts, "files": files} if sources else None

    def _reset(self) -> None:
        for name in self._names:
            self._enter(name, "")

    def restore(self, state: dict[str, Any]) -> None:
        for name, text in stored_texts(state, "results").items():
            self._enter(name, text)
        for name in (files := stored_or(state, "files", dict[str, Any]())):
            self._enter(name, stored(files, name, KeptFile))

    def draw_entry(self, desc: OperatorDesc, case: Case | None) -> None:
        st.session_state[self._prefix] = tuple(dict.fromkeys((*self._names, *desc.outputs)))
        if case and st.session_state.get(_WANTS_EXAMPLE):
            self._load_example(case)
        for name, tensor in desc.outputs.items():
            self._draw_output(name, tensor)
        with st.container(horizontal=True, vertical_alignment="center"):
            # Pressing it takes the focus from the text, which sends that to the server.
            st.button("Check the result", type="primary")
            st.button(
                "Try a wrong example",
                on_click=lambda: st.session_state.update({_WANTS_EXAMPLE: True}),
                help="This pastes a result with a common mistake. Undo brings your own back.",
                disabled=not case,
            )
            draw_tolerance()
            for name, given in self._given.items():
                note(f"{name}: " * (len(desc.outputs) > 1) + given.note)

    def draw_outcome(self, case: Case) -> None:
        # Its widgets' callbacks keep this panel, which must not keep the arrays.
        given, self._given = self._given, {}
        if not given:
            note(
                "These are the inputs to give your code, and the result that is expected. That "
                "comes from the reference, which is NumPy in float64."
            )
            case_maps(case)
            return
        outputs = {name: each.values for name, each in given.items()}
        rounding = {name: each.rounding for name, each in given.items()}
        try:
            tolerance = chosen_options().tolerance
        except InputError as error:
            problem(f"Under Precision, {error}")
            return
        submission = replace(
            Submission.of(case.desc, case.inputs, outputs, rounding), pasted=case.pasted
        )
        key, estimate = (case, case.pasted, tolerance, *given.values()), case.estimate
        report = remembered("validate.verdict", key, lambda: judge(submission, tolerance), estimate)
        verdict(report.verdict, report.status, report.notes)
        whole = remembered(
            "validate.result", key, lambda: explained(report), estimate, "Looking for the mistake"
        )
        result_details(whole, case.inputs)

    def _draw_output(self, name: str, tensor: TensorDesc) -> None:
        uploads, key = self._uploads(name), f"{self._prefix}{name}.text"
        left, right = st.columns([5, 2])
        left.text_area(
            f"Paste your {name}",
            placeholder="Paste what your code printed, a C array, JSON, cells of a spreadsheet, "
            "or just the numbers, row after row.",
            height=120,
            key=key,
            on_change=uploads.set,
            persist_state="session",
        )
        with right:
            uploads.draw(
                "Or upload it",
                lambda: st.session_state.update({key: ""}),
                help="The file may be .npy, .npz, CSV, TSV, JSON, text, or raw bytes (.bin).",
            )
        with st.container():
            if not (source := self._source(name)):
                return
            size = len(source) if isinstance(source, str) else source.size
            read = partial(_read, source, tensor, name)
            try:
                self._given[name] = remembered(key, (source, tensor), read, reading(size))
            except InputError as error:
                is_named = isinstance(source, str) or isinstance(error, GoneError)
                problem(str(error) if is_named else f"{uploads.files[0].name}: {error}")
                return
            for warning in self._given[name].warnings:
                caution(warning)

    def _uploads(self, name: str) -> Uploads:
        return Uploads(f"{self._prefix}{name}.file")

    def _source(self, name: str) -> str | KeptFile | None:
        text = st.session_state.get(f"{self._prefix}{name}.text") or ""
        return self._uploads(name).file or (text if text.strip() else None)

    def _enter(self, name: str, source: str | KeptFile) -> None:
        st.session_state[self._prefix] = tuple(dict.fromkeys((*self._names, name)))
        st.session_state[f"{self._prefix}{name}.text"] = source if isinstance(source, str) else ""
        self._uploads(name).set(None if isinstance(source, str) else source)

    def _load_example(self, case: Case) -> None:
        example = partial(wrong_result, case.desc, case.inputs)
        try:
            outputs = remembered("validate.example", case, example, case.estimate)
        except (InputError, PageEnds):
            del st.session_state[_WANTS_EXAMPLE]
            raise
        del st.session_state[_WANTS_EXAMPLE]
        for name, values in outputs.items():
            if values.size <= _MOST_VALUES_AS_TEXT:
                self._enter(name, as_csv(values).decode().replace("\r", ""))
            else:
                self._enter(name, KeptFile.of("example.npy", as_npy(values)))


def _read(source: str | KeptFile, tensor: TensorDesc, name: str) -> _Given:
    data, file_name = (source, "") if isinstance(source, str) else (source.read(), source.name)
    loaded = read_tensor(data, name=file_name, raw_type=tensor.dtype, sizes=tensor.Sizes)
    values, warnings = fit_to(loaded.values, tensor, name)
    described = f"Read {file_name or 'the text'} as {loaded.note}"
    return _Given(values, loaded.rounding, described, warnings)
