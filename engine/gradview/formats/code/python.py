"""A descriptor as Python, derived from its fields."""

import math
from typing import Any

from gradview.core.operator import OperatorDesc
from gradview.core.record import Record, count_fields
from gradview.core.wording import float32_text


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
        case str():
            return f'"{value}"'
        case tuple():
            return f"({', '.join(map(_python_value, value))}{',' * (len(value) == 1)})"
        case float():
            return float32_text(value) if math.isfinite(value) else f'float("{value}")'
        case _:
            return str(value)
