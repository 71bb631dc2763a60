"""The least that an operator must do: bytes through memory, and floating-point operations."""

import math
from typing import Any

from gradview.core.operator import OperatorDesc


def bytes_moved(desc: OperatorDesc) -> int:
    """Each input is read once, and each output is written once."""
    return sum(tensor.size_in_bytes for tensor in desc.tensors.values())


def is_product(desc: OperatorDesc) -> bool:
    """Whether arithmetic limits a large one, and not memory."""
    return desc.operator_type in ("GEMM", "CONVOLUTION", "RNN", "GRU", "LSTM")


def operations(desc: Any) -> int:
    """A multiply-add counts as two. A comparison or a function such as exp counts as one."""
    name, tensors = desc.operator_type, list(desc.tensors.values())
    x, y = tensors[0], tensors[-1]
    if name == "GEMM":
        return int(2 * x.element_count * y.Sizes[-1])
    if name == "CONVOLUTION":
        positions = y if desc.Direction == "FORWARD" else x
        return int(2 * positions.element_count * math.prod(desc.FilterTensor.Sizes[1:]))
    if is_product(desc):
        weights = desc.WeightTensor.element_count + desc.RecurrenceTensor.element_count
        return int(2 * weights * x.Sizes[1] * x.Sizes[2])
    if name.startswith("RESAMPLE"):
        links = math.prod(len(axis.links.weights) for axis in desc.axis_maps())
        return 2 * links if desc.InterpolationMode == "LINEAR" else links
    if "POOLING" in name:
        windows = desc.tensors.get("InputGradientTensor") or desc.OutputTensor
        return int(windows.element_count * math.prod(desc.WindowSize))
    return int(_PER_CELL.get(name, 1) * x.element_count)


_PER_CELL = {
    "ACTIVATION_SOFTMAX": 5,
    "BATCH_NORMALIZATION": 4,
    "BATCH_NORMALIZATION_GRAD": 6,
    "MEAN_VARIANCE_NORMALIZATION1": 8,
}
