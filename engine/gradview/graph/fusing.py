"""Moves a step into the one before it: an activation into its host, a batch norm into weights."""

from collections.abc import Callable, Set
from dataclasses import replace
from typing import Any

import numpy as np

from gradview.core.activation import Activation, parameters_of
from gradview.core.enums import TensorDataType
from gradview.core.tensor import Array, TensorDesc
from gradview.runtime.program import Step

# Makes a buffer for a tensor, with constant numbers if they are given. Returns its name.
NewBuffer = Callable[[TensorDesc, Array | None], str]
_STATISTICS = ("MeanTensor", "VarianceTensor", "ScaleTensor", "BiasTensor")


def with_activation(host: Step, step: Step) -> Step | None:
    desc, (field, written) = step.desc, next(iter(host.desc.outputs.items()))
    if not getattr(desc, "is_fusable", False) or getattr(desc, "ScaleBias", None):
        return None
    tensors = (written, *desc.tensors.values())
    if not all(t.is_packed and t.element_count == written.element_count for t in tensors):
        return None
    parameters = {name: getattr(desc, name) for name in parameters_of(type(desc))}
    fused = host.desc._fused_with(Activation(Type=desc.operator_type, **parameters))
    names = {**host.names, field: step.names["OutputTensor"]}
    return replace(host, desc=fused, names=names) if fused else None


def with_batch_norm(
    host: Step, step: Step, fixed: Set[str], new_buffer: NewBuffer
) -> list[Step] | None:
    """Steps that normalise a convolution's filter and bias, and then the convolution with those.

    A FLOAT16 filter would lose digits by that, and might overflow.
    """
    conv: Any = host.desc
    norm: Any = step.desc
    if (conv.operator_type, norm.operator_type) != ("CONVOLUTION", "BATCH_NORMALIZATION"):
        return None
    y, w = conv.OutputTensor, conv.FilterTensor
    per_channel = TensorDesc.packed((1, y.Sizes[1], *[1] * (y.rank - 2)))
    weights = [step.names[name] for name in _STATISTICS]
    weights += [host.names[name] for name in conv.inputs if name != "InputTensor"]
    if not (
        (conv.Direction, conv.data_type, conv.FusedActivation)
        == ("FORWARD", TensorDataType.FLOAT32, None)
        and not any(conv.OutputPadding)
        and norm.InputTensor == norm.OutputTensor == y
        and all(norm.tensors[name].Sizes == per_channel.Sizes for name in _STATISTICS)
        and set(weights) <= fixed
    ):
        return None
    filters, zeros = (
        TensorDesc.packed(w.Sizes),
        new_buffer(per_channel, np.zeros(per_channel.Sizes)),
    )
    weight, bias = new_buffer(filters, None), new_buffer(per_channel, None)

    def by_filter(tensor: TensorDesc) -> TensorDesc:
        strides = (tensor.element_strides[1], *[0] * (y.rank - 1))
        return TensorDesc.packed((y.Sizes[1], *[1] * (y.rank - 1))).replace(Strides=strides)

    scaling = {name: by_filter(norm.tensors[name]) for name in _STATISTICS}
    scaling |= dict.fromkeys(("MeanTensor", "BiasTensor"), by_filter(per_channel))
    scaled = Step(
        norm.with_tensors(
            {**scaling, "InputTensor": w, "OutputTensor": filters}, FusedActivation=None
        ),
        {**step.names, "InputTensor": host.names["FilterTensor"], "OutputTensor": weight}
        | dict.fromkeys(("MeanTensor", "BiasTensor"), zeros),
        step.origin,
    )
    shifting = {"InputTensor": conv.BiasTensor or per_channel, "OutputTensor": per_channel}
    shifted = Step(
        norm.with_tensors(shifting, FusedActivation=None),
        {**step.names, "InputTensor": host.names.get("BiasTensor", zeros), "OutputTensor": bias},
        step.origin,
    )
    folded = conv.replace(
        FilterTensor=filters, BiasTensor=per_channel, FusedActivation=norm.FusedActivation
    )
    names = {"FilterTensor": weight, "BiasTensor": bias, "OutputTensor": step.names["OutputTensor"]}
    return [
        scaled,
        shifted,
        Step(folded, {"InputTensor": host.names["InputTensor"], **names}, host.origin),
    ]
