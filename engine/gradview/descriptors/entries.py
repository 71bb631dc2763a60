"""A descriptor as the texts of a form, and back. The form is derived from the definition."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from gradview.data.numbers import fraction_text, parse_number, split_list
from gradview.descriptors.enums import DmlEnum
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.record import Record, count_fields
from gradview.descriptors.tensor import TensorDesc
from gradview.errors import DescriptorError, InputError

DATA_TYPE = "DataType"  # one entry for all the tensors


@dataclass(frozen=True)
class Entry:
    """One field of a form. `path` is as in error messages, such as `InputTensor.Sizes`."""

    path: str
    help: str = ""
    choices: tuple[str, ...] = ()
    is_list: bool = False
    # What a blank text stands for; None if the entry is required.
    blank: str | None = None


@cache
def entries_of(operator: type[OperatorDesc]) -> dict[str, Entry]:
    data_type = Entry(
        DATA_TYPE, "FLOAT16 is stored as half and summed in float32.", operator.data_types
    )
    return {entry.path: entry for entry in (data_type, *_entries(operator, ""))}


def _entries(record: type[Record], prefix: str) -> Iterator[Entry]:
    for name, field in record.model_fields.items():
        if name in count_fields(record) or (record is TensorDesc and name == DATA_TYPE):
            continue
        kind, path, help = bare_type(field.annotation), prefix + name, field.description or ""
        if issubclass(kind, Record):
            yield from _entries(kind, f"{path}.")
        elif issubclass(kind, DmlEnum):
            yield Entry(path, help, tuple(kind))
        else:
            blank = None if field.is_required() else field.title or "default"
            yield Entry(path, help, is_list=kind is tuple, blank=blank)


def bare_type(annotation: Any) -> type:
    """`tuple` for `tuple[Size, ...] | None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return bare_type(get_args(annotation)[0])
    kind: type = get_origin(annotation) or annotation
    return kind


def texts_of(desc: OperatorDesc) -> dict[str, str]:
    texts = {DATA_TYPE: str(next(iter(desc.tensors.values())).DataType)}
    for path, entry in entries_of(type(desc)).items():
        if path != DATA_TYPE:
            value: Any = reduce(getattr, path.split("."), desc)
            texts[path] = "" if entry.blank and not value else text_of(value)
    return texts


def text_of(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(text_of, value))
    return fraction_text(value) if isinstance(value, float | Fraction) else str(value)


def descriptor_from(operator: type[OperatorDesc], texts: Mapping[str, str]) -> OperatorDesc:
    fields: dict[str, Any] = {}
    for path, entry in entries_of(operator).items():
        text = texts.get(path, "").strip()
        if path == DATA_TYPE or (entry.blank and not text):
            continue
        *records, name = path.split(".")
        reduce(lambda record, key: record.setdefault(key, {}), records, fields)[name] = value_of(
            entry, text
        )
    for name, field in operator.model_fields.items():
        if field.annotation is TensorDesc:
            fields[name][DATA_TYPE] = texts[DATA_TYPE]
    return operator(**fields)


def value_of(entry: Entry, text: str) -> Any:
    if entry.choices:
        return text
    try:
        return list(map(parse_number, split_list(text))) if entry.is_list else parse_number(text)
    except InputError as error:
        raise DescriptorError(entry.path, str(error)) from None


def entry_at_fault(error: DescriptorError, operator: type[OperatorDesc]) -> str:
    """The path of the entry that the error belongs beside."""
    path = re.sub(r"\[\d+\]", "", error.field)
    entries = entries_of(operator)
    return next((known for known in (path, f"{path}.Sizes") if known in entries), DATA_TYPE)
