"""Values and nodes: a computation whose sizes are known, before anything is computed.

A value is a tensor that an operator gives, or a view of one. Gradient rules and the functions of
formulas are written on values, and `apply` is what adds an operator.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.errors import InputError
from gradview.core.operator import (
    OperatorDesc,
    Role,
    flattened,
    operator_named,
    tensor_lists,
    tensor_roles,
)
from gradview.core.tensor import Array, Sizes, TensorDesc
from gradview.core.wording import shape_text

next_serial = itertools.count().__next__
_origin: ContextVar[Any] = ContextVar("origin", default=None)


@contextmanager
def coming_from(origin: Any) -> Iterator[None]:
    """Marks the nodes made meanwhile with their origin: a layer, or a place in a formula."""
    token = _origin.set(origin)
    try:
        yield
    finally:
        _origin.reset(token)


@dataclass(eq=False)
class Storage:
    """The memory that one tensor and its views share."""

    tensor: TensorDesc
    # The node that writes it. Without one it is a constant, or else an input.
    node: "Node | None" = None
    constant: Array | None = None
    # Set on an input that holds class labels: the number of classes.
    classes: int | None = None
    # Set on an input that holds indices, which may count from the end: the length of their axis.
    axis_length: int | None = None
    # DirectML has no booleans. These UINT8 cells stand for them.
    holds_truths: bool = False
    # Set on an input: gives its numbers, after which the computation holds only for those.
    reveal: Callable[[], Array] | None = None


@dataclass(eq=False)
class Node:
    """One operator, with its values by tensor name. Serial numbers are in an order that can run."""

    desc: OperatorDesc
    inputs: Mapping[str, "Value"]
    outputs: dict[str, "Value"] = field(default_factory=dict)
    origin: Any = field(default_factory=_origin.get)
    serial: int = field(default_factory=next_serial)


@dataclass(frozen=True, eq=False)
class View:
    """Another look at `parent`. `undo` turns the view's gradient into the parent's."""

    parent: "Value"
    undo: Callable[["Value"], "Value"]
    origin: Any = field(default_factory=_origin.get)
    serial: int = field(default_factory=next_serial)


@dataclass(frozen=True, eq=False)
class Value:
    """Its rank may be 0. Reshaping, transposing, broadcasting and cropping move no data."""

    storage: Storage
    sizes: Sizes
    strides: Sizes
    source: Node | View | None = None
    # The number in every cell, if that is known already.
    uniform: float | None = None

    @classmethod
    def given(cls, sizes: Sizes, data_type: TensorDataType | str) -> "Value":
        """An input, whose numbers come later."""
        tensor = TensorDesc.packed(sizes or (1,), data_type)
        return cls(Storage(tensor), sizes, tensor.element_strides[: len(sizes)])

    @classmethod
    def of(cls, values: Array, data_type: TensorDataType | str) -> "Value":
        """A constant."""
        value = cls.given(values.shape, data_type)
        value.storage.constant = values
        return value

    @classmethod
    def filled(cls, number: float, sizes: Sizes, data_type: TensorDataType | str) -> "Value":
        return replace(cls.of(np.array(number), data_type), uniform=number).broadcast_to(sizes)

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    @property
    def data_type(self) -> TensorDataType:
        return self.storage.tensor.DataType

    @property
    def is_float(self) -> bool:
        return self.data_type in FLOAT_TYPES

    @cached_property
    def tensor(self) -> TensorDesc:
        """How an operator sees it. DirectML has no rank 0."""
        packed = TensorDesc.packed(self.sizes or (1,), self.data_type)
        axes = zip(self.sizes, self.strides, packed.element_strides, strict=False)
        is_packed = all(size == 1 or stride == usual for size, stride, usual in axes)
        return packed if is_packed else packed.replace(Strides=self.strides)

    def _view(self, sizes: Sizes, strides: Sizes, undo: Callable[["Value"], "Value"]) -> "Value":
        return Value(self.storage, sizes, strides, View(self, undo), self.uniform)

    def alias(self) -> "Value":
        """The same cells as another value, which has a gradient of its own."""
        return self._view(self.sizes, self.strides, lambda gradient: gradient)

    def copy(self) -> "Value":
        """The same numbers, packed in memory of their own."""
        return apply("ELEMENT_WISE_IDENTITY", self).reshape(self.sizes)

    def reshape(self, sizes: Sequence[int]) -> "Value":
        """A view where strides can express it, and otherwise a view of a copy."""
        if (sizes := tuple(sizes)) == self.sizes:
            return self
        if math.prod(sizes) != self.count:
            raise InputError(f"shape {shape_text(self.sizes)} cannot become {shape_text(sizes)}")
        if (strides := reshaped_strides(self.sizes, self.strides, sizes)) is None:
            return self.copy().reshape(sizes)
        return self._view(sizes, strides, lambda gradient: gradient.reshape(self.sizes))

    def transpose(self, order: Sequence[int]) -> "Value":
        sizes, strides = (
            tuple(each[axis] for axis in order) for each in (self.sizes, self.strides)
        )
        back = np.argsort(order).tolist()
        return self._view(sizes, strides, lambda gradient: gradient.transpose(back))

    def swap(self, first: int, second: int) -> "Value":
        order = list(range(self.rank))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def broadcast_to(self, sizes: Sequence[int]) -> "Value":
        if (sizes := tuple(sizes)) == self.sizes:
            return self
        if broadcast_sizes(self.sizes, sizes) != sizes:
            raise InputError(
                f"shape {shape_text(self.sizes)} cannot be broadcast to {shape_text(sizes)}"
            )
        kept = [step * (size > 1) for size, step in zip(self.sizes, self.strides, strict=True)]
        strides = (0,) * (len(sizes) - self.rank) + tuple(kept)
        return self._view(sizes, strides, lambda gradient: gradient.summed_to(self.sizes))

    def crop(self, sizes: Sequence[int]) -> "Value":
        """The first cells along each axis."""
        if (sizes := tuple(sizes)) == self.sizes:
            return self
        rest = [whole - part for whole, part in zip(self.sizes, sizes, strict=True)]
        return self._view(sizes, self.strides, lambda g: apply("PADDING", g, EndPadding=rest))

    def sum(self, axes: Sequence[int], function: str = "SUM") -> "Value":
        """The axes stay, with size 1."""
        return apply("REDUCE", self, Function=function, Axes=axes) if axes else self

    def mean(self, axes: Sequence[int]) -> "Value":
        return self.sum(axes, "AVERAGE")

    def summed_to(self, sizes: Sizes) -> "Value":
        """Undoes broadcasting: a cell that was used many times gets the sum of their gradients."""
        padded = (1,) * (self.rank - len(sizes)) + sizes
        axes = [axis for axis, size in enumerate(padded) if size != self.sizes[axis]]
        return self.sum(axes).reshape(sizes)

    def cast(self, data_type: TensorDataType | str) -> "Value":
        if data_type == self.data_type:
            return self
        if self.uniform is not None and data_type in FLOAT_TYPES:
            return Value.filled(self.uniform, self.sizes, data_type)
        output = TensorDesc.packed(self.tensor.Sizes, data_type)
        return apply("CAST", self, OutputTensor=output).reshape(self.sizes)

    def linear(self, scale: float, shift: float = 0.0) -> "Value":
        if self.uniform is not None:
            return Value.filled(scale * self.uniform + shift, self.sizes, self.data_type)
        if (scale, shift) == (1, 0):
            return self
        return cellwise("ACTIVATION_LINEAR", self, Alpha=scale, Beta=shift)

    def __add__(self, other: "Operand") -> "Value":
        if isinstance(other, Value):
            return cellwise("ELEMENT_WISE_ADD", self, other)
        return self.linear(1, other)

    def __sub__(self, other: "Operand") -> "Value":
        if isinstance(other, Value):
            return cellwise("ELEMENT_WISE_SUBTRACT", self, other)
        return self.linear(1, -other)

    def __mul__(self, other: "Operand") -> "Value":
        if not isinstance(other, Value):
            return self.linear(other)
        for factor, rest in ((self, other), (other, self)):
            if factor.uniform is not None:
                return rest.linear(factor.uniform).broadcast_to(
                    broadcast_sizes(self.sizes, other.sizes)
                )
        return cellwise("ELEMENT_WISE_MULTIPLY", self, other)

    def __truediv__(self, other: "Operand") -> "Value":
        return cellwise("ELEMENT_WISE_DIVIDE", self, other)

    def __pow__(self, other: "Operand") -> "Value":
        if isinstance(other, Value):
            return cellwise("ELEMENT_WISE_POW", self, other)
        if other in (1, 2):
            return self * self if other == 2 else self
        return cellwise("ELEMENT_WISE_CONSTANT_POW", self, Exponent=other)

    def __neg__(self) -> "Value":
        return cellwise("ELEMENT_WISE_NEGATE", self) if self.uniform is None else self.linear(-1)

    def __rsub__(self, other: float) -> "Value":
        return self.linear(-1, other)

    def __rtruediv__(self, other: float) -> "Value":
        return cellwise("ELEMENT_WISE_DIVIDE", other, self)

    def __gt__(self, other: "Operand") -> "Value":
        return cellwise("ELEMENT_WISE_LOGICAL_GREATER_THAN", self, other)

    def __lt__(self, other: "Operand") -> "Value":
        return cellwise("ELEMENT_WISE_LOGICAL_LESS_THAN", self, other)

    def equals(self, other: "Operand") -> "Value":
        return cellwise("ELEMENT_WISE_LOGICAL_EQUALS", self, other)

    __radd__ = __add__
    __rmul__ = __mul__


Operand = Value | float
# What a gradient rule returns: one gradient, or one for each input, with None where there is none.
# A gradient may have the broadcast sizes of its input.
Gradients = Value | Sequence[Value | None]


class Site(NamedTuple):
    """What a gradient rule gets: a node's values, and the gradients that reached its outputs."""

    node: Node
    arrived: Mapping[str, Value]

    @property
    def inputs(self) -> list[Value]:
        return [*self.node.inputs.values()]

    @property
    def x(self) -> Value:
        """The first input."""
        return self.inputs[0]

    @property
    def y(self) -> Value:
        """The first output."""
        return next(iter(self.node.outputs.values()))

    @property
    def dy(self) -> Value:
        """The first output's gradient."""
        return self.gradient(next(iter(self.node.outputs)))

    def gradient(self, output: str) -> Value:
        value = self.node.outputs[output]
        return self.arrived.get(output) or Value.filled(0, value.sizes, value.data_type)


def reshaped_strides(sizes: Sizes, strides: Sizes, wanted: Sizes) -> Sizes | None:
    """None if no strides give the same cells in the same order."""
    # NumPy works them out, on an array of bytes that is never read.
    pattern = as_strided(np.empty(1, np.int8), sizes, strides)
    try:
        return np.reshape(pattern, wanted, copy=False).strides
    except ValueError:
        return None


def broadcast_sizes(*shapes: Sizes) -> Sizes:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(shape_text, shapes))
        raise InputError(f"shapes {listed} cannot be broadcast together") from None


def add_node(operator: type[OperatorDesc] | str, *inputs: Any, **fields: Any) -> Node:
    """Inputs go in field order or by name. Other fields are as for `OperatorDesc.create`."""
    kind = operator_named(operator) if isinstance(operator, str) else operator
    names = [name for name, role in tensor_roles(kind).items() if role is Role.INPUT]
    if len(inputs) > len(names):
        raise InputError(f"{kind.operator_type} takes {', '.join(names) or 'no input'}")
    if twice := fields.keys() & names[: len(inputs)]:
        raise InputError(f"{kind.operator_type}: {twice.pop()} is given twice")
    fields |= dict(zip(names, inputs, strict=False))
    given = {name: fields.get(name) for name in names}
    values = flattened({n: tuple(v) if isinstance(v, list) else v for n, v in given.items()})
    for name, value in values.items():
        if not isinstance(value, Value):
            raise InputError(f"{name} must be a value of the graph, got {type(value).__name__}")
    for name, each in given.items():
        if isinstance(each, Value) and name in tensor_lists(kind):
            raise InputError(f"{name} must be a list of values")
        if each is not None:
            fields[name] = each.tensor if isinstance(each, Value) else [v.tensor for v in each]
    return node_for(kind.create(**fields), values)


def node_for(desc: OperatorDesc, inputs: Mapping[str, Value]) -> Node:
    node = Node(desc, inputs)
    for name, tensor in desc.outputs.items():
        node.outputs[name] = Value(
            Storage(tensor, node), tensor.Sizes, tensor.element_strides, node
        )
    return node


def nodes_behind(values: Iterable[Value], done: Collection[Node] = ()) -> list[Node]:
    """Those that must run for these values, in order, apart from the `done` ones."""
    found: set[Node] = set()
    waiting = list(values)
    while waiting:
        if (node := waiting.pop().storage.node) and node not in found and node not in done:
            found.add(node)
            waiting += node.inputs.values()
    return sorted(found, key=lambda node: node.serial)


def apply(operator: type[OperatorDesc] | str, *inputs: Any, **fields: Any) -> Value:
    """`add_node`, for the first output."""
    return next(iter(add_node(operator, *inputs, **fields).outputs.values()))


def cellwise(operator: str, *operands: Operand, **fields: Any) -> Value:
    """A point-wise operator with NumPy's broadcasting. Numbers take the last value's type."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    sizes = broadcast_sizes(*(value.sizes for value in values))
    inputs = (
        each.broadcast_to(sizes)
        if isinstance(each, Value)
        else Value.filled(each, sizes, values[-1].data_type)
        for each in operands
    )
    return apply(operator, *(each.reshape(sizes or (1,)) for each in inputs), **fields).reshape(
        sizes
    )
