"""Element-wise arithmetic on two tensors."""

from typing import Any, ClassVar

import numpy as np

from gradview.core import activation
from gradview.core.algebra import (
    where,
)
from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.openness import Open, nan_compared
from gradview.core.operator import Family, OperatorDesc
from gradview.core.terms import Arrays
from gradview.core.value import Gradients, Site, Value
from gradview.operators.pointwise.base import WRAPS, Binary, Example

_NAN_WINS = "DirectML leaves NaN open. Here NaN in either input gives NaN, as in ONNX."
_FLOATS_AND_32_BITS = (*FLOAT_TYPES, TensorDataType.INT32, TensorDataType.UINT32)


class _Binary(Binary):
    family: ClassVar[Family] = Family.ELEMENT_WISE
    differences: ClassVar[tuple[str, ...]] = (WRAPS,)


class ElementWiseAddDesc(_Binary):
    """Adds two tensors. Nothing broadcasts by itself: use a stride of 0."""

    operator_type = "ELEMENT_WISE_ADD"
    everyday_names = ("add", "plus", "residual")
    expression = "a + b"
    integer_expression = "WRAPPING(a, +, b)"
    formula = "Y = A + B"

    def _gradients(self, at: Site) -> Gradients:
        return at.dy, at.dy

    def _fused_with(self, activation: Any) -> OperatorDesc | None:
        is_float = self.data_type in FLOAT_TYPES
        return ElementWiseAdd1Desc(**dict(self))._fused_with(activation) if is_float else None


class ElementWiseAdd1Desc(_Binary):
    """Adds two tensors, and applies an activation in the same kernel."""

    operator_type = "ELEMENT_WISE_ADD1"
    everyday_names = ("add and activate",)
    expression = "a + b"
    formula = "Y = FusedActivation(A + B)"
    data_types = FLOAT_TYPES
    differences = ()
    settings = (
        {"FusedActivation": {"Type": "RELU"}},
        {"FusedActivation": None},
        {"FusedActivation": {"Type": "ELU", "Alpha": 0.5}},
    )

    FusedActivation: activation.Activation | None = None

    def _check(self) -> None:
        super()._check()
        activation.require_fusable(self.FusedActivation, self, "FusedActivation")

    def _gradients(self, at: Site) -> Gradients:
        return at.dy, at.dy


class ElementWiseSubtractDesc(_Binary):
    """Subtracts B from A."""

    operator_type = "ELEMENT_WISE_SUBTRACT"
    everyday_names = ("subtract", "minus")
    expression = "a - b"
    integer_expression = "WRAPPING(a, -, b)"
    formula = "Y = A − B"

    def _gradients(self, at: Site) -> Gradients:
        return at.dy, -at.dy


class ElementWiseMultiplyDesc(_Binary):
    """Multiplies two tensors cell by cell."""

    operator_type = "ELEMENT_WISE_MULTIPLY"
    everyday_names = ("multiply", "times", "Hadamard product")
    expression = "a * b"
    integer_expression = "WRAPPING(a, *, b)"
    formula = "Y = A × B"

    def _gradients(self, at: Site) -> Gradients:
        a, b = at.inputs
        return b * at.dy, a * at.dy


class ElementWiseDivideDesc(_Binary):
    """Divides A by B. Integers round towards zero, unlike Python's //."""

    operator_type = "ELEMENT_WISE_DIVIDE"
    everyday_names = ("divide",)
    expression = "a / b"
    integer_expression = "divide(a, b)"
    formula = "Y = A / B"
    differences = (
        WRAPS,
        "DirectML and ONNX leave integer division by zero open. Here it gives 0.",
    )

    def _gradients(self, at: Site) -> Gradients:
        da = at.dy / at.inputs[1]
        return da, -(da * at.y)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        if self.data_type in FLOAT_TYPES:
            return []
        return [Open("integer division by zero", {"BTensor": inputs["BTensor"] == 0})]


class ElementWiseMeanDesc(_Binary):
    """Takes the value halfway between A and B. Integers round towards zero."""

    operator_type = "ELEMENT_WISE_MEAN"
    everyday_names = ("mean", "average", "midpoint")
    expression = "0.5f * a + 0.5f * b"
    integer_expression = "((long)a + b) / 2"
    formula = "Y = (A + B) / 2"
    data_types = _FLOATS_AND_32_BITS
    differences = ("DirectML leaves open whether A + B overflows. Here it never does.",)

    def _gradients(self, at: Site) -> Gradients:
        half = 0.5 * at.dy
        return half, half

    @np.errstate(invalid="ignore")
    def _left_open(self, inputs: Arrays) -> list[Open]:
        total, dtype = np.add(*inputs.values(), dtype=np.float64), self.data_type.dtype
        limits = np.finfo(dtype) if self.data_type in FLOAT_TYPES else np.iinfo(dtype)
        overflows = np.isfinite(total) & ((total < limits.min) | (total > limits.max))
        return [Open("a sum that overflows before it is halved", {"OutputTensor": overflows})]


class ElementWiseDifferenceSquareDesc(_Binary):
    """Squares the difference of A and B, as a squared-error loss does before it averages."""

    operator_type = "ELEMENT_WISE_DIFFERENCE_SQUARE"
    everyday_names = ("squared difference", "squared error", "MSE loss")
    expression = "(a - b) * (a - b)"
    integer_expression = "WRAPPING(WRAPPING(a, -, b), *, WRAPPING(a, -, b))"
    formula = "Y = (A − B)²"
    data_types = _FLOATS_AND_32_BITS
    examples = (Example("Twice as far off costs four times as much", [[range(-1, 8)], [[3] * 9]]),)

    def _gradients(self, at: Site) -> Gradients:
        a, b = at.inputs
        da = 2 * (a - b) * at.dy
        return da, -da


class ElementWiseAtanYxDesc(_Binary):
    """Finds the angle from −π to π of the point whose y is A and whose x is B."""

    operator_type = "ELEMENT_WISE_ATAN_YX"
    everyday_names = ("atan2", "arctan2", "angle")
    expression = "atan2(a, b)"
    formula = "Y = atan2(A, B)"
    data_types = FLOAT_TYPES
    differences = (
        "DirectML leaves the origin open. Here it gives 0 or ±π by the zeros' signs, as in C.",
    )
    examples = (
        Example("Around the origin", np.meshgrid([2, 1, 0, -1], range(-2, 3), indexing="ij")),
    )

    def _gradients(self, at: Site) -> Gradients:
        a, b = at.inputs
        # b / (a² + b²) and −a / (a² + b²), without squares that could overflow.
        return at.dy / (b + a * (a / b)), -at.dy / (a + b * (b / a))

    def _left_open(self, inputs: Arrays) -> list[Open]:
        is_origin = (inputs["ATensor"] == 0) & (inputs["BTensor"] == 0)
        return [Open("the angle of the origin", {"OutputTensor": is_origin})]


def _unless_beaten(is_beaten: Value, at: Site) -> Value:
    """Equal inputs share the gradient, as in PyTorch."""
    a, b = at.inputs
    return where(is_beaten, 0, where(a.equals(b), 0.5 * at.dy, at.dy))


class ElementWiseMaxDesc(_Binary):
    """Takes the larger of each pair of cells."""

    operator_type = "ELEMENT_WISE_MAX"
    everyday_names = ("maximum",)
    expression = "a > b || a != a ? a : b"
    formula = "Y = max(A, B)"
    differences = (_NAN_WINS,)

    def _gradients(self, at: Site) -> Gradients:
        a, b = at.inputs
        return _unless_beaten(a < b, at), _unless_beaten(b < a, at)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return nan_compared(inputs, ())


class ElementWiseMinDesc(_Binary):
    """Takes the smaller of each pair of cells."""

    operator_type = "ELEMENT_WISE_MIN"
    everyday_names = ("minimum",)
    expression = "a < b || a != a ? a : b"
    formula = "Y = min(A, B)"
    differences = (_NAN_WINS,)

    def _gradients(self, at: Site) -> Gradients:
        a, b = at.inputs
        return _unless_beaten(a > b, at), _unless_beaten(b > a, at)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return nan_compared(inputs, ())
