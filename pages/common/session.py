"""Memory that belongs to one visitor."""

from collections.abc import Callable, Hashable
from typing import TypeVar, cast

import streamlit as st

T = TypeVar("T")


def remembered(slot: str, key: Hashable, compute: Callable[[], T]) -> T:
    """`compute()`, or its last result if `key` has not changed. A slot keeps one result."""
    kept = st.session_state.get(f"kept:{slot}")
    if kept is None or kept[0] != key:
        kept = st.session_state[f"kept:{slot}"] = (key, compute())
    return cast(T, kept[1])


def last_remembered(slot: str) -> object | None:
    kept = st.session_state.get(f"kept:{slot}")
    return kept[1] if kept else None
