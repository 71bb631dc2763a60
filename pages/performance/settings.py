"""The Performance page's sidebar."""

from dataclasses import dataclass

import streamlit as st

from gradview.bench.size_series import SIZE_SERIES
from gradview.runtime.selection import list_devices
from pages.common.address import kept_value, one_of
from pages.common.device_picker import default_device
from pages.common.messages import note


@dataclass(frozen=True)
class Measurement:
    work: str
    # The device that the verdicts are about, and others that are timed beside it.
    device: str
    others: tuple[str, ...]


@st.cache_resource(show_spinner="Trying the OpenCL devices. This is slow only the first time.")
def _working_devices() -> list[str]:
    names = [d.name for d in list_devices() if not d.problem and d.kind != "simulator"]
    return sorted(names, key=lambda name: name != default_device().name)


def sidebar(is_for_sweeps: bool) -> Measurement | None:
    """None if there is no device to time."""
    if not (devices := _working_devices()):
        return None
    with st.sidebar:
        works = list(SIZE_SERIES)
        kept = kept_value(
            "performance.work", "work", works[0], one_of(works, "an operator"), is_view=True
        )
        work = st.radio("Operator to time", works, disabled=not is_for_sweeps, **kept)
        note(SIZE_SERIES[work].summary)
        device = st.selectbox("Device", devices, key="performance.device", persist_state="session")
        rest = [name for name in devices if name != device]
        others = [
            name
            for name in rest
            if is_for_sweeps
            and st.checkbox(f"Also time {name}", key=f"performance.{name}", persist_state="session")
        ]
    return Measurement(work, device, tuple(others))
