"""An editable grid. Typed cells lie over a pattern, and outlast changes of size."""

import contextlib
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import MAX_RANK, Array
from pages.common.messages import note

_MOST_ROWS, _MOST_COLUMNS = 128, 64
Index = tuple[int, ...]


class GridEditor:
    """The last axis runs across. The others run down, in row-major order."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._base: Array | None = None

    @property
    def _typed(self) -> dict[Index, str]:
        """By index, padded with zeros to the highest rank so that it survives a change of rank."""
        typed: dict[Index, str] = st.session_state.setdefault(f"{self._key}.typed", {})
        return typed

    def typed_cells(self) -> tuple[tuple[Index, str], ...]:
        return tuple(self._typed.items())

    def restore(self, cells: list[Any]) -> None:
        """Takes what `typed_cells` gave, back from JSON."""
        for cell in cells:
            match cell:
                case [[*index], str(text)] if len(index) == MAX_RANK and all(
                    isinstance(at, int) and at >= 0 for at in index
                ):
                    self._typed[tuple(index)] = text
                case _:
                    raise InputError("its typed cells are damaged")

    def clear(self) -> None:
        self._typed.clear()
        # A new widget, because the old one would apply its own record of edits again.
        st.session_state[f"{self._key}.round"] = st.session_state.get(f"{self._key}.round", 0) + 1

    def applied_to(self, base: Array) -> Array:
        self._base = base
        # Python's own integers, so that a typed 64-bit one stays exact.
        values = base.astype(np.float64 if base.dtype.kind == "f" else object)
        for index, text in self._typed_within(base.shape).items():
            try:
                values[index] = parse_number(text)
            except InputError as error:
                raise InputError(f"cell {list(index)}: {error}") from None
        if values.dtype != object:
            return values
        with contextlib.suppress(OverflowError, ValueError):
            if (integers := values.astype(base.dtype)).tolist() == values.tolist():
                return integers
        return values.astype(np.float64)  # the caller names the cell that does not fit

    def _typed_within(self, shape: tuple[int, ...]) -> dict[Index, str]:
        limits = (1,) * (MAX_RANK - len(shape)) + shape
        return {
            index[-len(shape) :]: text
            for index, text in self._typed.items()
            if all(at < limit for at, limit in zip(index, limits, strict=True))
        }

    def draw(self, name: str) -> None:
        if self._base is None:
            note("The grid returns when the descriptor is valid.")
            return
        import pandas as pd  # slow to import, and only a grid needs it

        shape, typed = self._base.shape, self._typed_within(self._base.shape)
        row_count = self._base.size // shape[-1]
        rows = [row for row, _ in zip(np.ndindex(shape[:-1]), range(_MOST_ROWS), strict=False)]
        columns = range(min(shape[-1], _MOST_COLUMNS))
        cells = [
            [typed.get((*row, c)) or str(self._base[(*row, c)]).removesuffix(".0") for c in columns]
            for row in rows
        ]
        labels = [
            ",".join(str(at) for at, size in zip(row, shape, strict=False) if size > 1) or "0"
            for row in rows
        ]
        key = f"{self._key}.{st.session_state.get(f'{self._key}.round')}.{shape}"
        narrow = st.column_config.TextColumn(width=46)
        st.data_editor(
            pd.DataFrame(cells, labels, list(map(str, columns))),
            column_config={"_index": narrow} | {str(column): narrow for column in columns},
            height=min(7, len(rows) + 1) * 28 + 8,
            row_height=26,
            disabled=["_index"],
            key=key,
            on_change=partial(self._take_edits, key, rows),
            alt=f"Values of {name}",
        )
        is_cut = row_count > _MOST_ROWS or shape[-1] > _MOST_COLUMNS
        corner = (
            f" The first {len(rows)} rows and {len(columns)} columns are shown." if is_cut else ""
        )
        note(f"Double-click a cell to type a number, nan or inf.{corner}")

    def _take_edits(self, key: str, rows: list[Index]) -> None:
        for row, edits in st.session_state[key]["edited_rows"].items():
            for column, text in edits.items():
                index = ((0,) * MAX_RANK + (*rows[int(row)], int(column)))[-MAX_RANK:]
                if text and text.strip():
                    self._typed[index] = text
                else:
                    self._typed.pop(index, None)
