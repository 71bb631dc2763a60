"""The visitor's choice of device."""

import streamlit as st

from gradview.core.errors import InputError
from gradview.runtime.device import Device
from gradview.runtime.selection import REFERENCE, choose_device, possible_devices
from pages.common.messages import caution

_KEY = "device"


@st.cache_resource(show_spinner="Trying the OpenCL devices. This is slow only the first time.")
def default_device() -> Device:
    return choose_device(None)


def chosen_device() -> Device:
    default = default_device()
    try:
        return choose_device(name) if (name := st.session_state.get(_KEY)) else default
    except InputError as unusable:  # it was offered before it had been tried
        caution(f"{unusable}. Running on {default.name} instead.")
        return default


def has_no_device() -> bool:
    return default_device().is_reference and not possible_devices()


def device_picker() -> None:
    default = default_device()
    names = [REFERENCE if default.is_reference else default.name, *possible_devices(), REFERENCE]
    st.selectbox(
        "Run on",
        list(dict.fromkeys(names)),
        format_func=lambda name: "NumPy reference" if name == REFERENCE else name,
        key=_KEY,
        persist_state="session",
    )
