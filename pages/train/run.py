"""One visitor's run, worked on in short slices so that everyone gets a turn on the device."""

import threading
import time

from gradview.training.trainer import Trainer
from pages.train.turns import turn
from pages.train.view import view_of

TICK_SECONDS = 0.5
_SLICE_SECONDS = 0.4


class TrainingRun:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self.is_started = False
        self._last_turn = time.monotonic()
        # Streamlit starts a visitor's next rerun without waiting for the last one.
        self._working = threading.Lock()
        self.view = view_of(trainer)

    def start(self) -> None:
        self.is_started = True

    def pause(self) -> None:
        self.is_started = False
        with self._working:  # lets a slice under way end, so that the view is final
            pass

    def step(self) -> None:
        self.is_started = False
        with self._working:
            self._trainer.step()
            self.view = view_of(self._trainer)

    def advance(self) -> None:
        """Train for a slice. If others keep the device, give up so that the page can answer."""
        if not self.is_started or self.view.is_finished:
            return
        with turn(self._last_turn, TICK_SECONDS) as is_mine:
            if is_mine:
                self._train_for_a_slice()

    def _train_for_a_slice(self) -> None:
        with self._working:
            self._last_turn = time.monotonic()
            end = self._last_turn + _SLICE_SECONDS
            while self.is_started and not self._trainer.is_finished and time.monotonic() < end:
                self._trainer.step()
            self.view = view_of(self._trainer)
