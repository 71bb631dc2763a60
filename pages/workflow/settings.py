"""The Workflow page's sidebar."""

from dataclasses import dataclass

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.paths import PAGES
from gradview.core.tensor import Array
from gradview.workflow.pictures import LONGEST_SIDE, read_image
from pages.common.device_picker import device_picker
from pages.common.messages import note, problem
from pages.common.session import remembered
from pages.workflow.parts import choice_in_url, picture_tag

_PHOTOGRAPH = PAGES / "workflow/cat.png"


@dataclass(frozen=True, eq=False)
class UpscalerSettings:
    image: Array
    # Tells one image from another.
    origin: str
    scale: int
    fused: bool


def sidebar() -> UpscalerSettings:
    with st.sidebar:
        fused = st.toggle(
            "Fuse the activation",
            key="fusion",
            bind="query-params",
            help="With FusedActivation, the normalisation's kernel applies the sigmoid before it "
            "stores a value. That saves a dispatch and a buffer.",
        )
        scale = choice_in_url("Scale", (2, 3, 4), 3, "scale", width="stretch")
        preview = st.container()
        image, origin, caption = _image()
        with preview:
            st.html(f'<div class="gv-wf-preview">{picture_tag(image, "The input")}</div>')
            note(caption)
        device_picker()
    return UpscalerSettings(image, origin, scale, fused)


def _image() -> tuple[Array, str, str]:
    upload = st.file_uploader(
        "Your own picture",
        key="workflow.upload",
        help=f"A PNG or a JPEG. It is shrunk to {LONGEST_SIDE} pixels if it is larger.",
    )
    if upload:
        try:
            read = remembered(
                "workflow.file", upload.file_id, lambda: read_image(upload.getvalue())
            )
            return read.values, upload.file_id, f"{upload.name}: {read.note}"
        except InputError as error:
            problem(f"{upload.name}: {error}. Showing the cat instead.")
    credit = _PHOTOGRAPH.with_suffix(".txt").read_text("utf-8")
    return read_image(_PHOTOGRAPH.read_bytes()).values, "", credit
