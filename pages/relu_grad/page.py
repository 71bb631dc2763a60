"""The ReluGrad page."""

from functools import partial

from gradview.experiments.gradient_figures import relu_board
from gradview.forms.entries import DATA_TYPE
from gradview.operators.pointwise.activations import ActivationReluGradDesc
from pages.board.board import draw_board
from pages.common.messages import heading
from pages.results.details import ABOUT, TABS, details, help_text
from pages.workbench.data_source import DataSource
from pages.workbench.descriptor_form import DescriptorForm
from pages.workbench.gradient_page import (
    GradientBench,
    finish_checks,
    results_of,
    study_strip,
)

PAGE = "relu_grad"


class ReluForm(DescriptorForm):
    def draw(self) -> None:
        help = "X, dY and dX have the same sizes, on 1 to 8 axes. The maps show the last two axes."
        self.field("InputTensor.Sizes", help=help)
        self.field(DATA_TYPE)
        self.layout_fields()


def main() -> None:
    heading(
        "ReluGrad",
        "ReLU sets negative values to 0. Going backward it is a gate: the gradient dY passes only "
        "where X was above 0.",
    )
    form = ReluForm(PAGE, ActivationReluGradDesc)
    fit = partial(form.fit, "InputTensor")
    x = DataSource(PAGE, "X", "Input X", "Random whole numbers", fit)
    dy = DataSource(PAGE, "dY", "Incoming gradient dY", "Random whole numbers", fit)
    workbench = GradientBench(
        form,
        ActivationReluGradDesc.samples(),
        lambda name: x if name == "InputTensor" else dy,
        {f"{PAGE}.details": TABS},
    )
    if not (study := workbench.study()):
        return

    study_strip(study)
    draw_board(f"{PAGE}.board", relu_board(study, workbench.palette_of("InputTensor")))
    details(PAGE, results_of(study), {ABOUT: partial(help_text, PAGE)})
    finish_checks(study)


main()
