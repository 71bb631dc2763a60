"""Each operator in plain NumPy and float64. Nothing here may import from `gradview.planning`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array
from gradview.plugins import modules_of


@dataclass(frozen=True)
class Expected:
    """An output, and what a comparison needs to know about how each cell came to be.

    A cell is a sum of `terms` terms whose absolute values add up to `magnitude`, and working out
    one term takes `roundings` roundings. The defaults describe a copied value, which must be exact.
    """

    values: Array
    magnitude: Array | float = 0.0
    terms: Array | int = 1
    roundings: int = 0


# Takes the descriptor, then the inputs in field order. Returns the outputs in field order.
Reference = Callable[..., Expected | tuple[Expected, ...]]
_AnyReference = TypeVar("_AnyReference", bound=Reference)
_REFERENCES: dict[str, Reference] = {}


def reference_for(*operator_types: str) -> Callable[[_AnyReference], _AnyReference]:
    def register(function: _AnyReference) -> _AnyReference:
        _REFERENCES.update(dict.fromkeys(operator_types, function))
        return function

    return register


def evaluate(desc: OperatorDesc, inputs: Mapping[str, Any]) -> dict[str, Expected]:
    """The outputs for `inputs`, which have their tensors' sizes and are taken as they are."""
    modules_of(__name__)
    with np.errstate(all="ignore"):
        arrays = [np.asarray(inputs[name], np.float64) for name in desc.inputs]
        results = _REFERENCES[desc.operator_type](desc, *arrays)
    listed = results if isinstance(results, tuple) else (results,)
    return dict(zip(desc.outputs, listed, strict=True))
