"""The numbers of a computation's inputs: where each comes from, and its controls in the sidebar."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from gradview.backprop.chain import Chain
from gradview.backprop.formula import Formula
from gradview.backprop.handover import values_in
from gradview.backprop.starting import starting_values
from gradview.core.tensor import Array, TensorDesc
from gradview.core.wording import listed, sizes_text
from gradview.operators.pointwise.activations import ActivationIdentityDesc
from pages.backprop.chain_form import ChainForm
from pages.backprop.formula_form import FormulaForm
from pages.backprop.place import PAGE
from pages.common.link_values import stored
from pages.common.messages import note, plain
from pages.common.work import remembered
from pages.workbench.data_source import Values
from pages.workbench.workbench import SEEDS, seed_picker

Form = FormulaForm | ChainForm
SEED, _EDITED = f"{PAGE}.seed", f"{PAGE}.edited"


class Numbers:
    """Reads them all. Inputs whose numbers stand in a formula's text have no other source."""

    def __init__(self, form: Form) -> None:
        self._form, self.source = form, form.read()
        self._sources = {name: form.data_source(name) for name in _tensors_of(self.source)}
        for name, each in self._sources.items():
            if each.take_sizes(_tensors_of(self.source)[name]):
                self.source = form.read()
        self._tensors = _tensors_of(self.source)
        if isinstance(self.source, Formula):
            self._offer_examples(self.source)
        read = {name: self._read(name) for name in self._sources}
        self.values = {name: each for name, each in read.items() if each}

    @property
    def faults(self) -> list[str]:
        errors = {name: each.error for name, each in self._sources.items() if each.error}
        return [f"Under Numbers in the sidebar: {name}: {error}" for name, error in errors.items()]

    @property
    def arrays(self) -> dict[str, Array]:
        inputs = self.source.circuit.inputs
        read = {name: each.array.reshape(inputs[name].sizes) for name, each in self.values.items()}
        return _written(self.source) | read

    def write(self, arrays: Mapping[str, Array]) -> None:
        """Call it before the sidebar is drawn."""
        for name in arrays.keys() & self._sources.keys():
            now = self.values[name].array
            self._sources[name].type_over(now, arrays[name].reshape(now.shape))
        if isinstance(self._form, FormulaForm) and isinstance(self.source, Formula):
            self._form.rewrite(self.source.with_numbers(arrays))

    def draw(self) -> None:
        if written := [*_written(self.source)]:
            note(f"You can change {listed(written)} in the formula, or in the figure's boxes.")
        if not self._sources:
            return
        if st.session_state.get(_EDITED) not in self._sources:
            st.session_state[_EDITED] = next(iter(self._sources))
        options: dict[str, Any] = {"required": True, "key": _EDITED, "persist_state": "session"}
        st.pills("Tensor", list(self._sources), format_func=plain, **options)
        name: str = st.session_state[_EDITED]
        sizes = sizes_text(self.source.circuit.inputs[name].sizes)
        about = f"Its sizes are {sizes}." if sizes else "It is a single number."
        note(f"{self._form.role_of(name)}. {about}")
        with st.container():
            self._sources[name].draw()
        seed_picker(SEED)

    @staticmethod
    def snapshot(form: Form) -> dict[str, Any]:
        return {name: form.data_source(name).snapshot() for name in _tensors_of(form.read())}

    @staticmethod
    def restore(form: Form, state: dict[str, Any]) -> None:
        """A link that another page made has plain `values`."""
        source = form.read()
        Numbers.load(form, values_in(state, source) if "values" in state else {})
        for name in () if "values" in state else _tensors_of(source):
            form.data_source(name).restore(stored(stored(state, form.data_key, dict), name, dict))

    @staticmethod
    def load(form: Form, examples: Mapping[str, Any]) -> None:
        # Names and ids are given out afresh, so no earlier input's numbers may be left behind.
        for key in map(str, list(st.session_state)):
            is_own = key.startswith(f"{PAGE}.formula.") == isinstance(form, FormulaForm)
            if (
                is_own
                and key.startswith(f"{PAGE}.")
                and ".data." in key
                and key.endswith(".source")
            ):
                st.session_state[key] = None
        for name, values in examples.items():
            form.data_source(name).load(np.atleast_1d(values))

    def _offer_examples(self, formula: Formula) -> None:
        sources = self._sources.items()
        if lacking := [
            name for name, each in sources if not each.has_example_for(self._tensors[name])
        ]:
            first = remembered(
                f"{PAGE}.first", formula, lambda: starting_values(formula.circuit, formula.written)
            )
            for name in lacking:
                self._sources[name].offer(np.atleast_1d(first[name]))

    def _read(self, name: str) -> Values | None:
        seed = ((st.session_state.get(SEED) or 0) + self._form.stream_of(name)) % len(SEEDS)
        tensor = self._tensors[name]
        reader = ActivationIdentityDesc(InputTensor=tensor, OutputTensor=tensor)
        return self._sources[name].read(reader, "InputTensor", seed)


def _written(source: Chain | Formula) -> dict[str, Array]:
    return source.written if isinstance(source, Formula) else {}


def _tensors_of(source: Chain | Formula) -> dict[str, TensorDesc]:
    inputs = source.circuit.inputs.items()
    written = _written(source)
    return {n: TensorDesc.packed(form.sizes or (1,)) for n, form in inputs if n not in written}
