"""Shapes that nobody chose: seeded draws for each family, from the ranges of real networks."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from gradview.bench import jobs, moving_cases
from gradview.bench.jobs import Job
from gradview.core.tensor import Sizes
from gradview.core.wording import sizes_text

T = TypeVar("T")
_PER_FAMILY = 4
_SHARE_IN_FLOAT16 = 0.25
_BATCHES = (1, 1, 2, 4, 8, 16, 32, 64)
# Of ResNets, MobileNets, EfficientNets and U-Nets, and then of transformers.
_CHANNELS = (16, 24, 32, 40, 48, 64, 80, 96, 112, 128, 144, 192, 256, 320, 384, 512, 672, 960, 1024)
_WIDTHS = (128, 256, 384, 512, 768, 1000, 1024, 1280, 1536, 2048, 3072, 4096)
_MOST_CELLS = 2**25
# Deeper layers have smaller maps and more channels.
_MOST_SIDE_TIMES_CHANNELS = 8192


class _Draw:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def one_of(self, *choices: T) -> T:
        return choices[self._rng.integers(len(choices))]

    def between(self, least: int, most: int) -> int:
        """Small and large are equally likely."""
        return round(math.exp(self._rng.uniform(math.log(least), math.log(most))))

    def maps(self) -> Sizes:
        side = self.between(7, 256)
        channels = self.one_of(*(c for c in _CHANNELS if c * side <= _MOST_SIDE_TIMES_CHANNELS))
        batch = self.one_of(*(n for n in _BATCHES if n * channels * side**2 <= _MOST_CELLS))
        return batch, channels, side, side

    def rows(self) -> tuple[int, int]:
        return self.between(16, 8192), self.one_of(*_WIDTHS)

    def layer(self) -> Sizes:
        """The batch, input and output channels, the side, the window and the stride."""
        batch, inputs, side, _ = self.maps()
        outputs = self.one_of(*(c for c in _CHANNELS if inputs / 4 <= c <= 2 * inputs))
        if self.one_of(True, *[False] * 5):  # a first layer
            return (
                batch,
                3,
                min(outputs, 64),
                max(side, 32),
                self.one_of(3, 5, 7),
                self.one_of(1, 2),
            )
        return batch, inputs, outputs, side, self.one_of(1, 3, 3), self.one_of(1, 1, 1, 2)


def _layer(make: Callable[..., Job]) -> Callable[[_Draw], tuple[str, Job]]:
    def drawn(draw: _Draw) -> tuple[str, Job]:
        batch, *layer = draw.layer()
        return f"{jobs.layer_label(*layer)} ×{batch}", make(batch, *layer)

    return drawn


def _linear(draw: _Draw) -> tuple[str, Job]:
    rows, depth, columns = draw.between(1, 8192), draw.one_of(*_WIDTHS), draw.one_of(10, *_WIDTHS)
    label, (m, k, n), fields = draw.one_of(
        ("x @ W.T", (rows, depth, columns), {"TransB": "TRANSPOSE"}),
        ("x @ W", (rows, depth, columns), {}),
        ("dy.T @ x", (columns, rows, depth), {"TransA": "TRANSPOSE"}),
    )
    return f"{label} {m}×{k}×{n}", jobs.gemm(m, k, n, **fields)


def _attention(draw: _Draw) -> tuple[str, Job]:
    heads, tokens, width = draw.between(4, 96), draw.between(16, 512), draw.one_of(32, 64, 128)
    label, (m, k, n), fields = draw.one_of(
        ("q @ k.T", (tokens, width, tokens), {"TransB": "TRANSPOSE"}),
        ("p @ v", (tokens, tokens, width), {}),
    )
    return f"{label} {m}×{k}×{n} ×{heads}", jobs.gemm(m, k, n, batch=(heads,), **fields)


def _depthwise(draw: _Draw) -> tuple[str, Job]:
    (batch, channels, side, _), steps = draw.maps(), (draw.one_of(3, 3, 5, 7), draw.one_of(1, 1, 2))
    label = jobs.layer_label(channels, channels, side, *steps)
    return f"{label} ×{batch}", jobs.depthwise(batch, channels, side, *steps)


def _on_maps(**makers: Callable[[Sizes], Job]) -> Callable[[_Draw], tuple[str, Job]]:
    def drawn(draw: _Draw) -> tuple[str, Job]:
        name, sizes = draw.one_of(*makers), draw.maps()
        return f"{name.replace('_', ' ')} {sizes_text(sizes)}", makers[name](sizes)

    return drawn


def _on_rows(**makers: Callable[[int, int], Job]) -> Callable[[_Draw], tuple[str, Job]]:
    def drawn(draw: _Draw) -> tuple[str, Job]:
        name, sizes = draw.one_of(*makers), draw.rows()
        return f"{name.replace('_', ' ')} {sizes_text(sizes)}", makers[name](*sizes)

    return drawn


def _pooling(draw: _Draw) -> tuple[str, Job]:
    sizes, kind, suffix = draw.maps(), draw.one_of("MAX", "AVERAGE"), draw.one_of("", "_GRAD")
    window: Sequence[int] = draw.one_of((2, 2, 0), (3, 2, 1), (3, 1, 1))
    label = f"{kind}{suffix} {window[0]}×{window[0]}/{window[1]}".lower().replace("_", " ")
    return f"{label} {sizes_text(sizes)}", jobs.pooling(f"{kind}_POOLING{suffix}", sizes, *window)


def _resampling(draw: _Draw) -> tuple[str, Job]:
    (*planes, large, _), mode = draw.maps(), draw.one_of("nearest", "linear")
    small = max(2, round(large / draw.one_of(1.5, 2, 2, 4)))
    before, after = draw.one_of((small, large), (small, large), (large, small))
    label, name = draw.one_of(("forward", "RESAMPLE1"), ("grad", "RESAMPLE_GRAD"))
    job = jobs.resampling(name, tuple(planes), (before,) * 2, (after,) * 2, mode)
    return f"{label} {sizes_text(planes)} {before}→{after} {mode}", job


_FAMILIES: dict[str, Callable[[_Draw], tuple[str, Job]]] = {
    "linear": _linear,
    "attention": _attention,
    "convolution": _layer(jobs.convolution),
    "input gradient": _layer(jobs.input_gradient),
    "weight gradient": _layer(jobs.weight_gradient),
    "depthwise": _depthwise,
    "pooling": _pooling,
    "resampling": _resampling,
    "element-wise": _on_maps(
        add=lambda sizes: jobs.pointwise("ELEMENT_WISE_ADD", sizes),
        add_a_bias=jobs.bias_addition,
        gelu=lambda sizes: jobs.pointwise("ACTIVATION_GELU", sizes),
        relu_grad=lambda sizes: jobs.pointwise("ACTIVATION_RELU_GRAD", sizes),
    ),
    "of maps": _on_maps(
        sum_per_channel=lambda sizes: jobs.reduction("SUM", sizes, [0, 2, 3]),
        mean_per_plane=lambda sizes: jobs.reduction("AVERAGE", sizes, [2, 3]),
        batch_norm=lambda sizes: jobs.batch_normalization("BATCH_NORMALIZATION", sizes),
        batch_training=lambda sizes: moving_cases.batch_training("", sizes),
        batch_training_grad=lambda sizes: moving_cases.batch_training("_GRAD", sizes),
        instance_norm=jobs.instance_normalization,
    ),
    "of rows": _on_rows(
        softmax=jobs.softmax,
        layer_norm=jobs.layer_normalization,
        sum_of_rows=lambda *sizes: jobs.reduction("SUM", sizes, [0]),
        argmax=lambda *sizes: jobs.reduction("ARGMAX", sizes, [1]),
        running_sum=lambda *sizes: moving_cases.running("CUMULATIVE_SUMMATION", sizes, 1),
        embedding=lambda tokens, width: moving_cases.embedding(tokens, 4096, width),
    ),
    "movement": _on_maps(
        join=moving_cases.joining,
        crop=lambda sizes: moving_cases.slicing(sizes, 1, 1),
        pad=lambda sizes: moving_cases.padding(sizes, 1, "REFLECTION"),
        depth_to_space=moving_cases.pixel_shuffle,
        transpose=lambda sizes: moving_cases.transposing((*sizes[:2], sizes[2] * sizes[3])),
    ),
}


def random_jobs(seed: int) -> Iterator[tuple[str, Job]]:
    """Each with its label."""
    for number, (family, make) in enumerate(_FAMILIES.items()):
        rng = np.random.default_rng([seed, number])
        for _ in range(_PER_FAMILY):
            label, job = make(_Draw(rng))
            bits = 16 if rng.random() < _SHARE_IN_FLOAT16 else 32
            yield f"{family}, {label} f{bits}", job.in_type(f"FLOAT{bits}")
