"""Activations and their gradients."""

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array
from gradview.reference import Expected, reference_for


@reference_for("ACTIVATION_RELU")
def relu(desc: OperatorDesc, x: Array) -> Expected:
    return Expected(np.maximum(x, 0) + 0.0)  # adding zero turns -0 into 0


@reference_for("ACTIVATION_RELU_GRAD")
def relu_grad(desc: OperatorDesc, x: Array, dy: Array) -> Expected:
    dx = np.zeros_like(dy)
    np.copyto(dx, dy, where=x > 0)
    return Expected(dx)
