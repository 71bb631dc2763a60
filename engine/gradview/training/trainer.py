"""One run, advanced a step at a time. Nothing in it depends on the clock or on being looked at."""

import math
from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array
from gradview.network import Relu
from gradview.runtime.device import Device
from gradview.training.descent import BatchDescent
from gradview.training.examples import Examples
from gradview.training.optimizers import Optimizer, parameters_of
from gradview.training.pictures import Picture
from gradview.training.saving import opened_run, saved_run
from gradview.training.settings import Settings
from gradview.training.tasks import TASKS

_SCORES_PER_RUN = 20


@dataclass(frozen=True, eq=False)
class Score:
    """The network after `step` steps, on the held-out pixels."""

    step: int
    result: Array
    psnr: float
    # By the number of each ReLU layer: the share of the pixels on which each channel is above 0.
    activity: dict[int, Array]


class Trainer(BatchDescent):
    settings: Settings

    def __init__(self, settings: Settings, picture: Picture, device: Device) -> None:
        self.settings, self.picture, self.device = settings, picture, device
        self.task = TASKS[settings.task]
        self.examples = Examples(self.task, picture, settings.seed, device)
        self.baseline_psnr = self.examples.psnr(self.examples.baseline)
        self.network, self._scorer = (
            self.task.network(sizes, settings.seed, device)
            for sizes in (self.examples.batch_sizes, self.examples.held_out_input.shape)
        )
        self.first_weights = self.weights()
        self._adam = Optimizer("adam", parameters_of(self.network), device)
        self.losses: list[float] = []
        self._score = self._measure()
        # The held-out PSNR at evenly spaced steps. It is only shown, and steers nothing.
        self.psnr_by_step = {0: self._score.psnr}

    @property
    def gain(self) -> float:
        """In dB over the baseline: the difference of the two scores as shown, to two decimals."""
        return round(round(self.score().psnr, 2) - round(self.baseline_psnr, 2), 2)

    def step(self) -> None:
        """Forward, backward and update. Waiting for the loss keeps the device's queue short."""
        if self.is_finished:
            return
        self.losses.append(self.network.run(*self.examples.next_batch()))
        if not self.has_overflowed:
            self._adam.update(self.steps_done, self.learning_rate)
        interval = math.ceil(self.settings.steps / _SCORES_PER_RUN)
        if self.is_finished or self.steps_done % interval == 0:
            self.psnr_by_step[self.steps_done] = self.score().psnr

    @property
    def usual_input(self) -> Array:
        """What the trained network is applied to if the user has no picture for it."""
        return self.picture.values if self.task.learns_from_picture else self.examples.spoilt

    def weights(self) -> dict[str, Array]:
        """With the biases, by their names in the network."""
        return {name: self.network.read(name) for name in self.network.parameters}

    def score(self) -> Score:
        if self._score.step != self.steps_done:
            self._score = self._measure()
        return self._score

    def saved(self) -> bytes:
        """All that `resume` needs to go on bit for bit, as an .npz."""
        return saved_run(
            self.settings,
            self._adam.state() | {"losses": np.array(self.losses)},
            position=self.examples.position,
            psnr=list(self.psnr_by_step.items()),
        )

    def resume(self, saved: bytes) -> None:
        with opened_run(saved, self.settings) as (arrays, facts):
            self._adam.load(arrays)
            self.examples.position = facts["position"]
            self.losses = list(map(float, arrays["losses"][: self.settings.steps]))
            self.psnr_by_step = {int(step): float(psnr) for step, psnr in facts["psnr"]}

    def _measure(self) -> Score:
        scorer = self._scorer
        for name, values in self.weights().items():
            scorer.write(name, values)
        scorer.write("x0", self.examples.held_out_input)
        scorer.forward.enqueue()
        result = self.examples.corrected(scorer.read(f"x{len(scorer.layers)}"))
        activity = {
            number: np.mean(scorer.read(f"x{number}") > 0, axis=(0, 2, 3))
            for number, layer in enumerate(scorer.layers, 1)
            if isinstance(layer, Relu)
        }
        return Score(self.steps_done, result, self.examples.psnr(result), activity)
