"""A chain on a device: its buffers, and its two command lists."""

import math
from collections.abc import Iterable, Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from gradview.core.enums import FLOAT_TYPES
from gradview.core.errors import InputError
from gradview.core.pacing import interruptible
from gradview.core.tensor import Array, values_for
from gradview.core.wording import quoted, suggestion
from gradview.network.layers import Layer
from gradview.network.passes import plan_passes
from gradview.network.rules import Loss
from gradview.runtime.program import Workspace
from gradview.runtime.run import DeviceChoice, device_of


class Network:
    """Layers and a loss, compiled and bound once. Tensors go by name.

    `x0` is the input. Layer n gives `xn`, and may have weights `wn` and biases `bn`. `dx0`, `dwn`
    and so on are the gradients of `loss`, which compares the last activation with `target`.
    Weights start as seeded He-normal numbers, and everything else as zeros.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        input_sizes: Sequence[int],
        *,
        loss: Loss = "mean_squared_error",
        data_type: str = "FLOAT32",
        input_gradient: bool = True,
        seed: int = 0,
        device: DeviceChoice = None,
    ) -> None:
        if data_type not in FLOAT_TYPES:
            raise InputError(f"data_type: must be FLOAT32 or FLOAT16, got {quoted(data_type)}")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"seed: must be a whole number from 0 up, got {quoted(seed)}")
        # A layer iterates over its settings, so a lone Relu() would pass for an empty chain.
        if isinstance(layers, Layer) or not isinstance(layers, Iterable):
            raise InputError(f"layers: must be a list of layers, got {quoted(layers)}")
        self.layers = tuple(layers)
        passes = plan_passes(self.layers, input_sizes, loss, input_gradient, data_type)
        self.device = device_of(device)
        self._workspace = workspace = Workspace.allocated(self.device, passes.tensors)
        self.parameters = passes.parameters
        self.tensors = MappingProxyType(passes.tensors)
        self.buffers = MappingProxyType(workspace.buffers)
        self.forward_steps, self.backward_steps = passes.forward, passes.backward
        self.forward = workspace.record(self.forward_steps)
        self.backward = workspace.record(self.backward_steps)

        rng = np.random.default_rng(seed)
        for name in (name for name in self.parameters if name.startswith("w")):
            sizes = self.tensors[name].Sizes
            self.write(name, rng.normal(0, math.sqrt(2 / math.prod(sizes[1:])), sizes))

    def write(self, name: str, values: ArrayLike) -> None:
        tensor = self.tensors[self._known(name)]
        self.buffers[name].write(values_for(tensor, values, name), tensor)

    def read(self, name: str) -> Array:
        """Wait for queued work, then copy a tensor to the host."""
        return self.buffers[self._known(name)].read(self.tensors[name])

    def run(self, x: ArrayLike, target: ArrayLike) -> float:
        """Write the input and the target, execute both passes and return the loss."""
        self.write("x0", x)
        self.write("target", target)
        with interruptible():
            self.forward.enqueue()
            self.backward.enqueue()
        return float(self.read("loss").item())

    def _known(self, name: str) -> str:
        if name not in self.tensors:
            hint = suggestion(str(name), self.tensors)
            raise InputError(f"this network has no tensor {quoted(name)}{hint}")
        return name
