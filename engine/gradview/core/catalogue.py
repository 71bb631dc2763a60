"""The operators by family, for menus and for the manual."""

import re
from itertools import chain

from gradview.core.enums import DmlEnum
from gradview.core.operator import Family, OperatorDesc, operator_types
from gradview.core.record import Record


def summary_of(operator: type[OperatorDesc]) -> str:
    return " ".join((operator.__doc__ or "").split())


def families() -> dict[str, list[type[OperatorDesc]]]:
    operators = operator_types().values()
    return {family: [each for each in operators if each.family is family] for family in Family}


def named(text: str) -> list[type[OperatorDesc]]:
    """The operators of this name: first by DirectML's, and then by an everyday one."""
    operators, wanted = operator_types().values(), "".join(_words(text))
    names = [(name, each) for each in operators for name in (each.operator_type, *each.aliases)]
    names += [(name, each) for each in operators for name in each.everyday_names]
    return list(dict.fromkeys(each for name, each in names if "".join(_words(name)) == wanted))


def search(text: str) -> list[type[OperatorDesc]]:
    """Those of this name, and then those with every word in their own name, others, or summary."""
    wanted, found = _words(text), named(text)
    for count in range(3) if wanted else ():
        for each in operator_types().values():
            others = each.everyday_names, (each.family, summary_of(each))
            known = _words(" ".join([each.operator_type, *chain(*others[:count])]))
            if all(any(own.startswith(word) for own in known) for word in wanted):
                found.append(each)
    return list(dict.fromkeys(found))


def _words(text: str) -> list[str]:
    """Without what differs only by custom: case, a framework's prefix, and -ise or -ize."""
    bare = re.sub(r"\b(torch|nn|f|np|numpy|tf)\.|\bdml_operator_", "", text.casefold())
    return re.findall(r"[^\W_]+", re.sub(r"is(?=e|ation|ing)", "iz", bare))


def public_classes() -> dict[str, type]:
    """Every descriptor class, and the enums and structs that their fields take."""
    operators = operator_types().values()
    kinds = (field.annotation for operator in operators for field in operator.model_fields.values())
    parts = (
        kind for kind in kinds if isinstance(kind, type) and issubclass(kind, DmlEnum | Record)
    )
    return {kind.__name__: kind for kind in (*operators, *parts)}
