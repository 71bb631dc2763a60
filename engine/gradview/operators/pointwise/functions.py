"""Element-wise functions of one number, and powers."""

import math
from typing import ClassVar

import numpy as np

from gradview.core import activation
from gradview.core.algebra import exp, sign, where
from gradview.core.enums import ALL_TYPES, TensorDataType
from gradview.core.operator import Family, Input, Output
from gradview.core.scalars import Float
from gradview.core.tensor import Array
from gradview.core.value import Gradients, Site, apply
from gradview.operators.pointwise.base import SCALED, SCALES_FLOATS, Pointwise, ScaledUnary, Unary

_SIGNED_TYPES = tuple(kind for kind in ALL_TYPES if kind.dtype.kind != "u")
_LOWEST_STAYS = "DirectML leaves the lowest integer open. Here it stays as it is, as in NumPy."


class _Unary(ScaledUnary):
    family: ClassVar[Family] = Family.ELEMENT_WISE


class ElementWiseIdentityDesc(_Unary):
    """Copies its input. With strides it transposes or broadcasts."""

    operator_type = "ELEMENT_WISE_IDENTITY"
    everyday_names = ("copy", "transpose", "broadcast", "contiguous")
    expression = "x"
    formula = "Y = X × Scale + Bias"
    data_types = ALL_TYPES
    differences = ("DirectML also takes FLOAT64.", SCALES_FLOATS)

    def _gradients(self, at: Site) -> Gradients:
        return at.dy


class ElementWiseExpDesc(_Unary):
    """Raises e to each cell."""

    operator_type = "ELEMENT_WISE_EXP"
    everyday_names = ("exp", "exponential")
    expression = "exp(x)"
    formula = "Y = exp(X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return at.y * at.dy


class ElementWiseLogDesc(_Unary):
    """Takes the natural logarithm. Zero gives −inf, and a negative value NaN."""

    operator_type = "ELEMENT_WISE_LOG"
    everyday_names = ("log", "ln", "logarithm")
    expression = "log(x)"
    formula = "Y = ln(X × Scale + Bias)"

    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values)

    def _gradients(self, at: Site) -> Gradients:
        return at.dy / at.x


class ElementWiseSqrtDesc(_Unary):
    """Takes the square root. A negative value gives NaN."""

    operator_type = "ELEMENT_WISE_SQRT"
    everyday_names = ("sqrt", "square root")
    expression = "sqrt(x)"
    formula = "Y = √(X × Scale + Bias)"

    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values)

    def _gradients(self, at: Site) -> Gradients:
        return at.dy / (2 * at.y)


class ElementWiseRecipDesc(_Unary):
    """Divides 1 by each cell."""

    operator_type = "ELEMENT_WISE_RECIP"
    everyday_names = ("reciprocal", "inverse")
    expression = "1.0f / x"
    formula = "Y = 1 / (X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return -(at.y * at.y * at.dy)


class ElementWiseSinDesc(_Unary):
    """Takes the sine of an angle in radians."""

    operator_type = "ELEMENT_WISE_SIN"
    everyday_names = ("sin", "sine")
    expression = "sin(x)"
    formula = "Y = sin(X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return apply(ElementWiseCosDesc, at.x) * at.dy


class ElementWiseCosDesc(_Unary):
    """Takes the cosine of an angle in radians."""

    operator_type = "ELEMENT_WISE_COS"
    everyday_names = ("cos", "cosine")
    expression = "cos(x)"
    formula = "Y = cos(X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return -(apply(ElementWiseSinDesc, at.x) * at.dy)


class ElementWiseErfDesc(_Unary):
    """Takes the error function, which runs from −1 to 1."""

    operator_type = "ELEMENT_WISE_ERF"
    everyday_names = ("erf", "error function")
    expression = "erf(x)"
    formula = "Y = erf(X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return 2 / math.sqrt(math.pi) * exp(-(at.x * at.x)) * at.dy


class ElementWiseAbsDesc(_Unary):
    """Drops the sign."""

    operator_type = "ELEMENT_WISE_ABS"
    everyday_names = ("abs", "absolute value")
    expression = "fabs(x)"
    integer_expression = "x < 0 ? WRAPPING(0, -, x) : x"
    formula = "Y = |X × Scale + Bias|"
    data_types = _SIGNED_TYPES
    differences = (_LOWEST_STAYS, SCALES_FLOATS)

    def _gradients(self, at: Site) -> Gradients:
        return sign(at.x) * at.dy


class ElementWiseNegateDesc(Unary):
    """Changes the sign."""

    operator_type = "ELEMENT_WISE_NEGATE"
    everyday_names = ("negative", "neg")
    expression = "-x"
    integer_expression = "WRAPPING(0, -, x)"
    formula = "Y = −X"
    family = Family.ELEMENT_WISE
    data_types = _SIGNED_TYPES
    differences = (_LOWEST_STAYS,)

    def _gradients(self, at: Site) -> Gradients:
        return -at.dy


class ElementWiseSignDesc(Unary):
    """Gives −1, 0 or 1."""

    operator_type = "ELEMENT_WISE_SIGN"
    everyday_names = ("sign", "signum")
    expression = "(x > 0) - (x < 0)"
    formula = "Y = X < 0 ? −1 : X > 0 ? 1 : 0"
    family = Family.ELEMENT_WISE
    data_types = ALL_TYPES
    differences = ("NaN gives 0, as the formula implies and as in PyTorch. NumPy gives NaN.",)

    def _gradients(self, at: Site) -> Gradients:
        return [None]


class ElementWiseConstantPowDesc(_Unary):
    """Raises every cell to the same power."""

    operator_type = "ELEMENT_WISE_CONSTANT_POW"
    everyday_names = ("power", "pow", "cube")
    expression = "pow(x, Exponent)"
    formula = "Y = (X × Scale + Bias) ^ Exponent"
    settings = ({"Exponent": 3}, {"Exponent": -0.5}, {"Exponent": 0}, {"Exponent": 2, **SCALED})

    Exponent: Float

    def _meaningful(self, name: str, values: Array) -> Array:
        return values if self.Exponent.is_integer() else np.abs(values)

    def _gradients(self, at: Site) -> Gradients:
        return self.Exponent * at.x ** (self.Exponent - 1) * at.dy if self.Exponent else [None]


class ElementWisePowDesc(Pointwise):
    """Raises each cell to the power in the same cell of another tensor."""

    operator_type = "ELEMENT_WISE_POW"
    everyday_names = ("power", "pow")
    expression = "pow(x, (float)exponent)"
    formula = "Y = (X × Scale + Bias) ^ Exponent"
    family = Family.ELEMENT_WISE
    differences = ("DirectML also takes integers as InputTensor.",)
    settings = ({}, SCALED)

    InputTensor: Input
    ExponentTensor: Input
    OutputTensor: Output
    ScaleBias: activation.ScaleBias | None = None

    def _own_types(self) -> dict[str, tuple[TensorDataType, ...]]:
        is_alike = self.ExponentTensor.DataType == self.InputTensor.DataType
        return {} if is_alike else {"ExponentTensor": ALL_TYPES}

    def _may_overwrite(self, output: str, other: str) -> bool:
        return other == "InputTensor"

    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values) if name == "InputTensor" else np.clip(values, None, 4)

    def _gradients(self, at: Site) -> Gradients:
        x, power = at.x, at.inputs[1].cast(self.data_type)
        # The limits at 0, as in PyTorch. The formulas would give 0 × inf.
        dx = where(power.equals(0), 0, power * x ** (power - 1))
        logarithm = apply(ElementWiseLogDesc, where(power < 0, x, where(x.equals(0), 1, x)))
        return dx * at.dy, at.y * logarithm * at.dy
