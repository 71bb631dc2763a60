"""A circuit's values as the boxes of a diagram, with the words of each one's two steps."""

import itertools
from typing import Any

import numpy as np

from gradview.backprop.accounts import in_names
from gradview.backprop.circuit import Circuit, Use
from gradview.backprop.depth import size_of
from gradview.backprop.rules import rule_of
from gradview.backprop.run import BackpropRun
from gradview.backprop.softmax import classification, probabilities_name
from gradview.display.graph_layout import laid_out


def nodes_of(run: BackpropRun) -> list[dict[str, Any]]:
    """Each input stands just before its first use."""
    circuit, passes = run.circuit, run.passes
    first_use = {n: (circuit.uses[n] or [Use(1, 0)])[0] for n in circuit.inputs}
    places = first_use | {s.name: Use(n, len(s.reads)) for n, s in enumerate(circuit.stages, 1)}
    names = sorted(places, key=places.__getitem__)
    parents = [[*map(names.index, dict.fromkeys(_reads(circuit, name)))] for name in names]
    headings = [circuit.stage(places[name].stage).band for name in names]
    bands = [at for at, (_, own) in enumerate(itertools.groupby(headings)) for _ in own]
    spots = laid_out(parents, 1, bands)
    return [
        {
            "name": name,
            "sizes": run.values[name].shape,
            "gradient": passes.gradients.get(name),
            "gradientSize": size_of(run.gradients_of(name)),
            "completedBy": circuit.completed_by(name),
            "uses": [
                {**use._asdict(), "part": passes.parts.get(use)} for use in circuit.uses[name]
            ],
            "parents": parents[at],
            # One heading over everything is a title, and divides nothing.
            "band": headings[at] if bands[-1] else "",
            **spots[at]._asdict(),
            **_about_its_stage(run, circuit.made_by[name]),
        }
        for at, name in enumerate(names)
    ]


def _reads(circuit: Circuit, name: str) -> tuple[str, ...]:
    return circuit.stage(circuit.made_by[name]).reads if circuit.made_by[name] else ()


def _about_its_stage(run: BackpropRun, number: int) -> dict[str, Any]:
    if not number:
        return {"stage": 0, "reads": []}
    stage = run.circuit.stage(number)
    rule = rule_of(stage.kind)
    lines = (_passed_back(run, Use(number, read)) for read in range(len(stage.reads)))
    return {
        "stage": number,
        "reads": stage.reads,
        "text": stage.written(),
        "label": stage.label,
        "meaning": rule.meaning,
        "passed": [line for line in lines if line],
        "probabilities": probabilities_name(stage),
    }


def _passed_back(run: BackpropRun, use: Use) -> str:
    """Such as `dx = z × df`. Where a value has other uses too, it is `+=`."""
    stage, gradients = run.circuit.stage(use.stage), run.passes.gradients
    name, rule, at = stage.reads[use.read], rule_of(stage.kind), stage.argument_of(use.read)
    if name not in gradients or stage.name not in gradients:
        return ""
    text = rule.passed_to(at)
    if not text or "reduction" in stage.options:
        text = "Σ slope × {dy}, over the cells that read it"
    elif rule.form == "cross entropy":
        found = classification(stage, run.values)
        text = text if np.allclose(found.totals, 1) else text.replace("p −", "p × Σ t −")
        text += f" / {found.divisor}" * (found.divisor > 1)
    elif rule.slopes and run.values[name].size < run.values[stage.name].size:
        text = f"Σ {text}, over all uses of the cell"
    elif rule.form == "product" and any(run.values[read].ndim < 2 for read in stage.reads):
        text = f"Σ {'{a}' if at else '{b}'} × {{dy}}, over the products that use the cell"
    sign = "+=" if use in run.passes.parts else "="
    return f"{gradients[name]} {sign} {in_names(text, stage, dy=gradients[stage.name])}"
