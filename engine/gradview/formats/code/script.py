"""An experiment as one Python file that needs only gradview's public interface."""

import base64
import textwrap
import zlib
from collections.abc import Mapping
from typing import Any

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, values_for
from gradview.formats.code.python import as_python
from gradview.formats.dxdispatch.experiment import Dispatches, dispatches_of, inline_numbers

_PACKED_LINE = 88
_IMPORTS = """\
import numpy as np

import gradview as gv
"""
_UNPACKING = f'''\
import base64
import zlib

{_IMPORTS}

def unpacked(dtype, text):
    """Values that are too many to spell out, bit for bit."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)

'''
_SETUP = """\
device = gv.open_device()
print("Running on", device.name)
results = {}
"""
_RUN = """\
outputs = results[name] = gv.run(desc, inputs, device=device)
for field, comparison in gv.compare(desc, inputs, outputs).items():
    print(name, field, comparison)
    print(outputs[field])
"""


def as_script(
    experiment: OperatorDesc | Dispatches, inputs: Mapping[str, Any] | None = None
) -> str:
    """Takes what `as_model` takes. The script prints each output and checks it."""
    blocks, needs_unpacking = [], False
    for name, (desc, given) in dispatches_of(experiment, inputs).items():
        arrays = {f: _array(values_for(tensor, given[f], f)) for f, tensor in desc.inputs.items()}
        needs_unpacking |= any(code.startswith("unpacked") for code in arrays.values())
        entries = "".join(f'    "{field}": {code},\n' for field, code in arrays.items())
        code = as_python(desc)
        descriptor = code[code.index("desc = ") :]
        blocks.append(f"name = {name!a}\n{descriptor}inputs = {{\n{entries}}}\n{_RUN}")
    return "\n".join([_UNPACKING if needs_unpacking else _IMPORTS, _SETUP, *blocks])


def _array(values: Array) -> str:
    if (numbers := inline_numbers(values)) is None:
        little_endian = values.astype(values.dtype.newbyteorder("<"))
        text = base64.b64encode(zlib.compress(little_endian.tobytes(), 1)).decode()
        lines = (text[n : n + _PACKED_LINE] for n in range(0, len(text), _PACKED_LINE))
        body = "".join(f"        {line}\n" for line in lines)
        call = f'unpacked("{little_endian.dtype.str}", """\n{body}    """)'
    else:
        words = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}
        listed = ", ".join(words.get(number) or repr(number) for number in numbers)
        if len(listed) > 40:
            rows = textwrap.wrap(listed, _PACKED_LINE, break_on_hyphens=False)
            listed = "\n" + "".join(f"        {row}\n" for row in rows) + "    "
        call = f"np.array([{listed}], np.{values.dtype.name})"
    return f"{call}.reshape({', '.join(map(str, values.shape))})"
