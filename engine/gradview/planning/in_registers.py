"""Plans the kernels of common/in_registers.cl, which keep a whole group in a team's registers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gradview.core.launch import Argument, Launch, ceil_div, power_of_two_from
from gradview.core.tuning import Tuning
from gradview.planning.chunks import lanes_for
from gradview.planning.groups import Grouping
from gradview.planning.layout import layouts
from gradview.planning.source import assemble

# Scratch memory for each of such short groups would outweigh the tensors, so they are always held.
_SHORT_GROUP = 3
_CELLS_PER_WORKER = 32


def launch_in_registers(
    name: str,
    file: str,
    defines: Mapping[str, int | str],
    grouping: Grouping,
    arguments: Sequence[Argument],
    tuning: Tuning,
) -> Launch | None:
    """None where several passes suit better."""
    x, members = grouping.tensors[0], grouping.members
    shape: dict[str, int | str] = {}
    if members <= _SHORT_GROUP:
        team, held, workers = 1, _SHORT_GROUP, tuning.work_group_size
    elif tuning.is_large(grouping.tensors) and not grouping.groups_are_adjacent:
        lanes, workers = lanes_for(members, x, tuning), tuning.tile_workers
        team = min(workers, power_of_two_from(members / _CELLS_PER_WORKER))
        held = ceil_div(members, team * lanes)
        # A worker adds its chunks plainly, which must stay within a long sum's tolerance.
        if held * lanes > tuning.held_cells or held > 3 * math.sqrt(members):
            return None
        shape = grouping.macros(lanes)
    else:
        return None
    sizes = {"WORKERS": workers, "TEAM": team, "HELD": held}
    kernel = assemble(name, x.DataType, [file], {**defines, **shape, **sizes})
    counts = np.uint32(grouping.groups), np.uint32(members)
    places = layouts(*grouping.shapes)
    return Launch(kernel, (*arguments, places, *counts), grouping.groups * team, workers)
