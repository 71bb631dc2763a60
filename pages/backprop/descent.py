"""The settings of gradient descent on the Backprop page, and the losses of its steps so far."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from gradview.backprop.circuit import Circuit
from gradview.backprop.descent import learnable, usually_learned
from gradview.backprop.run import BackpropRun
from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import Array
from gradview.core.wording import quoted
from pages.backprop.place import PAGE
from pages.common.link_values import stored, stored_list
from pages.common.messages import plain

_RATE, _CHOSEN, _LOSSES = (f"{PAGE}.descent.{name}" for name in ("rate", "chosen", "losses"))
_MOST_LOSSES = 100


def reset(learning_rate: float) -> None:
    st.session_state.update({_RATE: learning_rate, _CHOSEN: None, _LOSSES: (0, [])})


def learning_rate() -> float:
    return float(st.session_state[_RATE])


def set_learning_rate(text: str) -> None:
    try:
        rate = float(parse_number(text))
    except (InputError, OverflowError):
        rate = math.nan
    if not 0 < rate < math.inf:
        raise InputError(f"The learning rate must be a number above 0, got {quoted(text)}.")
    st.session_state[_RATE] = rate


def learned(circuit: Circuit) -> list[str]:
    """The visitor's choice, as long as the computation has those inputs."""
    chosen = st.session_state[_CHOSEN] or ()
    return [name for name in learnable(circuit) if name in chosen] or usually_learned(circuit)


def losses_up_to(run: BackpropRun) -> list[float]:
    """The losses before this run's, if it was reached by steps and nothing else has changed."""
    mark, losses = st.session_state[_LOSSES]
    return list(losses) if mark == _mark_of(run.circuit, run.given) else []


def note_step(before: BackpropRun, moved: Mapping[str, Array]) -> None:
    losses = [*losses_up_to(before), before.loss][-_MOST_LOSSES:]
    st.session_state[_LOSSES] = (_mark_of(before.circuit, {**before.given, **moved}), losses)


def draw_choice(circuit: Circuit) -> None:
    key = f"{_CHOSEN}.widget"
    st.session_state[key] = learned(circuit)
    st.pills(
        "Inputs that gradient descent moves",
        learnable(circuit),
        selection_mode="multi",
        format_func=plain,
        key=key,
        on_change=lambda: st.session_state.update({_CHOSEN: list(st.session_state[key])}),
    )


def snapshot() -> dict[str, Any]:
    mark, losses = st.session_state[_LOSSES]
    chosen = list(st.session_state[_CHOSEN] or ())
    return {
        "rate": repr(learning_rate()),
        "chosen": chosen,
        "mark": mark,
        "losses": [*map(repr, losses)],
    }


def restore(state: dict[str, Any]) -> None:
    set_learning_rate(stored(state, "rate", str))
    losses = [float(parse_number(text)) for text in stored_list(state, "losses", str)]
    st.session_state[_LOSSES] = (stored(state, "mark", int), losses[-_MOST_LOSSES:])
    st.session_state[_CHOSEN] = stored_list(state, "chosen", str)


def _mark_of(circuit: Circuit, given: Mapping[str, Array]) -> int:
    texts = "".join(stage.written() for stage in circuit.stages)
    # Numbers pass through text, which may lose the sign of a 0 or a NaN.
    arrays = (np.where(np.isnan(each), np.nan, each + 0) for each in given.values())
    return zlib.crc32(b"".join([texts.encode(), *(each.tobytes() for each in arrays)]))
