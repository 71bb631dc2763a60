"""`gradview check --kernel`."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from gradview.cli.options import device_for
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.wording import bytes_text, quoted
from gradview.formats.dxdispatch.loader import Model
from gradview.formats.dxdispatch.writer import MODEL_FILE
from gradview.formats.tensors.text.decoding import encoding_of
from gradview.formats.tensors.writers import as_zip
from gradview.runtime.advice import no_device_advice
from gradview.runtime.device import Device
from gradview.runtime.selection import choose_device, list_devices
from gradview.validate.kernel import KernelReport, check_kernel
from gradview.validate.subject import choose_subject
from gradview.validate.sweep.search import SweepReport, sweep

Show = Callable[[Iterable[str]], None]
_MOST_BYTES = 2**22


@dataclass(frozen=True)
class Request:
    global_size: str | None
    local_size: str | None
    timeout: float | None
    deep: bool
    sweep: bool
    device: str | None
    all_devices: bool


def check_kernel_file(
    model: Model, dispatch: str | None, path: Path, request: Request, show: Show
) -> dict[str, Any]:
    subject, source = choose_subject(model, dispatch), _source_in(path)
    options: dict[str, Any] = {
        "global_size": _work_size(request.global_size, "--global"),
        "local_size": _work_size(request.local_size, "--local"),
    } | ({} if request.timeout is None else {"time_limit_s": request.timeout})
    devices = _all_devices() if request.all_devices else [device_for(request.device)]
    inputs, runs = subject.inputs(devices[0]), []
    show([subject.title])
    for device in devices:
        # The deep check has a simulator of its own, so once is enough.
        deep = request.deep and device is devices[0]
        report = check_kernel(source, subject.desc, inputs, device, deep=deep, **options)
        show(["", f"On {device.name}", *_kernel_lines(report)])
        run = {"passed": report.passed, "kernel": report.as_data(), "sweep": None, "saved": None}
        # A kernel that is wrong already still gains from a smaller case; one that hangs does not.
        if request.sweep and report.verdict != "timed-out":
            swept = _swept(source, subject.desc, device, options)
            show(["", swept.headline, *swept.notes])
            run |= {"passed": report.passed and swept.passed, "sweep": swept.as_data()}
            if swept.failure:
                show([swept.failure.sentence, *_kernel_lines(swept.failure.report)])
                run["saved"] = str(_saved(swept.failure.model))
                show(["", f"This case is saved as {run['saved']}."])
        runs.append(run)
    return subject.as_data() | {"passed": all(run["passed"] for run in runs), "devices": runs}


def _source_in(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{path}: a kernel's file holds at most {bytes_text(_MOST_BYTES)}")
        # Only comments can hold more than ASCII, so a wrong guess does no harm.
        return data.decode(encoding_of(data) or "utf-8", errors="replace").removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _work_size(text: str | None, flag: str) -> tuple[int, ...] | None:
    if text is None:
        return None
    parts = [part.strip() for part in re.split("[,x×]", text)]
    if not all(re.fullmatch("[0-9]{1,20}", part) for part in parts):
        raise InputError(f"{flag} needs whole numbers such as 64 or 16,16, got {quoted(text)}")
    return tuple(map(int, parts))


def _all_devices() -> list[Device]:
    working = [info for info in list_devices() if not info.problem and info.kind != "simulator"]
    if not working:
        raise InputError(no_device_advice())
    return [choose_device(info.name) for info in working]


def _kernel_lines(report: KernelReport) -> Iterator[str]:
    yield report.headline
    yield from (f"  {finding.sentence} [{finding.name}]" for finding in report.findings)
    yield from report.notes
    yield from (f"Compiler warning, {warning}" for warning in report.warnings)
    if report.printed:
        yield "The kernel printed:"
        yield from (f"  {line}" for line in report.printed.splitlines())
    if report.result and not report.result.passed:
        yield from report.result.lines()[1:]  # the headline stands for its verdict
    if report.timing:
        yield report.timing.sentence


def _swept(source: str, desc: OperatorDesc, device: Device, options: dict[str, Any]) -> SweepReport:
    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def advance(share: float, text: str) -> None:
            bar.update(task, completed=share, description=text)

        return sweep(source, desc, device, progress=advance, **options)


def _saved(files: dict[str, bytes]) -> Path:
    """In the working directory, under the first name that is free."""
    suffix, data = (".json", files[MODEL_FILE]) if len(files) == 1 else (".zip", as_zip(files))
    names = (Path(f"failing-case{f'-{n}' * (n > 1)}{suffix}") for n in count(1))
    while True:
        path = next(names)
        try:
            with path.open("xb") as file:
                file.write(data)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
        return path
