"""Tries a kernel on many awkward cases, and shrinks the first that fails."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.wording import counted, sizes_text
from gradview.formats.dxdispatch.writer import MODEL_FILE, as_model
from gradview.forms.texts import texts_of
from gradview.runtime.device import Device
from gradview.validate.kernel.build_log import KernelBuildError
from gradview.validate.kernel.checking import Checker, WorkSize
from gradview.validate.kernel.report import KernelReport
from gradview.validate.sweep.cases import Inputs, Scope, elements_of, value_sets
from gradview.validate.sweep.shrinking import Move, cut_to, size_of, smaller

# Takes the share of the work that is done, from 0 to 1, and what is being tried.
Progress = Callable[[float, str], object]
_SHRINKING_S = 15


@dataclass(frozen=True, eq=False)
class SweepFailure:
    desc: OperatorDesc
    inputs: Inputs = field(repr=False)
    report: KernelReport
    is_smallest: bool
    """Whether every smaller step was tried. Otherwise time ran out, or sizes could not vary."""

    @property
    def model(self) -> dict[str, bytes]:
        """Files by name, as `as_model` gives them."""
        return as_model(self.desc, self.inputs)

    @property
    def sentence(self) -> str:
        lead = "The smallest failing case found" if self.is_smallest else "A failing case"
        return f"{lead}: {_sizes(self.desc)}."

    def as_data(self) -> dict[str, Any]:
        return {
            "sentence": self.sentence,
            "is_smallest": self.is_smallest,
            "fields": {path: text for path, text in texts_of(self.desc).items() if text},
            "model": self.model[MODEL_FILE].decode(),
            "report": self.report.as_data(),
        }


@dataclass(frozen=True, eq=False)
class SweepReport:
    device: str
    descriptors: int
    cases: int
    """How many sets of values passed, over all descriptors."""
    notes: tuple[str, ...]
    failure: SweepFailure | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def headline(self) -> str:
        cases = counted(self.cases, "case")
        if self.passed:
            return f"The kernel passes {cases} on {counted(self.descriptors, 'descriptor')}."
        return f"The kernel fails the sweep{f', after passing {cases}' * bool(self.cases)}."

    def as_data(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "headline": self.headline,
            "device": self.device,
            "descriptors": self.descriptors,
            "cases": self.cases,
            "notes": list(self.notes),
            "failure": self.failure.as_data() if self.failure else None,
        }


def sweep(
    source: str,
    desc: OperatorDesc,
    device: Device,
    *,
    progress: Progress | None = None,
    global_size: WorkSize = None,
    local_size: WorkSize = None,
    time_limit_s: float = 10,
    descriptors: int = 16,
    seed: int = 0,
) -> SweepReport:
    """Try `desc` and so many others like it. Each costs a build; its sets of values cost little."""
    scope = Scope(source, desc, has_fixed_size=global_size is not None)
    with Checker(device, global_size, local_size, time_limit_s) as checker:
        return Sweeper(checker, source, scope, seed, progress).run(descriptors)


class Sweeper:
    def __init__(
        self,
        checker: Checker,
        source: str,
        scope: Scope,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        self._checker, self._source, self._scope = checker, source, scope
        self._rng = np.random.default_rng(seed)
        self._progress = progress or (lambda share, text: None)
        self._passed = 0
        # Most hand-written resampling has float32 coordinates. That must not hide a real mistake.
        self._looks_past_rounding = True
        self._first_rounding: tuple[OperatorDesc, Inputs, KernelReport] | None = None

    def run(self, count: int) -> SweepReport:
        # From the smallest up, so that the first failure has little left to lose.
        others = self._scope.descriptors(count, self._rng)
        cases = [("yours", self._scope.desc), *sorted(others, key=lambda c: elements_of(c[1]))]
        tried, declined, failure = 0, list[KernelBuildError](), None
        for number, (label, desc) in enumerate(cases):
            self._progress(number / len(cases), f"Trying {_sizes(desc)} ({label})")
            try:
                found = self._first_failure(desc, self._values(desc))
            except KernelBuildError as error:
                if number == 0:
                    raise
                declined.append(error)
                continue
            tried += 1
            if found:
                passed = self._passed
                failure = self._shrunk(desc, *found, start=number / len(cases))
                break
        else:
            passed = self._passed
        notes = self._scope.notes
        if self._first_rounding and failure:
            notes.append("Cases that differ only by float32 coordinates were passed over.")
        elif self._first_rounding:
            notes.append("In every failing case, float32 coordinates are the only difference.")
            self._looks_past_rounding = False
            failure = self._shrunk(*self._first_rounding, start=1 - 1 / len(cases))
        if declined:
            first = next(iter(declined[0].messages), "no message")
            skipped = counted(len(declined), "descriptor")
            notes.append(f"Left out {skipped} for which the kernel does not build ({first}).")
        self._progress(1.0, "Done")
        return SweepReport(self._checker.device.name, tried, passed, tuple(notes), failure)

    def _values(self, desc: OperatorDesc) -> Iterator[Inputs]:
        return (inputs for _, inputs in value_sets(desc, self._rng))

    def _first_failure(
        self, desc: OperatorDesc, sets: Iterable[Inputs]
    ) -> tuple[Inputs, KernelReport] | None:
        for inputs in sets:
            report = self._checker.check(self._source, desc, inputs, explain=False)
            if report.passed:
                self._passed += 1
            elif self._looks_past_rounding and _is_only_rounding(desc, inputs, report):
                self._first_rounding = self._first_rounding or (desc, inputs, report)
            else:
                return inputs, report
        return None

    def _shrunk(
        self, desc: OperatorDesc, inputs: Inputs, report: KernelReport, start: float
    ) -> SweepFailure:
        began, seen, fruitless = time.monotonic(), {desc}, set[Move]()
        is_smallest = False
        while self._scope.varies_sizes and (spent := time.monotonic() - began) < _SHRINKING_S:
            share = start + (1 - start) * spent / _SHRINKING_S
            self._progress(share, f"Shrinking a failure: {_sizes(desc)}")
            steps = self._steps(desc, seen)
            if not steps:
                is_smallest = True
                break
            move, step = next((each for each in steps if each[0] not in fruitless), steps[0])
            seen.add(step)
            try:
                found = self._first_failure(step, chain(self._values(step), cut_to(step, inputs)))
            except KernelBuildError:
                found = None
            if found:
                # Other values may fail where the last ones did not, so every step is open again.
                desc, (inputs, report), seen = step, found, {step}
            else:
                fruitless.add(move)
        # The outputs that failed are explained, since a race might pass if it ran again.
        return SweepFailure(desc, inputs, report.explained(desc, inputs), is_smallest)

    def _steps(
        self, desc: OperatorDesc, seen: set[OperatorDesc]
    ) -> list[tuple[Move, OperatorDesc]]:
        return [
            (move, step)
            for move, step in smaller(desc)
            if step and step not in seen and size_of(step) < size_of(desc)
            if self._scope.keeps_held(step)
        ]


def _is_only_rounding(desc: OperatorDesc, inputs: Inputs, report: KernelReport) -> bool:
    return list(report.explained(desc, inputs).mistakes) == ["float32-coordinates"]


def _sizes(desc: OperatorDesc) -> str:
    return ", ".join(f"{name} {sizes_text(tensor.Sizes)}" for name, tensor in desc.tensors.items())
