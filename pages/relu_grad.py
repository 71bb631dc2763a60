"""The ReluGrad page."""

from dataclasses import asdict

from gradview.descriptors.entries import DATA_TYPE, text_of
from gradview.descriptors.operator import tensor_roles
from gradview.explain.gates import count_gates
from gradview.operators.activation import ActivationReluGradDesc
from widgets.board import Map, board, error_map
from widgets.checks import checks_strip
from widgets.data_source import DataSource
from widgets.descriptor_form import DescriptorForm
from widgets.details import details
from widgets.messages import heading
from widgets.workbench import Workbench

PAGE = "relu_grad"
SIZES = "InputTensor.Sizes"
form = DescriptorForm(PAGE, ActivationReluGradDesc)


def resize(text: str) -> None:
    form.write({f"{tensor}.Sizes": text for tensor in tensor_roles(form.operator)})


def fit(sizes: tuple[int, ...]) -> None:
    resize(text_of(sizes))


def draw_form() -> None:
    form.field(
        SIZES,
        help="Rank 1 to 8, the same for X, dY and dX. The maps show the last two axes.",
        on_change=lambda: resize(form.text(SIZES)),
    )
    form.field(DATA_TYPE)
    form.layout_fields()


heading("ReluGrad", "ReLU is a gate: the gradient passes where X was above zero, and nowhere else.")
x = DataSource(PAGE, "X", "Input X", "Random whole numbers", fit)
dy = DataSource(PAGE, "dY", "Incoming gradient dY", "Random whole numbers", fit)
workbench = Workbench(form, ActivationReluGradDesc.samples(), x, dy)
study = workbench.study(draw_form)

checks_strip(study)
maps = {
    "x": Map(study.x, "input", "X", "input", "picture" if workbench.x_is_picture else "value"),
    "coverage": Map(study.coverage, "input", "Mask", "1 where X > 0"),
    "dy": Map(study.dy, "input", "dY", "incoming gradient"),
    "dx": Map(study.backward.result, "input", "dX", "resulting gradient"),
    **error_map(study),
}
board(f"{PAGE}.board", "relu", maps, {"gates": asdict(count_gates(study.x))})
details(PAGE, study)
