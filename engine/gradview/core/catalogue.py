"""The operators by family, for menus and for the manual."""

from gradview.core.enums import DmlEnum
from gradview.core.operator import OperatorDesc, operator_types
from gradview.core.record import Record


def summary_of(operator: type[OperatorDesc]) -> str:
    return " ".join((operator.__doc__ or "").split())


def families() -> dict[str, list[type[OperatorDesc]]]:
    grouped: dict[str, list[type[OperatorDesc]]] = {}
    for operator in operator_types().values():
        grouped.setdefault(operator.family, []).append(operator)
    return dict(sorted(grouped.items()))


def public_classes() -> dict[str, type]:
    """Every descriptor class, and the enums and structs that their fields take."""
    operators = operator_types().values()
    kinds = (field.annotation for operator in operators for field in operator.model_fields.values())
    parts = (
        kind for kind in kinds if isinstance(kind, type) and issubclass(kind, DmlEnum | Record)
    )
    return {kind.__name__: kind for kind in (*operators, *parts)}
