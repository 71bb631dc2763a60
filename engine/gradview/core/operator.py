"""The base class of operator descriptors, and the registry that subclassing it fills."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, get_origin

import numpy as np

from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.errors import DescriptorError, InputError
from gradview.core.launch import Launch
from gradview.core.modules import modules_of
from gradview.core.openness import Open
from gradview.core.record import Record, marked_fields
from gradview.core.rules import check_tensors, require_sizes
from gradview.core.tensor import MAX_RANK, Array, Sizes, TensorDesc
from gradview.core.terms import Cells, Terms
from gradview.core.tuning import Tuning
from gradview.core.unions import converted_unions
from gradview.core.wording import quoted, suggestion

if TYPE_CHECKING:
    from gradview.core.value import Gradients, Site, Value

TYPE_PREFIX = "DML_OPERATOR_"
# Stands for an output whose description `create` has yet to infer.
_TO_INFER = TensorDesc.model_construct(DataType=TensorDataType.FLOAT32, Sizes=(1,))


class Family(StrEnum):
    """In the order of menus, with those that most people come for first."""

    CONVOLUTION = "Convolution"
    MATRIX = "Matrix multiplication"
    ATTENTION = "Attention"
    ACTIVATION = "Activations"
    NORMALIZATION = "Normalisation"
    ELEMENT_WISE = "Element-wise arithmetic"
    POOLING = "Pooling"
    REDUCTION = "Reductions"
    RESAMPLING = "Resampling"
    MOVEMENT = "Slicing, joining and padding"
    INDEXING = "Gathering, scattering and sorting"
    LOGIC = "Comparing, choosing and converting"
    RECURRENT = "Recurrent networks"
    SEQUENCE = "Running products and sequences"
    REGIONS = "Regions of interest"
    OPTIMIZER = "Optimisers"
    QUANTIZED = "Quantised"


class Cost(NamedTuple):
    """The least that an operator must do.

    A multiply-add is two operations, and a comparison or a function such as exp is one. Each input
    is read once and each output is written once.
    """

    operations: int
    bytes_moved: int
    # Whether arithmetic limits a large one, and not memory.
    is_product: bool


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
    """DirectML's fields in DirectML's order, and all else that is true of the operator."""

    operator_type: ClassVar[str]
    # DirectML's older names for it.
    aliases: ClassVar[tuple[str, ...]] = ()
    family: ClassVar[Family]
    # What people call it who have never heard of DirectML.
    everyday_names: ClassVar[tuple[str, ...]]
    formula: ClassVar[str]
    data_types: ClassVar[tuple[TensorDataType, ...]] = FLOAT_TYPES
    ranks: ClassVar[range] = range(1, MAX_RANK + 1)
    # The tensors that do not have the operator's data type, and the types that each takes.
    own_types: ClassVar[Mapping[str, tuple[TensorDataType, ...]]] = {}
    # The tensors whose rank need not be the first one's.
    own_ranks: ClassVar[tuple[str, ...]] = ()
    runs_in_place: ClassVar[bool] = False
    is_product: ClassVar[bool] = False
    # What `create` takes for a field that is left out. For a per-axis field, it changes nothing.
    usual: ClassVar[Mapping[str, Any]] = {}
    # How many of the first axes, such as batch and channels, have no entry in per-axis fields.
    leading_axes: ClassVar[int] = 0
    # Ends the sentence "OutputTensor must be 2×3 ...".
    why_sized: ClassVar[str] = "for these inputs"
    # Where the rules leave an output's sizes free: the fields after whose edit a form resets them.
    free_sizes_follow: ClassVar[tuple[str, ...]] = ()
    # A correct kernel for a user to start from, in a `starters` folder of `kernels/`.
    starter: ClassVar[str | None] = None
    # Why no gradient passes through it, if none does.
    no_gradient: ClassVar[str | None] = None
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
        """A small random descriptor, often an awkward one. It is packed, in the first data type."""

    @abstractmethod
    def _plan(self, tuning: Tuning) -> list[Launch]:
        """The kernel launches that compute this operator, in order."""

    @abstractmethod
    def output_sizes(self) -> dict[str, Sizes]:
        """The sizes that follow from the inputs and fields. Where they are free, the usual ones."""

    @abstractmethod
    def _terms(self, inputs: Mapping[str, Array], output: str, cells: Cells) -> Terms:
        """Which input cells make these cells of an output and, in a sum, with what weights."""

    @abstractmethod
    def _operations(self) -> int:
        """As `Cost` counts them."""

    def _gradients(self, at: "Site") -> "Gradients":
        """The gradient rule: from the outputs' gradients, those of the inputs in field order.

        An operator has this, or `_expansion`, or says in `no_gradient` why it has neither.
        """
        raise NotImplementedError(f"{self.operator_type} has no gradient rule")

    def _expansion(self, at: "Site") -> "Mapping[str, Value] | None":
        """The outputs, by name, from simpler operators whose rules then serve for this one."""
        return None

    @property
    def cost(self) -> Cost:
        moved = sum(tensor.size_in_bytes for tensor in self.tensors.values())
        return Cost(int(self._operations()), moved, self.is_product)

    @classmethod
    def create(cls, **fields: Any) -> Self:
        """A descriptor from as little as possible, in the manner of DirectMLX.

        A tensor may be given by its sizes alone. Outputs that are left out are inferred, and so are
        optional ones that are given as `...`. Other fields take their usual values, and one number
        serves for every axis of a per-axis field.
        """
        roles = tensor_roles(cls)
        typed = (v for n, v in fields.items() if n in roles and n not in cls.own_types)
        listed = (value[0] if isinstance(value, list) and value else value for value in typed)
        described = (tensor.DataType for tensor in listed if isinstance(tensor, TensorDesc))
        data_type = next(described, cls.data_types[0])

        def tensor(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [tensor(name, item) for item in value]
            if isinstance(value, tuple) and not any(isinstance(v, TensorDesc) for v in value):
                return TensorDesc.packed(value, cls.own_types.get(name, [data_type])[0])
            return _TO_INFER if value is ... else value

        fields = {name: v for name, v in cls.usual.items() if name in cls.model_fields} | fields
        for name, role in roles.items():
            if name in fields:
                fields[name] = tensor(name, fields[name])
            elif role is Role.OUTPUT and _is_one_required_tensor(cls, name):
                fields[name] = _TO_INFER
        first = fields.get(next(iter(roles)))
        for name in cls.usual.keys() & per_axis_fields(cls):
            if isinstance(first, TensorDesc) and np.ndim(fields[name]) == 0:
                fields[name] = (fields[name],) * (first.rank - cls.leading_axes)
        return cls(**fields)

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
        """`own_types`, where that depends on no field."""
        return dict(self.own_types)

    def _may_overwrite(self, output: str, other: str) -> bool:
        """Whether `output` may be bound to the same memory as `other`."""
        return self.runs_in_place and other in self.inputs

    def _meaningful(self, name: str, values: Array) -> Array:
        """Arbitrary `values` made into ones that mean something for an input: a variance ≥ 0."""
        return values

    def _left_open(self, inputs: Mapping[str, Array]) -> list[Open]:
        """Where, on these inputs, code that differs from ours is not therefore wrong."""
        return []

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
        """That of the first tensor that has no type of its own."""
        own = self._own_types()
        return next(tensor for name, tensor in self.tensors.items() if name not in own).DataType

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

    def _fused_with(self, activation: Any) -> "OperatorDesc | None":
        """One operator that also applies `activation` to its first output, if DirectML has one."""
        if getattr(self, "FusedActivation", ...) is None:
            with contextlib.suppress(DescriptorError):
                return self.replace(FusedActivation=activation)
        return None

    def _tensors_with(self, wanted: Role) -> dict[str, TensorDesc]:
        roles = tensor_roles(type(self))
        return flattened({name: getattr(self, name) for name in roles if roles[name] is wanted})

    def _check_shared_rules(self) -> None:
        for name in tensor_roles(type(self)):
            if getattr(self, name) == ():
                raise DescriptorError(name, "needs at least one tensor")
        if not self.outputs:
            raise DescriptorError([*tensor_roles(type(self))][-1], "at least one output is needed")
        check_tensors(self, {n: t for n, t in self.tensors.items() if t is not _TO_INFER})

    def _is_to_infer(self, output: str) -> bool:
        return self.outputs[output] is _TO_INFER

    def _complete(self) -> None:
        """`_check` has seen to the inputs and fields, so the outputs' sizes can be worked out."""
        if missing := list(filter(self._is_to_infer, self.outputs)):
            sizes, own = self.output_sizes(), self._own_types()
            for name in missing:
                try:
                    tensor = TensorDesc.packed(sizes[name], own.get(name, [self.data_type])[0])
                except DescriptorError as error:
                    raise DescriptorError(f"{name}.{error.field}", error.rule) from None
                self.__dict__[name] = tensor
        self._check_outputs()

    def _check_outputs(self) -> None:
        """Operators whose outputs' sizes are free have rules of their own."""
        for name, sizes in self.output_sizes().items():
            require_sizes(self, name, sizes, self.why_sized)


class GradientDesc(OperatorDesc):
    """An operator that turns a forward operator's InputGradientTensor into its input's gradient."""

    @abstractmethod
    def forward(self) -> OperatorDesc:
        """The operator that this one differentiates."""


@cache
def tensor_roles(operator: type[OperatorDesc]) -> dict[str, Role]:
    return marked_fields(operator, Role)


@cache
def tensor_lists(operator: type[OperatorDesc]) -> list[str]:
    """The fields that list tensors."""
    fields = operator.model_fields
    return [name for name in tensor_roles(operator) if get_origin(fields[name].annotation) is tuple]


@cache
def per_axis_fields(operator: type[OperatorDesc]) -> list[str]:
    """The fields that list numbers."""
    return [
        name
        for name, info in operator.model_fields.items()
        if get_origin(info.annotation) is tuple and name not in tensor_roles(operator)
    ]


def _is_one_required_tensor(operator: type[OperatorDesc], name: str) -> bool:
    return operator.model_fields[name].annotation is TensorDesc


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
    if (short := name.removeprefix(TYPE_PREFIX)) in _REGISTRY:
        return _REGISTRY[short]
    known = {
        each: operator
        for own, operator in operator_types().items()
        for each in (own, *operator.aliases)
    }
    if short not in known:
        raise InputError(f"gradview has no operator {quoted(name)}{suggestion(short, known)}")
    return known[short]
