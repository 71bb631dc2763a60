"""Random inputs for a large N×C×H×W case, and a check of every cell of its result.

The planes repeat with a prime period. The reference then only has to compute one period, and
all the other planes must equal their twins bit for bit.
"""

import numpy as np

from gradview.comparison import compare
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array

_PERIOD = 13


class Workload:
    def __init__(self, desc: OperatorDesc) -> None:
        self._one_period = desc.replace(
            **{
                name: tensor.replace(Sizes=(1, _PERIOD, *tensor.Sizes[2:]))
                for name, tensor in desc.tensors.items()
            }
        )
        rng = np.random.default_rng(0)
        self._distinct = {
            name: rng.standard_normal(tensor.Sizes).astype(tensor.dtype)
            for name, tensor in self._one_period.inputs.items()
        }
        self.inputs = {
            name: np.resize(self._distinct[name], tensor.Sizes)
            for name, tensor in desc.inputs.items()
        }

    def fault_in(self, outputs: dict[str, Array]) -> str | None:
        planes = {name: array.reshape(-1, *array.shape[2:]) for name, array in outputs.items()}
        first = {name: array[np.newaxis, :_PERIOD] for name, array in planes.items()}
        for name, comparison in compare(self._one_period, self._distinct, first).items():
            if not comparison.passed:
                return f"{name} {comparison}"
            bits = planes[name].view(np.uint8)
            if not np.array_equal(bits[_PERIOD:], bits[:-_PERIOD]):
                return f"{name} differs between planes that had the same input"
        return None
