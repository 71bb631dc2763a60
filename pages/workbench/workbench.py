"""The frame of a page: examples, descriptor and data in the sidebar, and the link to them all."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar, cast

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.operator import GradientDesc, OperatorDesc, Sample
from gradview.core.tensor import Array
from gradview.experiments.gradient import GradientExperiment
from gradview.formats.links import decode_state, encode_state
from gradview.runtime.device import Device
from pages.common.address import arrived_with, show_in_address
from pages.common.device_picker import chosen_device, device_picker
from pages.common.link_values import stored
from pages.common.messages import caution
from pages.common.session import last_remembered, remembered
from pages.workbench.data_source import DataSource, TooLargeForLink, Values
from pages.workbench.descriptor_form import DescriptorForm

T = TypeVar("T")
_SEEDS = range(2**32)


class Workbench:
    def __init__(
        self,
        form: DescriptorForm,
        samples: Sequence[Sample],
        source_for: Callable[[str], DataSource],
        choices: Mapping[str, Collection[str]],
    ) -> None:
        """`choices` has the keys and options of the page's other widgets that a link restores."""
        self._form, self._source_for, self._choices = form, source_for, choices
        self._samples = {sample.name: sample for sample in samples}
        self._sources: dict[str, DataSource] = {}
        self._banner: Any = None
        self.values: dict[str, Values] = {}

    def study(self) -> GradientExperiment:
        """For a gradient operator, whose forward pass's input needs values too."""

        def compute(
            desc: OperatorDesc, arrays: Mapping[str, Array], device: Device
        ) -> GradientExperiment:
            x, dy = arrays["InputTensor"], arrays["InputGradientTensor"]
            return GradientExperiment(cast(GradientDesc, desc), x, dy, device)

        return self.run(compute, lambda desc: [cast(GradientDesc, desc).forward(), desc])

    def run(
        self,
        compute: Callable[[OperatorDesc, Mapping[str, Array], Device], T],
        readers: Callable[[OperatorDesc], list[OperatorDesc]] = lambda desc: [desc],
    ) -> T:
        """Draws the sidebar. While an entry is wrong, the last valid result stays on screen."""
        form, self._banner = self._form, st.container()
        if form.key("example") not in st.session_state:
            self._open()
        if handed := st.session_state.pop(form.key("handed"), None):
            self._load(handed)

        device, desc = chosen_device(), form.read()
        if desc:
            seed = st.session_state.get(form.key("seed")) or 0
            owners = {name: reader for reader in readers(desc) for name in reader.inputs}
            st.session_state[form.key("inputs")] = list(owners)
        self._sources = {
            name: self._source_for(name) for name in st.session_state.get(form.key("inputs"), [])
        }
        if desc:
            read = {name: self._sources[name].read(owners[name], name, seed) for name in owners}
            self.values = {name: values for name, values in read.items() if values}
        with st.sidebar:
            self._draw_sidebar()

        if desc and len(self.values) == len(self._sources):
            key = (desc, device.name, *(values.origin for values in self.values.values()))
            arrays = {name: values.array for name, values in self.values.items()}
            with self._banner:
                for values in self.values.values():
                    for warning in values.warnings:
                        caution(warning)
            with self._banner, st.spinner("Computing on the device and on the CPU"):
                return remembered(form.page, key, lambda: compute(desc, arrays, device))
        faults = [f"{data.name}: {data.error}" for data in self._sources.values() if data.error]
        place, fault = ("Descriptor", form.error) if form.error else ("Data", faults[0])
        last = last_remembered(form.page)
        kept = "" if last is None else "Showing the last valid result. "
        with self._banner:
            caution(f"{kept}Under {place} in the sidebar: {fault}")
        if last is None:
            st.stop()
        return cast(T, last)

    def palette_of(self, name: str) -> str:
        return "picture" if name in self.values and self.values[name].is_picture else "value"

    def publish(self, **parameters: str) -> bool:
        """Puts the page's state in its URL. False if the data is too large."""
        key = self._form.key("link_and_whole")
        # While an entry is wrong the URL keeps the last valid state, as the page does.
        if not self._form.error and len(self.values) == len(self._sources):
            st.session_state[key] = self._link()
        link, is_whole = st.session_state.get(key, (None, True))
        show_in_address({**parameters, "s": link})
        return bool(is_whole)

    def _link(self) -> tuple[str | None, bool]:
        """With the data if it fits, and otherwise with `null` in its place."""
        state = self._snapshot()
        with contextlib.suppress(TooLargeForLink):
            data = {name: source.snapshot() for name, source in self._sources.items()}
            if link := encode_state(state | {"data": data}):
                return link, True
        return encode_state(state | {"data": None}), False

    def _snapshot(self) -> dict[str, Any]:
        form = self._form
        return {
            "page": form.page,
            "example": st.session_state[form.key("example")],
            "seed": st.session_state.get(form.key("seed")) or 0,
            "form": form.snapshot(),
            "choices": {k: st.session_state[k] for k in self._choices if st.session_state.get(k)},
        }

    def _open(self) -> None:
        first = next(iter(self._samples))
        st.session_state[self._form.key("example")] = first
        self._load_example()
        try:
            if (link := arrived_with("s")) is not None:
                self._restore(decode_state(link))
        except InputError as error:
            st.session_state.update({self._form.key("example"): first, "arrival": {}})
            self._load_example()
            with self._banner:
                caution(f"This link cannot be opened, because {error}. These are the defaults.")

    def _restore(self, state: dict[str, Any]) -> None:
        form = self._form
        stored(state, "page", str, [form.page])
        form.restore(stored(state, "form", dict))
        if form.read() is None:
            fault, form.error = form.error, None
            raise InputError(f"its descriptor is invalid ({fault})")
        if state.get("data", {}) is None:
            with self._banner:
                caution(
                    "The sender's data was too large for a link. This is their descriptor with "
                    "other values; ask them for the model file."
                )
        else:
            for name in stored(state, "data", dict):
                self._source_for(name).restore(stored(state["data"], name, dict))
        st.session_state[form.key("seed")] = stored(state, "seed", int, _SEEDS)
        # Examples and tabs may be renamed; the link does not depend on them.
        if (example := stored(state, "example", str)) in self._samples:
            st.session_state[form.key("example")] = example
        for key, choice in stored(state, "choices", dict).items():
            if choice in list(self._choices.get(key, ())):
                st.session_state[key] = choice

    def _draw_sidebar(self) -> None:
        form = self._form
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.selectbox(
                "Start from an example",
                self._samples,
                key=form.key("example"),
                on_change=self._load_example,
                persist_state="session",
            )
            st.button("Reset", help="Return to the example", on_click=self._load_example)
        descriptor, data, device = st.tabs(["Descriptor", "Data and upload", "Device"])
        with descriptor:
            form.draw()
        with data:
            for source in self._sources.values():
                with st.container():
                    source.draw()
            label = "Seed for random patterns"
            st.number_input(
                label, _SEEDS[0], _SEEDS[-1], key=form.key("seed"), persist_state="session"
            )
        with device:
            device_picker()

    def _load_example(self) -> None:
        self._load(self._samples[st.session_state[self._form.key("example")]])

    def _load(self, sample: Sample) -> None:
        self._form.load(sample.desc)
        earlier = st.session_state.get(self._form.key("inputs"), [])
        for name in {*earlier, *sample.desc.inputs, *sample.inputs}:
            self._source_for(name).load(sample.inputs.get(name))


def hand_over(page: str, sample: Sample) -> None:
    """The page opens on `sample` when it next runs."""
    st.session_state[f"{page}.handed"] = sample
