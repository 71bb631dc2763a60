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
    note(
        "A case is one operator or network at a size that real models use. These are the cases "
        "of the command “gradview bench”."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = st.text_input(
            "Cases whose name has these words",
            help="Try “gemm”, “pooling f16” or “training”. Leave it empty to run every case.",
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
        note("Each case takes a few seconds, and up to 3 GB of memory.")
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
        "“ms” is the time of one call in milliseconds. It leaves out the transfers, which copy the "
        "data to the device and back. “Of copy” compares the bytes that a case moves in a second "
        "with those of a plain copy. “Of peak” compares its arithmetic with the most that the "
        "device can do in FLOAT32. “Speed-up” says how many times as fast it is as the library "
        "or other case under “Against”. A geometric mean is the average that suits such ratios."
    )
    download("Download (.json)", "benchmark.json", json.dumps(data, indent=1).encode())
