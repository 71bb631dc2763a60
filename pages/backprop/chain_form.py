"""The sidebar's editor for a chain: the input's sizes, the layers in order, and the loss."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from gradview.backprop.chain import KINDS, MOST_LAYERS, Chain, kind_of
from gradview.backprop.handover import chain_in, chain_state
from gradview.core.errors import InputError
from gradview.network import layers
from gradview.network.layers import Layer
from gradview.network.rules import Loss
from pages.backprop.sizes import sizes_in
from pages.common.link_values import stored, stored_list, stored_texts
from pages.common.messages import note, problem
from pages.workbench.data_source import DataSource

LOSSES: dict[Loss, str] = {
    "half_squared_error": "½ Σ (y − target)²",
    "mean_squared_error": "mean of (y − target)²",
    "cross_entropy": "softmax and cross-entropy",
}
_MODES = ("linear", "nearest")
_ABOUT = {
    "convolution": "Slides one filter for each output channel over its input.",
    "resample": "Resizes the height and the width by the scale.",
    "relu": "Turns negative numbers into 0.",
    "sigmoid": "Squeezes numbers into the range from 0 to 1.",
    "tanh": "Squeezes numbers into the range from −1 to 1.",
    "average_pooling": "Keeps the mean of each window.",
    "max_pooling": "Keeps the largest cell of each window.",
    "dense": "Each unit is a weighted sum of all inputs.",
    "skip": "Adds the output of the layer numbered source. The input is number 0.",
}
_ROLES = {
    "x": "the input",
    "w": "the weights of layer {}",
    "b": "the biases of layer {}",
    "t": "the wanted output",
}
_IDS = range(2**20)


class ChainForm:
    """A layer has an id that stays with it, and with its weights, when it moves."""

    # Its key in a link, that of its numbers, and its name on the page.
    key, data_key, title = "chain", "data", "Layers"

    def __init__(self, page: str) -> None:
        self._page = page
        # By the id of the layer that each stands beside, and 0 for the input's sizes.
        self.errors: dict[int, str] = {}

    @property
    def is_loaded(self) -> bool:
        return st.session_state.get(self._key("valid")) is not None

    def unload(self) -> None:
        self._set("valid", None)

    def data_source(self, name: str) -> DataSource:
        """Weights are kept by their layer's id, since its number changes when layers move."""
        own_name = {"w": "weights", "b": "biases"}.get(name[0], name)
        fit = self._fit_input if name == "x0" else None
        prefix = f"{self._page}.{self.stream_of(name)}"
        return DataSource(prefix, own_name, f"Values of {name}", "Random quarters", fit)

    def stream_of(self, name: str) -> int:
        """Added to the seed, so that two layers of the same sizes get different numbers."""
        return self.valid_ids[int(name[1:]) - 1] if name[0] in "wb" else 0

    def role_of(self, name: str) -> str:
        return f"{name} holds {_ROLES[name[0]].format(name[1:])}"

    @property
    def ids(self) -> list[int]:
        ids: list[int] = st.session_state[self._key("ids")]
        return ids

    def load(self, chain: Chain, ids: list[int] | None = None) -> None:
        self._set("sizes", ", ".join(map(str, chain.input_sizes)))
        self._set("loss", chain.loss)
        self._set("ids", ids or list(range(1, len(chain.layers) + 1)))
        self._set("last_id", max(self.ids))
        self._set("valid", (chain, tuple(self.ids)))
        for layer_id, layer in zip(self.ids, chain.layers, strict=True):
            self._load_layer(layer_id, layer)

    def read(self) -> Chain:
        """The chain or, with `errors` set, the last valid one."""
        self.errors = {}
        found: list[Any] = []
        for place, layer_id in enumerate([0, *self.ids]):
            try:
                found.append(self._layer(place, layer_id) if place else self._sizes())
            except InputError as error:
                self.errors[layer_id] = str(error)
        if not self.errors:
            try:
                sizes, *listed = found
                self._take(Chain(tuple(listed), sizes, self._get("loss")))
            except InputError as error:
                self.errors[self._blamed(str(error))] = _worded(error)
        chain: Chain = self._get("valid")[0]
        return chain

    @property
    def valid_ids(self) -> tuple[int, ...]:
        """Those of the chain that `read` gave."""
        ids: tuple[int, ...] = self._get("valid")[1]
        return ids

    def _take(self, chain: Chain) -> None:
        if (chain, tuple(self.ids)) != self._get("valid"):
            _ = chain.circuit  # raises if the page cannot show it
            self._set("valid", (chain, tuple(self.ids)))

    def _blamed(self, message: str) -> int:
        """The id of the layer that a message names, or 0 for the input's sizes."""
        named = re.match(r"(?:layer |d?[xwb])(\d+)", message)
        return [0, *self.ids][min(int(named[1]), len(self.ids))] if named else 0

    def snapshot(self) -> dict[str, Any]:
        """The last valid chain and, if the form says something else, its texts as `typed`."""
        state = chain_state(self.read(), self.valid_ids)
        if not self.errors:
            return state
        typed = [
            {
                "id": layer_id,
                "texts": {n: self._get(f"{layer_id}.{n}") for n in self._names(layer_id)},
            }
            for layer_id in self.ids
        ]
        return state | {"typed": {"sizes": self._get("sizes"), "layers": typed}}

    def _names(self, layer_id: int) -> list[str]:
        return ["kind", *KINDS[self._get(f"{layer_id}.kind")].model_fields]

    def _restore_typed(self, state: dict[str, Any]) -> None:
        listed = stored_list(state, "layers", dict)
        self._set("sizes", stored(state, "sizes", str))
        self._set("ids", _ids_in(listed))
        self._set("last_id", max(self._get("last_id"), *self.ids))
        for layer_id, each in zip(self.ids, listed, strict=True):
            texts = stored_texts(each, "texts")
            self._set(f"{layer_id}.kind", stored(texts, "kind", str, KINDS))
            for name in self._names(layer_id)[1:]:
                among = _MODES if name == "mode" else None
                self._set(f"{layer_id}.{name}", stored(texts, name, str, among))

    def restore(self, state: dict[str, Any]) -> Chain:
        chain = chain_in(state)
        self.load(chain, _ids_in(state["layers"]))
        if "typed" in state:
            self._restore_typed(stored(state, "typed", dict))
        return chain

    def draw(self) -> None:
        help_text = "The sizes of batch, channel, height and width. All other sizes follow."
        st.text_input("Input sizes", help=help_text, **self._widget("sizes"))
        self._message_for(0)
        for number, layer_id in enumerate(self.ids, 1):
            with st.container(border=True, key=f"gv-bp-layer-{layer_id}"):
                self._draw_layer(number, layer_id)
                self._message_for(layer_id)
        is_full = len(self.ids) >= MOST_LAYERS
        st.button("Add a layer", on_click=self._add, disabled=is_full, width="stretch")
        st.selectbox("Loss", LOSSES, format_func=LOSSES.__getitem__, **self._widget("loss"))

    def _message_for(self, layer_id: int) -> None:
        with st.container():
            if layer_id in self.errors:
                problem(self.errors[layer_id])

    def _draw_layer(self, number: int, layer_id: int) -> None:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            st.html(f"<b>{number}</b>", width="content")
            st.selectbox(
                f"Layer {number}",
                KINDS,
                format_func=lambda kind: KINDS[kind].title,
                label_visibility="collapsed",
                on_change=partial(self._change_kind, layer_id),
                **self._widget(f"{layer_id}.kind"),
            )
            for label, tip, place, is_off in (
                ("↑", "Move it up", number - 2, number == 1),
                ("✕", "Remove it", None, len(self.ids) == 1),
            ):
                move, key = partial(self._move, layer_id, place), self._key(f"{layer_id}.{tip}")
                # page.css keeps the words for screen readers.
                st.button(f"{label} *{tip}*", key, tip, move, type="tertiary", disabled=is_off)
        note(_ABOUT[kind := self._get(f"{layer_id}.kind")])
        if names := list(KINDS[kind].model_fields):
            for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
                widget = self._widget(f"{layer_id}.{name}")
                if name == "mode":
                    column.selectbox(name, _MODES, **widget)
                else:
                    column.text_input(name, placeholder="auto", **widget)

    def _layer(self, number: int, layer_id: int) -> Layer:
        kind = KINDS[self._get(f"{layer_id}.kind")]
        texts = {name: self._get(f"{layer_id}.{name}").strip() for name in kind.model_fields}
        try:
            return kind(**{name: _setting(text) for name, text in texts.items() if text})
        except InputError as error:
            raise InputError(f"layer {number} ({kind.title}): {error}") from None

    def _sizes(self) -> tuple[int, ...]:
        return sizes_in(self._get("sizes"), "Input sizes")

    def _fit_input(self, sizes: tuple[int, ...]) -> None:
        """Raises, and changes nothing, if the layers cannot take them."""
        try:
            _ = replace(self._get("valid")[0], input_sizes=sizes).circuit
        except InputError as error:
            raise InputError(_worded(error)) from None
        self._set("sizes", ", ".join(map(str, sizes)))

    def _load_layer(self, layer_id: int, layer: Layer) -> None:
        self._set(f"{layer_id}.kind", kind_of(layer))
        for name, value in layer:
            text = f"{value:.7g}" if isinstance(value, float) else str(value)
            self._set(f"{layer_id}.{name}", "" if value is None else text)

    def _change_kind(self, layer_id: int) -> None:
        self._load_layer(layer_id, KINDS[self._get(f"{layer_id}.kind")]())

    def _add(self) -> None:
        if len(self.ids) < MOST_LAYERS:
            self._set("last_id", self._get("last_id") + 1)
            self.ids.append(self._get("last_id"))
            self._load_layer(self.ids[-1], layers.Relu())

    def _move(self, layer_id: int, place: int | None) -> None:
        """Removes the layer if `place` is None. A skip keeps adding the same layer's output."""
        before = list(self.ids)
        if layer_id not in before or len(before) == 1:
            return
        self.ids.remove(layer_id)
        if place is not None:
            self.ids.insert(max(place, 0), layer_id)
        numbers = {
            str(old): self.ids.index(each) + 1 if each in self.ids else old - 1
            for old, each in enumerate(before, 1)
        }
        for each in self.ids:
            if self._get(f"{each}.kind") == "skip":
                source = self._get(f"{each}.source").strip()
                self._set(f"{each}.source", str(numbers.get(source, source)))

    def _widget(self, name: str) -> dict[str, Any]:
        return {"key": self._key(name), "persist_state": "session"}

    def _key(self, name: str) -> str:
        return f"{self._page}.form.{name}"

    def _get(self, name: str) -> Any:
        return st.session_state[self._key(name)]

    def _set(self, name: str, value: Any) -> None:
        st.session_state[self._key(name)] = value


def _ids_in(listed: list[Any]) -> list[int]:
    ids = [stored(each, "id", int, _IDS) for each in listed]
    if len(set(ids)) < len(ids) or not 0 < len(ids) <= MOST_LAYERS:
        raise InputError("its layers are damaged")
    return ids


def _worded(error: InputError) -> str:
    return str(error).replace("input_sizes", "Input sizes")


def _setting(text: str) -> int | float | str:
    """Text that is no number goes on to the layer, which names the fault."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
