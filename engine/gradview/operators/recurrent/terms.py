"""The cells that can reach a state of a recurrent layer."""

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.terms import Cells, Read, read_along


def recurrent_terms(desc: OperatorDesc, direction: str, output: str, cells: Cells) -> list[Read]:
    """All of its direction's parameters, and its own sequence up to its step.

    That is too many for a first step, which has not mixed the units yet.
    """
    time, way, sequence, _ = cells
    first = np.zeros_like(time)
    # The cell of each tensor that a state has to itself, and the axes that it reads whole.
    places = {
        "InputTensor": ((first, first, sequence, first), (1, 3)),
        "SequenceLengthsTensor": ((first, first, first, sequence), ()),
        **dict.fromkeys(("WeightTensor", "RecurrenceTensor"), ((first, way, first, first), (2, 3))),
        **dict.fromkeys(("BiasTensor", "PeepholeTensor"), ((first, first, way, first), (3,))),
        **dict.fromkeys(
            ("HiddenInitTensor", "CellMemInitTensor"), ((first, way, sequence, first), (3,))
        ),
    }
    x, *others = (
        read_along(name, tensor.Sizes, *places[name])._replace(is_exact=False)
        for name, tensor in desc.inputs.items()
    )
    if output == "OutputSequenceTensor":
        step = np.where((way == 1) | (direction == "BACKWARD"), -1, 1)[:, None]
        x = x._replace(used=step * (time[:, None] - x.cells[1]) >= 0)
    return [x, *others]
