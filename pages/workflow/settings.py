"""The Workflow page's sidebar."""

from dataclasses import dataclass

import streamlit as st

from gradview.core.tensor import Array
from gradview.experiments.photo import PHOTO_FILE, photo_credit
from gradview.formats.store import KeptFile
from gradview.workflow.pictures import LONGEST_SIDE, read_image
from pages.common.address import kept_value, one_of
from pages.common.device_picker import device_picker
from pages.common.messages import note
from pages.common.uploads import Uploads
from pages.workflow.parts import choice_in_url, picture_tag

_SWITCH = one_of((False, True), "a setting")
_UPLOADS = Uploads("workflow.picture")


@dataclass(frozen=True, eq=False)
class UpscalerSettings:
    image: Array
    # Tells one image from another.
    origin: KeptFile | None
    scale: int
    fused: bool


def sidebar() -> UpscalerSettings:
    with st.sidebar:
        fused = st.toggle(
            "Fuse the activation",
            **kept_value("workflow.fusion", "fusion", False, _SWITCH, write=_written),
            help="The normalisation's kernel then applies the sigmoid too, before it stores a "
            "value. That saves one operator run and one buffer. DirectML's field for this is "
            "FusedActivation.",
        )
        scale = choice_in_url(
            "Scale", (2, 3, 4), 3, "scale", format_func="{}×".format, width="stretch"
        )
        _UPLOADS.keep_as("picture")
        preview, image, caption = st.container(), *_image()
        _UPLOADS.draw(
            "Your own picture",
            help=f"A PNG or a JPEG. It is shrunk to {LONGEST_SIDE} pixels if it is larger.",
        )
        with preview:
            st.html(f'<div class="gv-wf-preview">{picture_tag(image, "The input")}</div>')
            note(caption)
        device_picker()
    _UPLOADS.require_present()
    return UpscalerSettings(image, _UPLOADS.file, scale, fused)


def _written(is_on: bool) -> str:
    return str(is_on).lower()


def _image() -> tuple[Array, str]:
    if read := _UPLOADS.accepted(read_image):
        return read.values, read.note
    return read_image(PHOTO_FILE.read_bytes()).values, photo_credit()
