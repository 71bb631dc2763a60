"""Measurements are facts about the server's devices, so all visitors share them and take turns."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from gradview.bench.roofline import Roofline
from gradview.bench.runner import Bench
from gradview.bench.sweep import Point
from gradview.runtime.selection import choose_device
from pages.common.messages import caution

# A run that was just stopped may still be finishing its point.
_SECONDS_TO_WAIT = 10
# Takes the share that is done, and what is being measured.
Progress = Callable[[float, str], object]


@dataclass
class Lab:
    # Entries are replaced whole, so a visitor who reads one needs no lock.
    # Sweeps go by device, then by work. One that was stopped is not kept.
    sweeps: dict[str, dict[str, tuple[Point, ...]]] = field(default_factory=dict)
    rooflines: dict[str, Roofline] = field(default_factory=dict)
    reports: dict[str, dict[str, Any]] = field(default_factory=dict)
    _busy: threading.Lock = field(default_factory=threading.Lock)

    def run(self, status: DeltaGenerator, measure: Callable[[Progress], None]) -> None:
        """Measures in this visitor's turn, since two at once would slow each other down."""
        is_mine = False
        with status.container(horizontal=True, vertical_alignment="center"):
            try:
                with st.spinner("Waiting for another measurement to end"):
                    is_mine = self._busy.acquire(timeout=_SECONDS_TO_WAIT)
                if not is_mine:
                    caution(
                        "Someone else is measuring on this server. Try again when they are done."
                    )
                    return
                st.button("Stop")  # like any other button, it ends this run
                measure(st.progress(0.0).progress)
                st.rerun()
            finally:
                if is_mine:
                    self._busy.release()


@st.cache_resource
def lab() -> Lab:
    return Lab()


def bench_on(device: str) -> Bench:
    return Bench(choose_device(device))
