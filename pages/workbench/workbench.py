"""The frame of a page: examples, descriptor and data in the sidebar, and the link to them all."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from gradview.core.operator import OperatorDesc, Sample
from gradview.core.tensor import Array
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate, estimate_of, holding
from gradview.scheduler.budget import OverBudgetError
from gradview.scheduler.jobs import scheduler
from pages.common.address import keep, say_lost
from pages.common.device_picker import chosen_device, device_picker
from pages.common.keeper import Part
from pages.common.link_values import stored
from pages.common.messages import caution, note, problem
from pages.common.work import last_remembered, remembered
from pages.workbench.data_source import DataSource, Values
from pages.workbench.descriptor_form import DescriptorForm

T = TypeVar("T")
SEEDS = range(2**32)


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
        # The inputs that are pictures, and those that came as text.
        self.pictures: tuple[str, ...] = ()
        self.pasted: tuple[str, ...] = ()
        # Otherwise `run` gave the last valid result.
        self.is_valid = False
        keep(Part(form.page, "s", self._snapshot, self._restore, self._reset, view=["choices"]))
        if handed := st.session_state.pop(form.key("handed"), None):
            self._load(handed)
        self.desc = form.read()

    def _readers(self, desc: OperatorDesc) -> dict[str, OperatorDesc]:
        """Each tensor that needs values, with the operator that reads it."""
        return dict.fromkeys(desc.inputs, desc)

    def _estimate(self, device: Device) -> Estimate:
        return estimate_of(self.desc, device)

    def run(self, compute: Callable[[OperatorDesc, Mapping[str, Array], Device], T]) -> T | None:
        """Draws the sidebar. While an entry is wrong, the last valid result stays on screen."""
        form, banner, device = self._form, st.container(), chosen_device()
        sources = {name: self._source(name) for name in self._readers(self.desc)}
        for name, source in sources.items():
            if source.take_sizes(self._readers(self.desc)[name].inputs[name]):
                self.desc = form.read()
        desc, estimate, refusal = self.desc, self._estimate(device), None
        try:
            readers = self._readers(desc).items()
            scheduler().budget.require(holding(r.inputs[n] for n, r in readers) + estimate)
        except OverBudgetError as error:
            refusal = str(error)
        values = self._read(sources, is_wanted=not refusal)
        with st.sidebar:
            self._draw_sidebar(sources.values())

        faults = [f"Under Descriptor in the sidebar: {error}" for error in form.errors.values()]
        faults += [
            f"Under Data in the sidebar: {each.name}: {each.error}"
            for each in sources.values()
            if each.error
        ]
        self.is_valid = not (faults or refusal)
        can_run = len(values) == len(sources) and not refusal
        last: T | None = None if can_run else last_remembered(form.page)
        with banner:
            if refusal:
                problem(refusal)
            show_faults(faults, values, shows_last=not self.is_valid and bool(can_run or last))
            if not can_run:
                return last
            self.pictures = tuple(name for name, each in values.items() if each.is_picture)
            self.pasted = tuple(name for name, each in values.items() if each.is_text)
            key = (desc, device.name, *(each.origin for each in values.values()))
            arrays = {name: each.array for name, each in values.items()}
            return remembered(form.page, key, lambda: compute(desc, arrays, device), estimate)

    @property
    def example(self) -> str:
        return str(st.session_state[self._form.key("example")])

    def open_example(self, name: str) -> None:
        st.session_state[self._form.key("example")] = name
        self._load_example()

    def palette_of(self, name: str) -> str:
        return "picture" if name in self.pictures else "value"

    def _read(self, sources: Mapping[str, DataSource], *, is_wanted: bool) -> dict[str, Values]:
        """Where the work is refused, only files are read, for the controls that shrink them."""
        seed, readers = st.session_state.get(self._form.key("seed")) or 0, self._readers(self.desc)
        read = {
            name: source.read(readers[name], name, seed)
            for name, source in sources.items()
            if is_wanted or source.is_brought
        }
        return {name: values for name, values in read.items() if values}

    def _source(self, name: str) -> DataSource:
        """A tensor that has been switched off keeps its data, so all are noted."""
        key = self._form.key("inputs")
        st.session_state[key] = tuple(dict.fromkeys((*st.session_state.get(key, ()), name)))
        return self._source_for(name)

    @property
    def _all_sources(self) -> dict[str, DataSource]:
        names = st.session_state.get(self._form.key("inputs"), ())
        return {name: self._source_for(name) for name in names}

    def _snapshot(self) -> dict[str, Any]:
        form = self._form
        return {
            "page": form.page,
            "example": self.example,
            "seed": st.session_state.get(form.key("seed")) or 0,
            "form": form.snapshot(),
            "choices": {k: st.session_state[k] for k in self._choices if st.session_state.get(k)},
            "data": {name: source.snapshot() for name, source in self._all_sources.items()},
        }

    def _reset(self) -> None:
        first = next(iter(self._samples))
        st.session_state.update({self._form.key("example"): first, self._form.key("seed"): 0})
        self._load_example()

    def _restore(self, state: dict[str, Any]) -> None:
        form = self._form
        stored(state, "page", str, [form.page])
        form.restore(stored(state, "form", dict))
        self._clear_data(form.read())
        if state.get("data", {}) is None:
            say_lost(
                "The sender's data was too large for a link. This is their descriptor with "
                "other values; ask them for the model file."
            )
        else:
            for name in stored(state, "data", dict):
                self._source(name).restore(stored(state["data"], name, dict))
        st.session_state[form.key("seed")] = stored(state, "seed", int, SEEDS)
        # Examples and tabs may be renamed; the link does not depend on them.
        if (example := stored(state, "example", str)) in self._samples:
            st.session_state[form.key("example")] = example
        for key, choice in stored(state, "choices", dict).items():
            if choice in list(self._choices.get(key, ())):
                st.session_state[key] = choice

    def _draw_sidebar(self, sources: Collection[DataSource]) -> None:
        form = self._form
        example_picker(self._samples, form.key("example"), self._load_example)
        descriptor, data, device = st.tabs(["Descriptor", "Data and upload", "Device"])
        with descriptor:
            note("These settings are named as in DirectML, Microsoft's library of operators.")
            form.draw()
        with data:
            for source in sources:
                with st.container():
                    source.draw()
            seed_picker(form.key("seed"))
        with device:
            device_picker()

    def _load_example(self) -> None:
        self._load(self._samples[self.example])

    def _load(self, sample: Sample) -> None:
        self._form.load(sample.desc)
        self._clear_data(sample.desc)
        for name, reader in self._readers(sample.desc).items():
            is_whole = reader.inputs[name].dtype.kind != "f"
            self._source(name).load(sample.inputs.get(name), is_whole=is_whole)

    def _clear_data(self, desc: OperatorDesc) -> None:
        for source in self._all_sources.values():
            source.load(None)
        st.session_state[self._form.key("inputs")] = tuple(self._readers(desc))


def show_faults(faults: Sequence[str], values: Mapping[str, Values], *, shows_last: bool) -> None:
    lead = "Showing the last valid result. " * shows_last
    for text in [lead + "".join(faults[:1]), *faults[1:]]:
        if text:
            caution(text.strip())
    for each in values.values():
        for warning in each.warnings:
            caution(warning)


def example_picker(names: Collection[str], key: str, load: Callable[[], None]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        label = "Start from an example"
        st.selectbox(label, [*names], key=key, on_change=load, persist_state="session")
        st.button("Reset", help="Return to the example", on_click=load)


def seed_picker(key: str) -> None:
    label = "Seed for random patterns"
    st.number_input(label, SEEDS[0], SEEDS[-1], key=key, persist_state="session")


def hand_over(page: str, sample: Sample) -> None:
    """The page opens on `sample` when it next runs."""
    st.session_state[f"{page}.handed"] = sample
