"""A schedule on a device: its buffers, and command lists with as few dispatches as it can have."""

from collections.abc import Sequence

from gradview.core.pacing import paced
from gradview.core.tuning import Tuning
from gradview.graph.chains import chained
from gradview.graph.lowering import Lowered
from gradview.graph.memory import homes_of
from gradview.runtime.device import Device
from gradview.runtime.program import ChainedSteps, Step, Workspace


class Recording:
    """`preparation` has the steps that must run again only when a weight has changed."""

    def __init__(self, lowered: Lowered, device: Device) -> None:
        self._schedule = schedule = lowered.schedule
        once = schedule.once_for_all(lowered.steady or ()) if lowered.fuses else []
        prepared = {name for step in once for name in step.written}
        each_time = [step for step in schedule.forward if step.written[0] not in prepared]
        passes: list[Sequence[Step | ChainedSteps]] = [each_time, schedule.backward]
        tuning: Tuning | None = getattr(device, "tuning", None)
        if lowered.fuses and tuning:
            later = {name for step in schedule.backward for name in step.names.values()}
            passes = [
                chained(each_time, schedule.results | later, tuning),
                chained(schedule.backward, schedule.results, tuning),
            ]
        steps = [*passes[0], *passes[1]]
        used = {name for step in steps for name in step.names.values()} | schedule.results
        homes = {}
        if not lowered.keep_all:
            # What the preparation leaves for the passes has to outlast all of them.
            homes = homes_of(
                [*once, *steps], schedule.tensors, schedule.results | (prepared & used)
            )
        self._written = {name for step in schedule.steps for name in step.written}
        in_registers = self._written - used - prepared
        needed = {name: each for name, each in schedule.tensors.items() if name not in in_registers}
        self._is_as_scheduled = not once and len(steps) == len(schedule.steps)
        self.workspace = Workspace.allocated(device, needed, homes)
        for step in paced([*once, *steps], "Building the kernels"):
            self.workspace.compile(step)
        self.preparation, self.forward, self.backward = map(self.workspace.record, (once, *passes))

    def step_by_step(self) -> Workspace:
        """Where each step of the schedule can run alone, on the same inputs and weights."""
        own, tensors = self.workspace, self._schedule.tensors
        if self._is_as_scheduled:
            return own
        written = {name: tensors[name] for name in self._written}
        buffers = Workspace.allocated(own.device, written, self._schedule.homes()).buffers
        return own.over({**own.buffers, **buffers})
