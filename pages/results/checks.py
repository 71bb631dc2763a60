"""Where a result was computed, and whether to trust it."""

from collections.abc import Iterable, Mapping
from functools import partial
from html import escape

import streamlit as st

from gradview.core.wording import counted
from gradview.experiments.gradient import AdjointCheck
from gradview.reference.comparison import Comparison
from gradview.runtime.advice import no_device_advice
from gradview.runtime.checked_run import CheckedRun
from gradview.runtime.device import Device
from pages.common.device_picker import has_no_device
from pages.common.messages import advice, html_table
from pages.results.cards import Card, show_diagnostics

# What the page calls each output, and the run and the tensor that it is. The main one comes last.
Results = Mapping[str, tuple[CheckedRun, str]]
COMPARISON_TITLE = "Against the reference, which is NumPy in float64"
_ADJOINT_TITLE = "Does backward match forward? Σ Y × dY = Σ X × dX"


def show_checks(results: Results, *extra_cards: Card) -> None:
    name, (run, _) = [*results.items()][-1]
    prefix = f"{name}: " if len({run for run, _ in results.values()}) > 1 else ""
    names = " and ".join(results)
    agreed = "Every cell agrees" if len(results) == 1 or len(names) > 20 else f"{names} agree"
    named = ((label, each.comparisons[tensor]) for label, (each, tensor) in results.items())
    times = [f"{time_text(run.reference_ms)} in NumPy"]
    if run.device_ms is not None:
        times.insert(0, f"{time_text(run.device_ms)} on the device")
    timing = prefix + ", ".join(times)
    diagnostics(run.device, timing, comparison_card(run.device, named, agreed), *extra_cards)


def show_checks_to_come(name: str, run: CheckedRun) -> None:
    """While the result is shown but not yet checked."""
    timing = "" if run.device_ms is None else f"{name}: {time_text(run.device_ms)} on the device"
    unchecked, brief = "The maps are not checked yet.", "Checking against the reference"
    diagnostics(
        run.device,
        timing,
        Card("cpu", COMPARISON_TITLE, "Checking", unchecked, "waiting", brief),
        Card("adjoint", _ADJOINT_TITLE, "Checking", "A large tensor takes seconds.", "waiting", ""),
    )


def diagnostics(device: Device, about_the_run: str, *checks: Card) -> None:
    """The quiet line of a page that has run something on `device`."""
    title = "Computed by" if device.is_reference else "OpenCL device"
    brief = f"{'Computed by the' if device.is_reference else 'Ran on'} {device.name}"
    show_diagnostics(Card("device", title, device.name, about_the_run, brief=brief), *checks)
    if device.is_reference and has_no_device():
        advice(no_device_advice())


def comparison_card(
    device: Device, named: Iterable[tuple[str, Comparison]], if_all_agree: str, scope: str = ""
) -> Card:
    """Names the first result that differs. `named` is not read where no device ran."""
    card, largest = partial(Card, "cpu", COMPARISON_TITLE + scope), 0.0
    if device.is_reference:
        return card("Not compared", "No device ran.", "none")
    for name, errors in named:
        if not errors.passed:
            cells = counted(errors.wrong_cells, "cell")
            verdict = f"{name} differs from the reference in {cells}"
            return card(verdict, f"The worst cell is {list(errors.worst_cell)}.", "bad")
        largest = max(largest, errors.max_absolute_error)
    detail = f"The largest error is {largest:.2g}."
    return card(if_all_agree, detail, "good", f"{if_all_agree} with the reference")


def adjoint_card(check: AdjointCheck) -> Card:
    card = partial(Card, "adjoint", _ADJOINT_TITLE)
    if check.overflowed:
        return card("Cannot be checked", "A result overflowed.", "none", "")
    sides = [f"{side:.7g}".replace("-", "−") for side in (check.forward_side, check.backward_side)]
    sign = "≠" if not check.passed else "=" if sides[0] == sides[1] else "≈"
    detail = "A right gradient makes these two sums equal."
    if check.zeroed_specials:
        detail = "Both sums were taken with NaN and inf set to 0."
    state, matches = ("good", "matches") if check.passed else ("bad", "does not match")
    return card(f"{sides[0]} {sign} {sides[1]}", detail, state, f"Backward {matches} forward")


def time_text(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.9995 else f"{ms:,.{2 if ms < 10 else 1}f} ms"


def comparison_table(results: Results) -> None:
    if any(run.device.is_reference for run, _ in results.values()):
        st.write("No OpenCL device ran, so there is nothing to compare with the reference.")
        return
    columns = {name: _figures(*result) for name, result in results.items()}
    header = "".join(f"<th>{escape(name)}</th>" for name in columns)
    rows = "".join(
        f"<tr><th>{row}</th>{''.join(f'<td>{escape(c[row])}</td>' for c in columns.values())}</tr>"
        for row in next(iter(columns.values()))
    )
    html_table(f"<tr><td></td>{header}</tr>{rows}")
    st.caption(
        "Each cell has its own tolerance: Σ|terms| is the sum of the absolute values that were "
        "added into it. A ULP is one step between neighbouring floats. Where terms cancel, the "
        "relative and ULP errors can be large although the absolute error is tiny."
    )


def _figures(run: CheckedRun, tensor: str) -> dict[str, str]:
    errors = run.comparisons[tensor]
    cell, wrong = errors.worst_cell, f"differs in {counted(errors.wrong_cells, 'cell')}"
    worst = (
        f"{list(cell)}: device {float(run.outputs[tensor][cell]):.9g}, "
        f"reference {errors.expected[cell]:.12g}, allowed ±{errors.tolerance[cell]:.2g}"
    )
    return {
        "Operator": run.desc.operator_type,
        "Verdict": "agrees" if errors.passed else wrong,
        "Tolerance": errors.tolerance_rule,
        "Largest absolute error": f"{errors.max_absolute_error:.3g}",
        "Largest relative error": f"{errors.max_relative_error:.3g}",
        "Largest error in ULP": f"{errors.max_ulp_error:,.0f}",
        "Worst cell": worst if errors.max_absolute_error else "none: every cell is exact",
        "Kernel time": time_text(run.device_ms or 0),
        "NumPy time": time_text(run.reference_ms),
    }
