"""Checks a model's steps against the reference, and says whether to trust its run."""

import contextlib
from collections.abc import Iterable
from functools import partial

import streamlit as st

from gradview.core.wording import counted
from gradview.inspection.run import Passes
from gradview.runtime.estimates import Estimate
from gradview.scheduler.budget import OverBudgetError, duration_text
from gradview.scheduler.jobs import scheduler
from pages.common.messages import note
from pages.common.visit import current_visit
from pages.common.work import PageEnds, remembered
from pages.results.cards import Card
from pages.results.checks import COMPARISON_TITLE, diagnostics, time_text

_SECONDS_UNASKED = 1.0
_REQUEST = "models.check"


def check_when_quick(passes: Passes, name: str, places: Iterable[int], label: str) -> None:
    """A longer check gets a button. The page goes on whatever becomes of it."""
    places = tuple(places)
    if not passes.unchecked(places):
        return
    key = (passes, places)
    estimate = remembered(
        f"models.checking.{name}", key, lambda: passes.checking(passes.unchecked(places))
    )
    try:
        scheduler().budget.require(estimate)
    except OverBudgetError as error:
        note(f"The whole {name} cannot be checked against the reference. {error}")
        return
    if estimate.seconds > _SECONDS_UNASKED and st.session_state.get(_REQUEST) != hash(key):
        st.button(
            f"{label} against the reference (about {duration_text(estimate.seconds)})",
            on_click=partial(_request, hash(key), estimate),
        )
        return
    with contextlib.suppress(PageEnds):
        remembered(
            f"models.checked.{name}", key, lambda: passes.check(passes.unchecked(places)), estimate
        )


def _request(mark: int, estimate: Estimate) -> None:
    st.session_state[_REQUEST] = mark
    current_visit().agreed.add(estimate)


def show_checks(passes: Passes) -> None:
    plan = passes.plan
    passes_ms = (passes.device_ms[: plan.forward_count], passes.device_ms[plan.forward_count :])
    times = [
        f"{time_text(sum(each))} {way}"
        for way, each in zip(("forward", "backward"), passes_ms, strict=True)
        if each
    ]
    diagnostics(plan.device, ", ".join(times), _comparison_card(passes))


def _comparison_card(passes: Passes) -> Card:
    card = partial(Card, "cpu", COMPARISON_TITLE)
    verdicts, count = passes.verdicts.values(), len(passes.plan.steps)
    if passes.plan.device.is_reference or not count:
        return card("Not compared", "No device ran.", "none")
    checked = f"The check has covered {len(verdicts):,} of {counted(count, 'operator')}."
    if wrong := sum(verdict.wrong_cells > 0 for verdict in verdicts):
        differ = f"{counted(wrong, 'operator')} {'differs' if wrong == 1 else 'differ'}"
        return card(f"{differ} from the reference", checked, "bad")
    if not verdicts:
        return card("Not checked yet", checked, "none", "Not checked against the reference yet")
    if len(verdicts) < count:
        return card("Agrees so far", checked, "none", "The checked nodes agree with the reference")
    each = f"{checked} The reference got the same inputs as each of them."
    return card("Every node agrees", each, "good", "Every node agrees with the reference")
