"""`gradview check --result`."""

import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from gradview.cli.options import device_for
from gradview.core.errors import InputError
from gradview.core.wording import quoted
from gradview.formats.dxdispatch.loader import Model
from gradview.formats.tensors.files import LoadedTensor, read_tensor, read_tensor_file
from gradview.formats.tensors.limits import MAX_FILE_BYTES
from gradview.runtime.selection import REFERENCE
from gradview.validate.printed import SAMPLE_LENGTH, Rounding, rounding_of
from gradview.validate.results import check_result
from gradview.validate.subject import choose_subject, subjects_of

_STANDARD_INPUT = "-"


def check_result_files(
    model: Model,
    dispatch: str | None,
    arguments: list[str],
    device: str | None,
    show: Callable[[Iterable[str]], None],
) -> dict[str, Any]:
    known = {name for subject in subjects_of(model) for name in subject.names}
    files = [_split(argument, known) for argument in arguments]
    if [file for _, file in files].count(_STANDARD_INPUT) > 1:
        raise InputError("--result: standard input can be read only once")
    subject = choose_subject(model, dispatch, [name for name, _ in files if name is not None])

    outputs, rounding, sources = {}, {}, []
    for name, file in files:
        fields = subject.outputs_named(name)
        loaded, how = _read(file, subject.desc.outputs[fields[0]].dtype)
        for field in fields:
            if field in outputs:
                raise InputError(f"--result: {field} is given more than once; use NAME=FILE")
            try:
                (outputs[field], notes), rounding[field] = subject.fitted(field, loaded), how
            except InputError as error:
                raise InputError(f"{_label(file)}: {error}") from None
            sources.append("; ".join([f"{field} from {_label(file)}: {loaded.note}", *notes]))

    # The first dispatch reads only the model's own values, so it needs no OpenCL device.
    runner = device_for(device or (REFERENCE if subject.number == 1 else None))
    if subject.number > 1:
        sources.append(f"Inputs from running the earlier dispatches on {runner.name}")
    report = check_result(subject.desc, subject.inputs(runner), outputs, rounding)
    show([subject.title, *sources, "", *report.lines()])
    return subject.as_data() | {"sources": sources} | report.as_data()


def _split(argument: str, known: Collection[str]) -> tuple[str | None, str]:
    """Both a resource's name and a file's may hold an equals sign."""
    name = max((n for n in known if argument.startswith(f"{n}=")), key=len, default=None)
    if name is None and "=" in argument and not _exists(argument):
        name = argument.partition("=")[0]
    if not (file := argument if name is None else argument[len(name) + 1 :]):
        raise InputError(f"--result needs [NAME=]FILE, got {quoted(argument)}")
    return name, file


def _exists(file: str) -> bool:
    try:
        return Path(file).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _label(file: str) -> str:
    return "standard input" if file == _STANDARD_INPUT else file


def _read(file: str, raw_type: np.dtype[Any]) -> tuple[LoadedTensor, Rounding | None]:
    path = Path(file).expanduser() if file.startswith("~/") else Path(file)
    if file == _STANDARD_INPUT:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    elif _exists(file) and path.is_fifo():  # it can be read only once
        with path.open("rb") as pipe:
            data = pipe.read(MAX_FILE_BYTES + 1)
    else:
        loaded = read_tensor_file(path, raw_type=raw_type)
        if not path.is_file():  # a member of an .npz
            return loaded, None
        with path.open("rb") as stored:
            return loaded, rounding_of(stored.read(SAMPLE_LENGTH), loaded, path.name)
    try:
        loaded = read_tensor(data, name=path.name, raw_type=raw_type)
    except InputError as error:
        raise InputError(f"{_label(file)}: {error}") from None
    return loaded, rounding_of(data, loaded, path.name)
