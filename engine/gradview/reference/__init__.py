"""Each operator in plain NumPy and float64. Nothing here may import from `gradview.planning`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gradview.core.modules import modules_of
from gradview.core.operator import OperatorDesc, Role, flattened, grouped, tensor_roles
from gradview.core.tensor import Array

UNIT_ROUNDOFF = 2.0**-24  # of float32, in which every kernel computes
_SMALLEST_NORMAL = 2.0**-126  # OpenCL lets a device flush anything smaller to zero


@dataclass(frozen=True)
class Expected:
    """An output, and what a comparison needs to know about how each cell came to be.

    A cell is a sum of `terms` terms whose absolute values add up to `magnitude`, and working out
    one term takes `roundings` roundings (a function that is good to n ULP counts as 2n). `slack`
    is the error that earlier steps pass on. The defaults describe a value that must be exact.
    """

    values: Array
    magnitude: Array | float = 0.0
    terms: Array | int = 1
    roundings: int = 0
    slack: Array | float = 0.0

    @property
    def total_roundings(self) -> Array:
        """A sum of n terms rounds n - 1 times. In a long sum the errors partly cancel."""
        terms = np.asarray(self.terms)
        additions = np.minimum(np.maximum(terms - 1, 0), 4 * np.sqrt(terms))
        return np.where(terms > 0, additions + self.roundings, 0)

    @property
    def bound(self) -> Array:
        """How far float32 arithmetic may rightly be from `values`."""
        own = self.total_roundings * (UNIT_ROUNDOFF * self.magnitude + _SMALLEST_NORMAL)
        bound = own + self.slack
        return np.where(np.isfinite(bound), bound, 0)

    def then(self, function: Callable[[Array], Array], roundings: int = 0) -> "Expected":
        """The result of a monotonic function, which passes this error on and adds its own."""
        values, bound = function(self.values), self.bound
        if not bound.any():
            return Expected(values, np.abs(values) if roundings else 0.0, roundings=roundings)
        moves = [np.abs(function(self.values + step) - values) for step in (bound, -bound)]
        slack = np.fmax(*(np.where(np.isfinite(move), move, 0) for move in moves))
        return Expected(values, np.abs(values), roundings=roundings, slack=slack)


# Takes the descriptor, then one argument per input field: an array, a tuple of arrays, or None.
# Returns one result per output field, in a tuple if there are several; a list field's is a list.
Reference = Callable[..., Any]
_AnyReference = TypeVar("_AnyReference", bound=Reference)
_REFERENCES: dict[str, Reference] = {}


def reference_for(*operator_types: str) -> Callable[[_AnyReference], _AnyReference]:
    def register(function: _AnyReference) -> _AnyReference:
        _REFERENCES.update(dict.fromkeys(operator_types, function))
        return function

    return register


def evaluate(desc: OperatorDesc, inputs: Mapping[str, Any]) -> dict[str, Expected]:
    """The outputs for `inputs`, taken as they are. Floats become float64, and integers stay."""
    modules_of(__name__)
    arrays = {
        name: np.asarray(inputs[name], np.float64 if tensor.dtype.kind == "f" else tensor.dtype)
        for name, tensor in desc.inputs.items()
    }
    with np.errstate(all="ignore"):
        results = _REFERENCES[desc.operator_type](desc, *grouped(desc, arrays, Role.INPUT).values())
    fields = [name for name, role in tensor_roles(type(desc)).items() if role is Role.OUTPUT]
    listed = zip(fields, results if isinstance(results, tuple) else (results,), strict=True)
    flat = flattened({name: tuple(r) if isinstance(r, list) else r for name, r in listed})
    return {name: flat[name] for name in desc.outputs}
