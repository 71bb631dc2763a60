"""The selected node: its tensors as maps, and the operators that it runs."""

import math
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import counted, listed, quoted, sizes_text
from gradview.display.board import Cell, Map
from gradview.display.limits import require_viewable
from gradview.display.mosaic import Mosaic
from gradview.graph.onnx.model import Body, OnnxNode
from gradview.inspection.opening import OpenedModel
from gradview.inspection.run import Passes
from gradview.inspection.summary import Summary, summary_of
from gradview.inspection.target import Target
from gradview.inspection.wiring import Part
from gradview.runtime.estimates import Estimate, holding
from pages.board.board import Board
from pages.common.messages import note, problem, table
from pages.common.work import remembered
from pages.models import focus
from pages.models.checks import check_when_quick
from pages.models.widgets import mirroring
from pages.results.checks import time_text
from pages.workbench.operator_choice import hand_to_operator

_MOST_STEPS_LISTED, _MOST_CHOICES = 40, 200
# The values and the gradient, each also as a mosaic, and room to summarise them.
_COPIES_FOR_MAPS = 6


def show_node(model: OpenedModel, part: Part, passes: Passes | None) -> None:
    title = f"Node {part.key}: {part.kind}" if part.node else "Input"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(
            f'<header class="gv-node"><h2>{escape(title[:80])}</h2>'
            f"<p>{escape(part.name[:200])}</p></header>"
        )
        name = _chosen_tensor(part, passes) if passes else None
    if part.node:
        note(_description(model, part.node))
    if passes and name:
        _show_maps(passes, name)
    if passes and part.node:
        _show_steps(passes, passes.plan.steps_of.get(part.node.number, []))


def _description(model: OpenedModel, node: OnnxNode) -> str:
    def source(name: str) -> str:
        if name in model.constants:
            return f"the constant {quoted(name)}"
        maker = model.makers.get(name)
        return f"node {maker.number}" if maker else f"the input {quoted(name)}"

    def shown(value: Any) -> str:
        if isinstance(value, Body):
            return f"a graph of {counted(len(value.nodes), 'node')}"
        if isinstance(value, np.ndarray):
            return (
                quoted(value.tolist()) if value.size < 10 else f"{sizes_text(value.shape)} numbers"
            )
        return f"{value:.6g}" if isinstance(value, float) else quoted(value)

    reads = f"It reads {listed([*map(source, node.reads)])}." if node.reads else ""
    settings = ", ".join(f"{name} = {shown(value)}" for name, value in node.attributes.items())
    return f"{reads[:400]} {f'Its settings are {settings[:400]}.' * bool(settings)}".strip()


def _chosen_tensor(part: Part, passes: Passes) -> str | None:
    roles = dict.fromkeys(part.tensors, "Output") | dict.fromkeys(
        part.node.reads if part.node else (), "Input"
    )
    names = [name for name in roles if name in passes.plan.lowered.values][:_MOST_CHOICES]
    number = focus.among("tensor", range(1, len(names) + 1), 1)
    if len(names) > 1:
        labels = [f"{roles[name]}: {name[-60:]}" for name in names]
        _picker("Tensor", "tensor", labels, number, label_visibility="collapsed", width=300)
    return names[number - 1] if names else None


def _picker(label: str, name: str, labels: Sequence[str], number: int, **look: Any) -> None:
    """The labels are the options, since Streamlit knows a choice by its text."""
    options = [f"{n}. {text}" for n, text in enumerate(labels, 1)]

    def choose(option: str) -> None:
        focus.look_at(**{name: option.partition(".")[0]})

    st.selectbox(label, options, **mirroring(name, options[number - 1], choose), **look)


def _show_maps(passes: Passes, name: str) -> None:
    size = holding([passes.plan.lowered.values[name].tensor]).peak_bytes
    estimate = Estimate(0, size * _COPIES_FOR_MAPS, size * 2)
    maps, facts, pinned = remembered(
        "models.maps", (passes, name), partial(_maps, passes, name), estimate
    )
    if math.prod((maps["value"].mosaic_of or ())[:-2]) > 1:
        note("Each tile spans the tensor's last two axes. In a picture, a tile is one channel.")
    Board("models.board", maps, "at").draw("models/explainer", facts, pinned=pinned)


def _maps(passes: Passes, name: str) -> tuple[dict[str, Map], dict[str, Any], Cell]:
    tensors = {"value": passes.forward.value(name)}
    summaries = {"value": passes.values.get(name) or summary_of(tensors["value"])}
    if name in passes.gradients:
        tensors["gradient"], summaries["gradient"] = passes.gradient(name), passes.gradients[name]
    sizes = tensors["value"].shape or (1,)
    mosaic, subtitles = Mosaic(sizes), {"value": name[-60:], "gradient": "of the selected output"}
    maps = {}
    for kind, values in tensors.items():
        picture = mosaic.picture(values.view(np.uint8) if values.dtype == bool else values)
        maps[kind] = Map(picture, "cells", kind.capitalize(), subtitles[kind], mosaic_of=sizes)
    kind = [*maps][-1]
    row, column = Target.largest_in(np.abs(maps[kind].values)).index
    data_type = passes.plan.lowered.values[name].data_type
    facts = {"type": data_type, "summaries": {k: _facts(each) for k, each in summaries.items()}}
    return maps, facts, Cell(kind, (row or 0, column or 0))


def _facts(summary: Summary) -> dict[str, float]:
    names = ("least", "greatest", "length", "zeros", "nans", "infinities")
    return {name: min(getattr(summary, name), np.finfo(float).max) for name in names}


def _show_steps(passes: Passes, places: Sequence[int]) -> None:
    if not places:
        note(
            "This node costs the device nothing. Either its output is known before the run, or "
            "it only gives a new shape to numbers that are already in memory."
        )
        return
    check_when_quick(passes, "node", places, "Check this node")
    note("The device runs these operators for this node.")
    table([_row(passes, n, at) for n, at in enumerate(places[:_MOST_STEPS_LISTED], 1)])
    if (more := len(places) - _MOST_STEPS_LISTED) > 0:
        note(f"It runs {counted(more, 'more operator')}.")
    places = places[:_MOST_CHOICES]
    number = focus.among("step", range(1, len(places) + 1), 1)
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(places) > 1:
            labels = [f"{passes.plan.steps[at].desc.operator_type}" for at in places]
            _picker("Operator", "step", labels, number, label_visibility="collapsed", width=300)
        wants_to_open = st.button("Open on the Operators page")
    if wants_to_open:
        _open(passes, places[number - 1])


def _row(passes: Passes, number: int, at: int) -> dict[str, str]:
    desc, verdict = passes.plan.steps[at].desc, passes.verdicts.get(at)
    agreement = "" if passes.plan.device.is_reference else "not checked"
    if verdict:
        wrong = f"✗ differs in {counted(verdict.wrong_cells, 'cell')}"
        agreement = wrong if verdict.wrong_cells else "✓ agrees"
        agreement += f", largest error {verdict.largest_error:.2g}"
    return {
        "DirectML operator": f"{number}. {desc.operator_type}",
        "Pass": "forward" if at < passes.plan.forward_count else "backward",
        "Output sizes": sizes_text(next(iter(desc.outputs.values())).Sizes),
        "Device time": time_text(passes.device_ms[at]) if passes.device_ms else "",
        "Against the reference": agreement,
    }


def _open(passes: Passes, at: int) -> None:
    desc = passes.plan.steps[at].desc
    try:
        require_viewable(desc)
        estimate = holding(desc.tensors.values())
        sample = remembered("models.sample", (passes, at), partial(passes.sample_of, at), estimate)
    except InputError as error:
        problem(f"This operator is too large for the Operators page. {error}")
        return
    hand_to_operator("operators", sample)
    st.switch_page("operators/page.py")
