"""A computation of any shape, for inputs of any sizes."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gradview.core.enums import TensorDataType
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc, Role, operator_named, tensor_lists, tensor_roles
from gradview.core.pacing import paced
from gradview.core.tensor import Array, TensorDesc, values_for
from gradview.core.tuning import checked_runs, expecting
from gradview.core.value import Value, add_node
from gradview.core.wording import quoted
from gradview.graph.compiled import CompiledGraph
from gradview.graph.expression import (
    Expression,
    Place,
    at_place,
    evaluated,
    expressions_in,
    replaced,
)
from gradview.graph.formula import Assignment, read_formula
from gradview.graph.functions.registry import as_value
from gradview.graph.inputs import (
    Arrays,
    Declared,
    Form,
    Weights,
    data_type_of,
    input_arrays,
    require_known,
)
from gradview.graph.lowering import Lowered, Seeds, Sized, Wishes, seeded_outputs
from gradview.graph.onnx.model import OnnxModel
from gradview.graph.onnx.running import run_node
from gradview.graph.onnx.tensors import constant_of, input_of
from gradview.runtime.program import CheckedStep, Step
from gradview.runtime.run import DeviceChoice, device_of

_COMPILATIONS_KEPT = 8


class Graph:
    """A directed acyclic graph of DirectML's operators. docs/reference/graphs.md is its manual."""

    def __init__(self) -> None:
        self._declared: dict[str, Declared] = {}
        self._inputs: dict[str, Expression] = {}
        self._expressions: list[Expression] = []
        self._named: dict[str, Expression] = {}
        self._outputs: dict[str, Expression] = {}
        # If it was read from a formula, which may assign one name many times.
        self._text, self._assignments = "", list[Assignment]()
        # What is known at once, because all the inputs behind it have their sizes.
        self._known: dict[Expression, Any] = {}
        self._compiled: list[tuple[object, CompiledGraph]] = []
        self._compiling = threading.Lock()
        # The ONNX model that it is, until something is added.
        self._model: OnnxModel | None = None

    @classmethod
    def parse(cls, text: str, outputs: Sequence[str] | None = None) -> Self:
        """From lines such as `h = relu(x @ W + b)`. Names that are never assigned are inputs.

        The output is the name that is assigned last, unless `outputs` names others.
        """
        graph = cls()
        graph._text, graph._assignments = text, read_formula(text, graph)
        named = graph._named
        for each in graph._assignments:
            named.pop(each.name, None)
            named[each.name] = each.expression
        listed = [*named][-1:] if outputs is None else outputs
        for name in listed if isinstance(listed, list | tuple) else [str(listed)]:
            require_known(name, named, "the formula assigns no")
            graph._outputs[name] = named[name]
        return graph

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """From an ONNX file. Its float initializers are the weights, and its tensors are named."""
        from gradview.graph.onnx.reading import read_file  # it needs the onnx package

        return cls._of_model(read_file(Path(path)))

    @classmethod
    def _of_model(cls, model: OnnxModel) -> Self:
        graph = cls()
        tensors = {name: graph._declare(name, each) for name, each in model.inputs.items()}
        for name, array in model.body.constants.items():
            if array.dtype in (np.float32, np.float16) and array.ndim and array.size:
                weight = Declared(array.shape, data_type_of(array), array)
                tensors[name] = graph._declare(name, weight)
            else:
                tensors[name] = graph._record(partial(constant_of, array))
        for node in model.body.nodes:
            scope = {name: tensors[name] for name in node.reads}
            results = graph._record(partial(run_node, node), scope, place=node)
            for name in filter(None, node.outputs):
                tensors[name] = graph._record(dict.__getitem__, results, name, place=node)
                graph._named[name] = tensors[name]
        graph._outputs = {name: tensors[name] for name in model.body.outputs}
        graph._named |= graph._outputs
        graph._model = model
        return graph

    def save(self, path: str | os.PathLike[str], inputs: Arrays | None = None) -> None:
        """As an ONNX file, with the weights as they are now.

        A loaded model keeps its own nodes. Any other graph is written for the sizes and types
        that were declared, or for those of `inputs`.
        """
        from gradview.graph.onnx.writing import files  # it needs the onnx package

        if not isinstance(path, str | os.PathLike):
            raise InputError(f"save needs a file's path, got {quoted(path)}")
        arrays = self._arrays(inputs)
        weights = {name: self._as_stored(name, arrays[name]) for name in self.weights}
        if self._model:
            return files.save_loaded(Path(path), self._model, weights)
        forms = self._forms(arrays)
        ports = {n: (forms[n].sizes, self._stored_type(n, arrays.get(n))) for n in self.inputs}
        return files.save_translated(Path(path), self._sized(inputs), ports, weights, self.outputs)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that a run needs."""
        return tuple(name for name, each in self._declared.items() if each.values is None)

    @property
    def weights(self) -> Weights:
        """A run takes these unless it is given others. They may be assigned or changed."""
        return Weights(self._declared)

    @weights.setter
    def weights(self, values: Arrays) -> None:
        for name in values:
            self.weights[name] = values[name]

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self._outputs)

    def input(
        self,
        name: str,
        sizes: Sequence[int] | None = None,
        data_type: TensorDataType | str | None = None,
    ) -> Expression:
        """What is left open follows each run's arrays. With sizes, mistakes show at once."""
        return self._declare(name, Declared.checked(name, sizes, data_type))

    def weight(self, name: str, values: ArrayLike) -> Expression:
        """An input with numbers of its own."""
        return self._declare(name, Declared.with_values(name, values))

    def apply(self, operator: type[OperatorDesc] | str, /, *inputs: Any, **fields: Any) -> Any:
        """Any of DirectML's operators, with its fields as for `OperatorDesc.create`.

        Inputs go in field order, or by name. Several outputs come as a tuple, in field order.
        """
        kind = operator_named(operator) if isinstance(operator, str) else operator
        if not (isinstance(kind, type) and issubclass(kind, OperatorDesc)):
            raise InputError(f"apply needs an operator's class or name, got {quoted(operator)}")
        count = sum(
            len(given)
            if name in tensor_lists(kind) and isinstance(given := fields.get(name), list | tuple)
            else 1
            for name, role in tensor_roles(kind).items()
            if role is Role.OUTPUT and (fields.get(name) or kind.model_fields[name].is_required())
        )
        results = self._add(partial(_outputs_of, kind), inputs, fields)
        each = tuple(self._add(tuple.__getitem__, (results, at), {}) for at in range(count))
        return each[0] if count == 1 else each

    def name(self, name: str, expression: Expression) -> Expression:
        """Names a value, so that a run that keeps all values can give it and its gradient."""
        self._require_new(name)
        if not isinstance(expression, Expression) or expression.graph is not self:
            raise InputError(
                f"{name} must be an expression of this graph, got {quoted(expression)}"
            )
        self._named[name], self._compiled, self._model = expression, [], None
        return expression

    def output(self, name: str, expression: Expression) -> Expression:
        self._outputs[name] = named = self.name(name, expression)
        return named

    def run(self, inputs: Arrays, device: DeviceChoice = None) -> dict[str, Array]:
        """The outputs by name. On `device="reference"` everything is float64."""
        return self.compile(inputs, device=device).run(inputs)

    def gradients(
        self,
        inputs: Arrays,
        output_gradients: Seeds = None,
        device: DeviceChoice = None,
        *,
        wrt: Sequence[str] | None = None,
    ) -> dict[str, Array]:
        """The gradient of every float input and weight, or of the tensors named in `wrt`.

        With one scalar output, `output_gradients` may be left out.
        """
        compiled = self.compile(inputs, output_gradients, gradients=True, wrt=wrt, device=device)
        return compiled.gradients(inputs, output_gradients)

    def check(
        self,
        inputs: Arrays,
        output_gradients: Seeds = None,
        device: DeviceChoice = None,
        *,
        gradients: bool = False,
    ) -> list[CheckedStep]:
        """Compares each operator with the reference, on the inputs that it really read."""
        compiled = self.compile(inputs, output_gradients, gradients=gradients, device=device)
        return compiled.check(inputs, output_gradients)

    def steps(
        self,
        inputs: Arrays | None = None,
        output_gradients: Seeds = None,
        *,
        gradients: bool = False,
        fuse: bool = True,
    ) -> list[Step]:
        """The operators that would run, in order. It needs no device."""
        seeded = seeded_outputs(output_gradients, self.outputs, gradients)
        return Lowered(self._sized(inputs), self.outputs, Wishes(seeded, None, fuse)).schedule.steps

    def compile(
        self,
        inputs: Arrays | None = None,
        output_gradients: Seeds = None,
        *,
        gradients: bool = False,
        wrt: Sequence[str] | None = None,
        keep_all: bool = False,
        fuse: bool = True,
        device: DeviceChoice = None,
        runs: int = 1,
    ) -> CompiledGraph:
        """Command lists for these inputs' sizes and types. Asking again gives the same object.

        `keep_all` keeps every named value and its gradient, and lets no buffer be used twice.
        `runs` is about how often it will run. The more often, the more kernels are worth tuning.
        """
        runs = checked_runs(runs)
        seeded = seeded_outputs(output_gradients, self.outputs, gradients or wrt is not None)
        sources = None if wrt is None else (wrt,) if isinstance(wrt, str) else tuple(wrt)
        wishes, arrays = Wishes(seeded, sources, fuse, keep_all), self._arrays(inputs)
        key = (chosen := device_of(device), self._forms(arrays), wishes, runs)
        with self._compiling:
            fitting = (c for own, c in self._compiled if own == key and not c._outgrown_by(arrays))
            if (compiled := next(fitting, None)) is None:
                lowered = Lowered(self._sized(inputs), self.outputs, wishes)
                with expecting(runs):
                    compiled = CompiledGraph(lowered, dict(self._declared), chosen)
            others = [each for each in self._compiled if each[1] is not compiled]
            self._compiled = [*others, (key, compiled)][-_COMPILATIONS_KEPT:]
        return compiled

    def _arrays(self, inputs: Arrays | None) -> Mapping[str, Array]:
        if not self._outputs:
            raise InputError("the graph has no output; name one with graph.output(name, value)")
        return self.weights if inputs is None else input_arrays(inputs, self._declared)

    def _forms(self, arrays: Mapping[str, Array]) -> dict[str, Form]:
        return {name: each.form(name, arrays.get(name)) for name, each in self._declared.items()}

    def _stored_type(self, name: str, array: Array | None) -> np.dtype[Any]:
        """In a file, which unlike DirectML has booleans."""
        declared = self._declared[name]
        if declared.data_type is None and array is not None and array.dtype == bool:
            return array.dtype
        return declared.dtype or declared.form(name, array).data_type.dtype

    def _as_stored(self, name: str, array: Array) -> Array:
        tensor = TensorDesc.packed(array.shape or (1,), self._declared[name].form(name, array)[1])
        return values_for(tensor, array.reshape(tensor.Sizes), name).reshape(array.shape)

    def _sized(self, given: Arrays | None) -> Sized:
        arrays, pinned = self._arrays(given), dict[str, Array]()

        def reveal(name: str) -> Array:
            if name not in arrays:
                raise InputError(f"it depends on the numbers of {name}, so that needs an array")
            return pinned.setdefault(name, arrays[name].copy())

        results: dict[Expression, Any] = {}
        for name, form in self._forms(arrays).items():
            dtype = self._declared[name].dtype or form.data_type.dtype
            results[self._inputs[name]] = input_of(form.sizes, dtype, partial(reveal, name))
        has_name = set(self._named.values())
        for expression in paced(self._expressions, "Working out the sizes"):
            result = evaluated(expression, results)
            # A function may return its argument, whose other uses must not count in this gradient.
            is_aliased = expression in has_name and isinstance(result, Value)
            results[expression] = result.alias() if is_aliased else result
        named, empties = {}, {}
        for name, expression in self._named.items():
            if isinstance(result := results[expression], np.ndarray) and not result.size:
                empties[name] = result
            elif name in self._outputs or isinstance(result, Value):
                with at_place(expression.place):
                    named[name] = as_value(result)
        found = {name: results[expression] for name, expression in self._inputs.items()}
        inputs = {name: value for name, value in found.items() if isinstance(value, Value)}
        return Sized(inputs, named, empties, pinned, tuple(self.weights))

    def _declare(self, name: str, declared: Declared) -> Expression:
        self._require_new(name)
        self._declared[name], self._inputs[name] = declared, Expression(self)
        if declared.sizes is not None and declared.dtype is None:
            self._known[self._inputs[name]] = Value.given(*declared.form(name))
        self._compiled, self._model = [], None
        return self._inputs[name]

    def _require_new(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"a name is a text, got {quoted(name)}")
        if name in self._declared or name in self._named:
            raise InputError(f"the graph already has the name {quoted(name)}")

    def _add(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        options: Mapping[str, Any],
        place: Place | None = None,
    ) -> Expression:
        used = expressions_in(arguments, options)
        if any(each.graph is not self for each in used):
            raise InputError("this expression belongs to another graph")
        # Copied, so that a list or an array which the caller goes on filling changes nothing here.
        arguments, options = replaced((arguments, options), lambda each: each, np.copy)
        expression = Expression(self, function, arguments, options, place)
        if all(each in self._known for each in used):
            self._known[expression] = evaluated(expression, self._known)
        self._expressions.append(expression)
        return expression

    def _record(
        self, function: Callable[..., Any], *arguments: Any, place: object = None
    ) -> Expression:
        """`_add` for a call that is worked out only when the graph is compiled."""
        self._expressions.append(Expression(self, function, arguments, {}, place))
        return self._expressions[-1]


def _outputs_of(operator: type[OperatorDesc], *inputs: Any, **fields: Any) -> tuple[Value, ...]:
    def tensor(given: Any) -> Any:
        return as_value(given) if isinstance(given, np.ndarray) else given

    roles = tensor_roles(operator)
    fields = {
        n: list(v) if n in tensor_lists(operator) and isinstance(v, tuple) else v
        for n, v in fields.items()
    }
    fields = {name: tensor(v) if roles.get(name) is Role.INPUT else v for name, v in fields.items()}
    return tuple(add_node(operator, *map(tensor, inputs), **fields).outputs.values())
