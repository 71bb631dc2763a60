"""The Train page's sidebar, and the settings in its URL."""

from dataclasses import asdict
from html import escape
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import quoted
from gradview.training.pictures import LONGEST_SIDE, Picture, bundled_picture, read_picture
from gradview.training.settings import MAX_SEED, MAX_STEPS, TASK_NAMES, Settings
from pages.common.address import arrived_with, show_in_address
from pages.common.device_picker import device_picker
from pages.common.messages import caution, note, problem
from pages.train.view import picture_url

_RATES = (0.00005, 0.0005, 0.002, 0.005, 0.02, 0.05, 0.5, 5.0)
_DEFAULTS = asdict(Settings())


def sidebar() -> tuple[Settings, Picture]:
    with st.container():
        _follow_link()
    with st.sidebar:
        task = st.segmented_control(
            "Task",
            TASK_NAMES,
            format_func=str.title,
            required=True,
            width="stretch",
            **_kept("task"),
        )
        rate = st.select_slider(
            "Learning rate",
            sorted({*_RATES, st.session_state.get("train.linked_rate", _RATES[0])}),
            format_func=lambda rate: f"{rate:g}",
            help="About how far Adam moves each weight in one step. Try 0.5 to see a run diverge. "
            "The last fifth of the steps use a fifth of it, so that the weights settle.",
            **_kept("learning_rate"),
        )
        left, right = st.columns(2)
        steps = left.number_input("Steps", 1, MAX_STEPS, step=100, **_kept("steps"))
        seed = right.number_input(
            "Seed",
            0,
            MAX_SEED,
            help="Decides the first weights, the patches and the noise. The same seed gives the "
            "same run, however you pause it.",
            **_kept("seed"),
        )
        picture = _picture()
        device_picker()
        note("Changing a setting starts a new run.")
        settings = Settings(task, steps, rate, seed)
        show_in_address({name: str(value) for name, value in asdict(settings).items()})
    return settings, picture


def _kept(name: str) -> dict[str, Any]:
    key = f"train.{name}"
    st.session_state.setdefault(key, _DEFAULTS[name])
    return {"key": key, "persist_state": "session"}


def _follow_link() -> None:
    texts = {name: text for name in _DEFAULTS if (text := arrived_with(name)) is not None}
    if not texts:
        return
    try:
        linked = Settings(**{name: _parsed(name, text) for name, text in texts.items()})
    except InputError as error:
        caution(f"This link cannot be used: {error}. The defaults are shown instead.")
        return
    st.session_state["train.linked_rate"] = linked.learning_rate
    for name, value in asdict(linked).items():
        st.session_state[f"train.{name}"] = value


def _parsed(name: str, text: str) -> Any:
    kind = type(_DEFAULTS[name])
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"{name} must be {wanted}, got {quoted(text)}") from None


def _picture() -> Picture:
    """An upload is kept apart from its widget, which forgets it when the page is left."""
    state, preview = st.session_state, st.container()
    key = f"train.upload.{state.get('train.uploads', 0)}"
    st.file_uploader(
        "Your own picture",
        key=key,
        on_change=_take_upload,
        args=(key,),
        help=f"A PNG or a JPEG. It is shrunk to {LONGEST_SIDE} pixels if it is larger. "
        "A link to this page holds the settings, but not your picture.",
    )
    picture: Picture = state.get("train.picture") or bundled_picture()
    with preview:
        st.html(_split_figure(picture))
        note(picture.note)
        if "train.picture" in state:
            st.button("Use the bundled picture", on_click=state.pop, args=("train.picture", None))
        if refusal := state.pop("train.refusal", None):
            problem(refusal)
    return picture


def _take_upload(key: str) -> None:
    state = st.session_state
    if not (upload := state.get(key)):
        return
    state["train.uploads"] = state.get("train.uploads", 0) + 1
    try:
        picture = read_picture(upload.getvalue())
        state["train.picture"] = Picture(picture.values, f"{upload.name}: {picture.note}")
    except InputError as error:
        state["train.refusal"] = f"{upload.name}: {error}. The picture has not changed."


def _split_figure(picture: Picture) -> str:
    height, width = picture.values.shape[1:]
    rows, columns = picture.held_out
    inset = f"{rows.start / height:.2%} {columns.start / width:.2%}"
    return (
        f'<div class="gv-train-split"><img alt="{escape(picture.note)}" '
        f'src="{picture_url(picture.values)}"><span style="inset: {inset}">held out</span></div>'
    )
