"""The case that the Validate page checks against: its sidebar, its downloads and its link."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from gradview.core.operator import OperatorDesc, Sample
from gradview.core.tensor import Array, as_stored
from gradview.core.wording import listed, sizes_text
from gradview.formats.tensors.writers import as_csv, as_npy
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate, estimate_of
from gradview.validate.examples import cases_for
from pages.common.link_values import stored
from pages.common.messages import formula
from pages.results.downloads import download, download_model
from pages.workbench.data_source import DataSource
from pages.workbench.descriptor_form import DescriptorForm
from pages.workbench.operator_choice import hand_to_operator
from pages.workbench.workbench import Workbench

PAGE = "validate"


@dataclass(frozen=True, eq=False)
class Case:
    desc: OperatorDesc
    inputs: Mapping[str, Array]
    device: Device
    # Equal for equal inputs, wherever they came from.
    digest: str
    # The inputs that came as text, and so may have lost digits.
    pasted: tuple[str, ...]

    @property
    def estimate(self) -> Estimate:
        """For a verdict on it."""
        return estimate_of(self.desc, self.device)


class CaseBench(Workbench):
    def __init__(self, operator: type[OperatorDesc], open_work: Callable[[Any], None]) -> None:
        """Links of version 1 hold a result or a kernel with the case. `open_work` takes that."""
        form = DescriptorForm(f"{PAGE}.{operator.operator_type}", operator)

        def source_for(name: str) -> DataSource:
            return DataSource(form.page, name, name, "Random quarters", partial(form.fit, name))

        self._open_work = open_work
        super().__init__(form, cases_for(operator), source_for, {})

    def case(self) -> Case | None:
        return self.run(lambda desc, arrays, device: case_of(desc, arrays, device, self.pasted))

    def _estimate(self, device: Device) -> Estimate:
        """Nothing runs yet, so only the memory counts here."""
        return replace(super()._estimate(device), seconds=0)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if "work" in state:
            self._open_work(stored(state, "work", dict))


def case_of(
    desc: OperatorDesc, arrays: Mapping[str, Array], device: Device, pasted: tuple[str, ...] = ()
) -> Case:
    inputs = {name: as_stored(tensor, arrays[name]) for name, tensor in desc.inputs.items()}
    digest = hashlib.sha256()
    for values in inputs.values():
        digest.update(values.tobytes())
    return Case(desc, inputs, device, digest.hexdigest(), pasted)


def open_case(desc: OperatorDesc, inputs: Mapping[str, Array]) -> None:
    """Puts a case into the sidebar. Call it from a widget's callback."""
    hand_to_operator(PAGE, Sample("", desc, inputs))


def download_case(label: str, desc: OperatorDesc, inputs: Mapping[str, Array]) -> None:
    download_model(label, {desc.operator_type.lower(): (desc, inputs)})


def case_line(case: Case) -> None:
    desc = case.desc
    inputs, outputs = (
        listed([f"{name} ({sizes_text(tensor.Sizes)})" for name, tensor in tensors.items()])
        for tensors in (desc.inputs, desc.outputs)
    )
    reads = f"reads {inputs}, and " * bool(desc.inputs)
    with st.container(horizontal=True, vertical_alignment="center", key="validate-case"):
        st.html(
            '<p class="gv-case">A case is an operator with its settings and inputs, which you '
            f"choose in the sidebar. Here <b>{desc.operator_type}</b> {escape(reads)}writes "
            f"{escape(outputs)}.</p>"
        )
        with st.popover("Download the case"):
            st.markdown(
                "**Model.** This holds the whole case, for `gradview check`. It is written for "
                "DxDispatch, Microsoft's JSON format for running DirectML operators."
            )
            download_case("Model", desc, case.inputs)
            st.markdown("**Inputs.** Run your code on these, or work them through by hand.")
            for name, values in case.inputs.items():
                with st.container(horizontal=True):
                    download(f"{name}.npy", f"{name}.npy", partial(as_npy, values))
                    download(f"{name}.csv", f"{name}.csv", partial(as_csv, values))
    formula(type(desc))
