"""Where one tensor's values come from: a pattern, a grid of typed cells, pasted text or a file."""

import base64
import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.sampling import PATTERNS, pattern_for
from gradview.core.tensor import Array, TensorDesc, as_stored
from gradview.core.wording import float32_text
from gradview.experiments.photo import photo_credit, photo_for
from gradview.formats.store import KeptFile
from gradview.formats.tensors.files import LoadedTensor, fit_to, read_tensor
from gradview.formats.tensors.writers import as_npy
from gradview.runtime.estimates import Estimate
from pages.common.link_values import stored, stored_or
from pages.common.messages import caution, note, problem
from pages.common.uploads import Uploads, reading
from pages.common.work import remembered
from pages.workbench.grid_editor import GridEditor, Typed, with_typed

PATTERN, GRID, PASTE, FILE = SOURCES = ("Pattern", "Grid", "Paste", "File")
_EXAMPLE, _WHOLE_NUMBERS = "The example's values", "Random whole numbers"
PHOTO = "A photo"
_LONGEST_SIDES = (8, 16, 64, 256, 1024, 1920)
# A pattern is made in float64.
_BYTES_TO_MAKE_A_CELL = 20
# Each stands in a link only where it differs from this, since it then means nothing.
_EMPTY = {"text": "", "member": "", "picture": False, "is_new": False}


@dataclass(frozen=True, eq=False)
class Values:
    """Equal origins give equal arrays, and are cheap to compare."""

    array: Array
    origin: Hashable
    is_picture: bool = False
    warnings: tuple[str, ...] = ()
    is_text: bool = False


class DataSource:
    """It keeps no array, since the callbacks of its widgets keep it for as long as they exist."""

    def __init__(
        self,
        page: str,
        name: str,
        title: str,
        default_pattern: str,
        fit: Callable[[tuple[int, ...]], None] | None,
    ) -> None:
        """`fit` gives the tensor a file's sizes, or raises. It is None where they are fixed."""
        self.name, self._title, self._default_pattern, self._fit = name, title, default_pattern, fit
        self._prefix = f"{page}.data.{name}."
        self._grid, self._uploads = (
            GridEditor(self._prefix + "grid"),
            Uploads(self._prefix + "file"),
        )
        self.error: str | None = None
        self._remark, self._is_picture, self._is_readable = "", False, False
        if self._get("source") is None:
            self.load(None)

    def load(self, example: Any | None, *, is_whole: bool = False) -> None:
        """`example` is values or PHOTO. Without it, integers get a pattern of whole numbers."""
        file = None if example is None or example is PHOTO else _as_example(example)
        usual = PHOTO if example is PHOTO else _WHOLE_NUMBERS if is_whole else self._default_pattern
        pattern = _EXAMPLE if file else usual
        self._set(example=file, pattern=pattern, source=PATTERN, side=_LONGEST_SIDES[-1], **_EMPTY)
        self._set(refusal="")
        self._grid.restore([])
        self._uploads.set()

    def has_example_for(self, tensor: TensorDesc) -> bool:
        return bool(self._get("example")) and self._example().size == tensor.element_count

    def offer(self, example: Array) -> None:
        """A new example, which leaves the user's own data and choice of pattern as they are."""
        pattern = self._get("pattern") if self._get("example") else _EXAMPLE
        self._set(example=_as_example(example), pattern=pattern)

    def type_over(self, now: Array, wanted: Array) -> None:
        """Types the cells that differ into the grid. `now` is what `read` gave."""
        if self._get("source") != GRID:
            self._grid.restore([])
        if self.is_brought:
            self._set(example=_as_example(now), pattern=_EXAMPLE)
        self._set(source=GRID)
        changed = map(tuple, np.argwhere(now != wanted).tolist())
        self._grid.type_in({index: float32_text(wanted[index]) for index in changed})

    def _example(self) -> Array:
        file = self._get("example")
        return remembered(self._prefix + "example", file, lambda: read_tensor(file.read()).values)

    @property
    def is_brought(self) -> bool:
        """Whether the values are the user's own, from a file or pasted."""
        return bool({FILE: self._uploads.file, PASTE: self._get("text")}.get(self._get("source")))

    def take_sizes(self, tensor: TensorDesc) -> bool:
        """Offers new data's sizes to the form, and says whether it took them.

        A picture shrinks until it fits. Data that cannot fit leaves the form as it is.
        """
        if not self._get("is_new"):
            return False
        refusal, is_taken, first = "", False, self._get("side")
        with contextlib.suppress(InputError):  # `read` meets the fault again, and shows it
            for side in [side for side in reversed(_LONGEST_SIDES) if side <= first]:
                if not (self.is_brought and self._fit):
                    break
                loaded = self._loaded(tensor, side)
                if _fills(loaded.array, tensor):
                    break
                try:
                    self._fit((1,) * (tensor.rank - loaded.array.ndim) + loaded.array.shape)
                except InputError as error:
                    refusal = refusal or f"Its sizes cannot be used, because {error}."
                    if not self._can_shrink:
                        break
                else:
                    refusal, is_taken = "", True
                    self._set(side=side)
                    break
        self._set(is_new=False, refusal=refusal)
        return is_taken

    def read(self, desc: OperatorDesc, tensor_name: str, seed: int) -> Values | None:
        """The values, or None with `error` set. Call it before `draw`."""
        tensor, self._remark = desc.inputs[tensor_name], ""
        making = Estimate(0, _BYTES_TO_MAKE_A_CELL * tensor.element_count)
        typed: Typed = ()
        try:
            if self.is_brought:
                raw = self._loaded(tensor, self._get("side"))
            else:
                raw = self._made(desc, tensor_name, seed, making)
                typed = self._grid.typed if self._get("source") == GRID else ()
            origin = (raw.origin, typed, tensor.Sizes, tensor.DataType)
            fit = partial(_fitted, raw, typed, tensor, self.name, origin)
            values = remembered(
                self._prefix + "fitted", origin, fit, making if typed else Estimate()
            )
        except InputError as error:
            self.error = str(error).removeprefix(f"{self.name}: ")
            return None
        return values

    def _made(self, desc: OperatorDesc, tensor_name: str, seed: int, making: Estimate) -> Values:
        pattern, tensor, base = self._get("pattern"), desc.inputs[tensor_name], None
        if pattern == _EXAMPLE:
            file, pattern = self._get("example"), self._default_pattern
            if (example := self._example()).size == tensor.element_count:
                base = Values(example.reshape(tensor.Sizes), file)
            else:
                self._remark = f"The example has other sizes, so this is “{pattern}”."
        elif pattern == PHOTO:
            origin, self._remark = (PHOTO, tensor.Sizes), photo_credit()
            photo = remembered(self._prefix, origin, partial(photo_for, tensor.Sizes), making)
            base = Values(photo, origin, is_picture=True)
        if base is None:
            recipe = (desc, tensor_name, pattern, seed, self.name)
            made = remembered(self._prefix, recipe, lambda: pattern_for(*recipe), making)
            base = Values(made, recipe)
        if self._get("source") == GRID:
            self._grid.lay_over(base.array)
        return base

    def _loaded(self, tensor: TensorDesc, side: int) -> Values:
        file, text = self._uploads.file, self._get("text")
        origin: Hashable
        if self._get("source") == PASTE or not file:
            origin, size, read = (text, tensor.Sizes), len(text), partial(_pasted, text, tensor)
        else:
            member = self._get("member") if file.name.lower().endswith(".npz") else ""
            origin, size = (file, side, member, tensor.dtype), file.size
            read = partial(_uploaded, file, side, member, tensor)
        loaded = remembered(self._prefix + "read", origin, read, reading(size), "Reading your data")
        self._remark, self._is_picture, self._is_readable = loaded.note, loaded.is_picture, True
        # Links of version 1 hold a picture's values, not its file.
        is_picture = loaded.is_picture or bool(self._get("picture"))
        return Values(loaded.values, origin, is_picture, is_text=bool(loaded.rounding))

    @property
    def _can_shrink(self) -> bool:
        return self._is_picture and self._get("source") == FILE

    def snapshot(self) -> dict[str, Any]:
        state = {name: self._get(name) for name in ("source", "pattern", "example", *_EMPTY)}
        state |= {"typed": self._grid.typed, "file": self._uploads.file}
        state |= {"side": self._get("side")} if state["file"] else {}
        return {name: value for name, value in state.items() if value}

    def restore(self, state: dict[str, Any]) -> None:
        self.load(None)
        state = _from_version_1(state, self._default_pattern) if "values" in state else state
        patterns = _patterns(has_example="example" in state)
        self._set(
            source=stored(state, "source", str, SOURCES),
            pattern=stored(state, "pattern", str, patterns),
            side=stored_or(state, "side", _LONGEST_SIDES[-1], _LONGEST_SIDES),
            **{name: stored_or(state, name, empty) for name, empty in _EMPTY.items()},
        )
        self._grid.restore(stored_or(state, "typed", []))
        if "example" in state:
            self._set(example=stored(state, "example", KeptFile))
        if "file" in state:
            self._uploads.set(stored(state, "file", KeptFile))

    def draw(self) -> None:
        source = st.segmented_control(
            self._title, SOURCES, required=True, width="stretch", **self._widget("source")
        )
        with st.container():
            if source == GRID:
                self._grid.draw(self.name)
            else:
                {PATTERN: self._draw_pattern, PASTE: self._draw_paste, FILE: self._draw_file}[
                    source
                ]()
        if self._remark:
            note(self._remark)
        if self.error:
            problem(f"{self.name}: {self.error}")
            if refusal := self._get("refusal"):
                caution(refusal)
            if self._is_readable and self._fit:
                st.button("Use its sizes", key=self._prefix + "fit", on_click=self._mark_new)
        brought = {FILE: self._uploads.file, PASTE: self._get("text"), GRID: self._grid.typed}
        for place, data in brought.items():
            if data and place != source:
                note(f"What you put under {place} is not in use, but this page's link holds it.")

    def _draw_pattern(self) -> None:
        choices = _patterns(has_example=self._get("example") is not None)
        label = f"Pattern for {self.name}"
        st.selectbox(label, choices, label_visibility="collapsed", **self._widget("pattern"))

    def _draw_paste(self) -> None:
        st.text_area(
            f"Text for {self.name}",
            placeholder="A NumPy or PyTorch printout, a C initialiser, JSON, or spreadsheet cells",
            label_visibility="collapsed",
            on_change=self._mark_new,
            **self._widget("text"),
        )

    def _draw_file(self) -> None:
        self._uploads.draw(f"File for {self.name}", self._take_file, label_visibility="collapsed")
        if not (file := self._uploads.file):
            note("PNG, JPEG, .npy, .npz, CSV, TSV, JSON, text or raw .bin.")
        elif file.name.lower().endswith(".npz"):
            st.text_input(
                "Array in the archive", on_change=self._mark_new, **self._widget("member")
            )
        elif self._can_shrink:
            # A slider that is drawn anew would send its own default back, so each value has one.
            side = self._get("side")
            key = f"{self._prefix}slider.{side}"
            st.select_slider(
                "Shrink the picture to at most",
                _LONGEST_SIDES,
                side,
                format_func=lambda side: f"{side} px",
                key=key,
                on_change=lambda: self._set(side=st.session_state[key], is_new=True),
            )

    def _take_file(self) -> None:
        self._set(side=_LONGEST_SIDES[-1], member="", picture=False, is_new=True)

    def _mark_new(self) -> None:
        self._set(is_new=True)

    def _widget(self, name: str) -> dict[str, Any]:
        return {"key": self._prefix + name, "persist_state": "session"}

    def _get(self, name: str) -> Any:
        return st.session_state.get(self._prefix + name)

    def _set(self, **values: Any) -> None:
        st.session_state.update({self._prefix + name: value for name, value in values.items()})


def _patterns(*, has_example: bool) -> list[str]:
    return [*[_EXAMPLE] * has_example, *PATTERNS, PHOTO]


def _as_example(values: Any) -> KeptFile:
    return KeptFile.of("The example", as_npy(np.asarray(values)))


def _fills(values: Array, tensor: TensorDesc) -> bool:
    """A flat list or a table of the right size keeps the descriptor as it is."""
    table = (tensor.element_count // tensor.Sizes[-1], tensor.Sizes[-1])
    return values.shape in ((tensor.element_count,), table)


def _fitted(raw: Values, typed: Typed, tensor: TensorDesc, name: str, origin: Hashable) -> Values:
    array, warnings = fit_to(with_typed(raw.array, typed) if typed else raw.array, tensor, name)
    if tensor.overlaps_itself and not np.array_equal(as_stored(tensor, array), array, True):
        warnings = [*warnings, f"{name}: cells that share an address take the value of the first."]
    return replace(raw, array=array, origin=origin, warnings=tuple(warnings))


def _pasted(text: str, tensor: TensorDesc) -> LoadedTensor:
    """A text may bring other sizes, so the tensor's own count only where it says none."""
    try:
        return read_tensor(text)
    except InputError:
        return read_tensor(text, sizes=tensor.Sizes)


def _uploaded(file: KeptFile, side: int, member: str, tensor: TensorDesc) -> LoadedTensor:
    return read_tensor(
        file.read(), side, name=file.name, raw_type=tensor.dtype, member=member or None
    )


def _from_version_1(state: dict[str, Any], pattern: str) -> dict[str, Any]:
    """Those links hold the values of an example, a text or a file as an .npy."""
    try:
        data = base64.b64decode(stored(state, "values", str), validate=True)
    except ValueError:
        raise InputError("its values are damaged") from None
    if "name" not in state:
        return state | {"example": KeptFile.of("The example", data)}
    name = f"{stored(state, 'name', str).removesuffix('.npy')}.npy"
    return state | {"file": KeptFile.of(name, data), "pattern": pattern}
