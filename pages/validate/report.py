"""A check's findings in words: the verdict, the diagnosis and the worst cells."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import streamlit as st

from gradview.core.tensor import Array
from gradview.validate.report import ResultReport, Status, number_text
from pages.common.messages import note
from pages.validate.maps import report_maps

MARKS = {"right": ("good", "✓"), "undecided": ("unsure", "?"), "wrong": ("bad", "✗")}


def verdict(headline: str, status: Status, details: Iterable[str] = ()) -> None:
    state, mark = MARKS[status]
    lines = "".join(f"<p>{escape(detail)}</p>" for detail in details)
    title = f'<strong><span class="gv-mark gv-{state}">{mark}</span>{escape(headline)}</strong>'
    st.html(f'<div class="gv-verdict gv-verdict-{state}" role="status">{title}{lines}</div>')


def table(name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def row(tag: str, texts: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    body = "".join(row("td", texts) for texts in rows)
    st.html(f'<table class="gv-table gv-{name}">{row("th", header)}{body}</table>')


def result_details(report: ResultReport, inputs: Mapping[str, Array]) -> None:
    with st.container():
        if report.diagnosis:
            _diagnosis(report)
    report_maps(report, inputs)
    if report.worst:
        worst_cells(report)
    with st.expander("Errors and tolerance"):
        note(
            "Computers round, so each cell may be a little off. Its tolerance says how far. "
            "Σ|terms| is the sum of the absolute values that were added into the cell."
        )
        for name, errors in report.comparisons.items():
            note(
                f"The largest error in {name} is {errors.max_absolute_error:.3g}. "
                f"Tolerance: {errors.tolerance_rule}."
            )


def _diagnosis(report: ResultReport) -> None:
    found = "".join(
        f"<h3>{escape(each.heading)}</h3><p>{escape(each.cause)}</p>"
        f"<p>{'<b>To fix it:</b> ' * (each.kind != 'pattern')}{escape(each.fix)}</p>"
        for each in filter(None, (*report.explanations, report.nearest))
    )
    lead = "small" if report.mistakes and not report.would_pass else "p"
    st.html(f'<div class="gv-diagnosis"><{lead}>{escape(report.diagnosis)}</{lead}>{found}</div>')


def worst_cells(report: ResultReport) -> None:
    rows = (
        (
            f"{cell.tensor * (len(report.outputs) > 1)}{list(cell.index)}",
            number_text(cell.got),
            cell.sum or number_text(cell.expected),
        )
        for cell in report.worst
    )
    table("worst", ("Worst cells", "Yours", "Expected"), rows)
