"""The parts of the sidebar that tasks share, and the settings in the URL."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from html import escape
from typing import Any, Generic, TypeVar

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import quoted
from gradview.training.pictures import Picture
from gradview.training.settings import MAX_SEED, MAX_STEPS, AnySettings
from pages.common.address import kept_value
from pages.common.device_picker import device_picker
from pages.common.messages import note
from pages.common.uploads import Uploads
from pages.train.view import picture_url

S = TypeVar("S", bound=AnySettings)


class SettingsForm(Generic[S]):
    """Keeps each field of `defaults` that is not `fixed` in the URL, and draws its widget."""

    def __init__(self, key: str, defaults: S, fixed: Collection[str]) -> None:
        self._defaults: S = defaults
        self._kept: dict[str, dict[str, Any]] = {
            name: kept_value(f"{key}.{name}", name, default, partial(self._parsed, name))
            for name, default in asdict(defaults).items()
            if name not in fixed
        }

    @property
    def settings(self) -> S:
        chosen = {name: st.session_state[kept["key"]] for name, kept in self._kept.items()}
        return replace(self._defaults, **chosen)

    def slider(self, name: str, label: str, usual: Sequence[float], about: str) -> None:
        state = st.session_state
        key = self._kept[name]["key"]
        # A link may name a value that the slider lacks.
        values = sorted({*state.get(f"{key}s", usual), state[key]})
        state[f"{key}s"] = values
        st.select_slider(
            label, values, format_func=lambda value: f"{value:g}", help=about, **self._kept[name]
        )

    def pills(self, name: str, label: str, titles: Mapping[str, str], about: str = "") -> None:
        st.pills(
            label,
            list(titles),
            format_func=titles.__getitem__,
            required=True,
            help=about or None,
            **self._kept[name],
        )

    def descent(
        self,
        rates: Sequence[float],
        moved: str,
        about_seed: str,
        more_steps: int,
        about_rate: str = "",
    ) -> None:
        about_rate = about_rate or (
            f"This is about how far each {moved} moves in one step. The steps follow Adam, a "
            "kind of gradient descent that evens out large and small gradients."
        )
        self.slider(
            "learning_rate",
            "Learning rate",
            rates,
            f"{about_rate} Try both ends to see what goes wrong. The last fifth of the steps are "
            f"five times shorter, so that the {moved}s settle.",
        )
        left, right = st.columns(2)
        left.number_input("Steps", 1, MAX_STEPS, step=more_steps, **self._kept["steps"])
        about = f"{about_seed} The same seed gives the same run, however you pause it."
        right.number_input("Seed", 0, MAX_SEED, help=about, **self._kept["seed"])

    def _parsed(self, name: str, text: str) -> Any:
        kind = type(getattr(self._defaults, name))
        try:
            value = kind(text)
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"{name} must be {wanted}, got {quoted(text)}") from None
        return getattr(replace(self._defaults, **{name: value}), name)


def show_picture(picture: Picture, title: str = "", marks_middle: bool = False) -> None:
    mark = ""
    if marks_middle:
        (height, width), (rows, columns) = picture.values.shape[1:], picture.held_out
        inset = f"{rows.start / height:.2%} {columns.start / width:.2%}"
        mark = f'<span style="inset: {inset}"><b>test area</b></span>'
    st.html(
        f'<p class="gv-train-label">{escape(title)}</p>'
        * bool(title)
        + f'<div class="gv-train-split"><img alt="{escape(picture.note)}" '
        f'src="{picture_url(picture.values)}">{mark}</div>'
    )
    note(picture.note)


def close_sidebar(*uploads: Uploads) -> None:
    with st.sidebar:
        device_picker()
        note("Changing a setting starts a new run. Undo brings the last one back.")
    for each in uploads:
        each.require_present()
