"""An immutable, validated DirectML struct whose errors name the field."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gradview.core.errors import DescriptorError
from gradview.core.wording import counted, quoted, suggestion

_Mark = TypeVar("_Mark")


@dataclass(frozen=True)
class CountOf:
    """Marks a field such as DimensionCount. Left at 0, it takes the length of its arrays."""

    arrays: tuple[str, ...]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    # Hidden from type checkers, which then keep the signature that pydantic gives each subclass.
    if not TYPE_CHECKING:

        def __init__(self, /, **fields: Any) -> None:
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise first_problem(error, type(self).model_fields) from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed. Counts follow their arrays."""
        counts = count_fields(type(self))
        kept = {name: value for name, value in self if name not in counts}
        return type(self)(**(kept | changes))

    def _check(self) -> None:
        """Raise DescriptorError if a rule that spans several fields is broken."""

    def _check_shared_rules(self) -> None:
        """Rules of a whole kind of record. They come first, so `_check` may rely on them."""

    def _complete(self) -> None:
        """Whatever relies on `_check` having passed."""

    @model_validator(mode="after")
    def _settle(self) -> Self:
        self._check_shared_rules()
        self._check()
        self._complete()
        for name, count_of in count_fields(type(self)).items():
            count = getattr(self, name) or len(getattr(self, count_of.arrays[0]))
            for array in count_of.arrays:
                if (length := len(getattr(self, array))) != count:
                    raise DescriptorError(
                        name, f"is {count}, but {array} has {counted(length, 'value')}"
                    )
            self.__dict__[name] = count
        return self


def marked_fields(record: type[Record], kind: type[_Mark]) -> dict[str, _Mark]:
    """The fields whose annotation carries a mark of this kind, with their marks."""
    return {
        name: mark
        for name, field in record.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, kind)
    }


@cache
def count_fields(record: type[Record]) -> dict[str, CountOf]:
    return marked_fields(record, CountOf)


def field_path(steps: Iterable[str | int]) -> str:
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps if step != "")
    return "".join(parts).removeprefix(".")


def first_problem(error: ValidationError, known_fields: Iterable[str]) -> DescriptorError:
    # A misspelt name also leaves its field missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, DescriptorError):
        return DescriptorError(
            field_path([*problem["loc"], cause.field]), cause.rule, cause.expected
        )
    rule = str(cause) if cause else _rule_text(problem, known_fields)
    return DescriptorError(field_path(problem["loc"]), rule)


def _rule_text(problem: Mapping[str, Any], known_fields: Iterable[str]) -> str:
    got = f"got {quoted(problem['input'])}"
    match problem["type"]:
        case "missing":
            return "is required"
        case "extra_forbidden":
            return "is not a field here" + suggestion(str(problem["loc"][-1]), known_fields)
        case "tuple_type" | "list_type":
            return f"must be a list, {got}"
        case "model_type" | "dict_type":
            return f"must be an object with named fields, {got}"
        case _:
            return f"{problem['msg'].replace('Input should', 'must')}, {got}"
