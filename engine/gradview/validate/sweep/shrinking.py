"""Smaller descriptors to try once a kernel has failed, and the failing values cut to fit them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gradview.core.operator import OperatorDesc, per_axis_fields
from gradview.core.sampling import inputs_from
from gradview.core.tensor import Array, TensorDesc
from gradview.forms.entries import text_of
from gradview.operators.resampling.definitions import Resampling
from gradview.validate.sweep.cases import Inputs, edited, elements_of, resized

# Names a way of shrinking, so that one which lost the failure is not tried at every step.
Move = tuple[object, ...]


def _plain(desc: OperatorDesc) -> dict[str, int]:
    """The value of each per-axis field that does nothing."""
    return {name: desc.usual[name] for name in per_axis_fields(type(desc)) if name in desc.usual}


def size_of(desc: OperatorDesc) -> tuple[int, ...]:
    """Falls with every step, so shrinking ends."""
    attributes = sum(sum(getattr(desc, name)) for name in _plain(desc))
    extras = sum(not tensor.is_packed for tensor in desc.tensors.values())
    extras += bool(getattr(desc, "FusedActivation", None))
    inputs = sum(tensor.element_count for tensor in desc.inputs.values())
    return inputs, elements_of(desc), attributes, extras


def smaller(desc: OperatorDesc) -> Iterator[tuple[Move, OperatorDesc | None]]:
    """The boldest steps come first. None stands for a step that gives no valid descriptor."""
    first, tensor = next(iter(desc.tensors.items()))
    yield ("pack",), resized(desc, first, tensor.Sizes)
    if getattr(desc, "FusedActivation", None):
        yield ("unfuse",), desc.replace(FusedActivation=None)
    for boldness in range(3):
        for name, tensor in desc.tensors.items():
            for axis, size in enumerate(tensor.Sizes):
                less = (1, (size + 1) // 2, size - 1)[boldness]
                sizes = (*tensor.Sizes[:axis], less, *tensor.Sizes[axis + 1 :])
                if 1 <= less < size:
                    yield (name, axis, boldness), resized(desc, name, sizes)
                    if boldness == 2 and isinstance(desc, Resampling):
                        yield (name, axis), edited(desc, {f"{name}.Sizes": text_of(sizes)})
        for name, plain in _plain(desc).items():
            for axis, value in enumerate(values := getattr(desc, name)):
                if boldness != 1 and value > plain:
                    fewer = (*values[:axis], value - 1 if boldness else plain, *values[axis + 1 :])
                    yield (name, axis, boldness), edited(desc, {name: text_of(fewer)}, name)


def cut_to(desc: OperatorDesc, inputs: Inputs) -> Iterator[Inputs]:
    """The first corner of each input and then the last, repeated along an axis that has grown."""

    def corner(from_end: bool, name: str, tensor: TensorDesc) -> Array:
        axes = zip(tensor.Sizes, inputs[name].shape, strict=True)
        cells = ((np.arange(new) + (old - new) * from_end) % old for new, old in axes)
        return np.asarray(inputs[name][np.ix_(*cells)])

    return (inputs_from(desc, partial(corner, from_end)) for from_end in (False, True))
