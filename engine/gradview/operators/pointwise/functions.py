"""Element-wise functions of one number."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gradview.core.algebra import exp, sign
from gradview.core.enums import ALL_TYPES
from gradview.core.operator import Family
from gradview.core.tensor import Array
from gradview.core.value import Gradients, Site, Value
from gradview.operators.pointwise.base import SCALES_FLOATS, ScaledUnary, Unary

_SIGNED_TYPES = tuple(kind for kind in ALL_TYPES if kind.dtype.kind != "u")
_LOWEST_STAYS = "DirectML leaves the lowest integer open. Here it stays as it is, as in NumPy."
_ERF_SLOPE = 2 / math.sqrt(math.pi)  # at 0


class _Unary(ScaledUnary):
    family: ClassVar[Family] = Family.ELEMENT_WISE


class Row(NamedTuple):
    """All that is particular to a function which DirectML and OpenCL C call by one name."""

    # That name, and then other everyday ones.
    names: tuple[str, ...]
    # Takes x, y and dy. Gives dx, or None if the function is flat.
    gradient: Callable[[Value, Value, Value], Value | None]
    # How the formula writes it, if not by that name.
    symbol: str = ""


class Function(_Unary):
    """Its description, its kernel and its gradient rule all follow from its row."""

    row: ClassVar[Row]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "row" in vars(cls):
            cls.everyday_names, name = cls.row.names, cls.row.names[0]
            cls.operator_type = f"ELEMENT_WISE_{name.upper()}"
            cls.expression = f"{name}(x)"
            cls.formula = f"Y = {cls.row.symbol or name}(X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return [self.row.gradient(at.x, at.y, at.dy)]


class _OfPositives(Function):
    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values)


class ElementWiseIdentityDesc(_Unary):
    """Copies its input, which transposes, reshapes or broadcasts it if you give it other strides.

    The maps show each tensor as its sizes and strides describe it, so the two look alike.
    """

    operator_type = "ELEMENT_WISE_IDENTITY"
    everyday_names = ("copy", "transpose", "reshape", "flatten", "broadcast", "contiguous")
    expression = "x"
    formula = "Y = X × Scale + Bias"
    data_types = ALL_TYPES
    differences = ("DirectML also takes FLOAT64.", SCALES_FLOATS)

    def _gradients(self, at: Site) -> Gradients:
        return at.dy


class ElementWiseExpDesc(Function):
    """Raises e to each cell."""

    row = Row(("exp", "exponential"), lambda x, y, dy: y * dy)


class ElementWiseLogDesc(_OfPositives):
    """Takes the natural logarithm. Zero gives −inf, and a negative value NaN."""

    row = Row(("log", "ln", "logarithm"), lambda x, y, dy: dy / x, "ln")


class ElementWiseSqrtDesc(_OfPositives):
    """Takes the square root. A negative value gives NaN."""

    row = Row(("sqrt", "square root"), lambda x, y, dy: dy / (2 * y), "√")


class ElementWiseErfDesc(Function):
    """Takes the error function, which runs from −1 to 1."""

    row = Row(("erf", "error function"), lambda x, y, dy: _ERF_SLOPE * exp(-(x * x)) * dy)


class ElementWiseRecipDesc(_Unary):
    """Divides 1 by each cell."""

    operator_type = "ELEMENT_WISE_RECIP"
    everyday_names = ("reciprocal", "inverse")
    expression = "1.0f / x"
    formula = "Y = 1 / (X × Scale + Bias)"

    def _gradients(self, at: Site) -> Gradients:
        return -(at.y * at.y * at.dy)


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
