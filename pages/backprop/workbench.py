"""The Backprop page's sidebar: examples, layers and numbers, and the link to them all."""

from collections.abc import Mapping
from typing import Any, cast

import streamlit as st

from gradview.backprop.presets import PRESETS
from gradview.backprop.run import BackpropRun, Chain
from gradview.core.errors import InputError
from gradview.core.tensor import TensorDesc
from gradview.core.wording import sizes_text
from gradview.formats.links import decode_state, encode_state
from gradview.operators.pointwise.activations import ActivationIdentityDesc
from pages.backprop.form import ChainForm
from pages.backprop.place import PAGE, Place
from pages.common.address import arrived_with, show_in_address
from pages.common.device_picker import chosen_device, device_picker
from pages.common.link_values import stored
from pages.common.messages import caution, note
from pages.common.session import last_remembered, remembered
from pages.workbench.data_source import DataSource, TooLargeForLink, Values

_EXAMPLE, _SEED, _EDITED = (f"{PAGE}.{name}" for name in ("example", "seed", "edited"))
_SEEDS = range(2**32)
_ROLES = {"x": "the input", "w": "its weights", "b": "its biases", "t": "the wanted output"}


class BackpropWorkbench:
    def __init__(self) -> None:
        self._form, self._banner = ChainForm(PAGE), st.container()
        self._sources: dict[str, DataSource] = {}
        self._chain: Chain | None = None

    def run(self) -> BackpropRun:
        """Draws the sidebar. While an entry is wrong, the last valid result stays on screen."""
        if _EXAMPLE not in st.session_state:
            self._open()
        device, chain = chosen_device(), self._form.read()
        given = chain.given if chain else {}
        self._sources = {name: self._source(name) for name in given}
        read = {name: self._read(name, tensor) for name, tensor in given.items()}
        values = {name: each for name, each in read.items() if each}
        with st.sidebar:
            self._draw_sidebar(given)

        if chain and len(values) == len(given):
            self._chain = chain
            key = (chain, device.name, *(each.origin for each in values.values()))
            arrays = {name: each.array for name, each in values.items()}
            with self._banner, st.spinner("Computing on the device and on the CPU"):
                return remembered(PAGE, key, lambda: BackpropRun(chain, arrays, device))
        faults = [f"{name}: {data.error}" for name, data in self._sources.items() if data.error]
        tab, fault = ("Numbers", faults[0]) if chain else ("Layers", self._form.error)
        last = last_remembered(PAGE)
        kept = "" if last is None else "Showing the last valid result. "
        with self._banner:
            caution(f"{kept}Under {tab} in the sidebar: {fault}")
        if last is None:
            st.stop()
        return cast(BackpropRun, last)

    def publish(self, place: Place) -> None:
        """Puts the page's state in its URL. While an entry is wrong, the URL stays as it is."""
        if not self._chain:
            return
        try:
            link = encode_state(
                {
                    "page": PAGE,
                    "example": st.session_state[_EXAMPLE],
                    "seed": st.session_state.get(_SEED) or 0,
                    "chain": self._form.snapshot(self._chain),
                    "data": {name: data.snapshot() for name, data in self._sources.items()},
                    "place": place.snapshot(),
                }
            )
        except TooLargeForLink:
            link = None
        show_in_address({"s": link})
        if link is None:
            with self._banner:
                caution("These numbers are too many for a link. Keep the script under “Python”.")

    def _owner(self, name: str) -> int:
        return self._form.ids[int(name[1:]) - 1] if name[0] in "wb" else 0

    def _source(self, name: str) -> DataSource:
        """Weights are kept by their layer's id, since its number changes when layers move."""
        owner = self._owner(name)
        own_name = {"w": "weights", "b": "biases"}.get(name[0], name)
        fit = self._form.fit_input if name == "x0" else None
        return DataSource(f"{PAGE}.{owner}", own_name, f"Values of {name}", "Random quarters", fit)

    def _read(self, name: str, tensor: TensorDesc) -> Values | None:
        seed = ((st.session_state.get(_SEED) or 0) + self._owner(name)) % len(_SEEDS)
        reader = ActivationIdentityDesc(InputTensor=tensor, OutputTensor=tensor)
        return self._sources[name].read(reader, "InputTensor", seed)

    def _open(self) -> None:
        st.session_state[_EXAMPLE] = next(iter(PRESETS))
        self._load_example()
        try:
            if (link := arrived_with("s")) is not None:
                self._restore(decode_state(link))
        except InputError as error:
            self._load_example()
            with self._banner:
                caution(f"This link cannot be opened, because {error}. These are the defaults.")

    def _restore(self, state: dict[str, Any]) -> None:
        stored(state, "page", str, [PAGE])
        chain = self._form.restore(stored(state, "chain", dict))
        st.session_state[_SEED] = stored(state, "seed", int, _SEEDS)
        for name, tensor in chain.given.items():
            self._sources[name] = self._source(name)
            self._sources[name].restore(stored(stored(state, "data", dict), name, dict))
            if not self._read(name, tensor):
                raise InputError(f"its values for {name} are damaged")
        Place.restore(stored(state, "place", dict)).keep()
        # Examples may be renamed; the link does not depend on them.
        if (example := stored(state, "example", str)) in PRESETS:
            st.session_state[_EXAMPLE] = example

    def _load_example(self) -> None:
        # Ids are given out afresh, so no earlier layer's numbers may be left behind.
        for key in [key for key in st.session_state if str(key).startswith(f"{PAGE}.")]:
            if str(key).endswith(".source") and ".data." in str(key):
                st.session_state[key] = None
        preset = PRESETS[st.session_state[_EXAMPLE]]
        self._form.load(preset.chain)
        for name in preset.chain.given:
            self._source(name).load(preset.values[name])
        (Place(backward=True, map="dx0") if preset.opens_on_gradient else Place()).keep()

    def _draw_sidebar(self, given: Mapping[str, TensorDesc]) -> None:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.selectbox(
                "Start from an example",
                PRESETS,
                key=_EXAMPLE,
                on_change=self._load_example,
                persist_state="session",
            )
            st.button("Reset", help="Return to the example", on_click=self._load_example)
        layers, numbers, device = st.tabs(["Layers", "Numbers", "Device"])
        with layers:
            self._form.draw()
        with numbers:
            self._draw_numbers(given)
        with device:
            device_picker()

    def _draw_numbers(self, given: Mapping[str, TensorDesc]) -> None:
        if not given:
            note("The numbers return when the layers are valid.")
            return
        if st.session_state.get(_EDITED) not in given:
            st.session_state[_EDITED] = "x0"
        st.pills("Tensor", list(given), required=True, key=_EDITED, persist_state="session")
        name: str = st.session_state[_EDITED]
        layer = f"Layer {name[1:]}: " if name[0] in "wb" else "This is "
        note(f"{layer}{_ROLES[name[0]]}, {sizes_text(given[name].Sizes)}.")
        with st.container():
            self._sources[name].draw()
        label = "Seed for random patterns"
        st.number_input(label, _SEEDS[0], _SEEDS[-1], key=_SEED, persist_state="session")
