"""What the ResampleGrad and ReluGrad pages have in common."""

from gradview.explain.study import Study
from widgets.board import Map
from widgets.checks import Results


def results_of(study: Study) -> Results:
    return {"Y": (study.forward, "OutputTensor"), "dX": (study.backward, "OutputGradientTensor")}


def error_map(study: Study) -> dict[str, Map]:
    if study.device.is_reference:
        return {}
    error = study.backward.comparison.error
    return {"error": Map(error, "input", "|device − CPU|", "error in dX", "error")}
