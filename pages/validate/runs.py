"""One press of a button: what was asked, the job that runs it, and how its outcome is shown."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import streamlit as st

from gradview.core.errors import GradviewError
from gradview.core.tensor import Array
from gradview.runtime.selection import choose_device, list_devices
from gradview.validate.kernel import (
    KernelBuildError,
    KernelReport,
    check_kernel,
)
from gradview.validate.sweep.search import SweepReport, sweep
from pages.common.messages import note, problem
from pages.results.checks import time_text
from pages.validate.case import Case, download_case, open_case
from pages.validate.options import Options
from pages.validate.report import result_details, table, verdict
from pages.validate.safety import KernelTask

# The chosen device's report, then the name of each other device with its report or its refusal.
Checked = tuple[KernelReport, dict[str, KernelReport | str]]
_MOST_MESSAGES = 8


class Run:
    def __init__(self, text: str, case: Case, options: Options, *, is_sweep: bool) -> None:
        self.text, self._case, self._options, self._is_sweep = text, case, options, is_sweep
        self.job = KernelTask[Checked | SweepReport](self._sweep if is_sweep else self._check)

    def _check(self, progress: Callable[[float, str], None]) -> Checked:
        case, options = self._case, self._options
        check = partial(check_kernel, self.text, case.desc, case.inputs)
        progress(0.1, f"Building and running on {case.device.name}")
        report = check(case.device, deep=options.deep, **options.launch)
        others: dict[str, KernelReport | str] = {}
        if report.passed and options.all_devices:
            names = [info.name for info in list_devices() if not info.problem]
            for number, name in enumerate(names):
                if name != case.device.name:
                    progress((number + 1) / (len(names) + 1), f"Building and running on {name}")
                    try:
                        others[name] = check(choose_device(name), **options.launch)
                    except GradviewError as error:
                        others[name] = str(error)
        return report, others

    def _sweep(self, progress: Callable[[float, str], None]) -> SweepReport:
        case = self._case
        return sweep(self.text, case.desc, case.device, progress=progress, **self._options.launch)

    def changes(self, text: str, case: Case, options: Options) -> list[str]:
        """What is no longer as it was when the button was pressed."""
        result, old = self.job.result, self._case
        is_same_case = (case.desc, case.digest) == (old.desc, old.digest)
        if self._is_sweep:  # it makes its own values, and may have handed over its descriptor
            failure = result.failure if isinstance(result, SweepReport) else None
            is_same_case = case.desc in (old.desc, failure and failure.desc)
            options = replace(
                options, deep=self._options.deep, all_devices=self._options.all_devices
            )
        same = {
            "the kernel": text == self.text,
            "the case": is_same_case,
            "the device": case.device.name == old.device.name,
            "the options": options == self._options,
        }
        return [name for name, is_same in same.items() if not is_same]

    @property
    def marks(self) -> list[tuple[int, str, str]]:
        """For the editor: a line, a severity and a message."""
        result, error = self.job.result, self.job.error
        if isinstance(error, KernelBuildError):
            return [(each.line, "error", each.text) for each in error.messages]
        if not isinstance(result, tuple):
            return []
        found = [(each.line, "error", each.sentence) for each in result[0].findings if each.line]
        return found or [(each.line, "warning", each.text) for each in result[0].warnings]

    def draw(self) -> None:
        result, error = self.job.result, self.job.error
        if isinstance(error, KernelBuildError):
            messages = [f"At {each}" for each in error.messages[:_MOST_MESSAGES]]
            verdict("The kernel does not build.", False, messages)
            with st.expander("The compiler's whole log", expanded=not messages):
                st.code(error.log[:20_000], None)
        elif isinstance(error, GradviewError):
            problem(f"There is no verdict: {error}")
        elif error:
            raise error
        elif isinstance(result, SweepReport):
            _draw_sweep(result)
        elif result:
            _draw_report(result[0], self._case.inputs, result[1])


def _draw_report(
    report: KernelReport, inputs: Mapping[str, Array], others: Mapping[str, KernelReport | str]
) -> None:
    failures = [
        f"On {name}: {each if isinstance(each, str) else _summary(each)}"
        for name, each in others.items()
        if isinstance(each, str) or not each.passed
    ]
    if failures:
        headline = f"The kernel is right on {report.device}, but not on every device."
        verdict(headline, False, [*failures, *_details(report)])
    else:
        verdict(report.headline, report.passed, _details(report))
    with st.container():
        timings = [
            (each.device, time_text(each.timing.yours_ms), time_text(each.timing.ours_ms))
            for each in (report, *others.values())
            if isinstance(each, KernelReport) and each.timing
        ]
        if timings:
            table("timings", ("Median time on", "Your kernel", "gradview's"), timings)
            note("On small tensors both times are mostly the cost of a launch.")
    _draw_evidence(report, inputs)


def _details(report: KernelReport) -> list[str]:
    return [
        *(finding.sentence for finding in report.findings),
        *report.notes,
        *(f"Warning at {each}" for each in report.warnings[:_MOST_MESSAGES]),
    ]


def _summary(report: KernelReport) -> str:
    return " ".join([report.headline, *_details(report)])


def _draw_evidence(report: KernelReport, inputs: Mapping[str, Array]) -> None:
    if report.result:
        result_details(report.result, inputs)
    if report.printed:
        note("The kernel printed:")
        st.code(report.printed, None)


def _draw_sweep(report: SweepReport) -> None:
    if not (failure := report.failure):
        verdict(report.headline, True, report.notes)
        return
    details = [failure.sentence, failure.report.headline, *_details(failure.report), *report.notes]
    verdict(report.headline, False, details)
    with st.container(horizontal=True):
        case = (failure.desc, failure.inputs)
        st.button("Put this case in the sidebar", on_click=open_case, args=case)
        download_case("Download it as a model", *case)
    _draw_evidence(failure.report, failure.inputs)
