"""`gradview check --kernel` and `--command`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from gradview.cli.options import device_for
from gradview.cli.progress import progress_bar
from gradview.core.errors import InputError
from gradview.core.wording import bytes_text, listed
from gradview.formats.dxdispatch.writer import MODEL_FILE
from gradview.formats.tensors.text.decoding import encoding_of
from gradview.formats.tensors.writers import as_zip
from gradview.runtime.advice import no_device_advice
from gradview.runtime.device import Device
from gradview.runtime.selection import REFERENCE, choose_device, list_devices
from gradview.validate.candidates.command import CommandCandidate
from gradview.validate.case import Case
from gradview.validate.kernel import Checker, KernelCandidate, KernelSetup
from gradview.validate.report import worst_status
from gradview.validate.run_report import RunReport
from gradview.validate.subject import Subject
from gradview.validate.sweep.report import SweepReport
from gradview.validate.sweep.scope import Wishes
from gradview.validate.sweep.search import Candidate, sweep_of
from gradview.validate.tolerance import Tolerance

Show = Callable[[Iterable[str]], None]
_MOST_BYTES = 2**22


def check_kernel_file(
    subject: Subject,
    path: Path,
    setup: KernelSetup,
    tolerance: Tolerance,
    wishes: Wishes | None,
    show: Show,
    *,
    deep: bool,
    device: str | None,
    all_devices: bool,
) -> dict[str, Any]:
    source = _source_in(path)
    if "include" in source:  # as with any compiler, a file's own folder is searched
        setup = replace(setup, includes=(str(path.parent), *setup.includes))
    devices = _all_devices() if all_devices else [device_for(device)]
    case, runs = Case(subject.desc, subject.inputs(devices[0])), []
    show([subject.title])
    for each in devices:
        # The deep check has a simulator of its own, so once is enough.
        is_deep = deep and each is devices[0]
        with Checker(each, setup, tolerance) as checker:
            report = checker.check(
                source, case.desc, case.inputs, deep=is_deep, timed=True, explain=False
            )
            show(["", f"On {each.name}"])
            runs.append(
                _reported(
                    report, KernelCandidate(checker, source, deep=is_deep), case, wishes, show
                )
            )
    status = worst_status(run["status"] for run in runs)
    return subject.as_data() | {"status": status, "passed": status == "right", "devices": runs}


def check_command(
    subject: Subject,
    candidate: CommandCandidate,
    wishes: Wishes | None,
    device: str | None,
    show: Show,
) -> dict[str, Any]:
    runner = device_for(device or (REFERENCE if subject.number == 1 else None))
    case = Case(subject.desc, subject.inputs(runner))
    show([subject.title, ""])
    report = candidate.attempt(case.desc, case.inputs, closely=True, is_own=True)
    return subject.as_data() | _reported(report, candidate, case, wishes, show)


def _reported(
    report: RunReport, candidate: Candidate, case: Case, wishes: Wishes | None, show: Show
) -> dict[str, Any]:
    """Shows one run's verdict, then its diagnosis, and then the sweep if there are `wishes`."""
    show(report.verdict_lines())
    report = report.explained()
    show(report.diagnosis_lines())
    swept, saved = None, []
    # Code that is wrong already still gains from a smaller case; code that hangs does not.
    if wishes and report.verdict != "timed-out":
        swept = _swept(candidate, case, wishes)
        show(["", *swept.lines()])
        saved = [str(_saved(failure.model)) for failure in swept.failures]
        if saved:
            show(
                [
                    "",
                    f"{'This case is' if len(saved) == 1 else 'These cases are'} "
                    f"saved as {listed(saved)}.",
                ]
            )
    status = worst_status(each.status for each in (report, swept) if each is not None)
    return {
        "status": status,
        "passed": status == "right",
        report.noun: report.as_data(),
        "sweep": None if swept is None else swept.as_data(),
        "saved": next(iter(saved), None),
        "all_saved": saved,
    }


def _swept(candidate: Candidate, case: Case, wishes: Wishes) -> SweepReport:
    with progress_bar() as advance:
        return sweep_of(candidate, case.desc, case.inputs, wishes, advance)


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


def _all_devices() -> list[Device]:
    working = [info for info in list_devices() if not info.problem and info.kind != "simulator"]
    if not working:
        raise InputError(no_device_advice())
    return [choose_device(info.name) for info in working]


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
