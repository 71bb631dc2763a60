"""What a newcomer reads first: what gradview is, where to go, and what the four maps are."""

from functools import partial

import streamlit as st

from gradview.core.operator import Sample
from gradview.core.paths import PAGES
from gradview.operators.resampling.definitions import ResampleGradDesc
from pages.workbench.data_source import PHOTO
from pages.workbench.workbench import Workbench

_FIRST_EXAMPLE = ResampleGradDesc.samples()[0]
PHOTO_EXAMPLE = Sample(
    "A photo, halved",
    ResampleGradDesc.between(
        (1, 1, 48, 64),
        (1, 1, 24, 32),
        InterpolationMode="NEAREST_NEIGHBOR",
        Scales=(1, 1, 0.5, 0.5),
        InputPixelOffsets=(0, 0, 0, 0),
        OutputPixelOffsets=(0, 0, 0, 0),
    ),
    {"InputTensor": PHOTO, "InputGradientTensor": PHOTO},
)


def welcome() -> None:
    st.html((PAGES / "resample_grad/welcome.html").read_text("utf-8"))


def explain_the_maps(workbench: Workbench) -> None:
    if (workbench.example, workbench.desc) == (PHOTO_EXAMPLE.name, PHOTO_EXAMPLE.desc):
        text = (
            "Halving the photo <b>X</b> gives <b>Y</b>, which keeps one pixel in four. The "
            "gradient <b>dY</b> is the photo too, so that you can follow it: in <b>dX</b>, only "
            "the pixels that were kept get a gradient, and the others are black."
        )
        label, other = "Back to small numbers", _FIRST_EXAMPLE
    else:
        text = (
            "The picture <b>X</b> is resized to <b>Y</b>. The gradient <b>dY</b> says how fast the "
            "loss, a network's error, changes with each cell of Y. Each cell hands that back to "
            "the cells of X that it read, which gives <b>dX</b>."
        )
        label, other = "Show it on a photo", PHOTO_EXAMPLE
    st.html(f'<p class="gv-lead">{text}</p>')
    st.button(label, key="photo", on_click=partial(workbench.open_example, other.name))
