"""Time and memory to read a model, at sizes ten times apart. Prints a Markdown table."""

import contextlib
import json
import time
import tracemalloc

import numpy as np

from gradview.core.errors import InputError
from gradview.formats.dxdispatch.files import MemoryFiles
from gradview.formats.dxdispatch.loader import load_uploaded


def inline(count):
    values = np.random.default_rng(0).random(count).round(7).tolist()
    resource = {"initialValuesDataType": "FLOAT32", "initialValues": values}
    return json.dumps({"resources": {"r": resource}, "dispatchables": {}, "commands": []})


def dispatches(count):
    resource = {"initialValuesDataType": "FLOAT32", "initialValues": [1]}
    fields, names = ("InputTensor", "OutputTensor"), [f"n{n}" for n in range(count)]
    relu = {"type": "ACTIVATION_RELU"} | {f: {"DataType": "FLOAT32", "Sizes": [1]} for f in fields}
    commands = [
        {"type": "dispatch", "dispatchable": name, "bindings": dict.fromkeys(fields, name)}
        for name in names
    ]
    return json.dumps(
        {
            "resources": dict.fromkeys(names, resource),
            "dispatchables": dict.fromkeys(names, relu),
            "commands": commands,
        }
    )


def report(label, text, outcome=None):
    files = MemoryFiles({"model.json": text.encode()})

    def read():
        with outcome or contextlib.nullcontext():
            load_uploaded(files)

    start = time.process_time()
    read()
    seconds = time.process_time() - start
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"| {label} | {len(text) / 1e6:.1f} MB | {seconds:.2f} s | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    print("| Model | File | Processor time | Peak memory |\n|---|---|---|---|")
    for count in (10**5, 10**6, 10**7):
        report(f"{count:,} inline values", inline(count))
    too_deep = inline(10**7)[:-2] + "[" * 100
    report("The same, refused for nesting at its end", too_deep, contextlib.suppress(InputError))
    for count in (10**3, 10**4):
        report(f"{count:,} resources, operators and dispatches", dispatches(count))
