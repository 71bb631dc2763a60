"""The kernel's text, and the editor that editor.js draws for it."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import streamlit as st

from pages.common.loader import mount

KEY = "validate.editor"
_PRESS_LASTS_S = 30


@dataclass(frozen=True)
class Press:
    """A press of "check" or "sweep", with the text that was on screen."""

    button: str
    text: str
    time: float = field(default_factory=monotonic)


@dataclass
class Draft:
    """The editor's text. Whatever a user wrote goes to `earlier` before it is replaced."""

    text: str = ""
    operator: str = ""
    # Where the text began: "starter", "gallery", "earlier" or "link".
    origin: str = "starter"
    loaded: str = ""
    # The browser takes the server's text only when this changes, so typing is never overwritten.
    revision: str = ""
    # Each text with the operator that it was written for.
    earlier: dict[str, str] = field(default_factory=dict)
    # The texts that began in a link. They keep their warning when they are loaded again.
    linked: set[str] = field(default_factory=set)
    _press: Press | None = None

    @property
    def is_own(self) -> bool:
        return self.text != self.loaded or self.origin in ("earlier", "link")

    def load(self, text: str, operator: str, origin: str) -> None:
        if self.is_own:
            self._keep(self.text)
        self.text = self.loaded = text
        self.operator, self.origin, self.revision = operator, origin, uuid.uuid4().hex

    def receive(self, sent: Any) -> None:
        """Takes the browser's text and any press. What was typed before a `load` is only kept."""
        if not isinstance(sent, Mapping) or not isinstance(sent.get("text"), str):
            return
        text = sent["text"].encode(errors="replace").decode()
        if sent.get("revision") != self.revision:
            self._keep(text)
            return
        self.text = text
        if "button" in sent:
            self._press = Press(str(sent["button"]), text)

    def take_press(self) -> Press | None:
        """A press counts once, and not after the visitor has been elsewhere."""
        press, self._press = self._press, None
        return press if press and monotonic() - press.time < _PRESS_LASTS_S else None

    def _keep(self, text: str) -> None:
        if self.origin == "link":
            self.linked.add(text)
        if text.strip():
            self.earlier.setdefault(text, self.operator)


def editor(
    draft: Draft, marks: Sequence[tuple[int, str, str]], *, can_run: bool, checked: str
) -> None:
    """Each mark is a line, "error" or "warning", and a message, about the text `checked`."""
    data = {
        "text": draft.text,
        "revision": draft.revision,
        "marks": marks,
        "checked": checked if marks else None,
        "canRun": can_run,
    }
    mount(
        "validate/editor",
        data,
        key=KEY,
        style="validate/editor",
        on_draft_change=lambda: draft.receive(st.session_state[KEY].get("draft")),
        on_press_change=lambda: draft.receive(st.session_state[KEY].get("press")),
    )
