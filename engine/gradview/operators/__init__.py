"""Operator definitions, a module per family. A module's `__all__` becomes part of `gradview`."""
