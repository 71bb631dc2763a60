"""The strip that says where a result was computed and whether to trust it."""

from collections.abc import Iterable, Mapping
from html import escape

import streamlit as st

from gradview.core.wording import counted
from gradview.experiments.gradient import AdjointCheck
from gradview.reference.comparison import Comparison
from gradview.runtime.advice import no_device_advice
from gradview.runtime.checked_run import CheckedRun
from gradview.runtime.device import Device
from pages.common.device_picker import has_no_device
from pages.common.messages import advice

# What the page calls each output, and the run and the tensor that it is. The main one comes last.
Results = Mapping[str, tuple[CheckedRun, str]]
_MARKS = {"good": "✓", "bad": "✗", "none": "–", "waiting": "…"}
_CPU_TITLE = "Device against CPU (float64)"
_ADJOINT_TITLE = "Adjoint check ⟨Wx, dy⟩ = ⟨x, Wᵀdy⟩"


def checks_strip(results: Results, *extra_cards: str) -> None:
    name, (run, _) = [*results.items()][-1]
    prefix = f"{name}: " if len({run for run, _ in results.values()}) > 1 else ""
    names = " and ".join(results)
    agreed = "Every cell agrees" if len(results) == 1 or len(names) > 20 else f"{names} agree"
    named = ((label, each.comparisons[tensor]) for label, (each, tensor) in results.items())
    cards = [_device_card(run, prefix), comparison_card(run.device, named, agreed), *extra_cards]
    st.html(f'<section class="gv-checks">{"".join(cards)}</section>')
    if run.device.is_reference and has_no_device():
        advice(no_device_advice())


def waiting_strip(name: str, run: CheckedRun) -> None:
    """The same three cards, while the result is shown but not yet checked."""
    where = "Computed by" if run.device_ms is None else "OpenCL device"
    time = "" if run.device_ms is None else f"{name}: {time_text(run.device_ms)} on the device"
    cards = [
        card("device", where, run.device.name, time),
        card("cpu", _CPU_TITLE, "Checking", "The maps below are not checked yet.", "waiting"),
        card("adjoint", _ADJOINT_TITLE, "Checking", "A large tensor takes seconds.", "waiting"),
    ]
    st.html(f'<section class="gv-checks">{"".join(cards)}</section>')


def card(name: str, title: str, verdict: str, detail: str, state: str | None = None) -> str:
    mark = f'<span class="gv-mark gv-{state}">{_MARKS[state]}</span>' if state else ""
    return (
        f'<div class="gv-check gv-check-{name}"><small>{escape(title)}</small>'
        f"<strong>{mark}{escape(verdict)}</strong><span>{escape(detail)}</span></div>"
    )


def _device_card(run: CheckedRun, prefix: str) -> str:
    on_cpu = f"{time_text(run.reference_ms)} in NumPy"
    if run.device_ms is None:
        return card("device", "Computed by", run.device.name, prefix + on_cpu)
    times = f"{prefix}{time_text(run.device_ms)} on the device, {on_cpu}"
    return card("device", "OpenCL device", run.device.name, times)


def comparison_card(
    device: Device, named: Iterable[tuple[str, Comparison]], if_all_agree: str, scope: str = ""
) -> str:
    """Names the first result that differs. `named` is not read where no device ran."""
    title, largest = _CPU_TITLE + scope, 0.0
    if device.is_reference:
        return card("cpu", title, "Not compared", "No device ran.", "none")
    for name, errors in named:
        if not errors.passed:
            verdict = f"{name} differs in {counted(errors.wrong_cells, 'cell')}"
            return card("cpu", title, verdict, f"worst: {list(errors.worst_cell)}", "bad")
        largest = max(largest, errors.max_absolute_error)
    return card("cpu", title, if_all_agree, f"largest error: {largest:.2g}", "good")


def adjoint_card(check: AdjointCheck) -> str:
    title = _ADJOINT_TITLE
    if check.overflowed:
        return card("adjoint", title, "Cannot be checked", "A result overflowed.", "none")
    sides = [f"{side:.7g}".replace("-", "−") for side in (check.forward_side, check.backward_side)]
    sign = "≠" if not check.passed else "=" if sides[0] == sides[1] else "≈"
    detail = "dX is the forward pass transposed" if check.passed else "the two passes disagree"
    if check.zeroed_specials:
        detail = "with NaN and inf set to 0"
    state = "good" if check.passed else "bad"
    return card("adjoint", title, f"{sides[0]} {sign} {sides[1]}", detail, state)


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
    st.html(f'<table class="gv-table"><tr><th></th>{header}</tr>{rows}</table>')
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
        f"CPU {errors.expected[cell]:.12g}, allowed ±{errors.tolerance[cell]:.2g}"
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
