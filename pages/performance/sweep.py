"""Runs the sweeps of the Performance page, and lays out their results."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import streamlit as st

from gradview.bench.roofline import Roofline
from gradview.bench.size_series import SIZE_SERIES
from gradview.bench.sweep import NUMPY, PYTORCH, Point, sweep
from pages.common.messages import note, problem, table
from pages.performance.figures import Findings, figures
from pages.performance.lab import Lab, Progress, bench_on, is_measuring, lab
from pages.performance.settings import Measurement
from pages.performance.words import rows_of, verdicts
from pages.results.cards import show_cards
from pages.results.downloads import download

_MAIN_BUTTON: dict[str, Any] = {"type": "primary", "key": "performance.one"}
_OTHER_BUTTON: dict[str, Any] = {
    "help": "This times every operator in the sidebar, and takes a minute or two."
}


def sweeps(settings: Measurement) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, works, look in (
            (f"Measure {settings.work}", [settings.work], _MAIN_BUTTON),
            ("Measure all", [*SIZE_SERIES], _OTHER_BUTTON),
        ):
            start = partial(lab().start, partial(_measure, works, settings))
            st.button(label, on_click=start, disabled=is_measuring(), **look)
    if points := lab().sweeps.get(settings.device, {}).get(settings.work):
        _show(settings, points)
    else:
        _invite()


def _measure(works: Sequence[str], settings: Measurement, kept: Lab, report: Progress) -> None:
    benches = [bench_on(name) for name in (settings.device, *settings.others)]
    report(0.0, "Measuring the limits of memory and arithmetic")
    roofline = Roofline.of(benches[0])
    kept.rooflines[settings.device] = kept.rooflines.get(settings.device, roofline).raised_to(
        roofline
    )
    for done, work in enumerate(works):
        series, points = SIZE_SERIES[work], []
        for point in sweep(series, benches):
            points.append(point)
            share = (done + series.sizes.index(point.size) / len(series.sizes)) / len(works)
            report(share, f"{work}: {point.size:,} {series.unit}")
        kept.sweeps[settings.device] = kept.sweeps.get(settings.device, {}) | {work: tuple(points)}


def _invite() -> None:
    st.html(
        '<div class="gv-perf-empty"><strong>Nothing is measured yet</strong>'
        "<p>Press Measure to time this operator at up to ten sizes, on the device and in NumPy. "
        "The device is the processor that runs gradview's kernels. It takes about half a "
        "minute.</p><p>You then see from which size the device is faster, with and without "
        "copying the data, and how close it comes to its own limit.</p></div>"
    )


def _show(settings: Measurement, points: Sequence[Point]) -> None:
    runners = list(dict.fromkeys(point.runner for point in points))
    rivals = sorted(
        (name for name in runners if name != settings.device),
        key=lambda name: (name != PYTORCH, name != NUMPY),
    )
    rival = rivals[0]
    if len(rivals) > 1:
        rival = st.sidebar.selectbox("Compare with", rivals, key="performance.rival")
    series, roofline = SIZE_SERIES[settings.work], lab().rooflines[settings.device]
    findings = Findings(settings.work, settings.device, rival, points, roofline)

    for point in points:
        if fault := point.wrong:
            problem(f"{point.runner} was wrong at {point.size:,} {series.unit}: {fault}")
    show_cards(*verdicts(findings))
    figures(findings, lab().sweeps[settings.device])
    with st.expander("The numbers"):
        table(rows_of(findings))
        data = {"work": settings.work, "unit": series.unit, "points": list(map(asdict, points))}
        download("Download (.json)", "sweep.json", json.dumps(data, indent=1).encode())
    with st.expander("The NumPy code that was timed"):
        note("It computes in FLOAT32, and makes new arrays for its results, as is usual in NumPy.")
        st.code(series.numpy_source, "python")
