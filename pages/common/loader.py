"""Puts a JavaScript module on the page. loader.js says what the module must export."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from gradview.core.paths import PAGES
from pages.common.server import STATIC_URL

_component = st.components.v2.component(
    "gradview", js=(PAGES / "common/loader.js").read_text("utf-8"), isolate_styles=False
)


def mount(
    module: str,
    content: Any,
    *,
    key: str,
    style: str | None = None,
    helpers: Sequence[str] = (),
    **callbacks: Callable[[], object],
) -> None:
    """Files go by their path under `pages/`, without the suffix."""
    # As text, or Streamlit imports pandas to see whether any part is a table.
    data = {"modules": [module, *helpers], "style": style, "content": json.dumps(content)}
    options: dict[str, Any] = callbacks
    _component(key=key, data=data | {"staticUrl": STATIC_URL}, **options)
