"""Where one tensor's values come from: a pattern, a grid of typed cells, or a file."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from gradview.data.files import LoadedTensor, read_tensor
from gradview.data.patterns import PATTERNS, make_pattern
from gradview.descriptors.tensor import Array, TensorDesc, count_overflows
from gradview.errors import InputError
from gradview.wording import counted, sizes_text
from widgets.grid_editor import GridEditor
from widgets.messages import caution, note, problem
from widgets.session import remembered

PATTERN, GRID, FILE = "Pattern", "Grid", "File"
_EXAMPLE = "The example's values"
_LONGEST_SIDES = (16, 64, 256, 1024, 1920)


@dataclass(frozen=True, eq=False)
class Values:
    """`origin` changes whenever the array does, and is cheap to compare."""

    array: Array
    origin: Hashable
    is_picture: bool = False


class DataSource:
    def __init__(
        self,
        page: str,
        name: str,
        title: str,
        default_pattern: str,
        fit: Callable[[tuple[int, ...]], None],
    ) -> None:
        """`fit` makes the descriptor take a file's sizes."""
        self.name, self._title, self._default_pattern, self._fit = name, title, default_pattern, fit
        self._prefix = f"{page}.{name}."
        self._grid = GridEditor(self._prefix + "grid")
        self._tensor: TensorDesc | None = None
        self._values: Values | None = None
        self.error: str | None = None

    def load(self, example: Any | None) -> None:
        self._set("example", None if example is None else np.asarray(example, float))
        self._set("pattern", self._default_pattern if example is None else _EXAMPLE)
        self._set("source", PATTERN)
        self._grid.clear()

    @property
    def uses_file(self) -> bool:
        return self._get("source") == FILE and self._get("upload") is not None

    def read(self, tensor: TensorDesc, seed: int) -> Values | None:
        """The values, or None with `error` set. Call it before `draw`."""
        self._tensor = tensor
        try:
            self._values = self._from_file(tensor) if self.uses_file else self._made(tensor, seed)
        except InputError as error:
            self.error = str(error)
        return self._values

    def _made(self, tensor: TensorDesc, seed: int) -> Values:
        pattern, example, sizes = self._get("pattern"), self._get("example"), tensor.Sizes
        if pattern == _EXAMPLE and example.size == tensor.element_count:
            base = Values(example.reshape(sizes), (example.tobytes(), sizes))
        else:
            pattern = self._default_pattern if pattern == _EXAMPLE else pattern
            origin = (pattern, sizes, seed, self.name)
            base = Values(remembered(self._prefix, origin, lambda: make_pattern(*origin)), origin)
        if self._get("source") != GRID:
            return base
        array = self._grid.applied_to(base.array)
        return Values(array, (base.origin, self._grid.typed_cells()))

    def _from_file(self, tensor: TensorDesc) -> Values:
        loaded = self._loaded()
        if _without_leading_ones(loaded.values.shape) != _without_leading_ones(tensor.Sizes):
            raise InputError(
                f"the file is {sizes_text(loaded.values.shape)}, "
                f"but the descriptor makes {self.name} {sizes_text(tensor.Sizes)}"
            )
        origin = (self._get("upload").file_id, tensor.Sizes)
        return Values(loaded.values.reshape(tensor.Sizes), origin, loaded.is_picture)

    def _loaded(self) -> LoadedTensor:
        upload, side = self._get("upload"), self._get("side") or _LONGEST_SIDES[-1]
        return remembered(
            self._prefix + "file",
            (upload.file_id, side),
            lambda: read_tensor(upload.getvalue(), side),
        )

    def draw(self) -> None:
        source = st.segmented_control(
            self._title,
            [PATTERN, GRID, FILE],
            required=True,
            width="stretch",
            key=self._prefix + "source",
            persist_state="session",
        )
        if source == FILE:
            self._draw_file()
        elif source == GRID:
            self._grid.draw(self.name)
        else:
            self._draw_pattern()
        if self.error:
            problem(f"{self.name}: {self.error}")
        elif self._tensor and self._values:
            self._warn_of_changes(self._tensor, self._values)

    def _draw_pattern(self) -> None:
        example = self._get("example")
        pattern = st.selectbox(
            f"Pattern for {self.name}",
            [*PATTERNS] if example is None else [_EXAMPLE, *PATTERNS],
            label_visibility="collapsed",
            key=self._prefix + "pattern",
            persist_state="session",
        )
        if pattern == _EXAMPLE and self._tensor and example.size != self._tensor.element_count:
            note(f"The example has other sizes, so this is “{self._default_pattern}”.")

    def _draw_file(self) -> None:
        st.file_uploader(
            f"File for {self.name}",
            type=["png", "jpg", "jpeg", "npy"],
            label_visibility="collapsed",
            key=self._prefix + "uploader",
            on_change=self._take_upload,
        )
        if not self.uses_file:
            note("Until a file is chosen, the pattern stays.")
            return
        try:
            loaded = self._loaded()
        except InputError as error:
            self.error = str(error)
            return
        note(f"{self._get('upload').name}: {loaded.note}")
        if loaded.is_picture:
            st.session_state.setdefault(self._prefix + "side", _LONGEST_SIDES[-1])
            st.select_slider(
                "Shrink the picture to at most",
                _LONGEST_SIDES,
                format_func=lambda side: f"{side} px",
                key=self._prefix + "side",
                on_change=self._fit_to_file,
                persist_state="session",
            )
        if self.error:
            st.button("Use the file's sizes", key=self._prefix + "fit", on_click=self._fit_to_file)

    def _warn_of_changes(self, tensor: TensorDesc, values: Values) -> None:
        key = (values.origin, tensor.DataType)
        count = remembered(self._prefix + "inf", key, lambda: count_overflows(tensor, values.array))
        if count:
            caution(f"{counted(count, 'value')} overflowed {tensor.DataType} and became infinite.")
        if tensor.overlaps_itself:
            caution(
                "These strides give several cells one address. They share the first one's value."
            )

    def _take_upload(self) -> None:
        # Kept apart from the uploader, which forgets its file whenever it is not on screen.
        self._set("upload", self._get("uploader"))
        self._fit_to_file()

    def _fit_to_file(self) -> None:
        if self.uses_file:
            try:
                self._fit(self._loaded().values.shape)
            except InputError:
                return  # the next run reads the file again, and shows the message

    def _get(self, name: str) -> Any:
        return st.session_state.get(self._prefix + name)

    def _set(self, name: str, value: Any) -> None:
        st.session_state[self._prefix + name] = value


def _without_leading_ones(sizes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for axis, size in enumerate(sizes) if math.prod(sizes[: axis + 1]) > 1)
