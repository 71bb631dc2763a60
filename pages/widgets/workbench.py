"""The frame of a gradient page: examples, descriptor and data in the sidebar, and their study."""

from collections.abc import Callable, Sequence
from typing import cast

import streamlit as st

from gradview.descriptors.operator import GradientDesc, Sample
from gradview.explain.study import Study
from widgets.data_source import DataSource
from widgets.descriptor_form import DescriptorForm
from widgets.device_picker import chosen_device, device_picker
from widgets.messages import caution
from widgets.session import last_remembered, remembered


class Workbench:
    def __init__(
        self, form: DescriptorForm, samples: Sequence[Sample], x: DataSource, dy: DataSource
    ) -> None:
        self._form, self._x, self._dy = form, x, dy
        self._samples = {sample.name: sample for sample in samples}
        self.x_is_picture = False

    def study(self, draw_form: Callable[[], None]) -> Study:
        """Draws the sidebar. While an entry is wrong, the last valid study stays on screen."""
        form = self._form
        if form.key("example") not in st.session_state:
            st.session_state[form.key("example")] = next(iter(self._samples))
            self._load_example()

        device = chosen_device()
        desc = cast(GradientDesc | None, form.read())
        x = dy = None
        if desc:
            seed = st.session_state.get(form.key("seed")) or 0
            x = self._x.read(desc.forward().inputs["InputTensor"], seed)
            dy = self._dy.read(desc.inputs["InputGradientTensor"], seed)
        with st.sidebar:
            self._draw_sidebar(draw_form)

        banner = st.container()
        if desc and x and dy:
            self.x_is_picture = x.is_picture
            key = (desc, x.origin, dy.origin, device.name)
            with banner, st.spinner("Computing on the device and on the CPU"):
                return remembered(form.page, key, lambda: Study(desc, x.array, dy.array, device))
        with banner:
            place, fault = (
                ("Descriptor", form.error) if form.error else ("Data", self._data_fault())
            )
            caution(f"Showing the last valid result. Under {place} in the sidebar: {fault}")
        study = last_remembered(form.page)
        if not isinstance(study, Study):
            st.stop()
        return study

    def _data_fault(self) -> str:
        return next(f"{data.name}: {data.error}" for data in (self._x, self._dy) if data.error)

    def _draw_sidebar(self, draw_form: Callable[[], None]) -> None:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.selectbox(
                "Start from an example",
                self._samples,
                key=self._form.key("example"),
                on_change=self._load_example,
                persist_state="session",
            )
            st.button("Reset", help="Return to the example", on_click=self._load_example)
        descriptor, data, device = st.tabs(["Descriptor", "Data and upload", "Device"])
        with descriptor:
            draw_form()
        with data:
            with st.container():
                self._x.draw()
            with st.container():
                self._dy.draw()
            st.number_input(
                "Seed for random patterns",
                min_value=0,
                max_value=2**32 - 1,
                key=self._form.key("seed"),
                persist_state="session",
            )
        with device:
            device_picker()

    def _load_example(self) -> None:
        sample = self._samples[st.session_state[self._form.key("example")]]
        self._form.load(sample.desc)
        self._x.load(sample.inputs.get("InputTensor"))
        self._dy.load(sample.inputs.get("InputGradientTensor"))
