"""The page's URL. The server reads it when a visitor arrives; the browser keeps it current."""

from collections.abc import Mapping

import streamlit as st

from pages.common.loader import mount


def note_arrival() -> None:
    """Call it at the start of every run. After the first, the URL only echoes the page."""
    is_first = "arrival" not in st.session_state
    st.session_state["arrival"] = st.query_params.to_dict() if is_first else {}


def arrived_with(parameter: str) -> str | None:
    value: str | None = st.session_state.get("arrival", {}).get(parameter)
    return value


def show_in_address(parameters: Mapping[str, str | None]) -> None:
    """Sets or removes parameters without adding to the browser's history."""
    mount("common/address", dict(parameters), key="address")
