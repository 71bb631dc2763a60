"""Finds a function by name, and holds its arguments to its annotations."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Annotated, Any, TypeVar

from pydantic import PlainValidator, TypeAdapter, ValidationError

from gradview.core.enums import TensorDataType
from gradview.core.errors import InputError
from gradview.core.modules import modules_of
from gradview.core.value import Value
from gradview.core.wording import quoted, shape_text, suggestion
from gradview.graph.inputs import as_array, data_type_of

_Implementation = TypeVar("_Implementation", bound=Callable[..., Any])
# PyTorch's names for arguments, and NumPy's.
_SYNONYMS = {"dim": "axis", "dims": "axes", "keepdim": "keepdims", "input": "x", "target": "labels"}
_SYNONYMS |= {"correction": "ddof", "a_min": "min", "a_max": "max"}
_FUNCTIONS: dict[str, "Function"] = {}


def as_value(given: Any) -> Value:
    """Numbers become constants."""
    if isinstance(given, Value):
        return given
    try:
        array = as_array(given, "it")
    except InputError:
        raise InputError(f"a tensor or a number is needed, got {described(given)}") from None
    if array.ndim == 0:
        return Value.filled(float(array), (), "FLOAT32")
    return Value.of(array.copy(), data_type_of(array))


def as_real(given: Any) -> Value:
    value = as_value(given)
    return value if value.is_float else value.cast("FLOAT32")


def in_one_type(*values: Value) -> list[Value]:
    """FLOAT16 stays only beside FLOAT16, whole numbers and plain numbers."""
    floats = {value.data_type for value in values if value.is_float and value.uniform is None}
    data_type = floats.pop() if len(floats) == 1 else TensorDataType.FLOAT32
    return [value.cast(data_type) for value in values]


def described(given: Any) -> str:
    if isinstance(given, Value):
        return f"a tensor of shape {shape_text(given.sizes)}"
    holds_tensors = isinstance(given, list | tuple) and any(isinstance(v, Value) for v in given)
    return "a list of tensors" if holds_tensors else quoted(given)


Tensor = Annotated[Value, PlainValidator(as_value)]
# A tensor of floats. Whole numbers are converted.
Real = Annotated[Value, PlainValidator(as_real)]


class Function:
    def __init__(self, name: str, implementation: Callable[..., Any]) -> None:
        self.name, self.implementation = name, implementation

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.implementation)

    @property
    def usage(self) -> str:
        bare = [p.replace(annotation=p.empty) for p in self.signature.parameters.values()]
        return f"{self.name}{inspect.Signature(bare)}"

    def bind(self, arguments: Sequence[Any], options: Mapping[str, Any]) -> inspect.BoundArguments:
        known = self.signature.parameters
        renamed = {_SYNONYMS[n] if _SYNONYMS.get(n) in known else n: v for n, v in options.items()}
        if len(renamed) < len(options):
            raise InputError(f"{self.name}: one option is given under two names")
        try:
            return self.signature.bind(*arguments, **renamed)
        except TypeError as error:
            raise InputError(f"{self.name}: {error}; write it as {self.usage}") from None

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        bound = self.bind(arguments, options)
        for name, given in bound.arguments.items():
            parameter = self.signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(self._checked(parameter, each) for each in given)
            else:
                bound.arguments[name] = self._checked(parameter, given)
        try:
            return self.implementation(*bound.args, **bound.kwargs)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def check_options(self, options: Mapping[str, Any]) -> None:
        """Of those that can only be given by name."""
        for name, given in options.items():
            if (parameter := self.signature.parameters.get(name)) is None:
                raise InputError(f"{self.name}: it has no option {quoted(name)}")
            if parameter.kind is parameter.KEYWORD_ONLY:
                self._checked(parameter, given)

    def _checked(self, parameter: inspect.Parameter, given: Any) -> Any:
        try:
            return _adapter(parameter.annotation).validate_python(given)
        except ValidationError as error:
            problem = error.errors()[0]
            if cause := problem.get("ctx", {}).get("error"):
                raise InputError(f"{self.name}: for {parameter.name}, {cause}") from None
            rule = problem["msg"].replace("Input should", "must").partition(", ")[0]
            rule = f"must be {problem['ctx']['expected']}" if "literal" in problem["type"] else rule
            raise InputError(
                f"{self.name}: {parameter.name} {rule}, got {described(given)}"
            ) from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def function(*names: str) -> Callable[[_Implementation], _Implementation]:
    """Makes it a function of formulas, under each of `names`."""

    def register(implementation: _Implementation) -> _Implementation:
        _FUNCTIONS.update({name: Function(name, implementation) for name in names})
        return implementation

    return register


def known_functions() -> Mapping[str, Function]:
    modules_of(__package__)
    return _FUNCTIONS


def function_named(name: str) -> Function:
    if name not in (known := known_functions()):
        hint = suggestion("log" if name == "ln" else name, known)
        raise InputError(f"there is no function {quoted(name)}{hint}")
    return known[name]
