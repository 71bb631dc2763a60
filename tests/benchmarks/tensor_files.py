"""Time and memory of the tensor readers at a usual size and ten times it, and of their refusals.

Run it with `uv run python -m tests.benchmarks.tensor_files`.
docs/internals/benchmarks.md has the method.
"""

import contextlib
import json
import sys
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from gradview import InputError
from gradview.formats.tensors import limits
from gradview.formats.tensors.files import read_tensor
from gradview.formats.tensors.writers import as_csv, as_npy, as_picture

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.tensor_files import deep_png, npz

ROWS, COLUMNS = 256, 256
FORMATS = {
    ".npy": as_npy,
    ".npz, compressed": lambda table: npz(a=table),
    "PNG": lambda table: as_picture(table, "PNG"),
    "JPEG": lambda table: as_picture(table, "JPEG"),
    "CSV": as_csv,
    "CSV, decimal commas": lambda table: as_csv(table).replace(b",", b";").replace(b".", b","),
    "CSV, one column": lambda table: as_csv(table.reshape(-1, 1)),
    "JSON": lambda table: json.dumps(table.tolist()),
    "C initialiser": lambda table: "{" + "".join(f"{value:e}f, " for value in table.flat) + "}",
}
OVERSIZED = {
    "Text, in bytes": lambda: b"1" * (limits.MAX_TEXT_BYTES + 1),
    "Text, in lines": lambda: (b"1" * 29 + b"\r\n") * (limits.MAX_TEXT_ROWS + 1),
    "Nesting": lambda: b"[" * limits.MAX_TEXT_ROWS,
    "Pixels": lambda: deep_png(np.zeros((1, 1, 3)), (8193, 8192)),
}


def milliseconds(run):
    return min(timeit.repeat(run, "gc.enable()", number=1, repeat=3)) * 1000


def peak_mebibytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def refuse(data):
    with contextlib.suppress(InputError):
        read_tensor(data)
        raise SystemExit("it was not refused")


def main():
    print("| Format | ms | ms, ×10 | MiB | MiB, ×10 |\n|---|--:|--:|--:|--:|")
    for name, write in FORMATS.items():
        rng = np.random.default_rng(0)
        files = [write(rng.random((ROWS * scale, COLUMNS), np.float32)) for scale in (1, 10)]
        runs = [partial(read_tensor, data) for data in files]
        figures = [measure(run) for measure in (milliseconds, peak_mebibytes) for run in runs]
        print(f"| {name} |", *(f"{figure:.1f} |" for figure in figures))
    print("\n| Past the limit of | Refused in ms |\n|---|--:|")
    for name, make in OVERSIZED.items():
        print(f"| {name} | {milliseconds(partial(refuse, make())):.1f} |")


if __name__ == "__main__":
    main()
