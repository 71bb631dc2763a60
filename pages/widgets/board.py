"""Sends linked heatmaps to the browser. static/board.js draws them and answers the pointer."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from gradview.descriptors.tensor import Array
from gradview.explain.study import Study
from gradview.explain.window import Box, boxes_for, cut, finite_range
from widgets.server import STATIC, STATIC_URL

_mount = st.components.v2.component(
    "gradview_board", js=(STATIC / "mount.js").read_text("utf-8"), isolate_styles=False
)


@dataclass(frozen=True, eq=False)
class Map:
    """A tensor to draw. `palette` is value, picture or error. Without a title it is only data."""

    values: Array
    side: str
    title: str = ""
    subtitle: str = ""
    palette: str = "value"
    # Another tensor that shares the colour scale, so that equal values look alike in both.
    coloured_with: Array | None = None


def error_map(study: Study) -> dict[str, Map]:
    if study.device.is_reference:
        return {}
    error = study.backward.comparison.error
    return {"error": Map(error, "input", "|device − CPU|", "error in dX", "error")}


def board(
    key: str,
    story: str,
    maps: Mapping[str, Map],
    facts: Mapping[str, Any],
    axes: Sequence[Any] = (),
) -> None:
    """`story` names the module in static/stories that explains the cells, given `facts`."""
    sizes = {tensor.side: tensor.values.shape for tensor in maps.values()}
    request = (st.session_state.get(key) or {}).get("view") or {}
    is_current = request.get("sizes") == {side: list(shape) for side, shape in sizes.items()}
    boxes = boxes_for(sizes, axes, request.get("shown") if is_current else None)
    data = {
        "staticUrl": STATIC_URL,
        "story": story,
        "facts": facts,
        "sizes": sizes,
        "shown": request.get("shown") if is_current else None,
        "boxes": {side: [(r.start, r.stop, r.step) for r in box] for side, box in boxes.items()},
        "maps": {name: _encoded(tensor, boxes[tensor.side]) for name, tensor in maps.items()},
    }
    _mount(key=key, data=data, on_view_change=lambda: None)


@np.errstate(over="ignore")
def _encoded(tensor: Map, box: Box) -> dict[str, Any]:
    part = cut(tensor.values, box, keep_largest=tensor.palette == "error")
    # Means are milder than the cells behind them, so an overview has a scale of its own.
    is_overview = box[-1].step > 1 and tensor.palette == "value"
    coloured = [part] if is_overview else [tensor.values, tensor.coloured_with]
    return {
        "side": tensor.side,
        "title": tensor.title,
        "subtitle": tensor.subtitle,
        "palette": tensor.palette,
        "range": finite_range(*(values for values in coloured if values is not None)),
        # JSON has no NaN or infinity.
        "float32": base64.b64encode(part.astype("<f4").tobytes()).decode(),
    }
