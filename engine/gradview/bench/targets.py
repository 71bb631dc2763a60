"""The speeds that gradview aims for, and whether a run reaches them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

from gradview.bench.cases import cases_matching
from gradview.bench.moving_cases import FAMILIES
from gradview.bench.runner import Result

_OTHER_GRADIENTS = ("ResampleGradOdd", "ResampleGradNHWC", "ResampleGradVolume", "ResampleGradFan")
# Ten times the work may take this many times as long: the smaller size gains from the caches.
_LONGEST_GROWTH = 13


@dataclass(frozen=True)
class _Measure:
    wording: str
    field: str
    summary: Callable[[Iterable[float]], float]


_MEAN_OF_COPY = _Measure("of copy, geometric mean", "share_of_copy", geometric_mean)
_LEAST_OF_COPY = _Measure("of copy, worst case", "share_of_copy", min)
_MEAN_OF_PEER = _Measure("of PyTorch's speed, geometric mean", "speedup", geometric_mean)
_LEAST_OF_PEER = _Measure("of PyTorch's speed, worst case", "speedup", min)
_AGAINST_UNFUSED = _Measure("of the unfused speed, worst case", "speedup", min)
_AGAINST_A_TENTH = _Measure("of the speed at a tenth of the size, worst case", "speedup", min)

_NEVER_SLOWER = [(family, _LEAST_OF_PEER, 1) for family in ("ResampleGrad", *_OTHER_GRADIENTS)]
_GROWTH = ("Growth", _AGAINST_A_TENTH, 10 / _LONGEST_GROWTH)
_WHOLE_AND_THIN = ("Training", "MatrixVector", "Depthwise", "WeightGradient")
_ON_A_GPU = (
    ("ResampleGrad", _MEAN_OF_COPY, 0.85),
    ("ResampleGrad", _LEAST_OF_COPY, 0.6),
    *_NEVER_SLOWER,
    *((family, _MEAN_OF_COPY, 0.8) for family in ("ResampleGradOdd", "ResampleGradNHWC")),
    ("Resample", _MEAN_OF_COPY, 0.8),
    *(
        (f"{family} {precision}", _MEAN_OF_COPY, 0.95)
        for family in ("ReluGrad", "Activation", "ElementWise")
        for precision in ("f32", "f16")
    ),
    *(
        (family, _MEAN_OF_PEER, 1)
        for family in ("Pooling", "PoolingGrad", "ReduceInner", "ReduceOuter", "Normalization")
    ),
    ("Gemm", _LEAST_OF_PEER, 0.7),
    ("Convolution", _LEAST_OF_PEER, 0.6),
    ("Recurrent", _LEAST_OF_PEER, 0.5),
    ("Fusion", _AGAINST_UNFUSED, 1),
    _GROWTH,
    *((family, _LEAST_OF_PEER, 0.8) for family in _WHOLE_AND_THIN),
    *((family, _LEAST_OF_PEER, 0.5) for family in ("GemmHalf", "ConvolutionHalf")),
    *((family, _MEAN_OF_PEER, 0.9) for family in FAMILIES),
    ("Launch", _LEAST_OF_PEER, 1),
    ("Random", _LEAST_OF_PEER, 0.4),
)
_ON_A_CPU = (
    ("ResampleGrad", _MEAN_OF_PEER, 3),
    *_NEVER_SLOWER,
    *(
        (family, _MEAN_OF_PEER, 0.8)
        for family in (
            "ReluGrad",
            "Activation",
            "ElementWise",
            "PoolingGrad",
            "Normalization",
            "Gemm",
        )
    ),
    _GROWTH,
    *((family, _LEAST_OF_PEER, 0.6) for family in _WHOLE_AND_THIN),
    *((family, _MEAN_OF_PEER, 0.6) for family in FAMILIES),
)


@dataclass(frozen=True)
class Target:
    cases: str
    measure: str
    goal: float
    measured: float

    @property
    def is_met(self) -> bool:
        return self.measured >= self.goal


def targets_of(results: Sequence[Result], is_gpu: bool) -> list[Target]:
    """Those for which the run has every case."""
    by_name, targets = {result.name: result for result in results}, []
    for cases, measure, goal in _ON_A_GPU if is_gpu else _ON_A_CPU:
        family = cases.split()[0]
        names = [case.name for case in cases_matching(cases) if case.family == family]
        values: list[Any] = [getattr(by_name.get(name), measure.field, None) for name in names]
        if all(values):
            targets.append(Target(cases, measure.wording, goal, measure.summary(values)))
    return targets
