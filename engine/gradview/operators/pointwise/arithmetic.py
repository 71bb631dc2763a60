"""Element-wise arithmetic."""

from typing import Annotated, Any, ClassVar

import numpy as np

from gradview.core import activation as parts
from gradview.core.enums import FLOAT_TYPES, INTEGER_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import GradientDesc, Input, Output, Sample
from gradview.core.scalars import Float
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.unions import UnionOf, saturated
from gradview.operators.pointwise.base import Pointwise
from gradview.operators.pointwise.plan import plan_pointwise
from gradview.planning.fusion import fused_macro, fused_parameters

__all__ = [
    "ElementWiseAdd1Desc",
    "ElementWiseAddDesc",
    "ElementWiseClip1Desc",
    "ElementWiseClipDesc",
    "ElementWiseClipGradDesc",
    "ElementWiseDivideDesc",
    "ElementWiseExpDesc",
    "ElementWiseIdentityDesc",
    "ElementWiseLogDesc",
    "ElementWiseMaxDesc",
    "ElementWiseMinDesc",
    "ElementWiseMultiplyDesc",
    "ElementWiseSubtractDesc",
]

_FILES = ("pointwise/activation.cl", "pointwise/integers.cl")
_ALL_TYPES = (*FLOAT_TYPES, *INTEGER_TYPES)
_SCALED = {"ScaleBias": {"Scale": 0.5, "Bias": 1}}
_WRAPS = "DirectML leaves integer overflow open. Here it wraps round."
_NAN_WINS = "DirectML leaves NaN open. Here NaN in either input gives NaN, as in ONNX."
_SCALES_FLOATS = "DirectML leaves ScaleBias on integers open. Here it is refused."


class _Binary(Pointwise):
    data_types: ClassVar[tuple[TensorDataType, ...]] = _ALL_TYPES
    differences: ClassVar[tuple[str, ...]] = (_WRAPS,)
    expression: ClassVar[str]

    ATensor: Input
    BTensor: Input
    OutputTensor: Output

    @classmethod
    def samples(cls) -> list[Sample]:
        plain, *others = super().samples()
        row = plain.desc.with_tensors(
            {"BTensor": TensorDesc.packed((4, 6)).replace(Strides=(0, 1))}
        )
        return [plain, Sample("One row of B for all, by a stride of 0", row), *others]

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_pointwise(self, tuning, _FILES, self.expression)


class ElementWiseAddDesc(_Binary):
    """Adds two tensors. Nothing broadcasts by itself: use a stride of 0."""

    operator_type = "ELEMENT_WISE_ADD"
    formula = "Y = A + B"
    expression = "WRAPPING(a, +, b)"


class ElementWiseAdd1Desc(_Binary):
    """Adds two tensors, and applies an activation in the same kernel."""

    operator_type = "ELEMENT_WISE_ADD1"
    formula = "Y = FusedActivation(A + B)"
    expression = "FUSED(a + b, p)"
    data_types = FLOAT_TYPES
    differences = ()
    settings = (
        {"FusedActivation": {"Type": "RELU"}},
        {"FusedActivation": None},
        {"FusedActivation": {"Type": "ELU", "Alpha": 0.5}},
    )

    FusedActivation: parts.Activation | None = None

    def _check(self) -> None:
        super()._check()
        parts.refuse_fused_clip(self.FusedActivation, "FusedActivation")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        parameters = fused_parameters(self.FusedActivation).tolist()
        return plan_pointwise(
            self, tuning, _FILES, self.expression, parameters, fused_macro(self.FusedActivation)
        )


class ElementWiseSubtractDesc(_Binary):
    """Subtracts B from A."""

    operator_type = "ELEMENT_WISE_SUBTRACT"
    formula = "Y = A − B"
    expression = "WRAPPING(a, -, b)"


class ElementWiseMultiplyDesc(_Binary):
    """Multiplies two tensors cell by cell."""

    operator_type = "ELEMENT_WISE_MULTIPLY"
    formula = "Y = A × B"
    expression = "WRAPPING(a, *, b)"


class ElementWiseDivideDesc(_Binary):
    """Divides A by B. Integers round towards zero, unlike Python's //."""

    operator_type = "ELEMENT_WISE_DIVIDE"
    formula = "Y = A / B"
    expression = "divide(a, b)"
    differences = (
        _WRAPS,
        "DirectML and ONNX leave integer division by zero open. Here it gives 0.",
    )


class ElementWiseMaxDesc(_Binary):
    """Takes the larger of each pair of cells."""

    operator_type = "ELEMENT_WISE_MAX"
    formula = "Y = max(A, B)"
    expression = "larger(a, b)"
    differences = (_NAN_WINS,)


class ElementWiseMinDesc(_Binary):
    """Takes the smaller of each pair of cells."""

    operator_type = "ELEMENT_WISE_MIN"
    formula = "Y = min(A, B)"
    expression = "smaller(a, b)"
    differences = (_NAN_WINS,)


class _Unary(Pointwise):
    """`expression` is in `{x}`, the input after ScaleBias, and the parameters from p[2] on."""

    settings: ClassVar[tuple[dict[str, Any], ...]] = ({}, _SCALED)
    expression: ClassVar[str]

    InputTensor: Input
    OutputTensor: Output
    ScaleBias: parts.ScaleBias | None = None

    def _parameters(self) -> list[float]:
        return []

    def _check(self) -> None:
        super()._check()
        if self.ScaleBias and self.data_type not in FLOAT_TYPES:
            rule = f"needs FLOAT32 or FLOAT16 tensors, got {self.data_type}"
            raise DescriptorError("ScaleBias", rule)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        scaling = [self.ScaleBias.Scale, self.ScaleBias.Bias] if self.ScaleBias else [1, 0]
        x = "linear(a, p[0], p[1])" if self.ScaleBias else "a"
        return plan_pointwise(
            self, tuning, _FILES, self.expression.format(x=x), scaling + self._parameters()
        )


class ElementWiseIdentityDesc(_Unary):
    """Copies its input. With strides it transposes or broadcasts."""

    operator_type = "ELEMENT_WISE_IDENTITY"
    formula = "Y = X × Scale + Bias"
    expression = "({x})"
    data_types = _ALL_TYPES
    differences = ("DirectML also takes FLOAT64.", _SCALES_FLOATS)


class ElementWiseExpDesc(_Unary):
    """Raises e to each cell."""

    operator_type = "ELEMENT_WISE_EXP"
    formula = "Y = exp(X × Scale + Bias)"
    expression = "exp({x})"


class ElementWiseLogDesc(_Unary):
    """Takes the natural logarithm. Zero gives −inf, and a negative value NaN."""

    operator_type = "ELEMENT_WISE_LOG"
    formula = "Y = ln(X × Scale + Bias)"
    expression = "log({x})"

    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values)


def _bounds(desc: Any) -> list[float]:
    bounds = [desc.Min, desc.Max]
    return (
        bounds if desc.data_type in FLOAT_TYPES else [saturated(b, desc.data_type) for b in bounds]
    )


class _Clip(_Unary):
    formula: ClassVar[str] = "Y = min(max(X × Scale + Bias, Min), Max)"
    expression: ClassVar[str] = "clip({x}, p[2], p[3])"
    data_types: ClassVar[tuple[TensorDataType, ...]] = _ALL_TYPES
    differences: ClassVar[tuple[str, ...]] = (
        "DirectML leaves NaN open. Here it stays NaN.",
        "If Min is above Max, Max wins here, as in ONNX. Revisions of DirectML's pages differ: "
        "some give max(Min, min(X, Max)), where Min wins.",
        _SCALES_FLOATS,
    )

    def _parameters(self) -> list[float]:
        return _bounds(self)


class ElementWiseClipDesc(_Clip):
    """Holds values between Min and Max. If the bounds cross, Max wins. Integers truncate them."""

    operator_type = "ELEMENT_WISE_CLIP"
    fused_function: ClassVar[str] = "clip"
    settings = (
        {"Min": -3, "Max": 4},
        {"Min": 2.5, "Max": -1.1},
        {"Min": -0.1, "Max": 2.5, **_SCALED},
    )

    Min: Float
    Max: Float


class ElementWiseClip1Desc(_Clip):
    """Like CLIP, with bounds of the tensor's own type, so that large integers stay exact."""

    operator_type = "ELEMENT_WISE_CLIP1"
    settings = tuple({"MinMaxDataType": "FLOAT32", **each} for each in ElementWiseClipDesc.settings)

    MinMaxDataType: TensorDataType
    Min: Annotated[int | float, UnionOf("MinMaxDataType")]
    Max: Annotated[int | float, UnionOf("MinMaxDataType")]

    def _check(self) -> None:
        super()._check()
        if self.MinMaxDataType != self.data_type:
            rule = f"must be {self.data_type} like InputTensor, got {self.MinMaxDataType}"
            raise DescriptorError("MinMaxDataType", rule, self.data_type)


class ElementWiseClipGradDesc(Pointwise, GradientDesc):
    """Passes the gradient where the forward input was strictly between the bounds."""

    operator_type = "ELEMENT_WISE_CLIP_GRAD"
    formula = "dX = X ≤ Min or X ≥ Max ? 0 : dY"
    data_types = _ALL_TYPES
    differences = (
        "DirectML names only InputTensor as a buffer that the output may share. Here either input "
        "may be.",
        "DirectML does not mention NaN. Here it passes the gradient, as the formula implies.",
    )
    settings = ElementWiseClipDesc.settings[:2]

    InputTensor: Input
    InputGradientTensor: Input
    OutputGradientTensor: Output
    Min: Float
    Max: Float

    def forward(self) -> ElementWiseClipDesc:
        output = TensorDesc.packed(self.InputTensor.Sizes, self.data_type)
        return ElementWiseClipDesc(
            InputTensor=self.InputTensor, OutputTensor=output, Min=self.Min, Max=self.Max
        )

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_pointwise(self, tuning, _FILES, "clip_grad(a, b, p[0], p[1])", _bounds(self))
