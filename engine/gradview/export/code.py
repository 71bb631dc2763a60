"""A descriptor as Python and as C++. Both are derived from its fields."""

import math
from typing import Any

from gradview.descriptors.enums import DmlEnum
from gradview.descriptors.operator import TYPE_PREFIX, OperatorDesc
from gradview.descriptors.record import Record, count_fields
from gradview.descriptors.tensor import TensorDesc
from gradview.wording import float32_text


def as_python(desc: OperatorDesc) -> str:
    fields = "".join(f"    {field},\n" for field in _python_fields(desc))
    return f"import gradview as gv\n\ndesc = gv.{type(desc).__name__}(\n{fields})\n"


def _python_fields(record: Record) -> list[str]:
    kind = type(record)
    return [
        f"{name}={_python_value(value)}"
        for name, value in record
        if name not in count_fields(kind) and value != kind.model_fields[name].default
    ]


def _python_value(value: Any) -> str:
    match value:
        case Record():
            return f"gv.{type(value).__name__}({', '.join(_python_fields(value))})"
        case DmlEnum():
            return f'"{value}"'
        case tuple():
            return f"({', '.join(map(_python_value, value))}{',' * (len(value) == 1)})"
        case float():
            return float32_text(value) if math.isfinite(value) else f'float("{value}")'
        case _:
            return str(value)


def as_cpp(desc: OperatorDesc) -> str:
    """C++20, for DirectML.h."""
    lines: list[str] = []
    _cpp_struct(f"DML_{desc.operator_type}_OPERATOR_DESC", "desc", dict(desc), "", lines)
    lines.append(f"const DML_OPERATOR_DESC op = {{{TYPE_PREFIX}{desc.operator_type}, &desc}};")
    return "\n".join(lines) + "\n"


def _cpp_struct(
    kind: str, variable: str, fields: dict[str, Any], prefix: str, lines: list[str]
) -> None:
    """Appends the struct to `lines`, after whatever it points to."""
    values = {name: _cpp_value(value, prefix + name, lines) for name, value in fields.items()}
    lines.append(f"const {kind} {variable} = {{")
    lines += [f"    .{name} = {value}," for name, value in values.items()]
    lines.append("};")


def _cpp_value(value: Any, name: str, lines: list[str]) -> str:
    variable = name[0].lower() + name[1:]
    match value:
        case TensorDesc():
            fields = dict(value) | {"TotalTensorSizeInBytes": value.size_in_bytes}
            _cpp_struct("DML_BUFFER_TENSOR_DESC", f"{variable}Buffer", fields, name, lines)
            wrapped = f"{{DML_TENSOR_TYPE_BUFFER, &{variable}Buffer}}"
            lines.append(f"const DML_TENSOR_DESC {variable} = {wrapped};\n")
            return f"&{variable}"
        case Record():
            members = (f".{key} = {_cpp_value(item, name + key, lines)}" for key, item in value)
            return f"{{{', '.join(members)}}}"
        case DmlEnum():
            return value.dml_name
        case tuple():
            element = "FLOAT" if isinstance(value[0], float) else "UINT"
            items = ", ".join(_cpp_value(item, name, lines) for item in value)
            lines.append(f"const {element} {variable}[] = {{{items}}};")
            return variable
        case float():
            text = float32_text(value)
            special = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
            return special.get(text) or text + (".0f" if text.lstrip("-").isdigit() else "f")
        case None:
            return "nullptr"
        case _:
            return str(value)
