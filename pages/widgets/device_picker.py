"""The visitor's choice of device."""

import streamlit as st

from gradview.runtime.device import Device
from gradview.runtime.selection import REFERENCE, choose_device, list_devices

_KEY = "device"


@st.cache_resource(show_spinner="Trying the OpenCL devices. This is slow only the first time.")
def _choices() -> list[str]:
    default = choose_device(None)
    working = [info.name for info in list_devices() if not info.problem]
    return list(
        dict.fromkeys([REFERENCE if default.is_reference else default.name, *working, REFERENCE])
    )


def chosen_device() -> Device:
    return choose_device(st.session_state.get(_KEY) or _choices()[0])


def has_no_device() -> bool:
    return _choices() == [REFERENCE]


def device_picker() -> None:
    st.selectbox(
        "Run on",
        _choices(),
        format_func=lambda name: "NumPy reference" if name == REFERENCE else name,
        key=_KEY,
        persist_state="session",
    )
