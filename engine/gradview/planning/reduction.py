"""Plans reductions: the levels of common/reduce.cl, with wide loads below them if it is large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradview.core.launch import (
    PLAIN_SUM_TERMS,
    Argument,
    Launch,
    Scratch,
    ceil_div,
    power_of_two_from,
)
from gradview.core.operator import OperatorDesc
from gradview.core.tuning import Tuning
from gradview.planning.chunks import lanes_for
from gradview.planning.groups import Grouping
from gradview.planning.layout import layouts
from gradview.planning.source import assemble

# How many states one work item of common/reduce.cl combines above the first level.
_RUN = 32
# A worker of common/reduce_wide.cl reads about this many chunks, or more where that saves a level.
_TURNS = 8
_MOST_TURNS = 256
# Where groups lie side by side, this many teams keep a read contiguous.
_TEAMS_ABREAST = 8


@dataclass(frozen=True)
class Reduction:
    """The file that describes a reduction to common/reduce.cl, and the most bytes of its State."""

    file: str
    state_bytes: int

    def plan(
        self,
        desc: OperatorDesc,
        tuning: Tuning,
        axes: Sequence[int],
        operands: Sequence[Argument],
        mode: int = 0,
    ) -> list[Launch]:
        """`operands` begins with the tensors, and the first of them has the full sizes."""
        grouping = Grouping([desc.tensors[n] for n in operands if isinstance(n, str)], axes)
        groups, members = grouping.groups, grouping.members
        places = layouts(*grouping.shapes)
        shared = (*operands, np.uint32(mode), places, np.uint32(groups), np.uint32(members))
        kernel = assemble("reduce", desc.data_type, [self.file, "common/reduce.cl"], {})

        def scratch(states: int) -> Scratch | None:
            return Scratch(groups * states * self.state_bytes) if states > 1 else None

        def levels(states: int, below: Scratch | None) -> list[Launch]:
            run = _RUN if below else PLAIN_SUM_TERMS
            runs = ceil_div(states, run)
            above = scratch(runs)
            launch = Launch(
                kernel, (*shared, np.uint32(states), np.uint32(run), below, above), groups * runs
            )
            return [launch, *(levels(runs, above) if above else ())]

        if not tuning.is_large(grouping.tensors):
            return levels(members, None)
        sharing = _Sharing(grouping, tuning)
        defines = {**sharing.macros, "MODE": mode}
        above = scratch(sharing.parts)
        first = Launch(
            assemble("reduce_wide", desc.data_type, [self.file, "common/reduce_wide.cl"], defines),
            (*operands, above),
            sharing.work_items,
            tuning.tile_workers,
        )
        return [first, *(levels(sharing.parts, above) if above else ())]


class _Sharing:
    """How the wide level shares out the cells, so that the device is busy and few levels follow."""

    def __init__(self, grouping: Grouping, tuning: Tuning) -> None:
        across, workers = grouping.groups_are_adjacent, tuning.tile_workers
        groups, members = grouping.groups, grouping.members
        lanes = lanes_for(groups if across else members, grouping.tensors[0], tuning)
        slots, turns = (groups // lanes, members) if across else (groups, members // lanes)

        team = min(workers, power_of_two_from(turns // _TURNS))
        if across:
            abreast = min(_TEAMS_ABREAST, power_of_two_from(slots))
            wanted = power_of_two_from(max(tuning.busy_items / slots, turns / _MOST_TURNS))
            team = min(team, max(1, workers // abreast), wanted)
        # A worker adds its chunks plainly, which must stay within a long sum's tolerance.
        longest = min(_MOST_TURNS, max(PLAIN_SUM_TERMS, 2 * math.isqrt(members)))
        to_be_busy = min(tuning.busy_items // (slots * team), turns // (team * _TURNS * 2))
        bundles = ceil_div(slots * team, workers)
        if bundles * _RUN >= tuning.compute_units:
            to_be_busy = min(to_be_busy, _RUN)  # then one more level is enough
        self.parts = max(ceil_div(turns, team * longest), to_be_busy)
        self.work_items = bundles * workers * self.parts
        self.macros = grouping.macros(lanes, across) | {
            "LANES_ARE_GROUPS": int(across),
            "WORKERS": workers,
            "TEAM": team,
            "PARTS": self.parts,
            "UNROLL": 8 if turns > _RUN * team * self.parts else 4,
        }
