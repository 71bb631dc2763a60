"""The editor that editor.js draws for a kernel's text."""

from collections.abc import Mapping, Sequence

import streamlit as st

from pages.common.loader import mount
from pages.validate.draft import Draft

KEY = "validate.editor"
# A line, "error" or "warning", and a message.
Mark = tuple[int, str, str]
# By the name that its press has: a button's label and its tip.
_BUTTONS = {
    "check": ("Run the kernel", "Check the kernel on this case (Ctrl+Enter)"),
    "sweep": ("Sweep awkward cases", "Check the kernel on many other cases"),
}


def editor(
    draft: Draft,
    marks: Sequence[Mark],
    *,
    can_run: bool,
    checked: str,
    key: str = KEY,
    buttons: Mapping[str, tuple[str, str]] = _BUTTONS,
    gap: tuple[str, str] | None = None,
) -> None:
    """The marks are about the text `checked`. `gap` has the two lines around a part to tint."""
    data = {
        "text": draft.text,
        "revision": draft.revision,
        "marks": marks,
        "checked": checked if marks else None,
        "canRun": can_run,
        "buttons": buttons,
        "gap": gap,
    }
    mount(
        "validate/editor",
        data,
        key=key,
        style="validate/editor",
        on_draft_change=lambda: draft.receive(st.session_state[key].get("draft")),
        on_press_change=lambda: draft.receive(st.session_state[key].get("press")),
    )
