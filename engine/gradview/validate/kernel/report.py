"""The verdict on a user's kernel."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from gradview.core.operator import OperatorDesc
from gradview.core.wording import counted
from gradview.validate.kernel.build_log import BuildMessage
from gradview.validate.kernel.findings import Finding
from gradview.validate.results import ResultReport, check_result

Verdict = Literal["right", "wrong", "crashed", "timed-out"]
_STOPS: dict[str, Verdict] = {
    "crash": "crashed",
    "out-of-memory": "crashed",
    "timeout": "timed-out",
}
_POISONED = ("unwritten", "reads-output", "read-out-of-bounds")
_FIX_THE_POISON_FIRST = (
    "Outputs and guard zones start with a poison, such as NaN, and it shows in your numbers. "
    "Fix that first, since it can hide other mistakes."
)


@dataclass(frozen=True)
class KernelTiming:
    """Medians on the device's own clock."""

    yours_ms: float
    ours_ms: float

    @property
    def sentence(self) -> str:
        return f"Your kernel takes {self.yours_ms:.3g} ms, and gradview's {self.ours_ms:.3g} ms."


@dataclass(frozen=True, eq=False)
class KernelReport:
    device: str
    findings: tuple[Finding, ...] = ()
    """Faults other than wrong numbers. Any of them fails the kernel."""
    result: ResultReport | None = None
    """The numbers against the reference, or None if the kernel did not finish."""
    timing: KernelTiming | None = None
    notes: tuple[str, ...] = ()
    """Sentences that are worth knowing and fail nothing."""
    warnings: tuple[BuildMessage, ...] = ()
    printed: str = ""
    """What `printf` wrote in the first run."""

    @property
    def passed(self) -> bool:
        return not self.findings and self.result is not None and self.result.passed

    @property
    def verdict(self) -> Verdict:
        stops = (_STOPS[each.name] for each in self.findings if each.name in _STOPS)
        return next(stops, "right" if self.passed else "wrong")

    @property
    def mistakes(self) -> list[str]:
        """The names of the findings, then of the explanations that reproduce the numbers."""
        explanations = self.result.explanations if self.result else ()
        names = [each.name for each in self.findings] + [each.name for each in explanations]
        return list(dict.fromkeys(names))

    @property
    def headline(self) -> str:
        if self.result is None:
            return "The kernel timed out." if self.verdict == "timed-out" else "The kernel crashed."
        comparisons = self.result.comparisons.values()
        cells = counted(sum(each.expected.size for each in comparisons), "cell")
        if wrong := sum(each.wrong_cells for each in comparisons):
            return f"The kernel is wrong in {wrong:,} of {cells}."
        if self.findings:
            return "The kernel's numbers are right this time, but the kernel is not."
        return f"The kernel is right: it agrees with the reference in {cells}."

    def explained(self, desc: OperatorDesc, inputs: Mapping[str, Any]) -> Self:
        """This report with its worst cells, and the mistakes that would give its numbers."""
        if self.result is None or self.result.passed:
            return self
        result = check_result(desc, inputs, self.result.outputs)
        if not result.explanations and any(each.name in _POISONED for each in self.findings):
            result = replace(result, diagnosis=_FIX_THE_POISON_FIRST)
        return replace(self, result=result)

    def as_data(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "verdict": self.verdict,
            "headline": self.headline,
            "device": self.device,
            "findings": [asdict(finding) for finding in self.findings],
            "result": self.result.as_data() if self.result else None,
            "timing": asdict(self.timing) if self.timing else None,
            "notes": list(self.notes),
            "warnings": [asdict(warning) for warning in self.warnings],
            "printed": self.printed,
        }
