"""The Performance page."""

import streamlit as st

from gradview.core.paths import PAGES
from gradview.runtime.advice import no_device_advice
from pages.common.address import kept_value
from pages.common.messages import advice, heading, note
from pages.common.work import PageEnds
from pages.performance.lab import follow_measurement, keep_measuring_in_mind
from pages.performance.settings import sidebar
from pages.performance.suite import suite
from pages.performance.sweep import sweeps
from pages.results.details import help_text

CASES = "Benchmark cases"

st.html(PAGES / "performance/page.css")
heading("Performance", "Time an operator on your device, and see when it beats NumPy or PyTorch.")
if not (settings := sidebar(st.session_state.get("performance.tab") != CASES)):
    advice(no_device_advice())
    note("There is nothing to time until a device works.")
    raise PageEnds

filter_widget = kept_value("performance.filter", "filter", "ResampleGrad", str)
keep_measuring_in_mind()
status = st.container()
by_size, cases, method = st.tabs(
    ["Time against size", CASES, "How it is measured"],
    key="performance.tab",
    on_change="rerun",
)
if by_size.open:
    with by_size:
        sweeps(settings)
elif cases.open:
    with cases:
        suite(settings.device, filter_widget)
else:
    with method:
        help_text("performance")
follow_measurement(status)
