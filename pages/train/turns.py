"""Lets one run at a time use the device, so that other pages find at most one step in its queue."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
# When each waiting run last had a turn.
_waiting: list[float] = []
_is_taken = False


@contextmanager
def turn(last_turn: float, patience: float) -> Iterator[bool]:
    """Yields whether the turn came within `patience` seconds. The oldest `last_turn` goes first.

    A plain lock would starve some runs, since each that gives up would rejoin at the back.
    """
    global _is_taken
    with _changed:
        _waiting.append(last_turn)
        is_mine = _changed.wait_for(lambda: not _is_taken and last_turn == min(_waiting), patience)
        _waiting.remove(last_turn)
        _is_taken |= is_mine
        _changed.notify_all()
    try:
        yield is_mine
    finally:
        if is_mine:
            with _changed:
                _is_taken = False
                _changed.notify_all()
