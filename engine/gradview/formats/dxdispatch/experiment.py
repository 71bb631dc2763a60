"""What a saved experiment is made of, for models and scripts alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradview.core.binding import by_tensor
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array
from gradview.formats.dxdispatch.values import json_numbers

# Descriptors with their inputs, by the name of the dispatch.
Dispatches = Mapping[str, tuple[OperatorDesc, Mapping[str, Any]]]
MOST_VALUES_INLINE = 4096


def dispatches_of(
    experiment: OperatorDesc | Dispatches, inputs: Mapping[str, Any] | None
) -> Dispatches:
    """A lone descriptor is named after its operator. Inputs come back by tensor name."""
    if isinstance(experiment, OperatorDesc):
        experiment = {experiment.operator_type.lower(): (experiment, inputs or {})}
    return {
        name: (desc, by_tensor(given, desc.inputs, desc))
        for name, (desc, given) in experiment.items()
    }


def inline_numbers(values: Array) -> list[Any] | None:
    """None if the values are too many, or if text would lose a NaN's sign or payload."""
    if values.size > MOST_VALUES_INLINE:
        return None
    numbers = json_numbers(values)
    return numbers if np.array(numbers, values.dtype).tobytes() == values.tobytes() else None
