"""The tables of resampling/taps.cl: the sources and weights that each target index gathers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array
from gradview.operators.resampling.axis_map import AxisMap


@dataclass(frozen=True)
class Tables:
    """`taps` holds the Taps structs of all tabled axes, end to end."""

    taps: Array
    weights: Array
    starts: list[int]

    @property
    def most_taps(self) -> int:
        return int(self.taps[:, 1].max())


def tabulate(axes: Sequence[AxisMap], transposed: bool) -> Tables:
    taps: list[Array] = []
    weights, starts = [np.ones(1)], []  # untouched axes use this first weight
    for axis in axes:
        outputs, inputs, link_weights = axis.links
        targets, sources = (inputs, outputs) if transposed else (outputs, inputs)
        # Positions only grow along an axis, so each target's sources are consecutive.
        order = np.argsort(targets, kind="stable")
        counts = np.bincount(targets, minlength=axis.input_size if transposed else 0)
        first_link = np.cumsum(counts) - counts
        first_source = sources[order].take(first_link, mode="clip")
        starts.append(sum(map(len, taps)))
        taps.append(np.stack([first_source, counts, first_link + sum(map(len, weights))], axis=1))
        weights.append(link_weights[order])
    # OpenCL has no empty buffers.
    all_taps = np.concatenate(taps) if taps else np.zeros((1, 3))
    # A weight that underflowed to zero would turn an infinite value into NaN.
    all_weights = np.maximum(np.concatenate(weights), np.finfo(np.float32).tiny)
    return Tables(all_taps.astype(np.uint32), all_weights.astype(np.float32), starts)
