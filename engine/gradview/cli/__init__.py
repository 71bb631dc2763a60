"""The `gradview` command. Exit codes: 0 fine, 1 a check or the device failed, 2 bad input.

Ctrl-C gives 130, and SIGTERM 143.
"""

import gc
import os
import sys

import typer

from gradview.cli import bench, check, devices, grad, mark, playground, run, stylize, train
from gradview.cli.interrupts import Interrupts
from gradview.cli.plain_help import PlainCommand, PlainGroup
from gradview.cli.plain_signs import readable
from gradview.core.errors import GradviewError, InputError
from gradview.core.pacing import interruptible

app = typer.Typer(cls=PlainGroup, add_completion=False, pretty_exceptions_enable=False)
app.callback(invoke_without_command=True)(playground.serve)
for _command in (
    run.run,
    grad.grad,
    check.check,
    devices.devices,
    bench.bench,
    train.train,
    mark.mark,
    stylize.stylize,
):
    app.command(cls=PlainCommand)(_command)


def main() -> None:
    gc.freeze()  # what the imports made is never garbage, and looking through it takes 0.1 s
    sys.stdout, sys.stderr = readable(sys.stdout), readable(sys.stderr)
    Interrupts().watch()
    try:
        with interruptible():
            app()
    except InputError as error:
        _stop(str(error), 2)
    except MemoryError:
        _stop("this needs more memory than the machine has", 2)
    except GradviewError as error:
        _stop(str(error), 1)
    except Exception as error:
        if os.environ.get("GRADVIEW_DEBUG"):
            raise
        _stop(f"unexpected {type(error).__name__}: {error} (GRADVIEW_DEBUG=1 shows where)", 1)


def _stop(message: str, code: int) -> None:
    print(f"gradview: {message}", file=sys.stderr)
    sys.exit(code)
