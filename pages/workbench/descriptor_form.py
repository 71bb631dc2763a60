"""A form for any descriptor. It holds text, so a wrong entry stays as it was typed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from gradview.core.errors import DescriptorError
from gradview.core.operator import OperatorDesc, tensor_roles
from gradview.display.limits import require_viewable
from gradview.forms.entries import DATA_TYPE, entries_of, text_of
from gradview.forms.texts import (
    descriptor_from,
    entry_at_fault,
    obstacle,
    texts_of,
    with_sizes,
    worked_out,
)
from pages.common.link_values import stored
from pages.common.messages import problem

_MOST_LETTERS_IN_A_ROW_OF_BUTTONS = 30


@dataclass
class DescriptorForm:
    page: str
    operator: type[OperatorDesc]
    error: DescriptorError | None = None

    def key(self, path: str) -> str:
        return f"{self.page}.{path}"

    def text(self, path: str) -> str:
        return str(st.session_state.get(self.key(path)) or "")

    def write(self, texts: Mapping[str, str]) -> None:
        st.session_state.update({self.key(path): str(text) for path, text in texts.items()})

    def load(self, desc: OperatorDesc) -> None:
        self.write(texts_of(desc))

    def snapshot(self) -> dict[str, str]:
        return {path: self.text(path) for path in entries_of(self.operator) if self.text(path)}

    def restore(self, state: dict[str, Any]) -> None:
        """Entries that a link leaves out are blank."""
        for path, entry in entries_of(self.operator).items():
            self.write({path: stored({path: ""} | state, path, str, entry.choices or None)})

    def read(self) -> OperatorDesc | None:
        """The descriptor, or None with `error` set. Call it before drawing the fields."""
        entries = entries_of(self.operator)
        unset = {p: e for p, e in entries.items() if e.choices and self.text(p) not in e.choices}
        self.write({path: entry.choices[-1] for path, entry in unset.items()})
        try:
            desc = descriptor_from(self.operator, self._texts())
            require_viewable(desc)
        except DescriptorError as error:
            edited = self.text("edited")
            self.error = (
                obstacle(self.operator, self._texts(), edited) if edited else None
            ) or error
            return None
        return desc

    def fit(self, tensor: str, sizes: tuple[int, ...]) -> None:
        """Give a tensor these sizes, and let the others follow."""
        path, text = with_sizes(self._texts(), tensor, sizes)
        self.write({path: text})
        self.work_out(path)

    def work_out(self, edited: str | None) -> None:
        self.write({**worked_out(self.operator, self._texts(), edited), "edited": edited or ""})

    def draw(self) -> None:
        """Every field, in DirectML's order."""
        roles = tensor_roles(self.operator)
        for path, entry in entries_of(self.operator).items():
            tensor, _, part = path.partition(".")
            if tensor not in roles:
                self.field(path, path)
            elif part == "Sizes" and entry.blank:
                self._optional_tensor(tensor)
            elif part == "Sizes":
                self.field(path, f"{tensor} sizes")
        self.layout_fields()

    def field(
        self,
        path: str,
        label: str | None = None,
        *,
        help: str | None = None,
        on_change: Callable[[], None] | None = None,
        **options: Any,
    ) -> None:
        entry = entries_of(self.operator)[path]
        label = label or path.rpartition(".")[2]
        options |= {
            "key": self.key(path),
            "help": help or entry.help or None,
            "on_change": on_change or partial(self.work_out, path),
            "persist_state": "session",
        }
        if not entry.choices:
            st.text_input(label, placeholder=entry.blank, autocomplete="off", **options)
        elif len("".join(entry.choices)) <= _MOST_LETTERS_IN_A_ROW_OF_BUTTONS:
            st.segmented_control(label, entry.choices, required=True, width="stretch", **options)
        else:
            st.selectbox(
                label, entry.choices, format_func=lambda c: str(c or entry.blank), **options
            )
        self._message_for([path])

    def layout_fields(self) -> None:
        """The rest of each tensor's description, which few people need."""
        paths: dict[str, list[str]] = {}
        for path in entries_of(self.operator):
            tensor, _, part = path.partition(".")
            if (
                tensor in tensor_roles(self.operator)
                and part != "Sizes"
                and self.text(f"{tensor}.Sizes")
            ):
                paths.setdefault(tensor, []).append(path)
        # The first tensor's type is the operator's.
        next(iter(paths.values()), [DATA_TYPE]).pop(0)
        key = self.key("layout")
        if any(self._faulty_path in group for group in paths.values()):
            st.session_state[key] = True
        expander = st.expander("Strides and memory layout", key=key, on_change="rerun")
        if expander.open:
            with expander:
                for tensor, group in paths.items():
                    st.markdown(f"**{tensor}**")
                    for path in group:
                        self.field(path)

    def _optional_tensor(self, tensor: str) -> None:
        path, key = f"{tensor}.Sizes", self.key(f"{tensor}.used")

        def switch() -> None:
            self.write({path: text_of([1]) if st.session_state[key] else ""})
            self.work_out(None)

        st.session_state[key] = is_used = bool(self.text(path))
        st.toggle(
            tensor, key=key, help=entries_of(self.operator)[path].help or None, on_change=switch
        )
        with st.container():
            if is_used:
                self.field(path, f"{tensor} sizes", label_visibility="collapsed")
            else:
                self._message_for([path])

    def _message_for(self, paths: Collection[str]) -> None:
        # Always drawn, so that a message does not shift the fields below it and take their focus.
        with st.container():
            if self._faulty_path in paths:
                problem(str(self.error))

    def _texts(self) -> dict[str, str]:
        return {path: self.text(path) for path in entries_of(self.operator)}

    @property
    def _faulty_path(self) -> str | None:
        return entry_at_fault(self.error, self.operator) if self.error else None
