"""The task of style transfer."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from gradview.core.tensor import Array
from gradview.core.wording import sizes_text
from gradview.formats.tensors.writers import as_picture
from gradview.training.settings import StyleSettings
from gradview.training.style.diagnosis import trouble_of
from gradview.training.style.gallery import STYLE_NAMES
from gradview.training.style.inspection import gradient_picture, term_curves
from gradview.training.style.pictures import bundled_content, drawn_style, read_content, read_style
from gradview.training.style.stylizer import Stylizer
from pages.common.address import kept_value, one_of
from pages.common.loader import mount
from pages.common.uploads import Uploads
from pages.results.cards import Card
from pages.results.downloads import download
from pages.train.controls import RunPlace
from pages.train.settings import SettingsForm, close_sidebar, show_picture
from pages.train.status import Status, progress_card, status_around
from pages.train.view import picture_url

TITLES = {"stylize": "Stylize"}
_PLACE = RunPlace("stylize.run")
_CONTENT, _STYLE = Uploads("stylize.content"), Uploads("stylize.own_style")
_RATES = (0.0005, 0.005, 0.02, 0.05, 0.1, 0.5, 2.0)
_STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0)
_SIZE = StyleSettings.size


@dataclass(frozen=True)
class _View:
    status: Status
    figures: dict[str, object]
    picture: Array


def draw(_: str) -> None:
    form = SettingsForm("stylize", StyleSettings(), fixed=("size",))
    named = kept_value("stylize.style", "style", STYLE_NAMES[0], one_of(STYLE_NAMES, "a style"))
    _CONTENT.keep_as("picture")
    _STYLE.keep_as("own_style")
    _PLACE.keep()
    with st.sidebar:
        own = _STYLE.accepted(partial(read_style, size=_SIZE))
        name = st.selectbox(
            "Style", STYLE_NAMES, format_func=str.title, disabled=bool(own), **named
        )
        show_picture(style := own or drawn_style(name))
        form.slider(
            "strength",
            "Strength",
            _STRENGTHS,
            "A higher strength favours the style over the content.",
        )
        form.descent(
            _RATES, "pixel", "The seed decides the filters and the first noise.", more_steps=50
        )
        content = _CONTENT.accepted(partial(read_content, size=_SIZE)) or bundled_content(_SIZE)
        show_picture(content, "Content")
        _CONTENT.draw("Your own content", help=f"A PNG or a JPEG. It is shrunk to {_SIZE} pixels.")
        _STYLE.draw("Your own style", help="A PNG or a JPEG. Bold strokes and patterns work best.")
    close_sidebar(_CONTENT, _STYLE)
    settings = form.settings
    run = _PLACE.run_for(
        (settings, _CONTENT.file, _STYLE.file or name),
        lambda device: Stylizer(settings, content.values, style.values, device),
        _view_of,
    )
    _PLACE.draw(
        run,
        _show,
        "This repaints one picture, the content, in the style of another. No weight is trained: "
        "each step moves the picture's own pixels against the gradient.",
        lambda: download(
            "Download the picture (.png)",
            "stylized.png",
            partial(as_picture, run.view.picture[None], "PNG"),
            disabled=run.is_running,
        ),
    )


def _view_of(stylizer: Stylizer) -> _View:
    gradient, brightest = gradient_picture(stylizer.gradient)
    limit = f"{brightest:.2g}".replace("e-0", "e-").replace("-", "−")
    figures = {
        "pictures": [
            ("Picture", f"at step {stylizer.steps_done:,}", picture_url(stylizer.picture, "JPEG")),
            (
                "Gradient",
                f"from −{limit} (black) to {limit} (white)",
                picture_url(gradient, "JPEG"),
            ),
        ],
        "steps": stylizer.settings.steps,
        "terms": term_curves(stylizer),
    }
    first, last = (stylizer.terms_at(step)["style"] for step in (0, stylizer.steps_done))
    status = Status(
        progress_card(stylizer, stylizer.loss),
        Card("style", "Distance from the style", f"{last:.3g}", f"It began at {first:.3g}."),
        trouble_of(stylizer),
        stylizer.device,
        f"Adam updates {sizes_text(stylizer.picture.shape)} pixel values at each step.",
    )
    return _View(status, figures, stylizer.picture)


def _show(view: _View) -> None:
    with status_around(view.status):
        mount("train/style_board", {"figures": view.figures}, key="stylize.board")
