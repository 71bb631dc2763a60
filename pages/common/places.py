"""The pages, grouped by what people come for."""

from typing import NamedTuple


class Place(NamedTuple):
    # Its folder and its URL.
    path: str
    name: str
    purpose: str
    # Its page of the manual, under docs/.
    guide: str


HOME = Place("resample_grad", "ResampleGrad", "the gradient of resizing", "guide/playground")
HELP = Place("help", "Help", "the manual", "README")
MENU = {
    "Learn": (
        HOME,
        Place("relu_grad", "ReluGrad", "the gradient of ReLU", "guide/playground"),
        Place("lessons", "Lessons", "a course in backpropagation", "guide/lessons"),
        Place("backprop", "Backprop", "your formula, step by step", "guide/backprop"),
        Place("train", "Train", "watch a network learn", "guide/training"),
    ),
    "Explore": (
        Place("operators", "Operators", "what each one computes", "guide/operators"),
        Place("models", "Models", "look inside a network", "guide/models-page"),
        Place("workflow", "Workflow", "how DirectML runs a network", "guide/workflow"),
    ),
    "Check": (
        Place("validate", "Validate", "check your result or kernel", "guide/validate"),
        Place("performance", "Performance", "time your devices", "guide/speed"),
    ),
}
