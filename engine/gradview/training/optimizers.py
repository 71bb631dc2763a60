"""Updates parameters from their gradients, without either leaving the device."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc
from gradview.network import Network
from gradview.operators.optimizers.adam import AdamOptimizerDesc
from gradview.operators.pointwise.arithmetic import ElementWiseAddDesc
from gradview.operators.pointwise.functions import ElementWiseIdentityDesc
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList
from gradview.runtime.device import Device
from gradview.runtime.program import Step, Workspace

Rule = Literal["sgd", "momentum", "adam"]
RULES = get_args(Rule)
MOMENTUM = 0.9
_REMEMBERED = {"sgd": (), "momentum": ("velocity",), "adam": ("mean", "square")}


class Parameter(NamedTuple):
    """Both buffers hold `tensor`, which is packed FLOAT32."""

    tensor: TensorDesc
    values: Buffer
    gradient: Buffer


def parameters_of(network: Network) -> dict[str, Parameter]:
    tensors, buffers = network.tensors, network.buffers
    return {n: Parameter(tensors[n], buffers[n], buffers[f"d{n}"]) for n in network.parameters}


class Optimizer:
    """SGD is x −= rate × g. Momentum is v = 0.9 × v + g and x −= rate × v, as in PyTorch."""

    def __init__(self, rule: Rule, parameters: Mapping[str, Parameter], device: Device) -> None:
        self._rule, self._parameters = rule, dict(parameters)
        self._state = {name: each.tensor for name, each in parameters.items()}
        buffers = {"step count": device.allocate(4)}
        for name, (tensor, values, gradient) in parameters.items():
            buffers |= {name: values, f"gradient of {name}": gradient}
            for kind in _REMEMBERED[rule]:
                self._state[f"{kind} of {name}"] = tensor
                buffers[f"{kind} of {name}"] = device.allocate(tensor)
            if rule != "adam":
                buffers[f"change of {name}"] = device.allocate(tensor)
        self._workspace = Workspace(device, buffers)
        # The learning rate is a field of a descriptor, so each rate has a command list.
        self._updates: dict[float, CommandList] = {}

    def update(self, step: int, learning_rate: float) -> None:
        """Queue one update from the gradients as they stand. Steps count from 1."""
        if learning_rate not in self._updates:
            steps = (s for name in self._parameters for s in self._steps(name, learning_rate))
            self._updates[learning_rate] = self._workspace.record(steps)
        self._workspace.buffers["step count"].write(np.array([step], np.uint32))
        self._updates[learning_rate].enqueue()

    def state(self) -> dict[str, Array]:
        """The parameters and what is remembered of them, by name."""
        buffers = self._workspace.buffers
        return {name: buffers[name].read(tensor) for name, tensor in self._state.items()}

    def load(self, state: Mapping[str, Array]) -> None:
        for name, tensor in self._state.items():
            self._workspace.buffers[name].write(state[name], tensor)

    def _steps(self, name: str, learning_rate: float) -> list[Step]:
        count, direction = self._parameters[name].tensor.element_count, f"gradient of {name}"
        if self._rule == "adam":
            desc = AdamOptimizerDesc.of_sizes(count, LearningRate=learning_rate)
            in_place = (name, f"mean of {name}", f"square of {name}")
            return [_step(desc, *in_place, direction, "step count", *in_place)]

        def scaled(source: str, factor: float, result: str) -> Step:
            scaling = {"Scale": factor, "Bias": 0}
            return _step(ElementWiseIdentityDesc.of_sizes(count, ScaleBias=scaling), source, result)

        add, change, steps = ElementWiseAddDesc.of_sizes(count), f"change of {name}", []
        if self._rule == "momentum":
            velocity = f"velocity of {name}"
            steps = [
                scaled(velocity, MOMENTUM, velocity),
                _step(add, velocity, direction, velocity),
            ]
            direction = velocity
        return [*steps, scaled(direction, -learning_rate, change), _step(add, name, change, name)]


def _step(desc: OperatorDesc, *names: str) -> Step:
    return Step(desc, dict(zip(desc.tensors, names, strict=True)))
