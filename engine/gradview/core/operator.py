"""The base class of operator descriptors, and the registry that subclassing it fills."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.errors import DescriptorError, InputError
from gradview.core.launch import Launch
from gradview.core.modules import modules_of
from gradview.core.record import Record
from gradview.core.rules import check_tensors
from gradview.core.tensor import MAX_RANK, Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.unions import converted_unions
from gradview.core.wording import quoted, suggestion

TYPE_PREFIX = "DML_OPERATOR_"


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"


Input = Annotated[TensorDesc, Role.INPUT]
Output = Annotated[TensorDesc, Role.OUTPUT]
OptionalInput = Annotated[TensorDesc | None, Role.INPUT]
OptionalOutput = Annotated[TensorDesc | None, Role.OUTPUT]
# Their tensors go by names such as `InputTensors[0]`.
Inputs = Annotated[tuple[TensorDesc, ...], Role.INPUT]
Outputs = Annotated[tuple[TensorDesc, ...], Role.OUTPUT]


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
    # One sentence for each thing that DirectML does otherwise, or leaves open.
    differences: ClassVar[tuple[str, ...]] = ()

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

    @classmethod
    def from_sizes(cls, **fields: Any) -> Self:
        """A descriptor whose tensors may be given by sizes alone, for packed FLOAT32."""

        def tensor(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(tensor, value))
            return TensorDesc.packed(value) if isinstance(value, tuple) else value

        roles = tensor_roles(cls)
        return cls(**{name: tensor(v) if name in roles else v for name, v in fields.items()})

    def _own_types(self) -> dict[str, tuple[TensorDataType, ...]]:
        """The tensors that do not have the operator's data type, and the types that each takes."""
        return {}

    def _usual_output_sizes(self, edited: str) -> dict[str, tuple[int, ...]]:
        """Where the rules leave an output's sizes free: those to offer after a field is edited."""
        return {}

    def _may_overwrite(self, output: str, other: str) -> bool:
        """Whether `output` may be bound to the same memory as `other`."""
        return self.runs_in_place and other in self.inputs

    def _meaningful(self, name: str, values: Array) -> Array:
        """Arbitrary `values` made into ones that mean something for an input: a variance ≥ 0."""
        return values

    @property
    def tensors(self) -> dict[str, TensorDesc]:
        """The tensors that are present, in field order."""
        return flattened({name: getattr(self, name) for name in tensor_roles(type(self))})

    @property
    def inputs(self) -> dict[str, TensorDesc]:
        return self._tensors_with(Role.INPUT)

    @property
    def outputs(self) -> dict[str, TensorDesc]:
        return self._tensors_with(Role.OUTPUT)

    @property
    def data_type(self) -> TensorDataType:
        return next(iter(self.tensors.values())).DataType

    def with_tensors(self, tensors: Mapping[str, TensorDesc], **fields: Any) -> Self:
        """A copy with other tensors, named as in `tensors`, and perhaps other fields."""
        return self.replace(**(grouped(self, self.tensors | dict(tensors)) | fields))

    def with_data_type(self, data_type: TensorDataType | str) -> Self:
        """A copy in another type. Index tensors keep theirs, and scalar unions are converted."""
        own = self._own_types()
        tensors = {
            name: tensor.replace(DataType=data_type, TotalTensorSizeInBytes=0)
            for name, tensor in self.tensors.items()
            if name not in own
        }
        return self.with_tensors(tensors, **converted_unions(self, TensorDataType(data_type)))

    def _tensors_with(self, wanted: Role) -> dict[str, TensorDesc]:
        roles = tensor_roles(type(self))
        return flattened({name: getattr(self, name) for name in roles if roles[name] is wanted})

    def _check_shared_rules(self) -> None:
        for name in tensor_roles(type(self)):
            if getattr(self, name) == ():
                raise DescriptorError(name, "needs at least one tensor")
        if not self.outputs:
            raise DescriptorError([*tensor_roles(type(self))][-1], "at least one output is needed")
        check_tensors(self, self._own_types())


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


def flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Gives each tensor of a list a name of its own, and leaves out absent ones."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, tuple):
            flat |= {f"{name}[{index}]": item for index, item in enumerate(value)}
        elif value is not None:
            flat[name] = value
    return flat


def grouped(
    desc: OperatorDesc, flat: Mapping[str, Any], role: Role | None = None
) -> dict[str, Any]:
    """The reverse of `flattened`: a value, a tuple or None for each tensor field."""
    fields = {}
    for name, own_role in tensor_roles(type(desc)).items():
        if role in (None, own_role):
            tensors = getattr(desc, name)
            count = len(tensors) if isinstance(tensors, tuple) else 0
            fields[name] = tuple(flat[f"{name}[{n}]"] for n in range(count)) or flat.get(name)
    return fields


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
