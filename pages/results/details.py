"""The tabs under the maps. Only the open one is computed."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from gradview.core.paths import PAGES
from gradview.formats.code.cpp import as_cpp
from gradview.formats.code.python import as_python
from gradview.runtime.checked_run import CheckedRun
from pages.results.checks import Results, comparison_table
from pages.results.downloads import downloads

ABOUT = "How it works"
TABS = (ABOUT, "Errors and tolerance", "Kernel source", "Python", "C++", "Save and share")


def help_text(page: str) -> None:
    st.markdown((PAGES / page / "help.md").read_text("utf-8"))


def details(
    page: str,
    results: Results,
    first_tabs: Mapping[str, Callable[[], None]],
) -> None:
    run, _ = [*results.values()][-1]
    drawers: list[Callable[[], object]] = [
        partial(comparison_table, results),
        partial(_kernel_source, run),
        lambda: st.code(as_python(run.desc), "python"),
        lambda: st.code(as_cpp(run.desc), "cpp"),
        partial(downloads, results),
    ]
    contents = {**first_tabs, **dict(zip(TABS[1:], drawers, strict=True))}
    tabs = st.tabs(list(contents), key=f"{page}.details", on_change="rerun")
    for tab, draw in zip(tabs, contents.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def _kernel_source(run: CheckedRun) -> None:
    if run.device.is_reference:
        st.write("No kernel ran: the NumPy reference computed this.")
    else:
        st.write(
            "A kernel is the small program that the device runs, once for each part of the work."
        )
    for kernel in {kernel.source: kernel for kernel in run.kernels}.values():
        names = ", ".join(f"`{each.name}`" for each in run.kernels if each.source == kernel.source)
        st.caption(f"{names} ran. These lines do the work ({kernel.work.title}).")
        if kernel.uses_matrix_units:
            st.caption("It used this GPU's matrix units, through the vendor's own instructions.")
        st.code(kernel.work.text, "c", line_numbers=True)
        with st.expander("The rest of what the compiler got"):
            for header in kernel.headers:
                st.caption(header.title)
                st.code(header.text, "c")
