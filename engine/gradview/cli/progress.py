"""A progress bar on a terminal's standard error, which goes away when the work is done."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gradview.core.pacing import Pacer, paced_by

# Takes the share that is done, or None to leave it, and what is being done.
Advance = Callable[[float | None, str], None]


@contextmanager
def progress_bar() -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield lambda share, doing: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    words = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), words
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, doing: bar.update(task, completed=share, description=doing or None)


class _Shown(Pacer):
    def __init__(self, advance: Advance) -> None:
        self._advance = advance

    def checkpoint(self, share: float | None, doing: str) -> None:
        self._advance(share, doing)


@contextmanager
def showing_progress() -> Iterator[None]:
    """The bar follows the checkpoints of the work inside."""
    with progress_bar() as advance, paced_by(_Shown(advance)):
        yield
