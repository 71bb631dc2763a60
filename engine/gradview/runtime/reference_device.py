"""The NumPy reference behind the device interface, for machines where OpenCL does not work."""

import threading
from collections.abc import Mapping
from functools import partial

import numpy as np

from gradview import reference
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, view_of
from gradview.reference.blocks import Box
from gradview.runtime.buffer import Buffer
from gradview.runtime.compiled import Bound, Built, Dispatch
from gradview.runtime.device import Device


class _Finished(Dispatch):
    def _span_ns(self) -> None:
        return None


class ReferenceDevice(Device):
    name = "NumPy reference (not an OpenCL device)"
    is_reference = True
    # It works on several float64 copies of each tensor.
    largest_buffer_in_bytes = 2**30
    memory_in_bytes = 2**31

    def __init__(self) -> None:
        self._in_order = threading.Lock()

    def wait(self) -> None:
        """Its work is done by the time that it is queued."""

    def _compile(self, desc: OperatorDesc) -> Built:
        def evaluate(memories: Mapping[str, Array]) -> Dispatch:
            views = {name: view_of(memories[name], tensor) for name, tensor in desc.tensors.items()}
            # The lock is not held in between, where a pacer may pause this work.
            with self._in_order:
                inputs = {name: views[name].copy() for name in desc.inputs}
            outputs = {name: np.empty_like(views[name]) for name in desc.outputs}

            @np.errstate(over="ignore")
            def take(name: str, box: Box, piece: reference.Expected) -> None:
                outputs[name][box] = piece.values

            reference.evaluate_in_pieces(desc, inputs, take)
            with self._in_order:
                for name, values in outputs.items():
                    views[name][...] = values
            return _Finished()

        return Built((), lambda memories: Bound(*[partial(evaluate, memories)] * 2))

    def _allocate(self, size_in_bytes: int) -> Array:
        return np.zeros(size_in_bytes, np.uint8)

    def _write(self, memory: Array, offset: int, data: Array) -> None:
        with self._in_order:
            memory[offset : offset + data.size] = data

    def _read(self, memory: Array, offset: int, data: Array) -> None:
        with self._in_order:
            data[:] = memory[offset : offset + data.size]

    def _copy(self, target: Buffer, source: Buffer, size_in_bytes: int) -> None:
        data = source._memory[source._start : source._start + size_in_bytes]
        self._write(target._memory, target._start, data)
