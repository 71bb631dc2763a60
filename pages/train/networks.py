"""The tasks in which a small network learns to improve a picture."""

from functools import partial

import streamlit as st

from gradview.training.pictures import (
    LONGEST_SIDE,
    Picture,
    bundled_picture,
    read_picture,
    read_whole,
)
from gradview.training.settings import TASK_NAMES, Settings
from gradview.training.tasks import TASKS
from gradview.training.trainer import Trainer
from pages.common.uploads import Uploads
from pages.train.controls import RunPlace
from pages.train.downloads import downloads
from pages.train.settings import SettingsForm, close_sidebar, show_picture
from pages.train.view import show, view_of

TITLES = {name: name.title() for name in TASK_NAMES}
_PLACE = RunPlace("train.run")
# The first is learnt from. The second only has the trained network applied to it.
_PICTURE, _JAGGED = Uploads("train.picture"), Uploads("train.jagged")
_RATES = (0.000005, 0.00005, 0.0005, 0.002, 0.005, 0.02, 0.05, 0.5, 5.0)


def draw(name: str) -> None:
    form, task = SettingsForm("train", Settings(name), fixed=("task",)), TASKS[name]
    uploads = _PICTURE if task.learns_from_picture else _JAGGED
    uploads.keep_as("picture")
    _PLACE.keep()
    with st.sidebar:
        about_seed = "The seed decides the random first weights, patches, noise and scenes."
        form.descent(_RATES, "weight", about_seed, more_steps=100)
        picture = _picture_to_learn_from() if task.learns_from_picture else _picture_to_apply_to()
    close_sidebar(uploads)
    settings = form.settings
    run = _PLACE.run_for(
        (settings, task.learns_from_picture and uploads.file),
        lambda device: Trainer(settings, picture, device),
        view_of,
    )
    _PLACE.draw(run, show, task.explanation, partial(downloads, run, uploads.file))


def _picture_to_learn_from() -> Picture:
    picture = _PICTURE.accepted(read_picture) or bundled_picture()
    show_picture(picture, marks_middle=True)
    _PICTURE.draw(
        "Your own picture",
        help=f"A PNG or a JPEG. For training it is shrunk to {LONGEST_SIDE} pixels if it is "
        "larger, and a panorama is cut to its middle.",
    )
    return picture


def _picture_to_apply_to() -> Picture:
    if own := _JAGGED.accepted(partial(read_whole, longest_side=LONGEST_SIDE)):
        show_picture(own)
    _JAGGED.draw(
        "A jagged picture of your own",
        help="A PNG or a JPEG, to which you can apply the trained network. It is not trained on.",
    )
    return own or bundled_picture()
