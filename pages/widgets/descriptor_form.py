"""A form for any descriptor. It holds text, so a wrong entry stays as it was typed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from gradview.descriptors.entries import entries_of
from gradview.descriptors.forms import descriptor_from, entry_at_fault, texts_of
from gradview.descriptors.operator import OperatorDesc, tensor_roles
from gradview.errors import DescriptorError
from gradview.explain.limits import require_viewable
from widgets.messages import problem

_LAYOUT_FIELDS = ("Strides", "TotalTensorSizeInBytes", "GuaranteedBaseOffsetAlignment", "Flags")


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

    def read(self) -> OperatorDesc | None:
        """The descriptor, or None with `error` set. Call it before drawing the fields."""
        entries = entries_of(self.operator)
        self.write({p: e.choices[-1] for p, e in entries.items() if e.choices and not self.text(p)})
        try:
            desc = descriptor_from(self.operator, {path: self.text(path) for path in entries})
            require_viewable(desc)
        except DescriptorError as error:
            self.error = error
            return None
        return desc

    def field(
        self,
        path: str,
        label: str | None = None,
        *,
        help: str | None = None,
        on_change: Callable[[], None] | None = None,
    ) -> None:
        entry = entries_of(self.operator)[path]
        label = label or path.rpartition(".")[2]
        options: dict[str, Any] = {
            "key": self.key(path),
            "help": help or entry.help or None,
            "on_change": on_change or "rerun",
            "persist_state": "session",
        }
        if entry.choices:
            choices = list(map(str, entry.choices))
            st.segmented_control(label, choices, required=True, width="stretch", **options)
        else:
            st.text_input(label, placeholder=entry.blank, autocomplete="off", **options)
        # Always drawn, so that a message does not shift the fields below it and take their focus.
        with st.container():
            if self.error and self._faulty_path == path:
                problem(str(self.error))

    def layout_fields(self) -> None:
        """The rest of each tensor's description, which few people need."""
        paths = {
            tensor: [f"{tensor}.{name}" for name in _LAYOUT_FIELDS]
            for tensor in tensor_roles(self.operator)
        }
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

    @property
    def _faulty_path(self) -> str | None:
        return entry_at_fault(self.error, self.operator) if self.error else None
