"""One run on toy data, advanced a step at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gradview.backprop.passes import plan
from gradview.backprop.run import loaded, read_from, write_to
from gradview.core.tensor import Array
from gradview.runtime.device import Device
from gradview.training.descent import BatchDescent
from gradview.training.optimizers import Optimizer, Parameter
from gradview.training.saving import opened_run, saved_run
from gradview.training.settings import ToySettings
from gradview.training.toy.data import Points, points_of
from gradview.training.toy.network import ToyNetwork

BATCH, POINTS, SIDE = 16, 160, 56


class Verdict(NamedTuple):
    # From −1 for the first class to 1 for the second, on a grid whose first row is the top one.
    plane: Array
    # The shares that are sorted rightly.
    trained: float
    unseen: float


class _Passes:
    """The network on the device, for one size of batch."""

    def __init__(
        self, network: ToyNetwork, count: int, weights: Mapping[str, Array], device: Device
    ) -> None:
        circuit = network.circuit(count)
        self.plan, self.loss = plan(circuit), circuit.loss
        self.workspace = loaded(self.plan, weights, device)
        self._commands = self.workspace.record([*self.plan.forward, *self.plan.backward])

    def run(self, arrays: Mapping[str, Array]) -> None:
        write_to(self.workspace, self.plan, arrays)
        self._commands.enqueue()

    def read(self, name: str) -> Array:
        return read_from(self.workspace, self.plan, name)


class ToyTrainer(BatchDescent):
    """It starts from `given`, which has the numbers of the network's weights."""

    settings: ToySettings

    def __init__(
        self, settings: ToySettings, network: ToyNetwork, given: Mapping[str, Array], device: Device
    ) -> None:
        self.settings, self.network, self.device = settings, network, device
        random = np.random.RandomState(settings.seed)
        self.trained, self.unseen = (points_of(settings.data, POINTS, random) for _ in range(2))
        weights = {name: given[name] for name in network.weights}
        self._learner = _Passes(network, BATCH, weights, device)
        self._judge = _Passes(network, SIDE**2 + 2 * POINTS, weights, device)
        passes, buffers = self._learner.plan, self._learner.workspace.buffers
        parameters = {
            name: Parameter(passes.tensors[name], buffers[name], buffers[passes.gradients[name]])
            for name in weights
        }
        self._optimizer = Optimizer(settings.optimizer, parameters, device)
        self.losses: list[float] = []

    def step(self) -> None:
        if self.is_finished:
            return
        self._learner.run(self.network.batch(*self.next_batch()))
        self.losses.append(float(self._learner.read(self._learner.loss).item()))
        if not self.has_overflowed:
            self._optimizer.update(self.steps_done, self.learning_rate)

    def next_batch(self) -> Points:
        """It follows from the step's number alone, so a saved run needs no position."""
        chosen = np.random.RandomState([self.settings.seed, self.steps_done]).choice(
            POINTS, BATCH, False
        )
        return Points(self.trained.places[chosen], self.trained.classes[chosen])

    def weights(self) -> dict[str, Array]:
        return {name: self._learner.read(name) for name in self.network.weights}

    def moment(self) -> dict[str, Array]:
        """The inputs of the next step."""
        return self.weights() | self.network.batch(*self.next_batch())

    @np.errstate(all="ignore")
    def verdict(self) -> Verdict:
        centres = (np.arange(SIDE) + 0.5) / SIDE * 2 - 1
        grid = np.stack(np.meshgrid(centres, -centres), -1).reshape(-1, 2)
        places = np.concatenate([grid, self.trained.places, self.unseen.places])
        self._judge.run(self.weights() | self.network.batch(places, np.full(len(places), 0.5)))
        slopes = self._judge.read(self._judge.plan.gradients[self.network.target])
        plane, *others = np.split(self.network.preferences(slopes), [SIDE**2, SIDE**2 + POINTS])
        right = (
            float(np.mean(np.where(points.classes, found > 0, found < 0)))
            for found, points in zip(others, (self.trained, self.unseen), strict=True)
        )
        usual = np.median(np.abs(plane)) or 1
        return Verdict(np.nan_to_num(np.tanh(2 * plane / usual)).reshape(SIDE, SIDE), *right)

    def saved(self) -> bytes:
        """All that `resume` needs to go on bit for bit, as an .npz."""
        state = {f"of {name}": array for name, array in self._optimizer.state().items()}
        return saved_run(self.settings, state | {"losses": np.array(self.losses)})

    def resume(self, saved: bytes) -> None:
        with opened_run(saved, self.settings) as (arrays, _):
            # Weights have any names that a user likes, "losses" among them.
            self._optimizer.load(
                {
                    name.removeprefix("of "): arrays[name]
                    for name in arrays
                    if name.startswith("of ")
                }
            )
            self.losses = list(map(float, arrays["losses"][: self.settings.steps]))
