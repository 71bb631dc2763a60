"""How a page declares what is to be kept, and how that reaches the address bar."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import quoted
from pages.common.history import Texts
from pages.common.keeper import Part
from pages.common.loader import mount
from pages.common.visit import current_visit

T = TypeVar("T")


def keep(part: Part) -> None:
    """Call it in every run, before the part's widgets and before any long work."""
    current_visit().keeper.keep(part)


def kept_value(
    key: str,
    parameter: str,
    default: T,
    parse: Callable[[str], T],
    *,
    write: Callable[[T], str | None] = str,
    is_view: bool = False,
) -> dict[str, Any]:
    """Keeps one value as a readable parameter. Gives the options for the widget that sets it."""
    state = st.session_state
    keep(
        Part(
            key,
            parameter,
            lambda: write(state.get(key, default)),
            lambda text: state.update({key: parse(text)}),
            lambda: state.update({key: default}),
            is_plain=True,
            view=is_view,
        )
    )
    return {"key": key, "persist_state": "session"}


def one_of(options: Collection[T], noun: str) -> Callable[[str], T]:
    """A `parse` for `kept_value`."""

    def parse(text: str) -> T:
        for option in options:
            if str(option).casefold() == text.casefold():
                return option
        raise InputError(f"it names {noun} that is not here, {quoted(text)}")

    return parse


def arrived_with(parameter: str) -> str | None:
    """A parameter of a link that has just been opened, if no part has taken it."""
    return current_visit().keeper.arrival.get(parameter)


def is_opening_a_link() -> bool:
    """For `restore`: whether the state may be someone else's."""
    return current_visit().keeper.is_opening_a_link


def say_lost(text: str) -> None:
    current_visit().keeper.say_lost(text)


def revision() -> int:
    """For the key of a widget that would hold on to its own value when a part is opened."""
    return current_visit().keeper.revision


def show_in_address(parameters: Texts, key: str) -> None:
    keeper = current_visit().keeper
    content = {
        "parameters": parameters,
        "visit": keeper.name,
        "hasHeard": keeper.has_heard_from_browser,
        "histories": keeper.report(),
        "number": keeper.reports,
    }
    mount(
        "common/address",
        content,
        key=key,
        # The early address may be gone when its answer comes. The browser then answers again.
        on_memory_change=lambda: keeper.hear(st.session_state.get(key, {}).get("memory")),
    )
