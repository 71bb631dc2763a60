"""The tabs under the maps. Only the open one is computed."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from gradview.explain.study import Study
from gradview.export.code import as_python
from gradview.export.cpp import as_cpp
from gradview.paths import PAGES
from widgets.checks import comparison_table


def details(page: str, study: Study, extra: Mapping[str, Callable[[], None]] | None = None) -> None:
    contents: dict[str, Callable[[], object]] = {
        "How it works": lambda: st.markdown((PAGES / "help" / f"{page}.md").read_text("utf-8")),
        **(extra or {}),
        "Errors and tolerance": partial(comparison_table, study),
        "Kernel source": partial(_kernel_source, study),
        "Python": lambda: st.code(as_python(study.desc), "python"),
        "C++": lambda: st.code(as_cpp(study.desc), "cpp"),
    }
    tabs = st.tabs(list(contents), key=f"{page}.details", on_change="rerun")
    for tab, draw in zip(tabs, contents.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def _kernel_source(study: Study) -> None:
    if study.device.is_reference:
        st.write("No kernel ran: the NumPy reference computed this.")
    for kernel in study.backward.kernels:
        st.caption(f"`{kernel.name}` computed dX. This is the whole text that the compiler got.")
        st.code(kernel.source, "c", line_numbers=True)
