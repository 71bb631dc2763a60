"""Runs the cases of `gradview bench` from the Performance page."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from gradview.bench import report
from gradview.bench.cases import Benchmark, cases_matching
from gradview.bench.runner import Result
from gradview.core.errors import InputError
from gradview.core.wording import counted
from pages.common.messages import note, problem, table
from pages.performance.lab import Lab, Progress, bench_on, is_measuring, lab
from pages.results.downloads import download


def suite(device: str, filter_widget: dict[str, Any]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", key="performance_controls"):
        words = st.text_input(
            "Cases whose name has these words",
            help="Such as “gemm”, “pooling f16” or “training”. Empty means all.",
            width=280,
            **filter_widget,
        )
        try:
            cases, fault = cases_matching(words), None
        except InputError as error:
            cases, fault = [], str(error)
        label = f"Run {counted(len(cases), 'case')}"
        st.button(
            label,
            type="primary",
            key="performance.run",
            on_click=partial(lab().start, partial(_run, cases, device)),
            disabled=not cases or is_measuring(),
        )
    if fault:
        problem(fault)
    _show(device)


def _run(cases: Sequence[Benchmark], device: str, kept: Lab, progress: Progress) -> None:
    bench = bench_on(device)
    results: list[Result] = []
    for case in cases:
        progress(len(results) / len(cases), case.name)
        results.append(bench.measure(case))
        kept.reports[device] = report.as_data(bench, results)


def _show(device: str) -> None:
    if not (data := lab().reports.get(device)):
        note("These are large: a case takes a few seconds, and up to 3 GB of memory.")
        return
    note(report.hardware(data))
    tables = (
        report.targets_table(data),
        report.families_table(data),
        report.cases_table(data["cases"]),
    )
    for rows in filter(None, tables):
        table(rows)
    note(
        "“Of copy” is a case's bytes per second as a share of a plain copy's. “Of peak” is its "
        "arithmetic as a share of the most that the device can do in FLOAT32. "
        "Transfers are not part of “ms”."
    )
    download("Download (.json)", "benchmark.json", json.dumps(data, indent=1).encode())
