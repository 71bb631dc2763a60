"""The Help page: one page of the manual."""

import streamlit as st

from gradview.core.paths import PAGES
from pages.common.address import kept_value, one_of
from pages.common.messages import heading
from pages.common.places import HELP, MENU
from pages.help.topics import link_to, text_of, topics

_KEY = "help.topic"


def main() -> None:
    kept_value(_KEY, "topic", HELP.guide, one_of(topics(), "a topic"), is_view=True)
    st.html(PAGES / "help/page.css")
    title, _, text = text_of(st.session_state[_KEY]).partition("\n")
    heading(title.removeprefix("# "), "")
    with st.container(key="gv-manual"):
        st.markdown(text, unsafe_allow_html=True)
    st.sidebar.markdown(_contents(), unsafe_allow_html=True)


def _contents() -> str:
    lines = ["**The manual**", f"- {link_to(HELP.guide, 'Contents')}"]
    lines.append(f"- {link_to('glossary', 'Glossary')}")
    for group, places in MENU.items():
        lines += [f"\n**{group}**", *(f"- {link_to(each.guide, each.name)}" for each in places)]
    return "\n".join(lines)


main()
