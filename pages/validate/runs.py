"""One press of a button: what was asked, the job that runs it, and how its outcome is shown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import streamlit as st

from gradview.core.errors import GradviewError
from gradview.core.tensor import Array
from gradview.core.wording import sizes_text
from gradview.runtime.device import Device
from gradview.runtime.selection import choose_device, list_devices
from gradview.scheduler.jobs import Job
from gradview.validate.kernel import (
    Checker,
    KernelBuildError,
    KernelCandidate,
)
from gradview.validate.run_report import RunReport
from gradview.validate.sweep.report import SweepFailure, SweepReport
from gradview.validate.sweep.search import sweep_of
from pages.common.messages import note, problem
from pages.results.checks import time_text
from pages.validate.case import Case, download_case, open_case
from pages.validate.editor import Mark
from pages.validate.options import OF_SWEEPS, Options
from pages.validate.report import result_details, table, verdict
from pages.validate.safety import start_kernel_job

# The chosen device's report, then the name of each other device with its report or its refusal.
Checked = tuple[RunReport, dict[str, RunReport | str]]
_MOST_MESSAGES = 8


class Run:
    def __init__(self, text: str, case: Case, options: Options, *, is_sweep: bool) -> None:
        self.text, self._case, self._options, self._is_sweep = text, case, options, is_sweep
        work = self._sweep if is_sweep else self._check
        self.job: Job[Checked | SweepReport] = start_kernel_job(work, case.estimate)

    def _check(self, progress: Callable[..., None]) -> Checked:
        case, options = self._case, self._options

        def check(device: Device, *, deep: bool = False) -> RunReport:
            with Checker(device, options.setup, options.tolerance, progress) as checker:
                return checker.check(self.text, case.desc, case.inputs, deep=deep, timed=True)

        progress(0.1, f"Building and running on {case.device.name}")
        report = check(case.device, deep=options.deep)
        others: dict[str, RunReport | str] = {}
        if report.passed and options.all_devices:
            names = [info.name for info in list_devices() if not info.problem]
            for number, name in enumerate(names):
                if name != case.device.name:
                    progress((number + 1) / (len(names) + 1), f"Building and running on {name}")
                    try:
                        others[name] = check(choose_device(name))
                    except GradviewError as error:
                        others[name] = str(error)
        return report, others

    def _sweep(self, progress: Callable[..., None]) -> SweepReport:
        case, options = self._case, self._options
        with Checker(case.device, options.setup, options.tolerance, progress) as checker:
            candidate = KernelCandidate(checker, self.text, deep=options.deep)
            return sweep_of(candidate, case.desc, case.inputs, options.wishes, progress)

    def changes(self, text: str, case: Case, options: Options) -> list[str]:
        """What is no longer as it was when the button was pressed."""
        result, old = self.job.result, self._case
        is_same_case = (case.desc, case.digest) == (old.desc, old.digest)
        if isinstance(result, SweepReport):  # it may have handed over a case of its own
            is_same_case |= any(_holds(case, each) for each in result.failures)
        unused = ("all_devices",) if self._is_sweep else OF_SWEEPS
        same = {
            "the kernel": text == self.text,
            "the case": is_same_case,
            "the device": case.device.name == old.device.name,
            "the options": options.but_for(unused) == self._options.but_for(unused),
        }
        return [name for name, is_same in same.items() if not is_same]

    @property
    def marks(self) -> list[Mark]:
        result = self.job.result
        return marks_for(self.job, result[0] if isinstance(result, tuple) else None)

    def draw(self) -> None:
        if self.job.was_cut_short or self.job.error:
            draw_without_report(self.job)
        elif isinstance(result := self.job.result, SweepReport):
            _draw_sweep(result)
        elif result:
            _draw_report(result[0], self._case.inputs, result[1])


def marks_for(job: Job[Any], report: RunReport | None) -> list[Mark]:
    if isinstance(job.error, KernelBuildError):
        return [(each.line, "error", each.text) for each in job.error.messages]
    if report is None:
        return []
    found = [(each.line, "error", each.sentence) for each in report.findings if each.line]
    return found or [(each.line, "warning", each.text) for each in report.warnings]


def draw_without_report(job: Job[Any], advice: Sequence[str] = ()) -> None:
    """For a job that was stopped, or that raised an error. `advice` follows a build's errors."""
    error = job.error
    if job.was_cut_short:
        problem("There is no verdict: you stopped it.")
    elif isinstance(error, KernelBuildError):
        messages = [f"At {each}" for each in error.messages[:_MOST_MESSAGES]]
        verdict("The kernel does not build.", "wrong", [*messages, *advice])
        with st.expander("The compiler's whole log", expanded=not messages):
            st.code(error.log[:20_000], None)
    elif isinstance(error, GradviewError):
        problem(f"There is no verdict: {error}")
    elif error:
        raise error


def draw_printed(report: RunReport) -> None:
    if report.printed:
        note("The kernel printed:")
        st.code(report.printed, None)


def _draw_report(
    report: RunReport, inputs: Mapping[str, Array], others: Mapping[str, RunReport | str]
) -> None:
    failures = [
        f"On {name}: {each if isinstance(each, str) else _summary(each)}"
        for name, each in others.items()
        if isinstance(each, str) or not each.passed
    ]
    if failures:
        headline = f"The kernel is right on {report.device}, but not on every device."
        verdict(headline, "wrong", [*failures, *_details(report)])
    else:
        verdict(report.headline, report.status, _details(report))
    with st.container():
        timings = [
            (each.device, time_text(each.timing.yours_ms), time_text(each.timing.ours_ms))
            for each in (report, *others.values())
            if isinstance(each, RunReport) and each.timing
        ]
        if timings:
            table("timings", ("Median time on", "Your kernel", "gradview's kernel"), timings)
            note("On small tensors, both times are mostly the cost of starting a kernel.")
    _draw_evidence(report, inputs)


def _details(report: RunReport) -> list[str]:
    return [
        *(finding.sentence for finding in report.findings),
        *report.all_notes,
        *(f"Warning at {each}" for each in report.warnings[:_MOST_MESSAGES]),
    ]


def _summary(report: RunReport) -> str:
    return " ".join([report.headline, *_details(report)])


def _draw_evidence(report: RunReport, inputs: Mapping[str, Array]) -> None:
    if report.result is not None:
        result_details(report.result, inputs)
    draw_printed(report)


def _holds(case: Case, failure: SweepFailure) -> bool:
    return case.desc == failure.desc and all(
        np.array_equal(values, failure.inputs[name], equal_nan=True)
        for name, values in case.inputs.items()
    )


def _draw_sweep(report: SweepReport) -> None:
    if not report.failures:
        verdict(report.headline, report.status, report.scope_lines())
        return
    titles = [_title(number, each) for number, each in enumerate(report.failures, 1)]
    verdict(report.headline, "wrong", titles * (len(titles) > 1))
    number = 0
    with st.container():
        if len(titles) > 1:
            choices = range(len(titles))
            number = (
                st.segmented_control(
                    "Show",
                    choices,
                    default=0,
                    required=True,
                    format_func=lambda n: f"Failure {n + 1}",
                    label_visibility="collapsed",
                )
                or 0
            )
    failure = report.failures[number]
    verdict(failure.sentence, "wrong", [failure.report.headline, *_details(failure.report)])
    with st.container(horizontal=True):
        case = (failure.desc, failure.inputs)
        st.button("Put this case in the sidebar", on_click=open_case, args=case)
        download_case("Download it as a model", *case)
        with st.popover("Its settings and inputs"):
            st.code("\n".join(failure.case_lines()), None, wrap_lines=True)
        with st.popover("What the sweep tried"):
            for line in report.scope_lines():
                note(line)
    _draw_evidence(failure.report, failure.inputs)


def _title(number: int, failure: SweepFailure) -> str:
    report, sizes = failure.report, next(iter(failure.desc.tensors.values())).Sizes
    found = [each.sentence for each in report.findings]
    if report.result is not None:
        found += [
            f"{e.title}." if e.kind == "mistake" else e.cause for e in report.result.explanations
        ]
    specials = " with NaN or infinity" * failure.is_special
    cause = next(iter(found), "No known mistake fits.")
    return f"Failure {number}, at size {sizes_text(sizes)}{specials}: {cause}"
