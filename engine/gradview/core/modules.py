"""Finds operators and references by their place, so that no list of them is kept by hand."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType


@cache
def modules_of(package: str) -> tuple[ModuleType, ...]:
    """Import every module under `package`, in the order of their names."""
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return tuple(importlib.import_module(module.name) for module in found)
