"""Lets tensors share a buffer if they are never needed at the same time."""

from collections.abc import Collection, Mapping, Sequence

from gradview.core.tensor import TensorDesc
from gradview.runtime.program import ChainedSteps, Step


def homes_of(
    steps: Sequence[Step | ChainedSteps], tensors: Mapping[str, TensorDesc], kept: Collection[str]
) -> dict[str, str]:
    """For each tensor that the steps write, the largest of those that share its buffer.

    The `kept` ones stay as they are after their step.
    """
    last_use = {name: at for at, step in enumerate(steps) for name in step.names.values()}
    last_use |= dict.fromkeys(kept, len(steps))
    # A bit for each step during which a tensor, or a home, is in use.
    lives = {
        name: (2 << last_use[name]) - (1 << at) for at, s in enumerate(steps) for name in s.written
    }
    taken: dict[str, int] = {}
    homes = {}
    for name in sorted(lives, key=lambda name: -tensors[name].size_in_bytes):
        home = homes[name] = next((h for h, busy in taken.items() if not busy & lives[name]), name)
        taken[home] = taken.get(home, 0) | lives[name]
    return homes
