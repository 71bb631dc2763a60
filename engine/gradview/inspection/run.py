"""A model's two passes. The tensors stay on the device, and the host keeps a summary of each."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gradview.core.operator import Sample
from gradview.core.pacing import PacedLock, paced, stage
from gradview.core.tensor import Array
from gradview.graph.compiled import CompiledGraph
from gradview.inspection.plan import Plan, in_turn
from gradview.inspection.summary import summary_of
from gradview.inspection.target import Target
from gradview.reference.blocks import CHECKING
from gradview.runtime.checked_run import CheckedRun
from gradview.runtime.estimates import Estimate, estimate_of, holding

# A first run also pays for loading kernels and touching memory, so a short one is run twice.
_MOST_SECONDS_RUN_TWICE = 1.5


class Verdict(NamedTuple):
    """A step against the reference, which got the very numbers that the step read."""

    wrong_cells: int
    largest_error: float


class Forward:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        with stage(0, 0.3, "Building the kernels"):
            self.compiled = CompiledGraph(plan.lowered, plan.model.graph._declared, plan.device)
        with stage(0.3, 0.8, "Running the model"):
            for _ in range(self._runs_for(plan.forward)):
                self.outputs = self.compiled.run(plan.arrays)
        self.device_ms = self.compiled._device_ms(False)
        with stage(0.8, 1, "Reading the values"):
            self.summaries = {name: summary_of(self.value(name)) for name in paced(plan.tensors)}
        self.verdicts: dict[int, Verdict] = {}
        self._target: Target | None = None
        self._lock, self._backward_runs = PacedLock(), self._runs_for(plan.backward)

    def _runs_for(self, estimate: Estimate) -> int:
        is_short = estimate.seconds < _MOST_SECONDS_RUN_TWICE
        return 2 if is_short and not self.plan.device.is_reference else 1

    def value(self, name: str) -> Array:
        return self.compiled.value(name)

    @contextmanager
    def holding(self, target: Target) -> Iterator[None]:
        """The device has the gradients of one target at a time."""
        with self._lock:
            if self._target != target:
                self._target = None
                output = self.plan.output
                for _ in range(self._backward_runs):
                    self.compiled._go_back({output: target.seed(self.outputs[output].shape)})
                self._target, self._backward_runs = target, 1
            yield


class Passes:
    """The forward pass, and the backward pass from `target` if the model has a gradient."""

    def __init__(self, forward: Forward, target: Target) -> None:
        self.forward, self.plan, self.target = forward, forward.plan, target
        self.values, self.device_ms = forward.summaries, forward.device_ms
        self.gradients = {}
        self._verdicts: dict[int, Verdict] = {}
        if self.plan.lowered.has_gradients:
            names = [name for name in self.plan.tensors if name in self.plan.lowered.gradients]
            self.gradients = {
                name: summary_of(self.gradient(name))
                for name in paced(names, "Following the gradient back")
            }
            with forward.holding(target):
                self.device_ms = self.device_ms + forward.compiled._device_ms(True)

    def gradient(self, name: str) -> Array:
        with self.forward.holding(self.target):
            return self.forward.compiled.gradient(name)

    def tensors_of(self, at: int) -> dict[str, Array]:
        """What the step at this place read and wrote."""
        if at < self.plan.forward_count:
            return self.forward.compiled._tensors_of(self.plan.steps[at])
        with self.forward.holding(self.target):
            return self.forward.compiled._tensors_of(self.plan.steps[at])

    def sample_of(self, at: int) -> Sample:
        desc, tensors = self.plan.steps[at].desc, self.tensors_of(at)
        return Sample("", desc, {name: tensors[name] for name in desc.inputs})

    @property
    def verdicts(self) -> dict[int, Verdict]:
        """Of the steps that have been checked so far."""
        return self.forward.verdicts | self._verdicts

    def checking(self, places: Iterable[int]) -> Estimate:
        return in_turn(
            (self.plan.steps[at] for at in places),
            lambda desc: holding(desc.tensors.values()) + estimate_of(desc, self.plan.device),
        )

    def unchecked(self, places: Iterable[int]) -> list[int]:
        """The reference would only be compared with itself."""
        done = self.verdicts
        return [] if self.plan.device.is_reference else [at for at in places if at not in done]

    def check(self, places: Sequence[int]) -> None:
        for done, at in enumerate(places):
            with stage(done / len(places), (done + 1) / len(places), CHECKING):
                verdict = self._verdict_on(at)
            (self.forward.verdicts if at < self.plan.forward_count else self._verdicts)[at] = (
                verdict
            )

    def _verdict_on(self, at: int) -> Verdict:
        desc, tensors = self.plan.steps[at].desc, self.tensors_of(at)
        inputs, outputs = ({n: tensors[n] for n in side} for side in (desc.inputs, desc.outputs))
        run = CheckedRun(desc, self.plan.device, inputs, outputs, None, (), keeps_errors=False)
        found = run.comparisons.values()
        return Verdict(
            sum(each.wrong_cells for each in found), max(each.max_absolute_error for each in found)
        )
