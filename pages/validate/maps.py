"""A result beside the expected one and their difference. explainer.js words it."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st

from gradview.core.tensor import Array
from gradview.display.board import Cell, Map
from gradview.display.mosaic import Mosaic
from gradview.display.window import finite_range
from gradview.validate.examples import right_result
from gradview.validate.report import ResultReport, WrongCell
from pages.board.board import Board
from pages.common.work import remembered
from pages.validate.case import Case

_MOST_TIMES_LARGER = 5
# What to call a tensor, in the place of its field's name.
Names = Mapping[str, str]
_OWN_NAMES: Names = {}


def case_maps(case: Case, names: Names = _OWN_NAMES) -> None:
    """Until there is a result: what goes in, and what should come out."""

    def maps() -> dict[str, Map]:
        outputs = _renamed(right_result(case.desc, case.inputs), names).items()
        return _input_maps(_renamed(case.inputs, names)) | {
            n: _map(values, n, n, "expected") for n, values in outputs
        }

    board = Board("validate.case", remembered("validate.case", case, maps, case.estimate), None)
    board.draw("validate/explainer", {"worst": []})


def report_maps(
    report: ResultReport, inputs: Mapping[str, Array], names: Names = _OWN_NAMES
) -> None:
    name = report.worst[0].tensor if report.worst else next(iter(report.outputs))
    with st.container():
        if len(report.outputs) > 1:
            name = st.segmented_control("Output", [*report.outputs], default=name) or name
    # A new key makes a new board, which opens on this report's worst cell.
    key, maps = remembered(
        "validate.maps",
        (report, name),
        lambda: (
            uuid.uuid4().hex,
            _output_maps(report, name, names.get(name, name))
            | _input_maps(_renamed(inputs, names)),
        ),
    )
    mosaic = Mosaic(report.outputs[name].shape)
    worst = [cell for cell in report.worst if cell.tensor == name]
    pinned = worst[0].index if worst else report.comparisons[name].worst_cell
    facts = {
        "worst": [_facts(cell, mosaic, inputs, names) for cell in worst],
        "isUndecided": report.status == "undecided",
    }
    board = Board(f"validate.board.{key}", maps, None)
    board.draw("validate/explainer", facts, pinned=Cell("yours", mosaic.place_of(pinned)))


def _renamed(tensors: Mapping[str, Array], names: Names) -> dict[str, Array]:
    return {names.get(name, name): values for name, values in tensors.items()}


def _map(
    values: Array,
    side: str,
    title: str = "",
    subtitle: str = "",
    palette: str = "value",
    coloured_with: Array | None = None,
) -> Map:
    picture = Mosaic(values.shape).picture(values)
    return Map(picture, side, title, subtitle, palette, coloured_with, values.shape)


def _input_maps(inputs: Mapping[str, Array]) -> dict[str, Map]:
    return {name: _map(values, name, name, "input") for name, values in inputs.items()}


def _output_maps(report: ResultReport, name: str, side: str) -> dict[str, Map]:
    yours, errors = report.outputs[name], report.comparisons[name]
    # The two maps share their colours, unless a wild value would bleach the expected one.
    high, highest = (max(map(abs, finite_range(each))) for each in (errors.expected, yours))
    shared = yours if highest <= _MOST_TIMES_LARGER * high else None
    error = _map(errors.error, side, "Error", "|yours − expected|", "error", errors.tolerance)
    return {
        "yours": _map(yours, side, "Yours", yours.dtype.name, "value", errors.expected),
        "expected": _map(errors.expected, side, "Expected", "by the reference", "value", shared),
        "error": replace(error, on_request=errors.passed),
        "tolerance": _map(errors.tolerance, side),
    }


def _facts(
    cell: WrongCell, mosaic: Mosaic, inputs: Mapping[str, Array], names: Names
) -> dict[str, Any]:
    reads = [
        {
            "side": names.get(read.tensor, read.tensor),
            "place": Mosaic(inputs[read.tensor].shape).place_of(read.index),
        }
        for read in cell.reads
    ]
    return {"place": mosaic.place_of(cell.index), "sum": cell.sum, "reads": reads}
