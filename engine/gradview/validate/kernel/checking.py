"""Checks a user's OpenCL kernel on one case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from gradview.core.binding import by_tensor
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.scalars import whole_number
from gradview.core.tensor import lay_out
from gradview.core.wording import quoted, sizes_text
from gradview.runtime.device import Device
from gradview.runtime.run import prepare
from gradview.runtime.timing import time_dispatches
from gradview.validate.kernel.build_log import messages_in, program_text
from gradview.validate.kernel.deep import deep_check, deep_check_problem
from gradview.validate.kernel.findings import Finding, differing, findings_in
from gradview.validate.kernel.jobs import KernelJob, Run
from gradview.validate.kernel.macros import tensor_slots
from gradview.validate.kernel.process import KernelProcess
from gradview.validate.kernel.report import KernelReport, KernelTiming
from gradview.validate.results import ResultReport, check_result

WorkSize = int | Sequence[int] | None
_MOST_SOURCE_CHARACTERS = 2**20
_LONGEST_LIMIT_S = 86_400
_MOST_PRINTED = 4000


def check_kernel(
    source: str,
    desc: OperatorDesc,
    inputs: Mapping[str, Any],
    device: Device,
    *,
    global_size: WorkSize = None,
    local_size: WorkSize = None,
    time_limit_s: float = 10,
    deep: bool = False,
) -> KernelReport:
    """Run the one kernel in `source` in a child process, and judge it.

    A kernel that cannot be run at all raises InputError, or its subclass KernelBuildError.
    """
    with Checker(device, global_size, local_size, time_limit_s) as checker:
        return checker.check(source, desc, inputs, deep=deep, timed=True)


class Checker:
    """Checks any number of kernels and cases in one child process."""

    def __init__(
        self,
        device: Device,
        global_size: WorkSize = None,
        local_size: WorkSize = None,
        time_limit_s: float = 10,
    ) -> None:
        if device.is_reference:
            raise InputError(
                "a kernel needs an OpenCL device, and the NumPy reference is none; "
                "`gradview devices` says how to get one"
            )
        if not 0 < time_limit_s <= _LONGEST_LIMIT_S:
            raise InputError(
                f"the time limit must be above 0 and at most {_LONGEST_LIMIT_S:,} s, "
                f"got {time_limit_s}"
            )
        self.device, self._time_limit_s = device, time_limit_s
        self._sizes = _work_sizes(global_size, local_size)
        self._process = KernelProcess(device.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.close()

    def check(
        self,
        source: str,
        desc: OperatorDesc,
        inputs: Mapping[str, Any],
        *,
        deep: bool = False,
        timed: bool = False,
        explain: bool = True,
    ) -> KernelReport:
        if deep and (problem := deep_check_problem()):
            raise InputError(problem)
        job = self._job(source, desc, inputs)
        outcome = self._process.run(job)
        report = KernelReport(
            self.device.name,
            warnings=tuple(messages_in(outcome.build_log, "warning")),
            printed=outcome.printed[:_MOST_PRINTED],
        )
        if outcome.stopped:
            findings, notes = [outcome.stopped], list[str]()
        else:
            findings, notes, result = _judged(desc, inputs, outcome.runs)
            report = replace(report, result=result, findings=tuple(findings))
            report = report.explained(desc, inputs) if explain else report
        if deep and not (outcome.stopped and outcome.stopped.name == "timeout"):
            found, cut_short = deep_check(job)
            findings += found
            if cut_short or not found:
                notes.append(cut_short or "The deep check found no bad access and no race.")
        report = replace(report, findings=tuple(findings), notes=tuple(notes))
        return self._timed(report, job, desc, inputs) if timed and report.passed else report

    def _timed(
        self, report: KernelReport, job: KernelJob, desc: OperatorDesc, inputs: Mapping[str, Any]
    ) -> KernelReport:
        outcome = self._process.run(replace(job, runs=1, timed=True))
        if outcome.stopped:
            return replace(report, findings=(outcome.stopped,))
        binding, _ = prepare(self.device, desc, inputs)
        first = time_dispatches(binding, 1)
        ours = time_dispatches(binding, min(50, max(1, round(100 / first.host_ms))))
        assert outcome.device_ms is not None
        assert ours.device_ms is not None
        return replace(report, timing=KernelTiming(outcome.device_ms, ours.device_ms))

    def _job(self, source: str, desc: OperatorDesc, inputs: Mapping[str, Any]) -> KernelJob:
        _check_source(source)
        given, tensors = by_tensor(inputs, desc.inputs, desc), desc.tensors
        self.device._require_room({name: each.size_in_bytes for name, each in tensors.items()})
        data = {name: lay_out(tensor, given[name], name) for name, tensor in desc.inputs.items()}
        text = program_text(source, desc)
        return KernelJob(text, tensor_slots(desc), tensors, data, *self._sizes, self._time_limit_s)


def _judged(
    desc: OperatorDesc, inputs: Mapping[str, Any], runs: list[Run]
) -> tuple[list[Finding], list[str], ResultReport]:
    """The findings, the notes, and the result of the first run that is wrong, if any is."""
    findings, first = findings_in(runs), runs[0].outputs
    others = [
        run.outputs
        for run in runs
        if any(differing(run.outputs[name], first[name]).any() for name in first)
    ]
    for outputs in (first, *others):
        result = check_result(desc, inputs, outputs, explain=False)
        if not result.passed or not others:
            return findings, [], result
    # Atomic additions in any order are right, and differ in their last bits.
    varying = ("unrepeatable", "reads-output", "read-out-of-bounds")
    note = "Runs on the same inputs differ in their last digits, though each is within tolerance."
    return [finding for finding in findings if finding.name not in varying], [note], result


def _check_source(source: str) -> None:
    if not source.strip():
        raise InputError("the kernel's text is empty")
    if len(source) > _MOST_SOURCE_CHARACTERS:
        raise InputError(f"a kernel's text has at most {_MOST_SOURCE_CHARACTERS:,} characters")
    if "\0" in source or source.encode(errors="replace").decode() != source:
        raise InputError("a kernel must be OpenCL C in UTF-8 text, but this holds other bytes")


def _work_sizes(
    global_size: WorkSize, local_size: WorkSize
) -> tuple[tuple[int, ...] | None, tuple[int, ...] | None]:
    whole, local = _work_size(global_size, "global"), _work_size(local_size, "local")
    if local and len(local) != len(whole or (1,)):
        raise InputError(f"the local size {sizes_text(local)} needs a global size of as many axes")
    if whole and local and any(size % part for size, part in zip(whole, local, strict=True)):
        raise InputError(
            f"the global size {sizes_text(whole)} must be a multiple of "
            f"the local size {sizes_text(local)}"
        )
    return whole, local


def _work_size(size: WorkSize, kind: str) -> tuple[int, ...] | None:
    if size is None:
        return None
    sizes = tuple(size) if isinstance(size, Sequence) else (size,)
    if not 1 <= len(sizes) <= 3:
        raise InputError(f"the {kind} size needs one to three numbers, got {quoted(size)}")
    try:
        return tuple(whole_number(each, 1, 2**32 - 1) for each in sizes)
    except ValueError as error:
        raise InputError(f"the {kind} size {error}") from None
