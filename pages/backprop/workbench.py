"""The Backprop page's sidebar: examples, a formula or layers, numbers, and the link to them all."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import streamlit as st

from gradview.backprop.chain import Chain
from gradview.backprop.circuit import MOST_STAGES
from gradview.backprop.descent import descended
from gradview.backprop.formula import Formula
from gradview.backprop.handover import link_state
from gradview.backprop.place import Place
from gradview.backprop.presets import PRESETS, TOY_NETWORK, Preset
from gradview.backprop.run import BackpropRun
from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import Array
from gradview.formats.links import encode_state
from gradview.training.toy.network import obstacle_to
from pages.backprop import descent
from pages.backprop.chain_form import ChainForm
from pages.backprop.formula_form import FormulaForm
from pages.backprop.inputs import SEED, Form, Numbers
from pages.backprop.place import (
    PAGE,
    hear,
    keep_place,
    kept_place,
    mark_done,
    next_action,
    place_in,
    unseen_numbers,
)
from pages.common.address import keep
from pages.common.device_picker import chosen_device, device_picker
from pages.common.keeper import Part
from pages.common.link_values import stored, stored_or
from pages.common.messages import note
from pages.common.page_links import link_to_page
from pages.common.work import last_remembered, remembered
from pages.workbench.workbench import SEEDS, example_picker, show_faults

_EXAMPLE, _KIND = f"{PAGE}.example", f"{PAGE}.kind"
_FIRST_EXAMPLES = {"formula": "A scalar circuit", "chain": "A small classifier"}
# After the forward pass, so that a class can be asked for the gradients.
_BEFORE_BACKWARD = Place(MOST_STAGES)


class BackpropWorkbench:
    """A formula and a chain are both kept, so that changing between them loses nothing."""

    def __init__(self) -> None:
        self._formula, self._chain = FormulaForm(PAGE), ChainForm(PAGE)
        self._forms: dict[str, Form] = {form.key: form for form in (self._formula, self._chain)}
        self._refusals: list[str] = []
        keep(Part(PAGE, "s", self._snapshot, self._restore, self._reset, view=["place"]))

    @property
    def _form(self) -> Form:
        return self._forms[st.session_state[_KIND]]

    def run(self) -> tuple[Chain | Formula, BackpropRun] | None:
        """Draws the sidebar. While an entry is wrong, the last valid result stays on screen."""
        banner = st.container()
        if hear() and (unseen := unseen_numbers()):
            self._write_again(unseen)
        while action := next_action():
            self._act(action)
        numbers = Numbers(self._form)
        with st.sidebar:
            self._draw_sidebar(numbers)
        faults = [
            f"Under {self._form.title} in the sidebar: {e}" for e in self._form.errors.values()
        ]
        faults += [*self._refusals, *numbers.faults]
        try:
            result = self._computed(numbers) if not numbers.faults else None
        except InputError as error:
            result, faults = None, [*faults, str(error)]
        result = result or last_remembered(PAGE)
        with banner:
            is_stale = len(faults) > len(self._refusals)
            show_faults(faults, numbers.values, shows_last=bool(is_stale and result))
        return result

    def hint_for(self, source: Chain | Formula) -> str:
        """The example's, for as long as the computation is the example's."""
        if not (preset := PRESETS.get(st.session_state[_EXAMPLE])):
            return ""
        ours, its = ([s.written() for s in e.circuit.stages] for e in (source, preset.source))
        return preset.hint if ours == its else ""

    def _computed(self, numbers: Numbers) -> tuple[Chain | Formula, BackpropRun]:
        source, arrays, device = numbers.source, numbers.arrays, chosen_device()
        key = (source, device.name, *(each.origin for each in numbers.values.values()))
        return remembered(PAGE, key, lambda: (source, BackpropRun(source.circuit, arrays, device)))

    def _act(self, action: dict[str, Any]) -> None:
        """What the figure asks for: a typed number, a learning rate or a step of descent."""
        try:
            kind = stored(action, "kind", str, ("type", "rate", "descend"))
            numbers = Numbers(self._form)
            if kind == "rate":
                descent.set_learning_rate(stored(action, "text", str))
            elif self._form.errors or numbers.faults:
                raise InputError("No number was changed, because the sidebar has a mistake.")
            elif kind == "type":
                written = _typed(numbers.arrays, action)
                mark_done(action, written)
                numbers.write(written)
            else:
                _, run = self._computed(numbers)
                written = descended(run, descent.learned(run.circuit), descent.learning_rate())
                mark_done(action, written)  # first, since the next message may end this run
                descent.note_step(run, written)
                numbers.write(written)
        except InputError as error:
            self._refusals.append(str(error))
        mark_done(action)

    def _write_again(self, arrays: Mapping[str, Array]) -> None:
        numbers = Numbers(self._form)
        if not (self._form.errors or numbers.faults):
            sizes = {name: array.shape for name, array in numbers.arrays.items()}
            numbers.write({n: array for n, array in arrays.items() if sizes.get(n) == array.shape})

    def _snapshot(self) -> dict[str, Any]:
        state = {
            "page": PAGE,
            "example": st.session_state[_EXAMPLE] or "",
            "seed": st.session_state.get(SEED) or 0,
            "kind": self._form.key,
            "descent": descent.snapshot(),
            "place": asdict(kept_place()),
        }
        for form in (form for form in self._forms.values() if form.is_loaded):
            state |= {form.key: form.snapshot(), form.data_key: Numbers.snapshot(form)}
        return state

    def _reset(self) -> None:
        for form in self._forms.values():
            form.unload()
        st.session_state.update({_EXAMPLE: _FIRST_EXAMPLES["formula"], SEED: 0})
        self._load_example()

    def _restore(self, state: dict[str, Any]) -> None:
        stored(state, "page", str, [PAGE])
        kinds = [kind for kind in self._forms if kind in state] or ["chain"]
        st.session_state[_KIND] = stored_or(state, "kind", kinds[0], kinds)
        st.session_state[SEED] = stored_or(state, "seed", 0, SEEDS)
        for kind, form in self._forms.items():
            form.unload()
            if kind in kinds:
                form.restore(stored(state, kind, dict))
                Numbers.restore(form, state)
        descent.reset(Preset._field_defaults["learning_rate"])
        if "descent" in state:
            descent.restore(stored(state, "descent", dict))
        keep_place(place_in(stored(state, "place", dict)) if "place" in state else Place(1, True))
        # Examples may be renamed; the link does not depend on them.
        example = stored_or(state, "example", "")
        st.session_state[_EXAMPLE] = example if example in PRESETS else None

    def _load_example(self) -> None:
        name = st.session_state[_EXAMPLE] or _FIRST_EXAMPLES[self._form.key]
        st.session_state[_EXAMPLE], preset = name, PRESETS[name]
        if isinstance(preset.source, Chain):
            self._chain.load(preset.source)
            st.session_state[_KIND] = self._chain.key
        else:
            self._formula.load(preset.source)
            st.session_state[_KIND] = self._formula.key
        Numbers.load(self._form, preset.values)
        descent.reset(preset.learning_rate)
        place = Place(1, True, f"d{preset.opens_on}") if preset.opens_on else _BEFORE_BACKWARD
        keep_place(replace(place, colours=preset.colours))

    def _change_kind(self) -> None:
        keep_place(_BEFORE_BACKWARD)
        if not self._form.is_loaded:
            st.session_state[_EXAMPLE] = _FIRST_EXAMPLES[self._form.key]
            self._load_example()

    def _draw_sidebar(self, numbers: Numbers) -> None:
        example_picker(PRESETS, _EXAMPLE, self._load_example)
        build, values, device = st.tabs(["Build", "Numbers", "Device"])
        with build:
            st.segmented_control(
                "Build it from",
                list(self._forms),
                format_func=lambda kind: self._forms[kind].title,
                required=True,
                width="stretch",
                label_visibility="collapsed",
                key=_KIND,
                persist_state="session",
                on_change=self._change_kind,
            )
            self._form.draw()
            _offer_training(numbers)
        with values:
            numbers.draw()
            descent.draw_choice(numbers.source.circuit)
        with device:
            device_picker()


def _offer_training(numbers: Numbers) -> None:
    if numbers.faults:
        return
    if obstacle := remembered(f"{PAGE}.toy", numbers.source, lambda: obstacle_to(numbers.source)):
        with st.expander("Train it on toy data"):
            note(f"The Train page cannot teach this to sort points in two classes: {obstacle}.")
            note(f"Try the example “{TOY_NETWORK}”.")
    else:
        link = encode_state(link_state(numbers.source, numbers.arrays))
        link_to_page("train", "Train it on toy data", task="toy", network=link)


def _typed(arrays: Mapping[str, Array], action: dict[str, Any]) -> dict[str, Array]:
    name = stored(action, "name", str, arrays)
    changed = arrays[name].astype(np.float32)
    number = stored(action, "number", int, range(changed.size))
    try:
        value = float(parse_number(stored(action, "text", str)))
    except (InputError, OverflowError) as error:
        raise InputError(f"{name} keeps its value: {error}") from None
    if np.finfo(np.float32).max < abs(value) < np.inf:
        raise InputError(f"{name} keeps its value: {value:g} is too large for FLOAT32")
    changed.flat[number] = value
    return {name: changed}
