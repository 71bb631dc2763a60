"""The verdict on a result: right, wrong or undecided. docs/reference/verdicts.md has the rules."""

from collections import Counter
from dataclasses import replace

import numpy as np

from gradview import reference
from gradview.core.pacing import paced_property
from gradview.core.tensor import Array
from gradview.core.wording import counted, listed
from gradview.reference import Expected
from gradview.reference.arithmetic import EXACT, USUAL, computing_in
from gradview.reference.comparison import Comparison, compare_with
from gradview.validate.evidence import Evidence, expected_of, largest_of
from gradview.validate.excuses import EXCUSES
from gradview.validate.report import Allowance, ResultReport
from gradview.validate.submission import Submission, passed_on
from gradview.validate.tolerance import Tolerance

_TRUNCATES = (
    "These are the results for FLOAT16 inputs as DxDispatch reads them: it truncates a decimal, "
    "where gradview rounds it to the nearest."
)


@np.errstate(all="ignore")
def judge(submission: Submission, tolerance: Tolerance) -> ResultReport:
    """The verdict alone, which is quick. Each allowance is worked out only if it is needed."""
    with computing_in(tolerance.arithmetic):
        trial = _Trial(submission, tolerance)
        if not tolerance.arithmetic.is_strict:
            trial.excuse()
        if not trial.is_settled and (other := submission.as_dxdispatch_reads()):
            report = judge(other, tolerance)
            if report.passed:
                truncation = Allowance("dxdispatch-truncates", _TRUNCATES)
                return replace(report, allowances=(*report.allowances, truncation))
        if not trial.case.passed:
            trial.allow_for_the_inputs()
        if not trial.case.passed:
            trial.take_the_digits_shown()
        return trial.report()


class _Trial:
    def __init__(self, submission: Submission, tolerance: Tolerance) -> None:
        self._submission, self._tolerance = submission, tolerance
        desc, inputs, given = submission.desc, submission.inputs, submission.given
        printing = {name: how.slack(given[name]) for name, how in submission.rounding.items()}
        self._printing = {name: cells for name, cells in printing.items() if cells.any()}
        with computing_in(EXACT):
            expected = reference.evaluate(desc, inputs)
        if tolerance.is_own:
            expected |= {
                name: Expected(each.values, slack=tolerance.own_slack(each.values))
                for name, each in expected.items()
                if desc.outputs[name].dtype.kind == "f"
            }
        self.case = self._strict = Evidence(desc, inputs, expected, given, self._printing)
        if not (self.case.passed or tolerance.is_own or tolerance.arithmetic.is_strict):
            self.case = replace(self.case, expected=expected_of(desc, inputs))
        self._allowances: list[Allowance] = []
        self._is_coarse = False

    @property
    def is_settled(self) -> bool:
        return not any(cells.any() for cells in self._unsettled().values())

    def excuse(self) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        unsettled, excused = self._unsettled(), dict[str, Array]()
        for excuses in EXCUSES:
            if not any(cells.any() for cells in unsettled.values()):
                break
            for name, words, found in excuses(self.case, unsettled, self._tolerance):
                for output, cells in found.items():
                    if count := int(np.count_nonzero(new := cells & unsettled[output])):
                        counts[name, words] += count
                        unsettled[output] = unsettled[output] & ~new
                        excused[output] = excused.get(output, False) | new
                if not any(cells.any() for cells in unsettled.values()):
                    break
            if excused:
                self.case = replace(self.case, excused=dict(excused))
        for (name, words), count in counts.items():
            sentence = f"In {counted(count, 'cell')}, {words}. That is not counted as an error."
            self._allowances.append(Allowance(name, sentence, count))

    def allow_for_the_inputs(self) -> None:
        submission = self._submission
        printed, computed = submission.printed_inputs(), submission.input_slack()
        slack = {name: how.slack(submission.inputs[name]) for name, how in printed.items()}
        slack |= {name: cells + slack.get(name, 0) for name, cells in computed.items()}
        if not slack:
            return
        moves = passed_on(submission.desc, submission.inputs, slack)
        wider = self.case.with_slack({name: moves[name] for name in submission.given})
        helped, self.case = _wrong_cells(wider) < _wrong_cells(self.case), wider
        for how in dict.fromkeys(printed.values()) if helped else ():
            names = listed([name for name in printed if printed[name] == how])
            sentence = f"The values of {names} look printed to {how}, and that is allowed for."
            self._allowances.append(Allowance("printed-inputs", sentence))
        if helped and computed:
            sentence = f"What was rounded on the way to {listed([*computed])} is allowed for."
            self._allowances.append(Allowance("computed-inputs", sentence))

    def take_the_digits_shown(self) -> None:
        given, rounding = self._submission.given, self._submission.rounding
        if coarse := {n: how.shown.slack(given[n]) for n, how in rounding.items() if how.shown}:
            self.case, self._is_coarse = self.case.with_slack(coarse), True

    def report(self) -> ResultReport:
        submission, rounding = self._submission, self._submission.rounding
        notes = [
            f"{name} is checked as a printout, to {(self._is_coarse and how.shown) or how}."
            for name, how in rounding.items()
            if name in self._printing or self._is_coarse
        ]
        if missing := [name for name in submission.desc.outputs if name not in submission.given]:
            notes.append(f"Not given, and so not checked: {', '.join(missing)}.")
        return ResultReport(
            submission,
            self._tolerance,
            self.case,
            {name: self._with_its_rule(name) for name in submission.given},
            doubt=self._doubt() if self.case.passed else "",
            allowances=tuple(self._allowances),
            remarks=(*submission.remarks, *notes),
            is_printed=bool(self._printing),
        )

    def _with_its_rule(self, name: str) -> Comparison:
        comparison, given = self.case.comparisons[name], self.case.given[name]
        rule = comparison.tolerance_rule
        if self._tolerance.is_own and given.dtype.kind == "f":
            rule = self._tolerance.own_rule
        elif name in self._printing:
            rule = compare_with(self.case.expected[name], given).tolerance_rule
        rule += ", plus the printout's rounding" * (name in self._printing)
        return replace(comparison, tolerance_rule=rule)

    def _unsettled(self) -> dict[str, Array]:
        return {n: c.is_wrong | self._doubtful(n) for n, c in self.case.comparisons.items()}

    def _doubtful(self, name: str) -> Array:
        """The cells that pass by a tolerance so wide that a mistake would pass too."""
        strict, tolerance = self._strict.comparisons[name], self._tolerance
        is_large = strict.error > tolerance.resolution * largest_of(strict.expected)
        is_large &= ~self.case.excused.get(name, np.False_)
        is_own_rule = tolerance.is_own or tolerance.arithmetic.is_strict
        if is_own_rule or not (is_large & ~strict.is_wrong).any():
            return np.asarray(is_large & strict.is_wrong)
        return np.asarray(is_large & self._usual.comparisons[name].is_wrong)

    @paced_property
    def _usual(self) -> Evidence:
        with computing_in(USUAL):
            return replace(
                self._strict, expected=reference.evaluate(self.case.desc, self.case.inputs)
            )

    def _doubt(self) -> str:
        for name, how in self._submission.rounding.items():
            if self._is_coarse and how.shown:
                return (
                    f"{name} agrees to the {how.shown} that it shows, which is too few to call "
                    "it right. Print more digits: six or more, as %g does."
                )
            largest = largest_of(self.case.expected[name].values)
            finest = max(self._tolerance.resolution * largest, self._tolerance.atol or 0)
            if largest and name in self._printing and self._printing[name].max() > finest:
                return (
                    f"{name} is printed to {how}, which is too few for values up to "
                    f"{largest:.2g}. Print more digits, as %g does."
                )
        for name, comparison in self.case.comparisons.items():
            if (cells := self._doubtful(name)).any():
                advice = "Try smaller sizes, or values that cancel less."
                if any(each.name == "printed-inputs" for each in self._allowances):
                    advice = "Print more digits of the inputs."
                return (
                    f"{name} is off by up to {comparison.error[cells].max():.2g} among values up "
                    f"to {largest_of(comparison.expected):.3g}. Rounding can do that here, but so "
                    f"can a mistake. {advice}"
                )
        return ""


def _wrong_cells(case: Evidence) -> int:
    return sum(comparison.wrong_cells for comparison in case.comparisons.values())
