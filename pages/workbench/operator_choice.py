"""The choice of an operator, on the pages that take any."""

import streamlit as st

from gradview.core.catalogue import families, named
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc, Sample, operator_named, operator_types
from gradview.core.wording import quoted
from pages.common.address import kept_value
from pages.workbench.workbench import hand_over


def choose_operator(page: str, default: str) -> type[OperatorDesc]:
    return choose_operator_or_none(page, default) or operator_named(default)


def choose_operator_or_none(page: str, default: str | None) -> type[OperatorDesc] | None:
    operators, key = operator_types(), f"{page}.operator"
    widget = kept_value(key, "operator", default, _meant, write=lambda name: name, is_view=True)
    if handed := st.session_state.pop(f"{key}.handed", None):
        st.session_state[key] = handed
    name = st.sidebar.selectbox(
        "Operator",
        [name for family in families().values() for name in _plainest_first(family)],
        0 if st.session_state[key] else None,
        lambda name: f"{name} · {', '.join(operators[name].everyday_names)}",
        placeholder="Choose one, or type a name",
        filter_mode="contains",
        **widget,
    )
    return operators[name] if name else None


def _plainest_first(operators: list[type[OperatorDesc]]) -> list[str]:
    """So that "softmax" and Enter choose softmax, and not its logarithm."""
    return sorted((operator.operator_type for operator in operators), key=len)


def _meant(text: str) -> str:
    """A link may write an operator's name in any case, or give an everyday name such as matmul."""
    if not (found := named(text)):
        raise InputError(f"it names an operator that is not here, {quoted(text)}")
    return found[0].operator_type


def hand_to_operator(page: str, sample: Sample) -> None:
    """The page opens on `sample`, and so on its operator, when it next runs."""
    st.session_state[f"{page}.operator.handed"] = sample.desc.operator_type
    hand_over(f"{page}.{sample.desc.operator_type}", sample)
