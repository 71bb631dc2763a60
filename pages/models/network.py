"""An ONNX model: its two ends, its graph, what was found in it, and the selected node."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.wording import counted, sizes_text
from gradview.inspection.ends import looks_for, usual_target
from gradview.inspection.feeds import Preparation, Source, feeds_for, has_free_sides
from gradview.inspection.findings import Finding, disagreements_in, findings_in
from gradview.inspection.opening import OpenedModel
from gradview.inspection.plan import Plan, planning
from gradview.inspection.run import Forward, Passes
from gradview.inspection.target import Target
from gradview.inspection.wiring import Part, Wiring
from gradview.runtime.device import Device
from gradview.scheduler.budget import OverBudgetError
from gradview.scheduler.jobs import scheduler
from pages.common.messages import caution, note, problem
from pages.common.uploads import reading
from pages.common.work import PageEnds, remembered
from pages.diagram.diagram import Box, Mark, diagram, encoded_boxes
from pages.models import focus, inputs
from pages.models.checks import check_when_quick, show_checks
from pages.models.ends import show_downloads, show_ends
from pages.models.node import show_node
from pages.models.widgets import mirroring

_SAYING = {"fault": problem, "doubt": caution, "remark": note}


def show_network(
    model: OpenedModel, sources: Mapping[str, Source], preparation: Preparation, device: Device
) -> None:
    """The graph is drawn even if the model cannot run. Every part keeps its place meanwhile."""
    _introduce(model)
    top, ends, checks, graph, found, node = (st.container() for _ in range(6))
    shows_all = bool(focus.text_of("all"))
    wiring = remembered("models.wiring", (model, shows_all), partial(Wiring, model, shows_all))
    with top:
        passes = _passes_or_advice(model, sources, preparation, device)
    findings = []
    if passes:
        with ends:
            show_ends(passes)
        with st.sidebar:
            show_downloads(passes)
        with found:
            check_when_quick(passes, "model", range(len(passes.plan.steps)), "Check every node")
        findings = remembered("models.findings", passes, partial(findings_in, passes))
    part = wiring.all_parts[
        focus.among("node", wiring.all_parts, _usual_key(wiring, passes, findings))
    ]
    with node:
        show_node(model, part, passes)
    if passes:
        findings = disagreements_in(passes) + findings
        with checks:
            show_checks(passes)
    with graph:
        _show_graph(wiring, passes, part, findings)
    for number, finding in enumerate(findings):
        with top if finding.level == "fault" else found:
            _show_finding(number, finding)
    if shows_all or len(wiring.parts) < len(wiring.all_parts):
        show = mirroring("all", shows_all, lambda is_on: focus.look_at(all="1" * is_on))
        st.sidebar.checkbox("Also draw the nodes that only give constants or sizes", **show)


def _introduce(model: OpenedModel) -> None:
    nodes, weights = counted(len(model.nodes), "node"), counted(model.weight_count, "weight")
    st.html(
        f'<p class="gv-model"><b>{escape(model.name[:80])}</b> has {nodes} and {weights}. ONNX is '
        "a common file format for trained networks, and a node is one step of a network.</p>"
    )


def _passes_or_advice(
    model: OpenedModel, sources: Mapping[str, Source], preparation: Preparation, device: Device
) -> Passes | None:
    is_free, passes, is_too_large = any(map(has_free_sides, model.inputs.values())), None, False
    try:
        passes = _passes(model, sources, preparation, device)
        if reason := passes.plan.why_no_gradient:
            caution(reason)
        is_too_large = passes.plan.lacks_memory
    except PageEnds:  # it has asked whether to run
        is_too_large = True
    except InputError as error:
        is_too_large, text = isinstance(error, OverBudgetError), str(error)
        is_at_node = text.startswith("node ")
        problem(f"The model cannot run on these inputs. At {text}." if is_at_node else text)
        if is_at_node and is_free:
            note(
                "Many models need a picture whose sides are multiples of 32. You can ask for that "
                "in the sidebar."
            )
    if is_too_large and is_free and (side := inputs.smaller_side(preparation)):
        st.button(
            f"Shrink the picture to {side} pixels", on_click=partial(inputs.choose, "side", side)
        )
    return passes


def _passes(
    model: OpenedModel, sources: Mapping[str, Source], preparation: Preparation, device: Device
) -> Passes:
    key = (model, tuple(sources.items()), preparation)
    size = sum(source.file.size for source in sources.values() if source.file)
    feeding = partial(feeds_for, model.inputs, sources, preparation)
    feeds = remembered("models.feeds", key, feeding, reading(size), "Reading the inputs")
    output = model.outputs[focus.among("output", range(1, len(model.outputs) + 1), 1) - 1]
    plan = remembered(
        "models.plan",
        (*key, output, device.name),
        partial(Plan, model, feeds, output, device, scheduler().budget.memory_bytes),
        planning(model),
        "Working out the sizes",
    )
    forward = remembered("models.forward", plan, partial(Forward, plan), plan.forward, "Running")
    target = Target.parsed(focus.text_of("cell"))
    if not target.fits(forward.outputs[output].shape):
        looks = looks_for(forward)
        target = usual_target(forward, focus.among("look", looks, looks[0]))
    following = partial(Passes, forward, target)
    return remembered(
        "models.passes", (forward, target), following, plan.backward, "Working out the gradient"
    )


def _usual_key(wiring: Wiring, passes: Passes | None, findings: Sequence[Finding]) -> str:
    """The first fault, or else the first node that the gradient reaches."""
    faults = (key for each in findings if each.level == "fault" for key in each.keys)
    reached = passes.gradients.keys() if passes else set[str]()
    first = min(wiring.parts, key=lambda part: (not part.node, reached.isdisjoint(part.tensors)))
    return next(faults, first.key)


def _show_finding(number: int, finding: Finding) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key=f"models-finding{number}"):
        _SAYING[finding.level](finding.text)
        if finding.keys:
            show = partial(focus.select_node, finding.keys[0])
            st.button("Show the node", f"models.finding{number}", on_click=show)


def _show_graph(
    wiring: Wiring, passes: Passes | None, selected: Part, findings: Sequence[Finding]
) -> None:
    marks: defaultdict[str, list[Mark]] = defaultdict(list)
    for finding in findings:
        for key in finding.keys:
            marks[key].append(Mark(finding.label, finding.level))
    boxes = remembered("models.boxes", (wiring, passes), partial(_boxes, wiring, passes))
    flow = f"{id(passes)} {passes.target}" if passes and passes.gradients else ""
    diagram("models.graph", boxes, selected.key, focus.select_node, marks, flow)


def _boxes(wiring: Wiring, passes: Passes | None) -> list[Any]:
    boxes = [_box(part, passes) for part in wiring.parts]
    return encoded_boxes(boxes, wiring.parents, wiring.spots)


def _box(part: Part, passes: Passes | None) -> Box:
    box = Box(part.key, part.kind.rpartition(".")[2][:40], part.name[:200])
    name = next((name for name in part.tensors if passes and name in passes.values), None)
    if not (passes and name):
        return box
    value, gradient = passes.values[name], passes.gradients.get(name)
    measures = {"Length of the gradient": gradient.length} if gradient else {}
    measures["Largest value"] = value.largest
    if part.node and passes.device_ms:
        places = passes.plan.steps_of.get(part.node.number, ())
        measures["Device time in ms"] = math.fsum(passes.device_ms[at] for at in places)
    return box._replace(
        sizes=sizes_text(value.sizes) or counted(1, "number"),
        value=value.thumbnail,
        gradient=gradient.thumbnail if gradient else None,
        measures=measures,
    )
