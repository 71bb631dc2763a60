"""What the parts of the Workflow page share."""

import base64
from collections.abc import Sequence
from html import escape
from typing import Any, TypeVar

import streamlit as st

from gradview.core.tensor import Array
from gradview.workflow.pictures import Picture, picture_of

T = TypeVar("T")

OPERATORS = ("Resample", "Convolution", "Normalisation", "Activation")


def choice_in_url(label: str, options: Sequence[T], default: T, key: str, **look: Any) -> T:
    # An empty value in the URL clears even a required control. A second run puts the default back.
    if st.session_state.get(key, default) is None:
        st.session_state[key] = default
    chosen: T | None = st.segmented_control(
        label, options, default=default, required=True, key=key, bind="query-params", **look
    )
    if chosen is None:
        st.rerun()
    return chosen


def operator_names(fused: bool) -> list[str]:
    return [*OPERATORS[:2], "Normalisation + activation"] if fused else list(OPERATORS)


def picture_tag(source: Array | Picture, label: str) -> str:
    picture = source if isinstance(source, Picture) else picture_of(source)
    data = base64.b64encode(picture.png).decode()
    return f'<img alt="{escape(label)}" src="data:image/png;base64,{data}">'


def size_text(count: int) -> str:
    return f"{count / 1024:,.0f} KiB" if count >= 10_240 else f"{count:,} bytes"
