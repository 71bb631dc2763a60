"""The boards of ResampleGrad and ReluGrad."""

from dataclasses import asdict
from typing import cast

from gradview.display.board import BoardParts, Map, error_map
from gradview.experiments.gradient import GradientExperiment
from gradview.experiments.relu_gates import count_gates
from gradview.operators.resampling.definitions import ResamplingGrad
from gradview.trace.resampled_axes import describe_axes


def resample_board(
    study: GradientExperiment, palette: str = "value", gradient_palette: str = "value"
) -> BoardParts:
    """`palette` is that of X and Y, and `gradient_palette` that of dY and dX."""
    desc = cast(ResamplingGrad, study.desc)
    maps = {
        "x": Map(study.x, "input", "X", "the input", palette),
        "y": Map(study.forward.result, "output", "Y", "the input, resized", palette, study.x),
        "dy": Map(study.dy, "output", "dY", "the gradient of Y", gradient_palette),
        "dx": Map(study.backward.result, "input", "dX", "the gradient of X", gradient_palette),
        "coverage": Map(study.coverage, "input", "Coverage", "dX if dY were all ones"),
        **_error_map(study),
    }
    facts = {"axes": describe_axes(desc)}
    return BoardParts(maps, "resample_grad/explainer", facts, desc.axis_maps())


def relu_board(study: GradientExperiment, palette: str = "value") -> BoardParts:
    maps = {
        "x": Map(study.x, "input", "X", "the input", palette),
        "coverage": Map(study.coverage, "input", "Mask", "1 where X > 0"),
        "dy": Map(study.dy, "input", "dY", "the gradient of Y"),
        "dx": Map(study.backward.result, "input", "dX", "the gradient of X"),
        **_error_map(study),
    }
    return BoardParts(maps, "relu_grad/explainer", {"gates": asdict(count_gates(study.x))})


def _error_map(study: GradientExperiment) -> dict[str, Map]:
    if study.device.is_reference or study.checks_left:
        return {}
    errors = study.backward.comparison
    return {"error": error_map(errors.error, "input", "dX", is_wrong=not errors.passed)}
