"""Checks a user's OpenCL kernel on one case."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from gradview.core.binding import by_tensor
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import lay_out
from gradview.runtime.device import Device
from gradview.runtime.run import prepare
from gradview.runtime.timing import time_dispatches
from gradview.validate.kernel.build_log import messages_in, program_text
from gradview.validate.kernel.deep import deep_check, deep_check_problem, simulator
from gradview.validate.kernel.findings import differing, findings_in
from gradview.validate.kernel.jobs import KernelJob, Run
from gradview.validate.kernel.macros import tensor_slots
from gradview.validate.kernel.process import KernelProcess
from gradview.validate.kernel.setup import KernelSetup
from gradview.validate.results import check_result
from gradview.validate.run_report import DeclinedError, KernelTiming, RunReport
from gradview.validate.tolerance import Tolerance

GUARD_BYTES = 2**20
_MOST_SOURCE_CHARACTERS = 2**20
_MOST_PRINTED = 4000
_RIGHT_UNOPTIMISED = (
    "Built without optimisation, it is right on this case. So it has a race or undefined "
    "behaviour, or this driver's compiler is at fault. Try the deep check, and another device."
)


def guard_note(guard_bytes: int) -> str:
    return (
        f"Stray writes are noticed up to {guard_bytes // 1024:,} KiB from a tensor. Those further "
        "away are missed, and so are stray reads that change no number. The deep check, "
        "which runs the kernel in a simulator, finds both."
    )


class Checker:
    """Checks any number of kernels and cases in one child process.

    A kernel that cannot be run at all raises InputError, or its subclass KernelBuildError.
    """

    def __init__(
        self,
        device: Device,
        setup: KernelSetup | None = None,
        tolerance: Tolerance | None = None,
        heartbeat: Callable[[], object] = lambda: None,
    ) -> None:
        if device.is_reference:
            raise InputError(
                "a kernel needs an OpenCL device, and the NumPy reference is none; "
                "`gradview devices` says how to get one"
            )
        self.device, self.setup, self._tolerance = device, setup or KernelSetup(), tolerance
        self._heartbeat = heartbeat
        self._process = KernelProcess(device.name, heartbeat=heartbeat)
        self._simulator: KernelProcess | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in filter(None, (self._process, self._simulator)):
            process.close()

    def check(
        self,
        source: str,
        desc: OperatorDesc,
        inputs: Mapping[str, Any],
        *,
        deep: bool = False,
        timed: bool = False,
        explain: bool = True,
        guard_bytes: int = GUARD_BYTES,
        runs: int = KernelJob.runs,
    ) -> RunReport:
        if deep and (problem := deep_check_problem()):
            raise InputError(problem)
        job = replace(self._job(source, desc, inputs, guard_bytes), runs=runs)
        outcome = self._process.run(job)
        report = RunReport(
            "kernel",
            self.device.name,
            warnings=tuple(messages_in(outcome.build_log, "warning")),
            printed=outcome.printed[:_MOST_PRINTED],
        )
        if outcome.stopped:
            report = replace(report, findings=(outcome.stopped,))
        else:
            report = self._judged(report, desc, inputs, outcome.runs)
        if deep and report.verdict != "timed-out":
            report = self._deepened(report, job)
        elif report.passed:
            report = replace(report, notes=(*report.notes, guard_note(guard_bytes)))
        if timed and report.passed:
            return self._timed(report, job, desc, inputs)
        if timed:
            report = self.with_second_build(report, source, desc, inputs)
        return report.explained() if explain else report

    def with_second_build(
        self, report: RunReport, source: str, desc: OperatorDesc, inputs: Mapping[str, Any]
    ) -> RunReport:
        """Compilers err too: Intel's vectoriser has broken kernels that were right."""
        if report.verdict != "wrong" or report.result is None or report.result.passed:
            return report
        job = self._job(source, desc, inputs, GUARD_BYTES)
        with contextlib.suppress(DeclinedError):
            outcome = self._process.run(
                replace(job, options=(*job.options, "-cl-opt-disable"), runs=2)
            )
            if not outcome.stopped and self._judged(
                RunReport("kernel"), desc, inputs, outcome.runs
            ):
                return replace(report, notes=(*report.notes, _RIGHT_UNOPTIMISED))
        return report

    def _judged(
        self, report: RunReport, desc: OperatorDesc, inputs: Mapping[str, Any], runs: list[Run]
    ) -> RunReport:
        """With the findings, and the result of the first run that is not right, if any."""
        findings, first = findings_in(runs), runs[0].outputs
        others = [
            run.outputs
            for run in runs
            if any(differing(run.outputs[name], first[name]).any() for name in first)
        ]
        for outputs in (first, *others):
            result = check_result(desc, inputs, outputs, tolerance=self._tolerance, explain=False)
            if not result.passed or not others:
                return replace(report, findings=tuple(findings), result=result)
        # Atomic additions in any order are right, and differ in their last bits.
        varying = ("unrepeatable", "reads-output", "read-out-of-bounds")
        note = (
            "Runs on the same inputs differ in their last digits, though each is within tolerance."
        )
        kept = tuple(finding for finding in findings if finding.name not in varying)
        return replace(report, findings=kept, notes=(note,), result=result)

    def _deepened(self, report: RunReport, job: KernelJob) -> RunReport:
        self._simulator = self._simulator or simulator(self._heartbeat)
        found, cut_short = deep_check(self._simulator, job)
        notes = [cut_short or "The deep check found no bad access and no race."] * (
            bool(cut_short) or not found
        )
        return replace(report, findings=(*report.findings, *found), notes=(*report.notes, *notes))

    def _timed(
        self, report: RunReport, job: KernelJob, desc: OperatorDesc, inputs: Mapping[str, Any]
    ) -> RunReport:
        outcome = self._process.run(replace(job, runs=1, timed=True))
        if outcome.stopped:
            return replace(report, findings=(outcome.stopped,))
        binding, _ = prepare(self.device, desc, inputs)
        first = time_dispatches(binding, 1)
        ours = time_dispatches(binding, min(50, max(1, round(100 / first.host_ms))))
        assert outcome.device_ms is not None
        assert ours.device_ms is not None
        return replace(report, timing=KernelTiming(outcome.device_ms, ours.device_ms))

    def _job(
        self, source: str, desc: OperatorDesc, inputs: Mapping[str, Any], guard_bytes: int
    ) -> KernelJob:
        _check_source(source)
        given, tensors, setup = by_tensor(inputs, desc.inputs, desc), desc.tensors, self.setup
        self.device._require_room({name: each.size_in_bytes for name, each in tensors.items()})
        data = {name: lay_out(tensor, given[name], name) for name, tensor in desc.inputs.items()}
        try:
            text, sizes = program_text(source, desc, setup), setup.work_sizes(desc)
            arguments, in_place = setup.bound(desc)
        except InputError as error:
            raise DeclinedError(str(error)) from None
        cleared = desc.outputs if setup.clears_outputs else {}
        starts = {
            name: np.zeros(tensor.size_in_bytes, np.uint8) for name, tensor in cleared.items()
        }
        return KernelJob(
            text,
            tensor_slots(desc),
            tensors,
            data,
            *sizes,
            setup.time_limit_s,
            guard_bytes,
            setup.build_options(),
            setup.entry.strip(),
            arguments,
            starts | {output: data[name] for output, name in in_place.items()},
        )


def _check_source(source: str) -> None:
    if not source.strip():
        raise InputError("the kernel's text is empty")
    if len(source) > _MOST_SOURCE_CHARACTERS:
        raise InputError(f"a kernel's text has at most {_MOST_SOURCE_CHARACTERS:,} characters")
    if "\0" in source or source.encode(errors="replace").decode() != source:
        raise InputError("a kernel must be OpenCL C in UTF-8 text, but this holds other bytes")
