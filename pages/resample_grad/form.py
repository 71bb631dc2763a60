"""The ResampleGrad form: the descriptor's fields, the conventions, and linked sizes and scales."""

from collections.abc import Collection
from functools import partial
from typing import Any, cast

import streamlit as st

from gradview.core.operator import OperatorDesc, operator_named
from gradview.forms.editing import Texts
from gradview.forms.entries import DATA_TYPE, text_of
from gradview.forms.resampling import (
    INPUT_SIZES,
    OFFSETS,
    OUTPUT_SIZES,
    SCALES,
    follow_edit,
    input_sizes_for,
)
from gradview.operators.resampling.conventions import CONVENTIONS, ScaleRule, twins_of
from gradview.operators.resampling.definitions import ResampleGradDesc, ResamplingGrad
from pages.common.link_values import stored
from pages.workbench.descriptor_form import DescriptorForm

_CUSTOM = "Custom"
_APART = "Apart"
_AXES = ", such as batch, channels, height and width. DirectML calls this gradient the "
_OPERATORS = ("RESAMPLE_GRAD", "RESAMPLE_GRAD1")
_CHOICES = {
    "operator": _OPERATORS,
    "convention": (_CUSTOM, *CONVENTIONS),
    "link": (*map(str, ScaleRule), _APART),
}


class ResampleForm(DescriptorForm):
    def __init__(self, page: str) -> None:
        super().__init__(page, ResampleGradDesc)

    def load(self, desc: OperatorDesc) -> None:
        self.operator = type(desc)
        super().load(desc)
        self.write({"rounded": ""})
        self.write({"operator": desc.operator_type, "convention": _CUSTOM, "link": ScaleRule.SIZES})

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {name: self.text(name) for name in _CHOICES}

    def restore(self, state: dict[str, Any]) -> None:
        self.write({name: stored(state, name, str, among) for name, among in _CHOICES.items()})
        self.operator = operator_named(self.text("operator"))
        super().restore(state)

    def read(self) -> OperatorDesc:
        self.operator = operator_named(self.text("operator"))
        desc, convention = super().read(), CONVENTIONS.get(self.text("convention"))
        if convention and not self.errors and not convention.describes(cast(ResamplingGrad, desc)):
            self._customise()
        return desc

    def fit_input(self, sizes: tuple[int, ...]) -> None:
        self._fit({INPUT_SIZES: text_of(sizes)}, INPUT_SIZES)

    def fit_output(self, sizes: tuple[int, ...], *, keep_input: bool) -> None:
        inputs = {} if keep_input else {INPUT_SIZES: text_of(input_sizes_for(self._texts(), sizes))}
        self._fit(inputs | {OUTPUT_SIZES: text_of(sizes)}, OUTPUT_SIZES)

    def draw(self) -> None:
        self._draw_convention()
        self.field("InterpolationMode", on_change=partial(self._customise, "InterpolationMode"))
        left, right = st.columns(2, gap="xsmall")
        for column, path, label, help in (
            (
                left,
                INPUT_SIZES,
                "Input sizes n",
                f"The sizes of X and dX{_AXES}OutputGradientTensor.",
            ),
            (
                right,
                OUTPUT_SIZES,
                "Output sizes m",
                f"The sizes of Y and dY{_AXES}InputGradientTensor.",
            ),
        ):
            with column:
                self.field(path, label, help=help, on_change=partial(self._edit, path))
        self.field(SCALES, "Scales s", on_change=partial(self._edit, SCALES))
        st.segmented_control(
            "Each scale is",
            _CHOICES["link"],
            required=True,
            width="stretch",
            format_func=lambda rule: "Independent" if rule == _APART else rule,
            help="How a scale follows from the input size n and the output size m. If they are "
            "independent, an output that is too small is cropped, and one that is too large "
            "repeats the edge.",
            key=self.key("link"),
            on_change=self._relink,
            persist_state="session",
        )
        for path, letter in zip(OFFSETS, "ab", strict=True):
            self.field(path, f"{path} {letter}", on_change=partial(self._customise, path))
        st.segmented_control(
            "Operator",
            _OPERATORS,
            required=True,
            width="stretch",
            help="In nearest-neighbour mode, RESAMPLE_GRAD takes the nearest cell, and the higher "
            "one on a tie. RESAMPLE_GRAD1 always rounds down, or always up.",
            key=self.key("operator"),
            on_change=self._customise,
            persist_state="session",
        )
        if "RoundingDirection" in self.operator.model_fields:
            self.field("RoundingDirection", on_change=self._customise)
        self.field(DATA_TYPE)
        self.layout_fields()

    def _draw_convention(self) -> None:
        name = self.text("convention")
        twins = twins_of(name) if name in CONVENTIONS else []
        st.selectbox(
            "Convention",
            _CHOICES["convention"],
            help="Sets the mode, the scales and the offsets as that framework does."
            + (f" This one equals {'; '.join(twins)}." if twins else ""),
            key=self.key("convention"),
            on_change=self._adopt_convention,
            persist_state="session",
        )

    def _fit(self, changes: Texts, edited: str) -> None:
        new = self._followed(self._texts() | changes, edited, self._edits.typed)
        self._descriptor(new)
        self.write(new)

    def _edit(self, edited: str) -> None:
        self._note_typed(edited)
        typed = self._edits.typed
        # Typed output sizes that were waiting for these input sizes decide the scales.
        leading = OUTPUT_SIZES if edited == INPUT_SIZES and OUTPUT_SIZES in typed else edited
        self._follow(leading, typed)

    def _follow(self, edited: str, held: Collection[str] = ()) -> None:
        new = self._followed(self._texts(), edited, held)
        self.write({path: text for path, text in new.items() if text != self.text(path)})

    def _followed(self, texts: Texts, edited: str, held: Collection[str]) -> Texts:
        link = self.text("link")
        rule = None if link == _APART else ScaleRule(link)
        convention = CONVENTIONS.get(self.text("convention"))
        start = dict(texts)
        # Scales that were only rounded to fit whole sizes must not drift further with each edit.
        if edited == INPUT_SIZES and rule and self.text("rounded") == texts[SCALES]:
            start[SCALES] = self.text("chosen")
        changes = follow_edit(start, edited, rule, convention)
        new = texts | {path: text for path, text in changes.items() if path not in held}
        is_rounded = edited == INPUT_SIZES and start[SCALES].count(",") == new[SCALES].count(",")
        return new | {"chosen": start[SCALES], "rounded": new[SCALES] if is_rounded else ""}

    def _require_possible(self, texts: Texts, held: Collection[str]) -> None:
        """Here an edit moves its linked entries at once, so they are among the changes."""
        self._descriptor(texts)

    def _adopt_convention(self) -> None:
        if convention := CONVENTIONS.get(self.text("convention")):
            self.write({"operator": convention.operator.operator_type, "link": convention.rule})
            self._follow(OUTPUT_SIZES)

    def _relink(self) -> None:
        convention = CONVENTIONS.get(self.text("convention"))
        if convention and self.text("link") not in (convention.rule, _APART):
            self._customise()
        self._follow(OUTPUT_SIZES)

    def _customise(self, edited: str | None = None) -> None:
        self.write({"convention": _CUSTOM})
        if edited:
            self._note_typed(edited)
