"""Every operator as a card, by family or as a search finds them."""

from collections.abc import Iterable
from html import escape

import streamlit as st

from gradview.core.catalogue import families, search, summary_of
from gradview.core.operator import OperatorDesc, operator_types
from gradview.core.paths import PAGES
from gradview.core.wording import counted, quoted
from pages.common.address import kept_value
from pages.common.messages import heading, note

_MOST_LETTERS = 100


def gallery() -> None:
    st.html(PAGES / "operators/gallery.css")
    heading(
        "Operators",
        f"An operator is one step of a network. Choose any of DirectML's {len(operator_types())} "
        "to see which cells make which.",
    )
    widget = kept_value(
        "operators.search",
        "q",
        "",
        lambda text: text[:_MOST_LETTERS],
        write=lambda text: text or None,
        is_view=True,
    )
    words = st.text_input(
        "Search the operators",
        max_chars=_MOST_LETTERS,
        placeholder="Search: matmul, layer norm, concat, backward…",
        label_visibility="collapsed",
        icon=":material/search:",
        live=True,
        **widget,
    ).strip()
    found = search(words) if words else []
    if found:
        note(f"{quoted(words)} finds {counted(len(found), 'operator')}.")
        st.html(_cards(found))
        return
    if words:
        note(f"{quoted(words)} finds no operator, so here are all of them.")
    grouped = families()
    sections = (
        f'<section style="--cards: {len(grouped[family])}">'
        f'<h2 id="family-{number}">{escape(family)}</h2>{_cards(grouped[family])}</section>'
        for number, family in enumerate(grouped)
    )
    st.html(f'<div class="gv-families">{"".join(sections)}</div>')
    index = (
        f'<li><a href="#family-{number}">{escape(family)}</a> {len(grouped[family])}</li>'
        for number, family in enumerate(grouped)
    )
    st.sidebar.html(f'<ul class="gv-family-index" aria-label="Families">{"".join(index)}</ul>')


def _cards(operators: Iterable[type[OperatorDesc]]) -> str:
    cards = (
        f'<a href="operators?operator={(name := operator.operator_type)}">'
        f"<b>{name.replace('_', '_<wbr>')}</b>"
        f"<small>{escape(', '.join(operator.everyday_names))}</small>"
        f"<span>{escape(summary_of(operator).partition('. ')[0].removesuffix('.'))}.</span></a>"
        for operator in operators
    )
    return f'<div class="gv-gallery">{"".join(cards)}</div>'
