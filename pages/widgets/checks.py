"""The strip that says where a result was computed and whether to trust it."""

from html import escape

import streamlit as st

from gradview.explain.study import AdjointCheck, CheckedRun, Study
from gradview.runtime.advice import no_device_advice
from gradview.wording import counted
from widgets.device_picker import has_no_device
from widgets.messages import advice

_MARKS = {"good": "✓", "bad": "✗", "none": "–"}


def checks_strip(study: Study) -> None:
    cards = [_device_card(study), _comparison_card(study), _adjoint_card(study.adjoint)]
    st.html(f'<section class="gv-checks">{"".join(cards)}</section>')
    if study.device.is_reference and has_no_device():
        advice(no_device_advice())


def _card(name: str, title: str, verdict: str, detail: str, state: str | None = None) -> str:
    mark = f'<span class="gv-mark gv-{state}">{_MARKS[state]}</span>' if state else ""
    return (
        f'<div class="gv-check gv-check-{name}"><small>{escape(title)}</small>'
        f"<strong>{mark}{escape(verdict)}</strong><span>{escape(detail)}</span></div>"
    )


def _device_card(study: Study) -> str:
    run = study.backward
    on_cpu = f"{_time(run.reference_ms)} in NumPy"
    if run.device_ms is None:
        return _card("device", "Computed by", study.device.name, f"dX took {on_cpu}")
    times = f"dX: {_time(run.device_ms)} on the device, {on_cpu}"
    return _card("device", "OpenCL device", study.device.name, times)


def _comparison_card(study: Study) -> str:
    title = "Device against CPU (float64)"
    if study.device.is_reference:
        return _card("cpu", title, "Not compared", "No device ran.", "none")
    runs = {"dX": study.backward, "Y": study.forward}
    for name, run in runs.items():
        if not run.comparison.passed:
            verdict = f"{name} differs in {counted(run.comparison.wrong_cells, 'cell')}"
            return _card("cpu", title, verdict, f"worst: {list(run.comparison.worst_cell)}", "bad")
    errors = study.backward.comparison
    detail = f"largest error in dX: {errors.max_absolute_error:.2g}"
    return _card("cpu", title, "Y and dX agree", detail, "good")


def _adjoint_card(check: AdjointCheck) -> str:
    title = "Adjoint check ⟨Wx, dy⟩ = ⟨x, Wᵀdy⟩"
    if check.overflowed:
        return _card("adjoint", title, "Cannot be checked", "A result overflowed.", "none")
    sides = [f"{side:.7g}".replace("-", "−") for side in (check.forward_side, check.backward_side)]
    sign = "≠" if not check.passed else "=" if sides[0] == sides[1] else "≈"
    detail = "dX is the forward pass transposed" if check.passed else "the two passes disagree"
    if check.zeroed_specials:
        detail = "with NaN and inf set to 0"
    state = "good" if check.passed else "bad"
    return _card("adjoint", title, f"{sides[0]} {sign} {sides[1]}", detail, state)


def _time(ms: float) -> str:
    return f"{ms * 1e3:.3g} µs" if ms < 0.9995 else f"{ms:,.1f} ms"


def comparison_table(study: Study) -> None:
    if study.device.is_reference:
        st.write("No OpenCL device ran, so there is nothing to compare with the reference.")
        return
    columns = {"Forward Y": _figures(study.forward), "Gradient dX": _figures(study.backward)}
    header = "".join(f"<th>{name}</th>" for name in columns)
    rows = "".join(
        f"<tr><th>{row}</th>{''.join(f'<td>{escape(c[row])}</td>' for c in columns.values())}</tr>"
        for row in columns["Forward Y"]
    )
    st.html(f'<table class="gv-table"><tr><th></th>{header}</tr>{rows}</table>')
    st.caption(
        "Each cell has its own tolerance: Σ|terms| is the sum of the absolute values that were "
        "added into it. A ULP is one step between neighbouring floats. Where terms cancel, the "
        "relative and ULP errors can be large although the absolute error is tiny."
    )


def _figures(run: CheckedRun) -> dict[str, str]:
    errors, cell = run.comparison, run.comparison.worst_cell
    wrong = f"differs in {counted(errors.wrong_cells, 'cell')}"
    worst = (
        f"{list(cell)}: device {float(run.result[cell]):.9g}, CPU {errors.expected[cell]:.12g}, "
        f"allowed ±{errors.tolerance[cell]:.2g}"
    )
    return {
        "Operator": run.desc.operator_type,
        "Verdict": "agrees" if errors.passed else wrong,
        "Tolerance": errors.tolerance_rule,
        "Largest absolute error": f"{errors.max_absolute_error:.3g}",
        "Largest relative error": f"{errors.max_relative_error:.3g}",
        "Largest error in ULP": f"{errors.max_ulp_error:,.0f}",
        "Worst cell": worst if errors.max_absolute_error else "none: every cell is exact",
        "Kernel time": _time(run.device_ms or 0),
        "NumPy time": _time(run.reference_ms),
    }
