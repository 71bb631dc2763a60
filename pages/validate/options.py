"""How a kernel is to be run."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import quoted
from gradview.validate.kernel import deep_check_problem
from pages.common.link_values import stored
from pages.common.messages import advice
from pages.validate.case import stored_text

_KEY, _REVISION = "validate.options", "validate.options.revision"
_SECONDS = range(1, 61)


@dataclass(frozen=True)
class Options:
    global_size: str = ""
    local_size: str = ""
    seconds: int = 10
    deep: bool = False
    all_devices: bool = False

    @property
    def launch(self) -> dict[str, Any]:
        """The keywords that a check and a sweep share."""
        return {
            "global_size": _work_size(self.global_size, "global"),
            "local_size": _work_size(self.local_size, "local"),
            "time_limit_s": self.seconds,
        }


def _work_size(text: str, kind: str) -> list[int] | None:
    try:
        words = text.replace("×", " ").replace("x", " ").replace(",", " ").split()
        return [int(word) for word in words] or None
    except ValueError:
        raise InputError(f"the {kind} size needs whole numbers, got {quoted(text)}") from None


@st.cache_resource(show_spinner=False)
def _deep_check_problem() -> str | None:
    return deep_check_problem()


def chosen_options() -> Options:
    options: Options = st.session_state.get(_KEY, Options())
    return options


def set_options(options: Options) -> None:
    """The widgets get new keys: in a closed popover they would keep, and send, their old values."""
    st.session_state[_KEY] = replace(options, deep=options.deep and not _deep_check_problem())
    st.session_state[_REVISION] = st.session_state.get(_REVISION, 0) + 1


def stored_options(state: dict[str, Any]) -> Options:
    return Options(
        stored_text(state, "global_size"),
        stored_text(state, "local_size"),
        int(stored(state, "seconds", int, _SECONDS)),
        stored(state, "deep", bool),
        stored(state, "all_devices", bool),
    )


def draw_options() -> None:
    def widget(name: str) -> dict[str, Any]:
        key = f"{_KEY}.{st.session_state.get(_REVISION, 0)}.{name}"

        def take() -> None:
            st.session_state[_KEY] = replace(chosen_options(), **{name: st.session_state[key]})

        return {"key": key, "value": getattr(chosen_options(), name), "on_change": take}

    sizes = "One to three whole numbers, such as 16, 4."
    per_cell, free = "one work item for each output cell", "chosen for you"
    st.text_input("Global size", placeholder=per_cell, help=sizes, **widget("global_size"))
    st.text_input("Local size", placeholder=free, help=sizes, **widget("local_size"))
    st.number_input("Time limit in seconds", _SECONDS[0], _SECONDS[-1], **widget("seconds"))
    st.checkbox("Check and time a right kernel on all devices", **widget("all_devices"))
    missing = _deep_check_problem()
    label = "Deep check: bad reads and races, by line"
    st.checkbox(label, disabled=bool(missing), **widget("deep"))
    if missing:
        advice(f"{missing[0].upper()}{missing[1:]}.")
