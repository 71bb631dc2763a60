"""DML_SCALAR_UNION: a number whose type another field names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BeforeValidator, ValidationInfo

from gradview.core.enums import TensorDataType
from gradview.core.record import Record, marked_fields
from gradview.core.scalars import as_float32, whole_number
from gradview.core.wording import quoted

# The union's members, by DirectML's names. FLOAT16 has none, and travels as the bits of a UInt16.
UNION_MEMBERS = {
    member: member.value.title().replace("Uint", "UInt")
    for member in TensorDataType
    if member is not TensorDataType.FLOAT16
}


@dataclass(frozen=True)
class UnionOf:
    """As in `Annotated[int | float, UnionOf("ValueDataType")]`, after the field that it names."""

    type_field: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return BeforeValidator(self._read).__get_pydantic_core_schema__(source, handler)

    def _read(self, value: Any, info: ValidationInfo) -> int | float:
        data_type = info.data.get(self.type_field)
        if data_type is None:  # that field's own error is the one to report
            return 0
        if isinstance(value, dict):
            value = _reinterpreted(value, data_type)
        return _typed(value, data_type)


def _typed(value: Any, data_type: TensorDataType) -> int | float:
    if data_type.dtype.kind != "f":
        limits = np.iinfo(data_type.dtype)
        return whole_number(value, limits.min, limits.max)
    with np.errstate(over="ignore"):
        return float(data_type.dtype.type(as_float32(value)))


def _reinterpreted(members: dict[str, Any], data_type: TensorDataType) -> Any:
    """`{"UInt16": 16384}` sets those bytes, whatever type then reads them."""
    by_name = {name: member for member, name in UNION_MEMBERS.items()}
    if len(members) != 1 or not members.keys() <= by_name.keys():
        raise ValueError(f"must be a number, or one of {', '.join(by_name)}; got {quoted(members)}")
    ((name, value),) = members.items()
    raw = np.array(_typed(value, by_name[name]), by_name[name].dtype).tobytes()
    return np.frombuffer(raw.ljust(8, b"\0"), data_type.dtype, 1).item()


def union_fields(record: type[Record]) -> dict[str, UnionOf]:
    return marked_fields(record, UnionOf)


def converted_unions(record: Record, data_type: TensorDataType) -> dict[str, Any]:
    """The record's unions and their type fields for another type. Integers saturate."""
    changes: dict[str, Any] = {}
    for name, union in union_fields(type(record)).items():
        changes[union.type_field] = data_type
        value = getattr(record, name)
        changes[name] = value if data_type.dtype.kind == "f" else saturated(value, data_type)
    return changes


def saturated(value: float, data_type: TensorDataType) -> int:
    """The value cut towards zero and held to an integer type's range. NaN becomes 0."""
    limits = np.iinfo(data_type.dtype)
    return 0 if value != value else int(min(max(value, limits.min), limits.max))
