"""The ResampleGrad page."""

from functools import partial
from typing import cast

from gradview.explain.axes import describe_axes
from gradview.operators.resample import ResampleGradDesc, ResamplingGrad
from widgets.board import Map, board, error_map
from widgets.checks import checks_strip
from widgets.convention_comparison import compare_conventions
from widgets.data_source import DataSource
from widgets.details import details
from widgets.messages import heading
from widgets.resample_form import ResampleForm
from widgets.workbench import Workbench

PAGE = "resample_grad"

heading(
    "ResampleGrad",
    "An output's gradient goes back to the input cells that it read, with the same weights.",
)
form = ResampleForm(PAGE)
x = DataSource(PAGE, "X", "Input X", "Count up", form.fit_input)
dy = DataSource(
    PAGE,
    "dY",
    "Incoming gradient dY",
    "Random whole numbers",
    lambda sizes: form.fit_output(sizes, keep_input=x.uses_file),
)
workbench = Workbench(form, ResampleGradDesc.samples(), x, dy)
study = workbench.study(form.draw)
desc = cast(ResamplingGrad, study.desc)

checks_strip(study)
palette = "picture" if workbench.x_is_picture else "value"
maps = {
    "x": Map(study.x, "input", "X", "input", palette),
    "y": Map(study.forward.result, "output", "Y", "forward output", palette, study.x),
    "dy": Map(study.dy, "output", "dY", "incoming gradient"),
    "dx": Map(study.backward.result, "input", "dX", "resulting gradient"),
    "coverage": Map(study.coverage, "input", "Coverage", "dX if dY were all ones"),
    **error_map(study),
}
board(f"{PAGE}.board", "resample", maps, {"axes": describe_axes(desc)}, desc.axis_maps())
details(PAGE, study, {"Compare conventions": partial(compare_conventions, study)})
