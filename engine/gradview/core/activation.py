"""Small structs that several operators hold."""

from functools import cache
from typing import Any

from pydantic import field_validator

from gradview.core.errors import DescriptorError
from gradview.core.operator import TYPE_PREFIX, OperatorDesc, operator_types
from gradview.core.record import Record
from gradview.core.scalars import Float
from gradview.core.wording import quoted, suggestion


class ScaleBias(Record):
    """DML_SCALE_BIAS: the operator's input becomes x × Scale + Bias."""

    Scale: Float
    Bias: Float


class Activation(Record):
    """An activation without tensors, for FusedActivation and ActivationDescs.

    `Type` is such as "ACTIVATION_ELU" or "ELU". It takes the parameters of that operator.
    """

    Type: str
    Alpha: Float | None = None
    Beta: Float | None = None
    Min: Float | None = None
    Max: Float | None = None
    Gamma: Float | None = None
    Steepness: Float | None = None

    @field_validator("Type")
    @classmethod
    def _full_name(cls, name: str) -> str:
        return cls.operator_named(name).operator_type

    @staticmethod
    def operator_named(name: str) -> type[OperatorDesc]:
        known = {short_name(full): operator_types()[full] for full in fusable_operators()}
        if (short := short_name(name.removeprefix(TYPE_PREFIX))) not in known:
            raise ValueError(
                f"must be one of {', '.join(known)}, got {quoted(name)}{suggestion(short, known)}"
            )
        return known[short]

    @property
    def operator(self) -> type[OperatorDesc]:
        return operator_types()[self.Type]

    @property
    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in parameters_of(self.operator)}

    def _check(self) -> None:
        wanted = self.parameters
        for name, value in self:
            if name != "Type" and (value is None) == (name in wanted):
                rule = "needs it" if value is None else "has no such parameter"
                raise DescriptorError(name, f"{self.Type} {rule}")
        self.operator.create(InputTensor=(1,), **wanted)  # the parameters' own rules


def short_name(operator_type: str) -> str:
    return (
        "CLIP"
        if operator_type == "ELEMENT_WISE_CLIP"
        else operator_type.removeprefix("ACTIVATION_")
    )


@cache
def fusable_operators() -> dict[str, Any]:
    return {name: op for name, op in operator_types().items() if getattr(op, "is_fusable", False)}


def parameters_of(operator: type[OperatorDesc]) -> list[str]:
    """The fields of a point-wise operator that are plain numbers."""
    fields = operator.model_fields.items()
    return [name for name, field in fields if field.annotation in (float, int | float)]


def refuse_fused_clip(activation: Activation | None, field: str) -> None:
    if activation and activation.Type == "ELEMENT_WISE_CLIP":
        raise DescriptorError(field, "ELEMENT_WISE_CLIP fuses only into CONVOLUTION and GEMM")
