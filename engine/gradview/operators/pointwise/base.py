"""What operators that work cell by cell have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gradview.core import activation
from gradview.core.activation import parameters_of
from gradview.core.enums import ALL_TYPES, FLOAT_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Input, OperatorDesc, Output, Sample, tensor_roles
from gradview.core.rules import require_same_sizes
from gradview.core.tensor import Sizes
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
    read_along,
)
from gradview.core.tuning import Tuning
from gradview.core.unions import saturated
from gradview.operators.pointwise.plan import plan_pointwise
from gradview.planning.fusion import ACTIVATIONS_FILE, activation_call

SCALED = {"ScaleBias": {"Scale": 0.5, "Bias": 1}}
SCALES_FLOATS = "DirectML leaves ScaleBias on integers open. Here it is refused."
NAN_STAYS = "DirectML leaves NaN open. Here it stays NaN."
WRAPS = "DirectML leaves integer overflow open. Here it wraps round."
UP_TO_32_BITS = tuple(kind for kind in ALL_TYPES if kind.dtype.itemsize <= 4)


class Example(NamedTuple):
    """A preset whose numbers are chosen: those of each input, in field order."""

    name: str
    inputs: Sequence[ArrayLike]
    fields: Mapping[str, Any] = {}


CURVE = Example("Along the curve, from −4 to 4", [[np.arange(-8, 9) / 2]])


class Pointwise(OperatorDesc):
    """It takes any number of inputs, each of its own type, and any parameters.

    `expression` is OpenCL C for one cell. Inputs go by short names, such as x, dy, or a for
    ATensor, and parameters by their fields' names.
    """

    expression: ClassVar[str]
    # For integer tensors, where that differs. It may use pointwise/integers.cl.
    integer_expression: ClassVar[str | None] = None
    # Further kernel files that the expressions use.
    includes: ClassVar[tuple[str, ...]] = ()
    # Whether other operators take it as their FusedActivation.
    is_fusable: ClassVar[bool] = False
    runs_in_place: ClassVar[bool] = True
    why_sized: ClassVar[str] = "like the input"
    # Values for the fields that are not tensors: the first for presets, any for random tests.
    settings: ClassVar[tuple[dict[str, Any], ...]] = ({},)
    examples: ClassVar[tuple[Example, ...]] = ()

    @classmethod
    def of_sizes(cls, *sizes: int, **fields: Any) -> Self:
        return cls.create(**dict.fromkeys(tensor_roles(cls), sizes), **(fields or cls.settings[0]))

    @classmethod
    def samples(cls) -> list[Sample]:
        chosen = []
        for name, inputs, fields in cls.examples:
            desc = cls.of_sizes(*np.shape(inputs[0]), **fields)
            chosen.append(Sample(name, desc, dict(zip(desc.inputs, inputs, strict=True))))
        return [*chosen, *cls._plain_samples()]

    @classmethod
    def _plain_samples(cls) -> list[Sample]:
        return [
            Sample("A small matrix", cls.of_sizes(4, 6)),
            Sample("A batch of feature maps", cls.of_sizes(2, 3, 8, 8, **cls.settings[-1])),
            Sample("Rank 8", cls.of_sizes(2, 1, 2, 1, 2, 2, 3, 4)),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        rank = rng.choice(cls.ranks)
        sizes = rng.integers(1, 1 + int(500 ** (1 / rank)), rank, endpoint=True)
        desc = cls.of_sizes(*sizes, **cls.settings[rng.integers(len(cls.settings))])
        return desc.with_tensors(
            {
                name: desc.tensors[name].replace(DataType=types[rng.integers(len(types))])
                for name, types in cls.own_types.items()
            }
        )

    def _check(self) -> None:
        require_same_sizes(self)
        if getattr(self, "ScaleBias", None) and self.data_type not in FLOAT_TYPES:
            rule = f"needs FLOAT32 or FLOAT16 tensors, got {self.data_type}"
            raise DescriptorError("ScaleBias", rule)

    def output_sizes(self) -> dict[str, Sizes]:
        return dict.fromkeys(self.outputs, next(iter(self.inputs.values())).Sizes)

    def _operations(self) -> int:
        return next(iter(self.outputs.values())).element_count

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return [read_along(name, tensor.Sizes, cells) for name, tensor in self.inputs.items()]

    def _expression(self) -> str:
        return (self.data_type not in FLOAT_TYPES and self.integer_expression) or self.expression

    def _parameters(self) -> dict[str, float]:
        """The numbers that `expression` names. They are data, so they need no compiler."""
        return {name: getattr(self, name) for name in parameters_of(type(self))}

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_pointwise(self, tuning, *self._cell())

    def _cell(self) -> tuple[list[str], dict[str, float], list[str]]:
        """The statements for one cell, the numbers that they name, and the files that they use."""
        parameters = self._parameters()
        statements, result, includes = [], self._expression(), [*self.includes]
        if self.data_type not in FLOAT_TYPES:
            parameters = {name: saturated(v, self.data_type) for name, v in parameters.items()}
            includes += ["pointwise/integers.cl"] * bool(self.integer_expression)
        if scaling := getattr(self, "ScaleBias", None):
            parameters |= dict(scaling)
            statements.append("x = Scale * x + Bias")
        if fused := getattr(self, "FusedActivation", None):
            parameters |= fused.parameters
            result = activation_call(fused.Type, [result, *fused.parameters])
            includes.append(ACTIVATIONS_FILE)
        return [*statements, f"return {result}"], parameters, includes


class Unary(Pointwise):
    InputTensor: Input
    OutputTensor: Output


class ScaledUnary(Unary):
    settings: ClassVar[tuple[dict[str, Any], ...]] = ({}, SCALED)

    ScaleBias: activation.ScaleBias | None = None


class Binary(Pointwise):
    data_types: ClassVar[tuple[TensorDataType, ...]] = ALL_TYPES

    ATensor: Input
    BTensor: Input
    OutputTensor: Output

    @classmethod
    def _plain_samples(cls) -> list[Sample]:
        plain, *others = super()._plain_samples()
        repeated = plain.desc.tensors["BTensor"].replace(Strides=(0, 1))
        row = plain.desc.with_tensors({"BTensor": repeated})
        return [plain, Sample("One row of B for all, by a stride of 0", row), *others]
