"""The sidebar's editor for a chain: the input's sizes, the layers in order, and the loss."""

from functools import partial
from typing import Any

import streamlit as st

from gradview.backprop.run import MOST_LAYERS, Chain
from gradview.core.errors import InputError
from gradview.core.wording import quoted
from gradview.network import layers
from gradview.network.layers import Layer
from gradview.network.passes import Loss
from pages.common.link_values import stored
from pages.common.messages import problem

# Links hold these names.
KINDS: dict[str, type[Layer]] = {
    "convolution": layers.Convolution,
    "resample": layers.Resample,
    "relu": layers.Relu,
    "sigmoid": layers.Sigmoid,
    "tanh": layers.Tanh,
    "average_pooling": layers.AveragePooling,
    "max_pooling": layers.MaxPooling,
    "dense": layers.Dense,
    "skip": layers.Skip,
}
LOSSES: dict[Loss, str] = {
    "half_squared_error": "½ Σ (y − target)²",
    "mean_squared_error": "mean of (y − target)²",
}
_MODES = ("linear", "nearest")
_HELP = {
    "source": "The number of the activation to add: 0 is the input, and n is layer n's output.",
    "scale": "Multiplies height and width.",
}
_IDS = range(2**20)


class ChainForm:
    """A layer has an id that stays with it, and with its weights, when it moves."""

    def __init__(self, page: str) -> None:
        self._page = page
        self.error: str | None = None

    @property
    def ids(self) -> list[int]:
        ids: list[int] = st.session_state[self._key("ids")]
        return ids

    def load(self, chain: Chain, ids: list[int] | None = None) -> None:
        self._set("sizes", ", ".join(map(str, chain.input_sizes)))
        self._set("loss", chain.loss)
        self._set("ids", ids or list(range(1, len(chain.layers) + 1)))
        self._set("last_id", max(self.ids))
        for layer_id, layer in zip(self.ids, chain.layers, strict=True):
            self._load_layer(layer_id, layer)

    def read(self) -> Chain | None:
        """The chain, or None with `error` set."""
        try:
            found = tuple(self._layer(n, layer_id) for n, layer_id in enumerate(self.ids, 1))
            chain = Chain(found, self._sizes(), self._get("loss"))
            return chain if chain.given else None
        except InputError as error:
            self.error = str(error).replace("input_sizes", "Input sizes")
            return None

    def snapshot(self, chain: Chain) -> dict[str, Any]:
        listed = [
            {"id": layer_id, "kind": self._get(f"{layer_id}.kind"), "settings": dict(layer)}
            for layer_id, layer in zip(self.ids, chain.layers, strict=True)
        ]
        return {"sizes": chain.input_sizes, "loss": chain.loss, "layers": listed}

    def restore(self, state: dict[str, Any]) -> Chain:
        listed = stored(state, "layers", list)
        ids = [stored(each, "id", int, _IDS) for each in listed]
        if len(set(ids)) < len(ids):
            raise InputError("its layers are damaged")
        found = tuple(
            KINDS[stored(each, "kind", str, KINDS)](**stored(each, "settings", dict))
            for each in listed
        )
        sizes = tuple(stored(state, "sizes", list))
        chain = Chain(found, sizes, stored(state, "loss", str, LOSSES))  # type: ignore[arg-type]
        self.load(Chain(found, chain.given["x0"].Sizes, chain.loss), ids)
        return chain

    def draw(self) -> None:
        help_text = "Batch, channels, height and width. All other sizes follow from these."
        st.text_input("Input sizes", help=help_text, **self._widget("sizes"))
        for number, layer_id in enumerate(self.ids, 1):
            with st.container(border=True, key=f"gv-bp-layer-{layer_id}"):
                self._draw_layer(number, layer_id)
        if self.error:
            problem(self.error)
        is_full = len(self.ids) >= MOST_LAYERS
        st.button("Add a layer", on_click=self._add, disabled=is_full, width="stretch")
        st.selectbox("Loss", LOSSES, format_func=LOSSES.__getitem__, **self._widget("loss"))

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
                st.button(label, key, tip, move, type="tertiary", disabled=is_off)
        if names := list(KINDS[self._get(f"{layer_id}.kind")].model_fields):
            for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
                widget = self._widget(f"{layer_id}.{name}")
                if name == "mode":
                    column.selectbox(name, _MODES, **widget)
                else:
                    column.text_input(name, placeholder="auto", help=_HELP.get(name), **widget)

    def _layer(self, number: int, layer_id: int) -> Layer:
        kind = KINDS[self._get(f"{layer_id}.kind")]
        texts = {name: self._get(f"{layer_id}.{name}").strip() for name in kind.model_fields}
        try:
            return kind(**{name: _setting(text) for name, text in texts.items() if text})
        except InputError as error:
            raise InputError(f"layer {number} ({kind.title}): {error}") from None

    def _sizes(self) -> tuple[int, ...]:
        text = self._get("sizes")
        try:
            return tuple(map(int, text.translate(str.maketrans(",×x[]()", " " * 7)).split()))
        except ValueError:
            raise InputError(f"Input sizes: needs whole numbers, got {quoted(text)}") from None

    def fit_input(self, sizes: tuple[int, ...]) -> None:
        self._set("sizes", ", ".join(map(str, sizes)))

    def _load_layer(self, layer_id: int, layer: Layer) -> None:
        self._set(f"{layer_id}.kind", next(n for n, kind in KINDS.items() if kind is type(layer)))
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


def _setting(text: str) -> int | float | str:
    """Text that is no number goes on to the layer, which names the fault."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
