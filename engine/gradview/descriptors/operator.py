"""The base class of operator descriptors, and the registry that subclassing it fills."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from gradview.descriptors.enums import FLOAT_TYPES, TensorDataType
from gradview.descriptors.record import Record
from gradview.descriptors.tensor import MAX_RANK, TensorDesc
from gradview.errors import DescriptorError, InputError
from gradview.planning.launch import Launch, Tuning
from gradview.plugins import modules_of
from gradview.wording import quoted, suggestion

TYPE_PREFIX = "DML_OPERATOR_"


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"


Input = Annotated[TensorDesc, Role.INPUT]
Output = Annotated[TensorDesc, Role.OUTPUT]


@dataclass(frozen=True)
class Sample:
    """A named descriptor: a preset in the pages and a case in the generic tests."""

    name: str
    desc: "OperatorDesc"
    inputs: Mapping[str, Any] = field(default_factory=dict)


_REGISTRY: dict[str, type["OperatorDesc"]] = {}


class OperatorDesc(Record):
    """An operator's definition: DirectML's fields in DirectML's order, its rules and its plan."""

    operator_type: ClassVar[str]
    formula: ClassVar[str]
    data_types: ClassVar[tuple[TensorDataType, ...]] = FLOAT_TYPES
    ranks: ClassVar[range] = range(1, MAX_RANK + 1)
    runs_in_place: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "operator_type" in vars(cls):
            _REGISTRY[cls.operator_type] = cls

    @classmethod
    @abstractmethod
    def samples(cls) -> list[Sample]:
        """Small descriptors worth looking at, the plainest first."""

    @classmethod
    @abstractmethod
    def draw(cls, rng: np.random.Generator) -> "OperatorDesc":
        """A small random descriptor with packed FLOAT32 tensors, often an awkward one."""

    @abstractmethod
    def _plan(self, tuning: Tuning) -> list[Launch]:
        """The kernel launches that compute this operator, in order."""

    @property
    def tensors(self) -> dict[str, TensorDesc]:
        return {name: getattr(self, name) for name in tensor_roles(type(self))}

    @property
    def inputs(self) -> dict[str, TensorDesc]:
        return self._tensors_with(Role.INPUT)

    @property
    def outputs(self) -> dict[str, TensorDesc]:
        return self._tensors_with(Role.OUTPUT)

    def with_data_type(self, data_type: TensorDataType | str) -> Self:
        return self.replace(
            **{
                name: tensor.replace(DataType=data_type, TotalTensorSizeInBytes=0)
                for name, tensor in self.tensors.items()
            }
        )

    def _tensors_with(self, wanted: Role) -> dict[str, TensorDesc]:
        roles = tensor_roles(type(self))
        return {name: tensor for name, tensor in self.tensors.items() if roles[name] is wanted}

    def _check_shared_rules(self) -> None:
        (first_name, first), *others = self.tensors.items()
        if first.DataType not in self.data_types:
            raise DescriptorError(
                f"{first_name}.DataType",
                f"{self.operator_type} takes {' or '.join(self.data_types)}, got {first.DataType}",
            )
        if first.rank not in self.ranks:
            raise DescriptorError(
                f"{first_name}.Sizes",
                f"{self.operator_type} takes rank {self.ranks[0]} to {self.ranks[-1]}, "
                f"got rank {first.rank}",
            )
        for name, tensor in others:
            if tensor.DataType != first.DataType:
                raise DescriptorError(
                    f"{name}.DataType",
                    f"must be {first.DataType} like {first_name}, got {tensor.DataType}",
                )
            if tensor.rank != first.rank:
                raise DescriptorError(
                    f"{name}.Sizes",
                    f"must have rank {first.rank} like {first_name}, got rank {tensor.rank}",
                )
        for name, tensor in self.outputs.items():
            if tensor.overlaps_itself:
                raise DescriptorError(
                    f"{name}.Strides",
                    "every cell of an output needs its own address, "
                    f"but strides {list(tensor.element_strides)} overlap",
                )


class GradientDesc(OperatorDesc):
    """An operator that turns a forward operator's InputGradientTensor into its input's gradient."""

    @abstractmethod
    def forward(self) -> OperatorDesc:
        """The operator that this one differentiates."""


@cache
def tensor_roles(operator: type[OperatorDesc]) -> dict[str, Role]:
    return {
        name: mark
        for name, info in operator.model_fields.items()
        for mark in info.metadata
        if isinstance(mark, Role)
    }


def operator_types() -> dict[str, type[OperatorDesc]]:
    """Every descriptor class, by its DirectML name without the prefix."""
    modules_of("gradview.operators")
    return dict(sorted(_REGISTRY.items()))


def operator_named(name: str) -> type[OperatorDesc]:
    known = operator_types()
    short = name.removeprefix(TYPE_PREFIX)
    if short not in known:
        raise InputError(f"gradview has no operator {quoted(name)}{suggestion(short, known)}")
    return known[short]
