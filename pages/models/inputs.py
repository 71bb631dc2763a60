"""The sidebar's controls for an ONNX model's inputs, and keeping what was chosen there."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from gradview.core.wording import counted, shape_text
from gradview.formats.store import KeptFile
from gradview.graph.inputs import Declared
from gradview.inspection import feeds
from gradview.inspection.feeds import Preparation, Source
from gradview.inspection.opening import OpenedModel
from pages.common.address import keep
from pages.common.keeper import Part
from pages.common.link_values import stored, stored_or, stored_texts
from pages.common.messages import note, plain
from pages.common.uploads import Uploads
from pages.models import focus
from pages.models.widgets import mirroring

T = TypeVar("T")
_CHOICES, _SLOTS = "models.choices", "models.slots"
_SIDES = (32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048)
_MULTIPLES = (1, 2, 4, 8, 16, 32, 64)
_RANGES = {
    "0..1": "0 to 1",
    "0..255": "0 to 255",
    "-1..1": "−1 to 1",
    "imagenet": "ImageNet's mean and deviation",
    feeds.OWN_RANGE: "Another mean and deviation",
}
_ORDERS = {"RGB": "Red, green, blue (RGB)", "BGR": "Blue, green, red (BGR)"}
_MOST_INPUTS_DRAWN, _MOST_FREE_SIZE, _MOST_SEED = 12, 2**14, 2**32 - 1


def keep_inputs() -> None:
    keep(Part("models.inputs", "s", _snapshot, _restore, _reset))


def _snapshot() -> dict[str, Any] | None:
    slots = st.session_state.get(_SLOTS, ())
    files = {slot: file for slot in slots if (file := _uploads(slot).file)}
    return {"choices": dict(_choices()), "files": files} if _choices() or files else None


def _restore(state: Any) -> None:
    st.session_state[_CHOICES] = stored_texts(state, "choices")
    for slot in stored_or(state, "files", dict[str, Any]()):
        _uploads(slot).set(stored(state["files"], slot, KeptFile))


def _reset() -> None:
    st.session_state[_CHOICES] = {}
    for slot in st.session_state.get(_SLOTS, ()):
        _uploads(slot).set()


def _choices() -> dict[str, str]:
    choices: dict[str, str] = st.session_state.setdefault(_CHOICES, {})
    return choices


def _uploads(slot: str) -> Uploads:
    st.session_state[_SLOTS] = tuple(dict.fromkeys((*st.session_state.get(_SLOTS, ()), slot)))
    return Uploads(f"models.file.{slot}")


def give_picture(file: KeptFile) -> None:
    _uploads("picture 1").set(file)


def smaller_side(preparation: Preparation) -> int | None:
    return max((side for side in _SIDES if side < preparation.longest_side), default=None)


def choose(name: str, value: object) -> None:
    _choices()[name] = str(value)


def _follow_usual_cell() -> None:
    focus.look_at(cell="")


def _choose_data(name: str, value: object) -> None:
    choose(name, value)
    _follow_usual_cell()


def _select(
    label: str, name: str, options: Sequence[T], usual: T, is_data: bool = False, **look: Any
) -> T:
    value = next((each for each in options if str(each) == _choices().get(name)), usual)
    on_change = partial(_choose_data if is_data else choose, name)
    st.selectbox(label, options, **mirroring(name, value, on_change), **look)
    return value


def _text(label: str, name: str, usual: str = "", **look: Any) -> str:
    value = _choices().get(name, usual)
    st.text_input(label, **mirroring(name, value, partial(choose, name)), **look)
    return value


def _number(label: str, name: str, usual: int, least: int, most: int) -> int:
    text = _choices().get(name, "")
    value = min(max(int(text), least), most) if text.isdecimal() and len(text) < 12 else usual
    st.number_input(label, least, most, **mirroring(name, value, partial(choose, name)))
    return value


def draw_inputs(model: OpenedModel, is_bundled: bool) -> tuple[dict[str, Source], Preparation]:
    """A picture stays when another model comes. Other data belongs to an input's name."""
    pictures = [name for name, each in model.inputs.items() if feeds.takes_pictures(each)]
    sources = {}
    for number, (name, declared) in enumerate(model.inputs.items()):
        slot = f"picture {pictures.index(name) + 1}" if name in pictures else f"input {name}"
        usual = "A star" if is_bundled else feeds.usual_pattern(name, declared)
        if number >= _MOST_INPUTS_DRAWN:
            sources[name] = Source(pattern=usual)
            continue
        with st.expander(plain(f"Input: {name[:60]}"), expanded=not number):
            sources[name] = _draw_source(slot, declared, usual)
    if (more := len(sources) - _MOST_INPUTS_DRAWN) > 0:
        note(f"The model has {counted(more, 'more input')}, which get generated numbers.")
    return sources, _draw_preparation(model.inputs, sources)


def _draw_source(slot: str, declared: Declared, usual: str) -> Source:
    uploads, is_picture = _uploads(slot), feeds.takes_pictures(declared)
    shape = "any shape" if declared.axes is None else f"the shape {shape_text(declared.axes)}"
    note(f"It takes {declared.dtype} numbers in {shape}."[:300])
    uploads.draw(
        "Your picture" if is_picture else "Your file",
        _follow_usual_cell,
        help="A PNG, a JPEG, an .npy or .npz file, or numbers as text.",
    )
    if uploads.file:
        return Source(uploads.file)
    if (
        not is_picture
        and (
            text := _text(
                "Or type its numbers", f"text of {slot}", placeholder="Such as 101, 7592, 102"
            )
        ).strip()
    ):
        return Source(text=text)
    options = (*feeds.PICTURES * is_picture, *feeds.PATTERNS)
    return Source(
        pattern=_select("Or use an example", f"pattern of {slot}", options, usual, is_data=True)
    )


def _draw_preparation(inputs: Mapping[str, Declared], sources: Mapping[str, Source]) -> Preparation:
    generated = [name for name in inputs if feeds.is_generated(sources[name])]
    pictures = [d for n, d in inputs.items() if feeds.takes_pictures(d) and n not in generated]
    fields: dict[str, Any] = _draw_for_pictures(pictures) if pictures else {}
    # An input that was brought decides the sizes of its axes for all.
    decided = {axis for n, d in inputs.items() if n not in generated for axis in d.axes or ()}
    free = {
        axis: usual
        for name in generated[:_MOST_INPUTS_DRAWN]
        for axis, usual in feeds.free_sizes_of(name, inputs[name]).items()
        if axis not in decided
    }
    fields["free_sizes"] = tuple(
        (axis, _number(plain(f"Size of {axis[:60]}"), f"size of {axis}", usual, 1, _MOST_FREE_SIZE))
        for axis, usual in free.items()
    )
    random = (feeds.RANDOM, *feeds.SHAPES)
    if any(not (s.file or s.text) and s.pattern in random for s in sources.values()):
        fields["seed"] = _number("Seed of the random example", "seed", 0, 0, _MOST_SEED)
    return Preparation(**fields)


def _draw_for_pictures(pictures: Sequence[Declared]) -> dict[str, Any]:
    usual, is_whole = Preparation(), pictures[0].dtype == "uint8"
    fields: dict[str, Any] = {}
    fields["range"] = _select(
        "Range of the pixel values",
        "range",
        feeds.RANGES,
        "0..255" if is_whole else "0..1",
        format_func=_RANGES.get,
        help="Choose the range that the model was trained with. Most classifiers from torchvision "
        "want each pixel shifted by the mean of ImageNet, a large set of photos, and divided by "
        "its standard deviation.",
    )
    if fields["range"] == feeds.OWN_RANGE:
        with st.container(horizontal=True, wrap=False):
            fields["mean"] = _text("Mean", "mean", usual.mean)
            fields["spread"] = _text("Deviation", "deviation", usual.spread)
        note(
            "Give one number, or one for each colour. A pixel value from 0 to 1 becomes "
            "(value − mean) / deviation."
        )
    order = _select("Order of the colours", "colours", [*_ORDERS], "RGB", format_func=_ORDERS.get)
    fields["is_bgr"] = order == "BGR"
    if any(map(feeds.has_free_sides, pictures)):
        fields["longest_side"] = _select(
            "Longest side, in pixels", "side", _SIDES, usual.longest_side
        )
        fields["multiple"] = _select(
            "Make each side a multiple of", "multiple", _MULTIPLES, usual.multiple
        )
    return fields
