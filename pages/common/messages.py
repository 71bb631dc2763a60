"""Messages that may quote a user's text. None of it is read as Markdown or HTML."""

import re
from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from gradview.core.catalogue import summary_of
from gradview.core.operator import OperatorDesc
from gradview.display.typesetting import tex_lines


def problem(text: str) -> None:
    st.html(f'<p class="gv-message gv-problem" role="alert">{escape(text)}</p>')


def caution(text: str) -> None:
    st.html(f'<p class="gv-message gv-caution" role="status">{escape(text)}</p>')


def advice(text: str) -> None:
    """Our own text, in which `commands` are set as code."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    st.html(f'<p class="gv-message gv-caution" role="status">{marked}</p>')


def note(text: str) -> None:
    st.html(f'<p class="gv-note">{escape(text)}</p>')


def heading(title: str, lead: str) -> None:
    st.html(f'<header class="gv-heading"><h1>{escape(title)}</h1><p>{escape(lead)}</p></header>')


def formula(operator: type[OperatorDesc]) -> None:
    """A plain sentence, and then the formula."""
    with st.container(key="gv-definition", gap=None):
        st.html(f"<p>{escape(summary_of(operator))}</p>")
        st.markdown("\n\n".join(rf"$\displaystyle {line}$" for line in tex_lines(operator.formula)))


def table(rows: Sequence[Mapping[str, str]]) -> None:
    """Without the columns that are empty."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    header = "".join(f"<th>{escape(name)}</th>" for name in columns)
    lines = ("".join(f"<td>{escape(row[name])}</td>" for name in columns) for row in rows)
    html_table(f"<tr>{header}</tr><tr>{'</tr><tr>'.join(lines)}</tr>")


def html_table(rows: str) -> None:
    """On a narrow screen it scrolls sideways, also by keyboard."""
    st.html(f'<div class="gv-wide" tabindex="0"><table class="gv-table">{rows}</table></div>')


def plain(text: str) -> str:
    """For a widget's label, which Streamlit reads as Markdown."""
    escaped = re.sub(r"([!-/:-@[-`{-~])", r"\\\1", " ".join(text.split()))
    # Streamlit finds emoji codes, arrows and addresses after the escapes are gone.
    return re.sub(r"(\\[:@-]|(?<=www)\\\.)", "\u2060\\1\u2060", escaped)
