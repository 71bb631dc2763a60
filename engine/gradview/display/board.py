"""Linked heatmaps as a figure. pages/board/board.js draws them and answers the pointer."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gradview.core.tensor import Array
from gradview.display.figure import Figure
from gradview.display.window import Box, boxes_for, cut, finite_range, shown_box


@dataclass(frozen=True, eq=False)
class Map:
    """A tensor to draw. Maps of one `side` have the same cells. Without a title it is only data."""

    values: Array
    side: str
    title: str = ""
    subtitle: str = ""
    palette: str = "value"  # or picture, or error
    # Another tensor that shares the colour scale, so that equal values look alike in both.
    coloured_with: Array | None = None
    # If `values` is a mosaic: the sizes of the tensor whose planes it shows.
    mosaic_of: tuple[int, ...] | None = None
    # It stays hidden until the visitor asks for it.
    on_request: bool = False


def error_map(errors: Array, side: str, name: str, *, is_wrong: bool) -> Map:
    """Errors within the tolerance are a detail, so only wrong ones show unasked."""
    subtitle = f"|{name} − reference|"
    return Map(errors, side, "Error", subtitle, "error", on_request=not is_wrong)


@dataclass(frozen=True)
class Cell:
    map: str
    index: tuple[int, ...]


class BoardParts(NamedTuple):
    """The first arguments of `board_figure`, for a board that a page and a notebook share."""

    maps: Mapping[str, Map]
    explainer: str
    facts: Mapping[str, Any]
    axes: Sequence[Any] = ()


def board_figure(
    maps: Mapping[str, Map],
    explainer: str,
    facts: Mapping[str, Any],
    axes: Sequence[Any] = (),
    pinned: Cell | None = None,
    shown: Any = None,
) -> Figure:
    """`explainer` names the JavaScript module that explains the cells, given `facts`.

    `shown` is the slice and the zoom of each side, as the browser names them.
    """
    sizes = {tensor.side: tensor.values.shape for tensor in maps.values()}
    boxes = boxes_for(sizes, axes, shown)
    content = {
        "facts": facts,
        "sizes": sizes,
        "pinned": pinned and {"map": pinned.map, "index": pinned.index},
        "shown": {s: [(r.start, r.stop) for r in shown_box(shown, s, sizes[s])] for s in sizes},
        "boxes": {s: [(r.start, r.stop, r.step) for r in box] for s, box in boxes.items()},
        "maps": {name: _encoded(each, boxes[each.side]) for name, each in maps.items()},
    }
    return Figure("board/board", content, "board/board", (explainer,))


@np.errstate(over="ignore")
def _encoded(tensor: Map, box: Box) -> dict[str, Any]:
    part = cut(tensor.values, box, keep_largest=tensor.palette == "error")
    # Means are milder than the cells behind them, so an overview has a scale of its own.
    is_overview = box[-1].step > 1 and tensor.palette == "value"
    coloured = [part] if is_overview else [tensor.values, tensor.coloured_with]
    is_wide = part.dtype.kind in "iu"
    return {
        "side": tensor.side,
        "title": tensor.title,
        "subtitle": tensor.subtitle,
        "palette": tensor.palette,
        "mosaicOf": tensor.mosaic_of,
        "onRequest": tensor.on_request,
        "range": finite_range(*(values for values in coloured if values is not None)),
        "isFloat64": is_wide,
        # JSON has no NaN or infinity.
        "base64": base64.b64encode(part.astype("<f8" if is_wide else "<f4").tobytes()).decode(),
    }
