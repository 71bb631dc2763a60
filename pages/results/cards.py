"""Small cards of facts: in a row, or folded into one quiet line."""

from html import escape
from typing import NamedTuple

import streamlit as st

_MARKS = {"good": "✓", "bad": "✗", "none": "–", "waiting": "…"}


class Card(NamedTuple):
    name: str
    title: str
    verdict: str
    detail: str
    # One of `_MARKS`.
    state: str | None = None
    # What the quiet line says of it, where the verdict would not be clear without its title.
    brief: str | None = None

    @property
    def mark(self) -> str:
        state = self.state
        return f'<span class="gv-mark gv-{state}">{_MARKS[state]}</span>' if state else ""


def show_cards(*cards: Card) -> None:
    """For facts that are part of a page's idea."""
    st.html(_row(cards))


def show_diagnostics(*cards: Card) -> None:
    """One line that opens on the cards. If a check has failed, it is loud and open."""
    is_loud = any(card.state == "bad" for card in cards)
    briefs = "".join(
        f"<span>{card.mark}{escape(card.verdict if card.brief is None else card.brief)}</span>"
        for card in sorted(cards, key=lambda card: (card.state != "bad", card.state is None))
        if card.brief != ""
    )
    st.html(
        f'<details class="gv-diagnostics{" gv-loud" * is_loud}"{" open" * is_loud}>'
        f"<summary>{briefs}</summary>{_row(cards)}</details>"
    )


def _row(cards: tuple[Card, ...]) -> str:
    drawn = (
        f'<div class="gv-check gv-check-{card.name}"><small>{escape(card.title)}</small><strong>'
        f"{card.mark}{escape(card.verdict)}</strong><span>{escape(card.detail)}</span></div>"
        for card in cards
    )
    return f'<section class="gv-checks">{"".join(drawn)}</section>'
