"""What a rule writes on: operators in order, over tensors that go by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradview.core.operator import OperatorDesc, tensor_roles
from gradview.core.tensor import TensorDesc
from gradview.network.layers import Sizes


class View(NamedTuple):
    """A named tensor as one operator sees it. Other sizes and strides move no data."""

    name: str
    tensor: TensorDesc

    @classmethod
    def packed(cls, name: str, sizes: Sizes) -> "View":
        return cls(name, TensorDesc.packed(sizes))

    @property
    def sizes(self) -> Sizes:
        return self.tensor.Sizes

    def reshaped(self, *sizes: int) -> "View":
        return View.packed(self.name, sizes)

    def strided(self, sizes: Sizes, strides: Sizes) -> "View":
        return View(self.name, self.tensor.replace(Sizes=sizes, Strides=strides))

    def swapped(self) -> "View":
        """With the first two axes exchanged."""
        sizes, strides = self.sizes, self.tensor.element_strides
        return self.strided(*((each[1], each[0], *each[2:]) for each in (sizes, strides)))

    def cropped(self, height: int, width: int) -> "View":
        return self.strided((*self.sizes[:2], height, width), self.tensor.element_strides)


@dataclass(frozen=True)
class Step:
    """One dispatch. `names` gives the network's tensor for each of the descriptor's."""

    layer: int
    desc: OperatorDesc
    names: Mapping[str, str]


@dataclass
class Tape:
    """One pass. Layers count from 1, and the loss comes after the last."""

    tensors: dict[str, TensorDesc]
    steps: list[Step] = field(default_factory=list)
    layer: int = 0

    def declare(self, name: str, sizes: Sizes) -> View:
        view = View.packed(name, sizes)
        self.tensors[name] = view.tensor
        return view

    def view(self, name: str) -> View:
        return View(name, self.tensors[name])

    def emit(self, operator: type[OperatorDesc], *views: View, **fields: Any) -> None:
        """Add an operator, with its tensors in DirectML's order. Optional ones go by keyword."""
        required = [n for n in tensor_roles(operator) if operator.model_fields[n].is_required()]
        bound = dict(zip(required, views, strict=True))
        bound |= {name: value for name, value in fields.items() if isinstance(value, View)}
        desc = operator(**fields | {name: view.tensor for name, view in bound.items()})
        self.steps.append(Step(self.layer, desc, {n: bound[n].name for n in desc.tensors}))


class Site(NamedTuple):
    """Where a layer sits: its input x and its output y, and where to write x's gradient."""

    tape: Tape
    dx_name: str = ""

    @property
    def x(self) -> View:
        return self.tape.view(f"x{self.tape.layer - 1}")

    @property
    def y(self) -> View:
        return self._own("x")

    @property
    def w(self) -> View:
        return self._own("w")

    @property
    def b(self) -> View:
        return self._own("b")

    @property
    def dy(self) -> View:
        return self._own("dx")

    @property
    def dx(self) -> View:
        return self.tape.declare(self.dx_name, self.x.sizes)

    @property
    def dw(self) -> View:
        return self.tape.declare(f"d{self.w.name}", self.w.sizes)

    @property
    def db(self) -> View:
        return self.tape.declare(f"d{self.b.name}", self.b.sizes)

    def scratch(self, name: str) -> View:
        return self.tape.declare(f"{name}{self.tape.layer}", self.x.sizes)

    def emit(self, operator: type[OperatorDesc], *views: View, **fields: Any) -> None:
        self.tape.emit(operator, *views, **fields)

    def _own(self, prefix: str) -> View:
        return self.tape.view(f"{prefix}{self.tape.layer}")
