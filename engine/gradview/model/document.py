"""A model's JSON text, and access to its values that names the place of a fault."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NoReturn

import rapidjson

from gradview.descriptors.record import field_path
from gradview.errors import DescriptorError, InputError
from gradview.wording import quoted, suggestion

_MAX_DEPTH = 64
_STRINGS_COMMENTS_BRACKETS = re.compile(
    r'"(?:[^"\\]++|\\.)*+"?|//[^\n]*+|/\*.*?(?:\*/|\Z)|[\[\]{}]', re.DOTALL
)


@dataclass(frozen=True)
class Node:
    """A JSON value and the path to it."""

    value: Any
    path: str = ""

    def fail(self, rule: str) -> NoReturn:
        raise DescriptorError(self.path, rule)

    def members(self) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            self.fail(f"must be an object, got {quoted(self.value)}")
        return {key: self.child(key, value) for key, value in self.value.items()}

    def elements(self) -> list["Node"]:
        if not isinstance(self.value, list):
            self.fail(f"must be a list, got {quoted(self.value)}")
        return [self.child(index, value) for index, value in enumerate(self.value)]

    def text(self) -> str:
        if not isinstance(self.value, str):
            self.fail(f"must be a string, got {quoted(self.value)}")
        return self.value

    def child(self, step: str | int, value: Any = None) -> "Node":
        return Node(value, field_path([self.path, step]))

    def get(self, key: str) -> "Node | None":
        return self.members().get(key)

    def __getitem__(self, key: str) -> "Node":
        members = self.members()
        if key not in members:
            other_case = [name for name in members if name.casefold() == key.casefold()]
            hint = f"; {other_case[0]} differs in case" if other_case else ""
            self.child(key).fail(f"is required{hint}")
        return members[key]

    def one_of(self, known: Collection[str], noun: str) -> str:
        if (name := self.text()) not in known:
            self.fail(f"there is no {noun} {quoted(name)}{suggestion(name, known)}")
        return name

    def refuse_misspellings(self, known: Collection[str]) -> None:
        """DxDispatch ignores unknown keys. One that resembles an absent key is surely a slip."""
        members = self.members()
        absent = [key for key in known if key not in members]
        for key, member in members.items():
            if key not in known and (hint := suggestion(key, absent)):
                member.fail(f"is not a field here{hint}")


def parse_document(data: bytes) -> Node:
    text = _root_object(_decode(data))
    try:
        value = rapidjson.loads(
            text,
            parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS,
            number_mode=rapidjson.NM_NONE,
            allow_nan=False,
        )
    except ValueError as error:
        raise InputError(_syntax_message(text, error)) from None
    if not isinstance(value, dict):
        raise InputError("a model is a JSON object with resources, dispatchables and commands")
    return Node(value)


def _decode(data: bytes) -> str:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"is not UTF-8 or UTF-16 text ({error})") from None


def _root_object(text: str) -> str:
    """The text up to the end of the root object; DxDispatch ignores what follows."""
    depth = 0
    for token in _STRINGS_COMMENTS_BRACKETS.finditer(text):
        if token[0] in ("{", "["):
            depth += 1
            if depth > _MAX_DEPTH:
                raise InputError(f"is nested more than {_MAX_DEPTH} levels deep")
        elif token[0] in ("}", "]"):
            depth -= 1
            if depth == 0:
                return text[: token.end()]
    return text


def _syntax_message(text: str, error: ValueError) -> str:
    found = re.match(r"Parse error at offset (\d+): (.*)", str(error))
    if not found:
        return f"is not valid JSON: {error}"
    before = text.encode()[: int(found[1])].decode(errors="ignore")
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return f"line {line}, column {column}: {found[2]}"
