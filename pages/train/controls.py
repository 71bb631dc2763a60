"""What every kind of task shares: its run in the address, the buttons, and the live figures."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from html import escape

import streamlit as st

from gradview.runtime.device import Device
from pages.common.address import keep
from pages.common.device_picker import chosen_device
from pages.common.keeper import Part
from pages.common.messages import caution
from pages.common.work import remembered
from pages.train.run import TICK_SECONDS, T, TrainingRun, V


@dataclass(frozen=True)
class RunPlace:
    """Call `keep`, then draw the settings, then call `run_for` and `draw`."""

    key: str

    def keep(self) -> None:
        state, key = st.session_state, self.key

        def saved_as() -> str | None:
            name: str | None = state[key].saved_as if key in state else state.get(f"{key}.wanted")
            return name

        keep(Part(key, "run", saved_as, self.open, self.open, is_plain=True))

    def open(self, saved_as: str | None = None) -> None:
        """The next run of the page makes a run for whatever settings it then has."""
        if run := st.session_state.pop(self.key, None):
            run.pause()
        st.session_state[f"{self.key}.wanted"] = saved_as

    def run_for(
        self, recipe: Hashable, make: Callable[[Device], T], view_of: Callable[[T], V]
    ) -> TrainingRun[T, V]:
        """`recipe` is all that decides the run but the device. A new one starts a new run."""
        state, key, device = st.session_state, self.key, chosen_device()
        if key in state and (before := state[f"{key}.recipe"]) != (recipe, device.name):
            # On another device the same run goes on.
            self.open(state[key].saved_as if before[0] == recipe else None)
        if key not in state:
            saved_as = state.get(f"{key}.wanted")
            state[key] = remembered(
                key,
                (recipe, device.name, saved_as, state.setdefault(f"{key}.attempt", object())),
                lambda: TrainingRun(make(device), view_of, saved_as),
                doing="Preparing the network",
            )
            state.update({f"{key}.recipe": (recipe, device.name), f"{key}.attempt": object()})
        run: TrainingRun[T, V] = state[key]
        if run.failure:
            self.open(
                run.saved_as
            )  # its buffers may be gone, so it is made anew from the last save
            raise run.failure
        return run

    def draw(
        self,
        run: TrainingRun[T, V],
        show: Callable[[V], None],
        explanation: str,
        downloads: Callable[[], None] = lambda: None,
    ) -> None:
        """The buttons, `show` of the latest view at every tick, and the downloads."""
        is_running = run.is_running
        with st.container(horizontal=True, key="train_controls", vertical_alignment="center"):
            is_paused = run.steps_done and not run.is_finished
            st.button(
                "Pause" if is_running else "Resume" if is_paused else "Start",
                key="train.start",
                type="primary",
                width=90,
                on_click=run.pause if is_running else run.start,
                disabled=run.is_finished,
            )
            st.button("Step", on_click=run.step, disabled=run.is_finished)
            st.button("Reset", on_click=self.open)
            st.html(f'<p class="gv-train-aim">{escape(explanation)}</p>')
        with st.container():
            if run.notice:
                caution(f"{run.notice} This is a new run.")

        @st.fragment(run_every=TICK_SECONDS if is_running else None)
        def live() -> None:
            is_finished = run.is_finished
            show(run.view)
            if is_running and (is_finished or run.failure):
                st.rerun()
            run.watch()

        live()
        with st.container(horizontal=True, key="train_downloads", vertical_alignment="center"):
            downloads()
