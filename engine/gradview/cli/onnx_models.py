"""`gradview run` and `gradview grad` for an ONNX model."""

import json
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer

from gradview.cli.onnx_options import Feeding, assigned, range_named
from gradview.cli.progress import showing_progress
from gradview.cli.values import MOST_CELLS_PRINTED, agreement, nested, typed_tensor, written
from gradview.core.errors import InputError
from gradview.core.tensor import Array, index_of
from gradview.core.wording import counted, quoted, shape_text
from gradview.core.writing import write_whole
from gradview.formats.dxdispatch.executor import Options
from gradview.formats.dxdispatch.report import printable
from gradview.formats.tensors.feeding import Normalization, as_shades, fed, usual_normalization
from gradview.formats.tensors.writers import as_csv, as_npy, as_npz, as_picture
from gradview.graph.graph import Graph
from gradview.graph.inputs import Declared, require_known
from gradview.graph.onnx.model import OnnxModel
from gradview.graph.onnx.reading import read_file
from gradview.runtime.device import Device
from gradview.runtime.program import CheckedStep

_SUFFIXES = (".npy", ".npz", ".csv", ".png", ".jpg", ".jpeg", ".bin", ".raw", ".dat")
_CLASSES_PRINTED = 5
# Past this share of shades outside 0 to 1, the range is probably another one.
_MOST_SHARE_CLIPPED = 0.25
# And so it is if even the brightest shade is below this.
_DARKEST_PICTURE = 0.02


class Writing(NamedTuple):
    assignments: Sequence[str]
    folder: Path
    range: str | None


class Asked(NamedTuple):
    output: str | None
    cell: str | None
    output_gradient: str | None
    wrt: Sequence[str] | None


def run_model(
    path: Path, feeding: Feeding, writing: Writing, device: Device, options: Options, as_json: bool
) -> None:
    model = read_file(path)
    inputs, targets = feeding.arrays(model.inputs), _targets(model, writing)
    shading = feeding.normalization
    if writing.range:
        shading = replace(range_named("--output-range", writing.range), is_bgr=feeding.is_bgr)
    wanted = (*model.body.outputs, *(name for names in targets.values() for name in names))
    with showing_progress():
        runs = options.iterations * options.repeats
        compiled = _graph_for(model, wanted).compile(inputs, device=device, runs=runs)
    times, results = [], {}
    for _ in range(options.iterations):
        start = time.perf_counter()
        for _ in range(options.repeats):
            results = compiled.run(inputs)
        times.append(1000 * (time.perf_counter() - start) / options.repeats)
    milliseconds = statistics.median(times[min(options.warmups, len(times) - 1) :])
    files = {
        file: _content(file, {n: results[n] for n in targets[file]}, shading) for file in targets
    }
    for file, content in files.items():
        write_whole(file, content)
    checked = compiled.check(inputs) if options.compare and not device.is_reference else None

    outputs, count = (
        {name: results[name] for name in model.body.outputs},
        len(compiled.forward_steps),
    )
    record = {"operators": count, "cpu_ms": milliseconds, "outputs": _records(outputs)}
    lines = [
        f"Running on '{device.name}'",
        f"{counted(len(model.body.nodes), 'node')} became {counted(count, 'operator')}. "
        f"A run took {milliseconds:,.1f} ms, with copying to and from the device.",
        *(_described(name, values) for name, values in outputs.items()),
        *(f"Wrote {file}" for file in files),
    ]
    _report(record | {"files": [*map(str, files)]}, lines, checked, device, as_json)


def differentiate_model(
    path: Path,
    feeding: Feeding,
    asked: Asked,
    device: Device,
    save: Path | None,
    compares: bool,
    shows_steps: bool,
    as_json: bool,
) -> None:
    model = read_file(path)
    inputs, outputs = feeding.arrays(model.inputs), model.body.outputs
    if asked.output is None and len(outputs) > 1:
        raise InputError(f"name the output with --of; there are {', '.join(map(quoted, outputs))}")
    require_known(
        name := asked.output or outputs[0], _tensors_of(model), "--of: there is no tensor"
    )
    graph = _graph_for(model, [name])
    with showing_progress():
        value = graph.run(inputs, device)[name]
        seed, subject = _seed(name, value, asked)
        compiled = graph.compile(inputs, seed, wrt=asked.wrt, device=device)
        gradients = compiled.gradients(inputs, seed)
    checked = compiled.check(inputs, seed) if compares and not device.is_reference else None
    if save:
        write_whole(save, as_npz({name: value} | {f"d:{n}": g for n, g in gradients.items()}))

    passes = {"forward": compiled.forward_steps, "backward": compiled.backward_steps}
    steps = {title: [f"{each}  # {each.origin}" for each in own] for title, own in passes.items()}
    lines = [_described(name, value), "", f"The gradients of {subject}:"]
    lines += [_summary(each, gradient, with_norm=True) for each, gradient in gradients.items()]
    for title, texts in steps.items() if shows_steps else ():
        lines += ["", f"The {title} pass:", *(f"  {text}" for text in texts)]
    record = {"outputs": _records({name: value}), "gradients": _records(gradients), "steps": steps}
    _report(record, [*lines, "", f"Computed on {device.name}."], checked, device, as_json)


def _tensors_of(model: OnnxModel) -> list[str]:
    made = (name for node in model.body.nodes for name in node.outputs if name)
    return [*dict.fromkeys([*model.body.outputs, *made])]


def _graph_for(model: OnnxModel, outputs: Sequence[str]) -> Graph:
    body = replace(model.body, outputs=tuple(dict.fromkeys(outputs)))
    return Graph._of_model(replace(model, body=body))


def _targets(model: OnnxModel, writing: Writing) -> dict[Path, list[str]]:
    targets: dict[Path, list[str]] = {}
    outputs = model.body.outputs
    for assignment in writing.assignments:
        name, text = assigned("--output", assignment, _tensors_of(model))
        file = writing.folder / Path(text).expanduser()
        if (suffix := file.suffix.lower()) not in _SUFFIXES:
            raise InputError(f"--output: {quoted(text)} must end in one of {', '.join(_SUFFIXES)}")
        targets.setdefault(file, []).extend([name] if name else outputs)
        if len(targets[file]) > 1 and suffix != ".npz":
            names = ", ".join(map(quoted, targets[file]))
            raise InputError(f"--output: only an .npz holds several tensors, here {names}")
    return targets


def _content(file: Path, tensors: Mapping[str, Array], shading: Normalization | None) -> bytes:
    (name, values), suffix = next(iter(tensors.items())), file.suffix.lower()
    if suffix in (".npy", ".npz"):
        return as_npz(tensors) if suffix == ".npz" else as_npy(values)
    if suffix not in (".png", ".jpg", ".jpeg"):
        return as_csv(values) if suffix == ".csv" and values.size else values.tobytes()
    planes = values[np.newaxis] if values.ndim == 2 else values
    shades = as_shades(planes, shading or usual_normalization(Declared(dtype=values.dtype)))
    if shades is None:
        raise InputError(
            f"{quoted(name)} has shape {shape_text(values.shape)}, which is no picture's"
        )
    is_clipped = np.mean((shades < -0.01) | (shades > 1.01)) > _MOST_SHARE_CLIPPED
    if is_clipped or 0 < shades.max() < _DARKEST_PICTURE:
        fault = f"much of {file} is clipped" if is_clipped else f"{file} is almost black"
        typer.echo(
            f"gradview: warning: {fault}, since {quoted(name)} runs from "
            f"{values.min():.4g} to {values.max():.4g}; try another --output-range",
            err=True,
        )
    return as_picture(shades, "PNG" if suffix == ".png" else "JPEG")


def _seed(name: str, value: Array, asked: Asked) -> tuple[Array, str]:
    """The output's gradient, and in words what is then differentiated."""
    if asked.cell and asked.output_gradient:
        raise InputError("give either --cell or --output-gradient")
    if asked.output_gradient:
        loaded = typed_tensor("--output-gradient", asked.output_gradient, value.dtype)
        values = fed("the output's gradient", Declared(value.shape), loaded).values
        return values, f"{name}, weighted by its own gradient"
    if not asked.cell and value.size != 1:
        raise InputError(
            f"a gradient starts from one number, but {name} has shape {shape_text(value.shape)}; "
            "give --cell max, --cell INDEX or --output-gradient"
        )
    seed = np.zeros(value.shape, np.float32)
    seed[index := _index(asked.cell or "max", value)] = 1
    return seed, f"{name}{list(index) or ''} = {value[index]:.6g}"


def _index(text: str, value: Array) -> tuple[int, ...]:
    """Axes of size 1 in front may be left out."""
    if text == "max" and value.size:
        return index_of(np.argmax(value), value.shape)
    try:
        given = tuple(int(part) for part in text.strip("[]() ").split(","))
        index = (0,) * (value.ndim - len(given)) + given
        np.ravel_multi_index(index, value.shape)
        if set(value.shape[: value.ndim - len(given)]) <= {1}:
            return index
    except (ValueError, TypeError):
        pass
    raise InputError(f"--cell: shape {shape_text(value.shape)} has no cell {quoted(text)}")


def _described(name: str, values: Array) -> str:
    text = written(name, values) if values.size <= MOST_CELLS_PRINTED else _summary(name, values)
    if (
        values.dtype.kind == "f"
        and values.size in values.shape[-1:]
        and values.size > _CLASSES_PRINTED
    ):
        flat = values.ravel()
        largest = np.argsort(-flat, kind="stable")[:_CLASSES_PRINTED]
        text += "\nThe largest cells: " + ", ".join(f"[{at}] {flat[at]:.4g}" for at in largest)
    return text


def _summary(name: str, values: Array, *, with_norm: bool = False) -> str:
    finite = values[np.isfinite(values)].astype(np.float64)
    facts = [f"from {finite.min():.4g} to {finite.max():.4g}"] if finite.size else []
    facts += [f"of length {np.linalg.norm(finite):.4g}"] * with_norm
    if others := values.size - finite.size:
        facts.append(f"with {counted(others, 'cell')} NaN or infinite")
    return f"{name}, of shape {shape_text(values.shape)}: {', '.join(facts)}"


def _records(tensors: Mapping[str, Array]) -> dict[str, Any]:
    return {
        name: {"shape": values.shape, "data_type": values.dtype.name}
        | ({"values": nested(values)} if values.size <= 2**12 else {})
        for name, values in tensors.items()
    }


def _report(
    record: dict[str, Any],
    lines: Sequence[str],
    checked: Sequence[CheckedStep] | None,
    device: Device,
    as_json: bool,
) -> None:
    if as_json:
        mismatches = [f"{each.step.origin}: {each}" for each in checked or () if not each]
        verdict = {"agrees": None if checked is None else all(checked), "mismatches": mismatches}
        print(json.dumps({"device": device.name} | record | verdict, allow_nan=False))
    else:
        print(*_safe_lines("\n".join(lines) + agreement(checked or [], False)), sep="\n")
    if not all(checked or ()):
        raise typer.Exit(1)


def _safe_lines(text: str) -> Iterator[str]:
    return map(printable, text.split("\n"))
