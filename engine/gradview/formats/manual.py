"""The text of docs/reference/operators.md, from the definitions. Run this module to print it."""

import sys
from collections.abc import Iterator

from gradview.core.catalogue import families, summary_of
from gradview.core.enums import INTEGER_TYPES
from gradview.core.operator import OperatorDesc
from gradview.core.record import count_fields

_INTRODUCTION = """# All operators

This page lists every operator, by family. To try one on real numbers, use the playground's
[Operators page](../guide/operators.md).

Each entry has the operator's formula, its Python class, and the types and numbers of axes (ranks)
that it takes. The fields are DirectML's, in its order, and those in brackets may be left out. In a
formula, `a ? b : c` means b if a is true, and c otherwise. Where DirectML's documentation leaves a
point open, gradview follows ONNX.

Generated from the definitions by `python -m gradview.formats.manual`.

Besides gradview's [limits](limits.md#agreement-with-directml), these rules hold for every operator:

- FLOAT16 is always computed in float32 and rounded once.
- The cells of an output may not share an address.
- Count fields, such as DimensionCount, follow from their arrays.
"""


def manual() -> str:
    parts = [_INTRODUCTION]
    for family, operators in families().items():
        parts += [f"## {family}\n", *("\n".join(_section(operator)) for operator in operators)]
    return "\n".join(parts)


def _section(operator: type[OperatorDesc]) -> Iterator[str]:
    fields = (
        name if field.is_required() and name not in count_fields(operator) else f"[{name}]"
        for name, field in operator.model_fields.items()
    )
    types = list(map(str, operator.data_types))
    if set(INTEGER_TYPES) <= set(types):
        types = [*(name for name in types if name not in INTEGER_TYPES), "all integers"]
    low, high = operator.ranks[0], operator.ranks[-1]
    yield f"### {operator.operator_type}\n"
    yield summary_of(operator) + "\n"
    yield f"Also known as: {', '.join(operator.everyday_names)}.\n"
    yield "".join(f"    {line}\n" for line in operator.formula.splitlines())
    yield f"`{operator.__name__}({', '.join(fields)})`\n"
    yield (
        f"{', '.join(types)}. Rank {low if low == high else f'{low} to {high}'}."
        f"{' It may run in place.' * operator.runs_in_place}\n"
    )
    if operator.no_gradient:
        yield f"It has no gradient, since {operator.no_gradient}.\n"
    if operator.differences:
        yield "".join(f"- {difference}\n" for difference in operator.differences)


if __name__ == "__main__":
    sys.stdout.buffer.write(manual().encode())
