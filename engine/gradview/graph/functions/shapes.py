"""Reshaping, transposing, slicing and joining."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt

from gradview.core import algebra
from gradview.core.errors import InputError
from gradview.core.tensor import Sizes
from gradview.core.value import Value
from gradview.core.wording import counted, shape_text
from gradview.graph.functions.registry import (
    Tensor,
    as_value,
    described,
    function,
    in_one_type,
)

Axes = int | Sequence[int]


def axis_of(x: Value, axis: int, extra: int = 0) -> int:
    """`axis` counted from the front. With `extra`, it may name a place for a new axis."""
    if not -x.rank - extra <= axis < x.rank + extra:
        raise InputError(f"shape {shape_text(x.sizes)} has no axis {axis}")
    return axis % (x.rank + extra)


def axes_of(x: Value, axes: Axes | None) -> list[int]:
    """None stands for all of them."""
    listed = range(x.rank) if axes is None else [axes] if isinstance(axes, int) else axes
    found = [axis_of(x, axis) for axis in listed]
    if len(set(found)) < len(found):
        raise InputError(f"the axes {shape_text(listed)} name one axis twice")
    return found


def _flat(numbers: Sequence[Axes]) -> list[int]:
    """Both `(2, 3)` and `2, 3`."""
    return [n for each in numbers for n in ([each] if isinstance(each, int) else each)]


@function("shape")
def shape(x: Tensor) -> Sizes:
    return x.sizes


@function("size")
def size(x: Tensor, axis: int) -> int:
    return x.sizes[axis_of(x, axis)]


@function("reshape", "view")
def reshape(x: Tensor, *sizes: Axes, shape: Axes = ()) -> Value:
    wanted = _flat([*sizes, shape])
    known = math.prod(size for size in wanted if size != -1)
    filled = [x.count // known if size == -1 and known > 0 else size for size in wanted]
    if wanted.count(-1) > 1 or min(filled, default=1) < 1 or math.prod(filled) != x.count:
        raise InputError(f"shape {shape_text(x.sizes)} cannot become {shape_text(wanted)}")
    return x.reshape(filled)


@function("flatten", "ravel")
def flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Value:
    x = x.reshape(x.sizes or (1,))
    first, last = axis_of(x, start_dim), axis_of(x, end_dim)
    if first > last:
        raise InputError("start_dim comes after end_dim")
    return reshape(x, x.sizes[:first], -1, x.sizes[last + 1 :])


@function("unsqueeze", "expand_dims")
def unsqueeze(x: Tensor, axis: int) -> Value:
    at = axis_of(x, axis, extra=1)
    return x.reshape((*x.sizes[:at], 1, *x.sizes[at:]))


@function("squeeze")
def squeeze(x: Tensor, axis: Axes | None = None) -> Value:
    axes = axes_of(x, axis)
    return x.reshape([size for at, size in enumerate(x.sizes) if size > 1 or at not in axes])


@function("permute")
def permute(x: Tensor, *order: Axes, axes: Axes = ()) -> Value:
    found = axes_of(x, _flat([*order, axes]))
    if len(found) != x.rank:
        raise InputError(f"shape {shape_text(x.sizes)} needs an order of {x.rank} axes")
    return x.transpose(found)


@function("swapaxes")
def swapaxes(x: Tensor, first: int, second: int) -> Value:
    return x.swap(axis_of(x, first), axis_of(x, second))


@function("transpose")
def transpose(x: Tensor, *order: Axes, axes: Axes = ()) -> Value:
    """Two loose axes are exchanged, as in PyTorch. Otherwise it is NumPy's."""
    if len(order) == 2 and all(isinstance(axis, int) for axis in order):
        return swapaxes(x, *_flat(order))
    return permute(x, _flat([*order, axes]) or range(x.rank)[::-1])


@function("broadcast_to")
def broadcast_to(x: Tensor, shape: Sequence[PositiveInt]) -> Value:
    return x.broadcast_to(shape)


def _filled(number: float, *sizes: PositiveInt | Sequence[PositiveInt]) -> Value:
    return Value.filled(number, tuple(_flat(sizes)), "FLOAT32")


def _filled_like(number: float, x: Tensor) -> Value:
    return _filled(number, x.sizes)


for _name, _number in (("zeros", 0.0), ("ones", 1.0)):
    function(_name)(partial(_filled, _number))
    function(f"{_name}_like")(partial(_filled_like, _number))


@function("flip")
def flip(x: Tensor, axis: Axes | None = None) -> Value:
    return algebra.flipped(x, axes_of(x, axis))


@function("concatenate", "cat", "concat")
def concatenate(tensors: Annotated[list[Tensor], Field(min_length=1)], axis: int = 0) -> Value:
    first, at = tensors[0], axis_of(tensors[0], axis)
    for other in tensors:
        if other.rank != first.rank or np.delete(np.subtract(other.sizes, first.sizes), at).any():
            shapes = f"{shape_text(first.sizes)} and {shape_text(other.sizes)}"
            raise InputError(f"shapes {shapes} may differ only on axis {at}")
    is_alike = all(other.data_type == first.data_type for other in tensors)
    return algebra.joined(tensors if is_alike else in_one_type(*tensors), at)


@function("stack")
def stack(tensors: Annotated[list[Tensor], Field(min_length=1)], axis: int = 0) -> Value:
    for other in tensors:
        if other.sizes != tensors[0].sizes:
            raise InputError(
                f"shapes {shape_text(tensors[0].sizes)} and {shape_text(other.sizes)} differ"
            )
    return concatenate([unsqueeze(each, axis) for each in tensors], axis)


@function("index")
def index(x: Any, key: Any) -> Any:
    """`x[key]`, with whole numbers, slices, None and `...`. A shape can be indexed too."""
    items = list(key) if isinstance(key, tuple) else [key]
    if isinstance(x, tuple) and len(items) == 1:
        taken = _span(items[0], len(x), 0)
        return tuple(x[at] for at in taken) if isinstance(items[0], slice) else x[taken[0]]
    x = as_value(x)
    named = sum(item is not None and item is not ... for item in items)
    dots = [at for at, item in enumerate(items) if item is ...] or [len(items)]
    if named > x.rank or len(dots) > 1:
        raise InputError(f"these are too many indices for shape {shape_text(x.sizes)}")
    items[dots[0] : dots[0] + 1] = [slice(None)] * (x.rank - named)
    spans: list[range] = []
    sizes = []
    for item in items:
        if item is None:
            sizes.append(1)
            continue
        spans.append(_span(item, x.sizes[len(spans)], len(spans)))
        if not spans[-1]:
            raise InputError(
                f"this takes no cell of axis {len(spans) - 1} of shape {shape_text(x.sizes)}"
            )
        sizes += [len(spans[-1])] * isinstance(item, slice)
    return algebra.take(x, spans).reshape(sizes)


def _span(item: Any, size: int, axis: int) -> range:
    parts = (item.start, item.stop, item.step) if isinstance(item, slice) else (item,)
    for part in parts:
        if isinstance(part, bool) or not isinstance(part, int | np.integer | None):
            raise InputError(f"an index is a whole number or a slice, got {described(part)}")
    if isinstance(item, slice):
        if item.step == 0:
            raise InputError("a slice's step cannot be 0")
        return range(size)[item]
    if item is None or not -size <= item < size:
        raise InputError(f"axis {axis} has {counted(size, 'cell')}, so none at {item}")
    return range(item % size, item % size + 1)
