"""The Train page: the choice of a task, whose kind draws the rest."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import streamlit as st

from gradview.core.paths import PAGES
from pages.common.address import kept_value, one_of
from pages.common.messages import heading
from pages.train import networks, stylize, toy


class Kind(NamedTuple):
    # By each task's name in the URL.
    titles: Mapping[str, str]
    # It gets the task's name, and draws the rest of the sidebar and of the page.
    draw: Callable[[str], None]


KINDS = [Kind(module.TITLES, module.draw) for module in (networks, stylize, toy)]


def main() -> None:
    st.html(PAGES / "train/page.css")
    heading("Train", "Watch a network learn, by many small steps against the gradient.")
    kinds = {task: kind for kind in KINDS for task in kind.titles}
    kept = kept_value("train.task", "task", "upscale", one_of(kinds, "a task"))
    task = st.sidebar.pills(
        "Task", list(kinds), format_func=lambda t: kinds[t].titles[t], required=True, **kept
    )
    kinds[task].draw(task)


main()
