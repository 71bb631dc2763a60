"""ADAM_OPTIMIZER over a network's parameters. They and their moments stay on the device."""

import numpy as np

from gradview.network import Network
from gradview.operators.optimizers.adam import AdamOptimizerDesc
from gradview.runtime.commands import CommandList


class Adam:
    def __init__(self, network: Network) -> None:
        self._network = network
        allocate = network.device.allocate
        self._step = allocate(4)
        self._moments = {
            name: (allocate(network.tensors[name]), allocate(network.tensors[name]))
            for name in network.parameters
        }
        # The learning rate is a field of the descriptor, so each rate has a command list.
        self._updates: dict[float, CommandList] = {}

    def update(self, step: int, learning_rate: float) -> None:
        """Queue one update from the gradients of the last backward pass. Steps count from 1."""
        if learning_rate not in self._updates:
            self._updates[learning_rate] = self._record(learning_rate)
        self._step.write(np.array([step], np.uint32))
        self._updates[learning_rate].execute()

    def _record(self, learning_rate: float) -> CommandList:
        network = self._network
        commands = network.device.command_list()
        for name, (first, second) in self._moments.items():
            count = network.tensors[name].element_count
            desc = AdamOptimizerDesc.of_sizes(count, LearningRate=learning_rate)
            binding = network.device.compile(desc).bind(
                InputParametersTensor=network.buffers[name],
                InputFirstMomentTensor=first,
                InputSecondMomentTensor=second,
                GradientTensor=network.buffers[f"d{name}"],
                TrainingStepTensor=self._step,
                OutputParametersTensor=network.buffers[name],
                OutputFirstMomentTensor=first,
                OutputSecondMomentTensor=second,
            )
            commands.record(binding)
        return commands
