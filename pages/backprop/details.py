"""Under the Backprop page's figure: the checks, and the tabs."""

from collections.abc import Callable
from html import escape

import streamlit as st

from gradview.backprop.chain import Chain
from gradview.backprop.code import as_script, rule_source
from gradview.backprop.formula import Formula
from gradview.backprop.place import Place
from gradview.backprop.rules import table_of_rules
from gradview.backprop.run import BackpropRun
from gradview.core.wording import counted
from gradview.formats.code.python import as_python
from gradview.runtime.program import CheckedStep
from pages.backprop.place import PAGE
from pages.common.messages import note
from pages.results.checks import comparison_card, diagnostics, time_text
from pages.results.details import ABOUT, help_text
from pages.results.downloads import download


def checks(run: BackpropRun) -> None:
    counts = f"{counted(len(run.forward), 'operator run')} forward and {len(run.backward)} backward"
    named = ((_result(c), each) for c in run.steps for each in c.comparisons.values())
    agreement = comparison_card(run.device, named, f"All {len(run.steps)} operator runs agree")
    diagnostics(run.device, counts, agreement)


def details(source: Chain | Formula, run: BackpropRun, place: Place) -> None:
    contents: dict[str, Callable[[], None]] = {
        ABOUT: lambda: help_text(PAGE),
        "Operators of this step": lambda: _operators(run, place),
        "The table of rules": lambda: _rules(run, place),
        "Python": lambda: _script(source, run),
    }
    tabs = st.tabs(list(contents), key=f"{PAGE}.details", on_change="rerun")
    for tab, draw in zip(tabs, contents.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def _operators(run: BackpropRun, place: Place) -> None:
    if not place.layer:
        note("No operator has run yet. Press Step.")
    for checked in run.backward if place.backward else run.forward:
        if checked.step.origin != place.layer:
            continue
        desc, call, outcome = checked.step.desc, str(checked.step), ""
        if checked.device_ms is not None:
            outcome = f"{time_text(checked.device_ms)}; {next(iter(checked.comparisons.values()))}"
        st.html(f'<p class="gv-bp-call"><b>{escape(call)}</b> <span>{escape(outcome)}</span></p>')
        st.code(as_python(desc).partition("\n\n")[2], "python", wrap_lines=True)


def _rules(run: BackpropRun, place: Place) -> None:
    rows = "".join(
        f"<tr><th>{escape(call)}</th><td>{'<br>'.join(map(escape, passed))}</td></tr>"
        for call, passed in table_of_rules()
    )
    note("In each row, y is the result and a, b and c are the arguments. dy is the gradient of y.")
    header = "<tr><th>Forward</th><th>Backward</th></tr>"
    st.html(f'<table class="gv-table gv-bp-rules">{header}{rows}</table>')
    if source := rule_source(run, place.layer):
        note(f"The engine's code for the step through {run.circuit.stage(place.layer).name}:")
        st.code(source, "python")


def _script(source: Chain | Formula, run: BackpropRun) -> None:
    st.code(script := as_script(source, run), "python", wrap_lines=True)
    download("Python script", "backprop.py", script.encode())


def _result(checked: CheckedStep) -> str:
    return checked.step.names[next(iter(checked.step.desc.outputs))]
