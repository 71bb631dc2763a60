"""The Performance page."""

import streamlit as st

from gradview.runtime.advice import no_device_advice
from widgets.details import help_text
from widgets.messages import advice, heading, note
from widgets.performance_settings import sidebar
from widgets.performance_suite import suite
from widgets.performance_sweep import sweeps
from widgets.server import STATIC

CASES = "Benchmark cases"

st.html(STATIC / "performance.css")
heading("Performance", "How fast your devices are, and from which size they beat the CPU.")
if not (settings := sidebar(st.session_state.get("performance.tab") != CASES)):
    advice(no_device_advice())
    note("There is nothing to time until a device works.")
    st.stop()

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
        suite(settings.device)
else:
    with method:
        help_text("performance")
