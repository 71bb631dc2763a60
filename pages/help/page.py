"""The Help page: one page of the manual."""

import streamlit as st

from gradview.core.paths import PAGES
from pages.common.address import kept_value, one_of
from pages.common.loader import mount
from pages.common.messages import heading
from pages.common.places import HELP, MENU
from pages.help.topics import link_to, text_of, topics

_KEY = "help.topic"
_FIRST = {
    "Contents": HELP.guide,
    "Glossary": "glossary",
    "Walk-through: explore an operator": "guide/1-explore",
    "Walk-through: learn backpropagation": "guide/2-learn",
    "Walk-through: check a kernel": "guide/3-check",
}


def main() -> None:
    kept_value(_KEY, "topic", HELP.guide, one_of(topics(), "a topic"), is_view=True)
    st.html(PAGES / "help/page.css")
    title, _, text = text_of(st.session_state[_KEY]).partition("\n")
    heading(title.removeprefix("# "), "")
    with st.container(key="gv-manual"):
        st.markdown(text, unsafe_allow_html=True)
    mount("common/anchor", None, key="help.anchor")
    st.sidebar.markdown(_contents(), unsafe_allow_html=True)


def _contents() -> str:
    lines = ["**The manual**", *(f"- {link_to(topic, label)}" for label, topic in _FIRST.items())]
    for group, places in MENU.items():
        lines += [f"\n**{group}**", *(f"- {link_to(each.guide, each.name)}" for each in places)]
    return "\n".join(lines)


main()
