"""The sidebar's editor for a formula: its text, and the sizes of its inputs."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from gradview.backprop.formula import MOST_INPUTS, Formula
from gradview.backprop.handover import formula_in, formula_state
from gradview.core.errors import InputError
from gradview.core.tensor import Sizes
from gradview.core.wording import listed
from gradview.graph.graph import Graph
from pages.backprop.sizes import as_typed, sizes_in
from pages.common.link_values import stored, stored_texts
from pages.common.messages import caution, note, plain, problem
from pages.workbench.data_source import DataSource

_HELP = (
    "Each line gives a name a value, as in `h = relu(W @ x + b)`. The last line is the loss. "
    "A name that no line assigns is an input, and so is `x = -2`. `@` is the matrix product. "
    "A comment at the end of a line labels its box, and a comment on a line of its own is a "
    "heading for the boxes after it."
)
_MISTAKEN_FOR_CONSTANTS = {
    "e": "For Euler's number write np.e, or exp(x) for its powers.",
    "pi": "For the circle's number write np.pi.",
}


class FormulaForm:
    # Its key in a link, that of its numbers, and its name on the page.
    key, data_key, title = "formula", "formula_data", "Formula"

    def __init__(self, page: str) -> None:
        self._prefix = f"{page}.formula."
        # By the name of the input that each stands beside, and "" for the text.
        self.errors: dict[str, str] = {}
        # The inputs that the text names now, even if their sizes do not fit.
        self._names: tuple[str, ...] = ()

    @property
    def is_loaded(self) -> bool:
        return self._get("valid") is not None

    def unload(self) -> None:
        self._set("valid", None)

    def load(self, formula: Formula) -> None:
        self._type(formula.text, {name: as_typed(sizes) for name, sizes in formula.sizes})
        self._set("valid", formula)

    def rewrite(self, formula: Formula) -> None:
        """Only its text changes."""
        self._set("text", formula.text)

    def read(self) -> Formula:
        """The formula or, with `errors` set, the last valid one."""
        valid: Formula = self._get("valid")
        self.errors, text, sizes = {}, self._get("text"), []
        try:
            self._names = Graph.parse(text).inputs[:MOST_INPUTS]
        except InputError as error:
            self.errors[""], self._names = str(error), Graph.parse(valid.text).inputs
        for name, typed in self._typed_sizes().items():
            try:
                sizes.append((name, sizes_in(typed, f"Sizes of {name}")))
            except InputError as error:
                self.errors[name] = str(error)
        formula = Formula(text, tuple(sizes))
        if not self.errors and (text, dict(sizes)) != (valid.text, dict(valid.sizes)):
            try:
                _ = formula.circuit  # raises if the page cannot show it
                self._set("valid", valid := formula)
            except InputError as error:
                self.errors[""] = str(error)
        return valid

    def data_source(self, name: str) -> DataSource:
        title, fit = plain(f"Values of {name}"), partial(self._fit, name)
        return DataSource(f"{self._prefix}inputs", name, title, "Random quarters", fit)

    def stream_of(self, name: str) -> int:
        return 0

    def role_of(self, name: str) -> str:
        return f"{name} is an input"

    def snapshot(self) -> dict[str, Any]:
        """The last valid formula and, if the form says something else, its texts as `typed`."""
        state = formula_state(self.read())
        typed = {"text": self._get("text"), "sizes": self._typed_sizes()}
        return state | ({"typed": typed} if self.errors else {})

    def restore(self, state: dict[str, Any]) -> Formula:
        formula = formula_in(state)
        self.load(formula)
        if "typed" in state:
            typed = stored(state, "typed", dict)
            self._type(stored(typed, "text", str), stored_texts(typed, "sizes"))
        return formula

    def draw(self) -> None:
        rows = min(max(self._get("text").count("\n") + 2, 5), 14)
        with st.container(key="gv-bp-formula"):
            st.text_area("Formula", help=_HELP, height=30 + 21 * rows, **self._widget("text"))
        self._message_for("")
        if not self._names:
            return
        for name, constant in _MISTAKEN_FOR_CONSTANTS.items():
            if name in self._names:
                caution(f"{name} is an input here, like any other name. {constant}")
        note(f"The formula gives no numbers for {listed(self._names)}. Set them under Numbers.")
        note("Give each input's sizes, such as 3, 2 for a matrix. Grey sizes are guesses.")
        inputs = self._get("valid").circuit.inputs
        for at in range(0, len(self._names), 3):
            names = self._names[at : at + 3]
            for name, column in zip(names, st.columns(3, gap="xsmall"), strict=False):
                guess = as_typed(inputs[name].sizes) if name in inputs else ""
                column.text_input(plain(name), placeholder=guess, **self._widget(f"size.{name}"))
            for name in names:
                self._message_for(name)

    def _message_for(self, name: str) -> None:
        with st.container():
            if name in self.errors:
                problem(self.errors[name])

    def _fit(self, name: str, sizes: Sizes) -> None:
        """Raises, and changes nothing, if the formula cannot take them."""
        valid = self._get("valid")
        _ = replace(valid, sizes=tuple((dict(valid.sizes) | {name: sizes}).items())).circuit
        self._set(f"size.{name}", as_typed(sizes))

    def _typed_sizes(self) -> dict[str, str]:
        texts = {name: self._get(f"size.{name}") or "" for name in self._names}
        return {name: text for name, text in texts.items() if text.strip()}

    def _type(self, text: str, sizes: dict[str, str]) -> None:
        for key in list(st.session_state):
            if str(key).startswith(f"{self._prefix}size."):
                st.session_state[key] = ""
        self._set("text", text)
        for name, typed in sizes.items():
            self._set(f"size.{name}", typed)

    def _widget(self, name: str) -> dict[str, Any]:
        return {"key": self._prefix + name, "persist_state": "session"}

    def _get(self, name: str) -> Any:
        return st.session_state.get(self._prefix + name)

    def _set(self, name: str, value: Any) -> None:
        st.session_state[self._prefix + name] = value
