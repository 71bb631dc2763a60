"""The functions of formulas, for graphs that are built in Python: `functions.relu(x @ w)`."""

from collections.abc import Callable
from functools import partial

from gradview.graph.expression import Expression, call
from gradview.graph.functions.registry import known_functions


def __getattr__(name: str) -> Callable[..., Expression]:
    if name.startswith("_") or name not in known_functions():
        raise AttributeError(f"module 'gradview.functions' has no function {name!r}")
    recorded = partial(call, name)
    recorded.__doc__ = known_functions()[name].usage
    return recorded


def __dir__() -> list[str]:
    return sorted(known_functions())
