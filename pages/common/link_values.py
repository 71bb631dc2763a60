"""Reads values out of a link's state. Anything unexpected means that the link is damaged."""

from collections.abc import Collection
from typing import Any, TypeVar

from gradview.core.errors import InputError

T = TypeVar("T")


def stored(state: Any, key: str, kind: type[T], among: Collection[Any] | None = None) -> T:
    value = state.get(key) if isinstance(state, dict) else None
    if not isinstance(value, kind) or (among is not None and value not in among):
        raise InputError(f"its value for {key} is damaged")
    return value
