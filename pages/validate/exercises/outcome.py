"""What stands under an exercise's editor: an example at first, and then the verdict."""

from collections.abc import Mapping
from functools import cache
from html import escape

import streamlit as st

from gradview.runtime.selection import REFERENCE, choose_device
from gradview.validate.exercises.attempts import Attempt, build_advice
from gradview.validate.exercises.library import Exercise, exercises
from gradview.validate.kernel import KernelBuildError
from pages.common.messages import caution, note
from pages.common.work import watch
from pages.validate.case import Case, case_of
from pages.validate.exercises.choice import next_button
from pages.validate.exercises.progress import Work
from pages.validate.maps import case_maps, report_maps
from pages.validate.report import MARKS, verdict, worst_cells
from pages.validate.runs import draw_printed, draw_without_report


def draw_outcome(work: Work, works: Mapping[str, Work]) -> None:
    exercise, job = work.exercise, work.job
    freshness = st.container(key="validate-freshness")
    # Made first, so that the last verdict leaves the screen while this one is awaited.
    outcome = st.container(key="validate-outcome").empty()
    with freshness:
        if job and work.is_running:
            watch(job, "validate.exercises.run", job.cancel, "Starting")
            st.rerun()
        if job and work.checked != work.draft.text:
            caution("You have changed the kernel since this verdict. Run the tests again.")
    with outcome.container(gap="xsmall"):
        if job is None:
            _draw_tests(exercise, None)
            note(
                f"These are the inputs of test 1, and the result that it expects.{_axes(exercise)}"
            )
            case_maps(_example(exercise.name), exercise.names)
        elif isinstance(job.error, KernelBuildError):
            draw_without_report(job, build_advice(job.error))
        elif job.was_cut_short or job.result is None:
            draw_without_report(job)
        else:
            _draw_attempt(job.result, works)


@cache
def _example(name: str) -> Case:
    """Always the same object, since its maps are remembered by it."""
    example = exercises()[name].example
    return case_of(example.desc, example.inputs, choose_device(REFERENCE))


def _draw_attempt(attempt: Attempt, works: Mapping[str, Work]) -> None:
    exercise, result = attempt.exercise, attempt.report.result
    if attempt.is_solved:
        is_last = all(each.was_solved for each in works.values())
        verdict(attempt.headline, "right", ["You have solved every exercise."] * is_last)
    else:
        verdict(attempt.headline, "wrong", attempt.reasons)
    _draw_tests(exercise, attempt.passed)
    if attempt.is_solved:
        next_button(works)
    draw_printed(attempt.report)
    if attempt.failed and result is not None:
        note(f"These are the numbers of test {attempt.passed + 1}.{_axes(exercise)}")
        report_maps(result, attempt.case.inputs, exercise.names)
        if result.worst:
            worst_cells(result)


def _draw_tests(exercise: Exercise, passed: int | None) -> None:
    def item(number: int, title: str) -> str:
        state, mark = "untried", str(number + 1)
        if passed is not None and number <= passed:
            state, mark = MARKS["right" if number < passed else "wrong"]
        return f'<li><span class="gv-mark gv-{state}">{mark}</span>{escape(title)}</li>'

    items = "".join(item(number, trial.title) for number, trial in enumerate(exercise.trials))
    st.html(f'<ol class="gv-tests" aria-label="The tests">{items}</ol>')


def _axes(exercise: Exercise) -> str:
    has_four = any(tensor.rank == 4 for tensor in exercise.desc.tensors.values())
    return " The four axes are batch (which picture), channel, height and width." * has_four
