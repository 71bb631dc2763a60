"""The operators by family, for menus and for the manual."""

import sys

from gradview.core.operator import OperatorDesc, operator_types


def family_of(operator: type[OperatorDesc]) -> str:
    """The first line of its module's docstring."""
    return (sys.modules[operator.__module__].__doc__ or "").splitlines()[0].rstrip(".")


def summary_of(operator: type[OperatorDesc]) -> str:
    return " ".join((operator.__doc__ or "").split())


def families() -> dict[str, list[type[OperatorDesc]]]:
    grouped: dict[str, list[type[OperatorDesc]]] = {}
    for operator in operator_types().values():
        grouped.setdefault(family_of(operator), []).append(operator)
    return dict(sorted(grouped.items()))
