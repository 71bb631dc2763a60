"""One kind of work at sizes from tiny to large, for plotting time against size."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from gradview.bench import jobs, numpy_calls
from gradview.bench.jobs import Job
from gradview.core.tensor import Array, Sizes

_CELLS = [4**power for power in range(4, 14)]
_LARGEST_SIDE = 128


@dataclass(frozen=True)
class SizeSeries:
    summary: str
    # What a size counts.
    unit: str
    sizes: Sequence[int]
    job: Callable[[int], Job]
    # Takes the inputs in field order, and returns the first output.
    in_numpy: Callable[..., Array]

    @property
    def numpy_source(self) -> str:
        return inspect.getsource(self.in_numpy)


def _planes(cells: int) -> Sizes:
    side = min(math.isqrt(cells), _LARGEST_SIDE)
    return (1, cells // side**2, side, side)


def _rows(cells: int) -> tuple[int, int]:
    columns = min(math.isqrt(cells), 1024)
    return cells // columns, columns


def _resample_grad(cells: int) -> Job:
    *planes, side, _ = _planes(cells)
    return jobs.resampling("RESAMPLE_GRAD", tuple(planes), (side // 2,) * 2, (side,) * 2, "linear")


SIZE_SERIES = {
    "ResampleGrad": SizeSeries(
        "The gradient of doubling each plane's sides, in linear mode.",
        "cells of dY",
        _CELLS,
        _resample_grad,
        numpy_calls.resample_grad,
    ),
    "ReluGrad": SizeSeries(
        "One comparison for each cell.",
        "cells",
        _CELLS,
        lambda cells: jobs.pointwise("ACTIVATION_RELU_GRAD", _planes(cells)),
        numpy_calls.relu_grad,
    ),
    "Sum": SizeSeries(
        "The sum of each row.",
        "input cells",
        _CELLS,
        lambda cells: jobs.reduction("SUM", _rows(cells), [1]),
        numpy_calls.row_sums,
    ),
    "Softmax": SizeSeries(
        "Softmax along each row.",
        "cells",
        _CELLS,
        lambda cells: jobs.softmax(*_rows(cells)),
        numpy_calls.softmax,
    ),
    "Max pooling": SizeSeries(
        "The largest cell of each 2×2 window.",
        "input cells",
        _CELLS,
        lambda cells: jobs.pooling("MAX_POOLING", _planes(cells), 2, 2),
        numpy_calls.max_pooling,
    ),
    "GEMM": SizeSeries(
        "The product of two square matrices.",
        "rows",
        [2**power for power in range(3, 13)],
        lambda side: jobs.gemm(side, side, side),
        numpy_calls.gemm,
    ),
    "Convolution": SizeSeries(
        "3×3 filters on a batch of eight 28×28 maps, with as many channels out as in.",
        "channels",
        [2**power for power in range(10)],
        lambda channels: jobs.convolution(8, channels, channels, 28, 3),
        numpy_calls.convolution,
    ),
    "LSTM": SizeSeries(
        "32 steps of 32 sequences, with as many features as units.",
        "units",
        [2**power for power in range(2, 11)],
        partial(jobs.recurrent, "LSTM", 32, 32),
        numpy_calls.lstm,
    ),
}
