"""The Operators page: any operator, with a form made from its definition."""

from functools import partial

import streamlit as st

from gradview.core.catalogue import families, summary_of
from gradview.core.operator import operator_types
from gradview.runtime.checked_run import checked_run
from pages.common.address import arrived_with
from pages.common.messages import caution, formula, heading
from pages.explorer.explorer import explorer
from pages.results.details import TABS
from pages.workbench.data_source import DataSource
from pages.workbench.descriptor_form import DescriptorForm
from pages.workbench.workbench import Workbench

KEY = "operators.operator"
OPERATORS = operator_types()

wanted = (arrived_with("operator") or "").removeprefix("DML_OPERATOR_")
if KEY not in st.session_state:
    st.session_state[KEY] = wanted if wanted in OPERATORS else "CONVOLUTION"
name = st.sidebar.selectbox(
    "Operator",
    [operator.operator_type for family in families().values() for operator in family],
    key=KEY,
    persist_state="session",
)
operator = OPERATORS[name]
heading(name, operator.family)
formula(operator.formula, summary_of(operator))
with st.container():
    if wanted and wanted != name:
        caution(f"This link names an operator that gradview lacks: {wanted[:80]}")

form = DescriptorForm(f"operators.{name}", operator)


def source_for(tensor: str) -> DataSource:
    return DataSource(form.page, tensor, tensor, "Random quarters", partial(form.fit, tensor))


workbench = Workbench(form, operator.samples(), source_for, {f"{form.page}.details": TABS})
explorer(form.page, workbench.run(checked_run), partial(workbench.publish, operator=name))
