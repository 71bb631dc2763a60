"""The Operators page: a gallery, and then any operator with a form made from its definition."""

from functools import partial

import streamlit as st

from gradview.runtime.checked_run import checked_run
from pages.common.address import arrived_with
from pages.common.messages import formula, heading
from pages.explorer.explorer import explorer
from pages.operators.gallery import gallery
from pages.results.details import TABS
from pages.workbench.data_source import DataSource
from pages.workbench.descriptor_form import DescriptorForm
from pages.workbench.operator_choice import choose_operator_or_none
from pages.workbench.workbench import Workbench

PAGE = "operators"


def main() -> None:
    # Released links to a result need not name the operator, if it is CONVOLUTION.
    names_a_result = any(map(arrived_with, ("s", "cell", "figure")))
    operator = choose_operator_or_none(PAGE, "CONVOLUTION" if names_a_result else None)
    if not operator:
        gallery()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(operator.operator_type, f"Use it for: {', '.join(operator.everyday_names)}.")
        st.html(f'<a class="gv-way-back" href="{PAGE}">‹ All operators</a>', width="content")
    formula(operator)
    form = DescriptorForm(f"{PAGE}.{operator.operator_type}", operator)

    def source_for(tensor: str) -> DataSource:
        return DataSource(form.page, tensor, tensor, "Random quarters", partial(form.fit, tensor))

    workbench = Workbench(form, operator.samples(), source_for, {f"{form.page}.details": TABS})
    if run := workbench.run(checked_run):
        explorer(form.page, run, "cell")


main()
