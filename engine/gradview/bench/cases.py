"""What is timed. Tensors are larger than any cache, but for those of the products."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from gradview.bench import jobs, moving_cases, networks
from gradview.bench.inference import Inference
from gradview.bench.jobs import Job
from gradview.bench.random_cases import random_jobs
from gradview.core.errors import InputError
from gradview.core.wording import quoted, sizes_text

# The planes, and the forward pass's side before and after.
_SQUARES = (
    ((16, 64), 128, 256),
    ((8, 256), 64, 256),
    ((8, 32), 360, 540),
    ((16, 64), 256, 128),
    ((8, 19), 64, 512),
)
_ODD_SQUARES = (
    ((15, 63), 127, 255),
    ((7, 255), 63, 257),
    ((7, 33), 359, 541),
    ((15, 63), 257, 127),
    ((7, 19), 65, 513),
)
_CUBES = (((32,), 64, 128), ((32,), 128, 64))
_FANS = (((8, 19), 1, 512), ((1, 1), 1, 512))
# One call takes 13 s on an H100, since all its threads race for one address.
_TOO_SLOW_IN_PYTORCH = ("1×1 1→512 linear", 16)
_MAPS = (16, 64, 256, 256)
_STEM = (64, 64, 112, 112)
_ACTIVATIONS = ("RELU", "LEAKY_RELU", "ELU", "SIGMOID", "TANH", "LINEAR")
_ELEMENT_WISE = ("ADD", "MULTIPLY", "DIVIDE", "MAX", "EXP", "LOG", "CLIP", "CLIP_GRAD")
_REDUCTIONS = ("SUM", "AVERAGE", "L2", "MAX", "ARGMAX", "LOG_SUM_EXP")
# ResNet-50 at batch 32: input channels, output channels, the input's side, the window, the stride.
_LAYERS = (
    (64, 64, 56, 3, 1),
    (128, 128, 28, 3, 1),
    (256, 256, 14, 3, 1),
    (512, 512, 7, 3, 1),
    (128, 128, 56, 3, 2),
    (64, 256, 56, 1, 1),
    (256, 64, 56, 1, 1),
    (512, 128, 28, 1, 1),
    (1024, 256, 14, 1, 1),
    (512, 2048, 7, 1, 1),
)
# As in a long training.
MANY_RUNS = 100_000
# No kernel was tuned on its shapes.
_PUBLISHED_SEED = 0


class Baseline(NamedTuple):
    """Our own work to set a case against, in place of PyTorch's."""

    name: str
    job: Job
    runs: int = 1


@dataclass(frozen=True)
class Benchmark:
    family: str
    label: str
    job: Job | networks.TrainingStep | Inference
    baseline: Baseline | None = None
    # What it is compiled for.
    runs: int = 1
    # Whether each launch is waited for, before the next is queued.
    waits: bool = False

    @property
    def name(self) -> str:
        return f"{self.family} {self.label}"


def cases_matching(words: str) -> list[Benchmark]:
    """Cases whose name has every word: a family's or a mode's whole name, or part of the sizes."""

    def has(case: Benchmark, word: str) -> bool:
        name = case.name.casefold()
        return word in (re.split(r"[ ,]", name) if word.isalpha() else name)

    # Keyboards lack the signs of the names.
    wanted = (
        re.sub(r"(?<=\d)x", "×", words.casefold()).replace("->", "→").replace("^3", "³").split()
    )
    if matching := [case for case in all_cases() if all(has(case, word) for word in wanted)]:
        return matching
    families = ", ".join(dict.fromkeys(case.family for case in all_cases()))
    raise InputError(f"no benchmark matches {quoted(words)}; give whole words, such as {families}")


@cache
def all_cases() -> tuple[Benchmark, ...]:
    by_memory = (*_resampling(), *_pointwise(), *_pooling(), *_reductions(), *_normalizations())
    in_both_types = (
        Benchmark(case.family, f"{case.label} f{bits}", case.job.in_type(f"FLOAT{bits}"))
        for case, bits in itertools.product(by_memory, (32, 16))
        if isinstance(case.job, Job) and (case.label, bits) != _TOO_SLOW_IN_PYTORCH
    )
    moving = (Benchmark(f, f"{label} f32", job) for f, label, job in moving_cases.labelled_jobs())
    products = (*_products(), *_half_products(), *_thin_products(), *_fusion())
    others = (*_launches(), *_growth(), *_training(), *random_cases(_PUBLISHED_SEED))
    return (*in_both_types, *moving, *products, *others)


def random_cases(seed: int) -> list[Benchmark]:
    drawn = dict(random_jobs(seed))
    return [Benchmark("Random", label, job, runs=MANY_RUNS) for label, job in drawn.items()]


def _resampling() -> Iterator[Benchmark]:
    families = {
        "ResampleGrad": _SQUARES,
        "ResampleGradOdd": _ODD_SQUARES,
        "ResampleGradNHWC": _SQUARES,
        "ResampleGradVolume": _CUBES,
        "ResampleGradFan": _FANS,
        "Resample": _SQUARES,
    }
    for family, shapes in families.items():
        name = "RESAMPLE1" if family == "Resample" else "RESAMPLE_GRAD"
        for (planes, before, after), mode in itertools.product(shapes, ("nearest", "linear")):
            axes = 4 - len(planes)
            job = jobs.resampling(name, planes, (before,) * axes, (after,) * axes, mode)
            job = job.channels_last() if family.endswith("NHWC") else job
            yield Benchmark(family, f"{sizes_text(planes)} {before}→{after} {mode}", job)


def _pointwise() -> Iterator[Benchmark]:
    yield Benchmark("ReluGrad", sizes_text(_MAPS), jobs.pointwise("ACTIVATION_RELU_GRAD", _MAPS))
    for name in _ACTIVATIONS:
        yield Benchmark("Activation", name.lower(), jobs.pointwise(f"ACTIVATION_{name}", _MAPS))
    for name in _ELEMENT_WISE:
        yield Benchmark("ElementWise", name.lower(), jobs.pointwise(f"ELEMENT_WISE_{name}", _MAPS))
    yield Benchmark("ElementWise", "add a bias", jobs.bias_addition(_MAPS))


def _pooling() -> Iterator[Benchmark]:
    windows = {"2×2/2": (2, 2, 0), "3×3/2": (3, 2, 1), "3×3/1": (3, 1, 1)}
    for family, suffix in (("Pooling", ""), ("PoolingGrad", "_GRAD")):
        for kind, (label, window) in itertools.product(("MAX", "AVERAGE"), windows.items()):
            job = jobs.pooling(f"{kind}_POOLING{suffix}", _STEM, *window)
            yield Benchmark(family, f"{kind.lower()} {label}", job)
        job = jobs.pooling(f"AVERAGE_POOLING{suffix}", (512, 2048, 7, 7), 7, 7)
        yield Benchmark(family, "average 7×7 whole", job)
    yield Benchmark("Pooling", "lp 2×2/2", jobs.pooling("LP_POOLING", _STEM, 2, 2))


def _reductions() -> Iterator[Benchmark]:
    wide, tall = (16384, 4096), (262144, 256)
    for family, axis in (("ReduceInner", 1), ("ReduceOuter", 0)):
        for function, sizes in (*((f, wide) for f in _REDUCTIONS), ("SUM", tall)):
            label = f"{function.lower()} {sizes_text(sizes)}"
            yield Benchmark(family, label, jobs.reduction(function, sizes, [axis]))
    yield Benchmark("ReduceInner", "sum 8×8388608", jobs.reduction("SUM", (8, 2**23), [1]))
    yield Benchmark("ReduceOuter", "sum per channel", jobs.reduction("SUM", _STEM, [0, 2, 3]))


def _normalizations() -> Iterator[Benchmark]:
    layers = {
        f"batch {sizes_text(_STEM)}": jobs.batch_normalization("BATCH_NORMALIZATION", _STEM),
        f"batch grad {sizes_text(_STEM)}": jobs.batch_normalization(
            "BATCH_NORMALIZATION_GRAD", _STEM
        ),
        f"instance {sizes_text(_STEM)}": jobs.instance_normalization(_STEM),
        "layer 65536×768": jobs.layer_normalization(65536, 768),
        "softmax 65536×1000": jobs.softmax(65536, 1000),
        "softmax 1024×50257": jobs.softmax(1024, 50257),
    }
    return (Benchmark("Normalization", label, job) for label, job in layers.items())


def _products() -> Iterator[Benchmark]:
    for side in (1024, 1536, 2048, 3000, 4096):
        yield Benchmark("Gemm", f"{side}³ f32", jobs.gemm(side, side, side))
    for layer in _LAYERS:
        yield Benchmark(
            "Convolution", f"{jobs.layer_label(*layer)} f32", jobs.convolution(32, *layer)
        )
    for name in ("LSTM", "GRU"):
        yield Benchmark(
            "Recurrent", f"{name.lower()} 128×64×512 f32", jobs.recurrent(name, 128, 64, 512)
        )


def _half_products() -> Iterator[Benchmark]:
    for side in (1536, 2560, 4096):
        yield Benchmark("GemmHalf", f"{side}³ f16", jobs.gemm(side, side, side).in_type("FLOAT16"))
    job = jobs.gemm(8192, 768, 3072, TransB="TRANSPOSE").in_type("FLOAT16")
    yield Benchmark("GemmHalf", "x @ W.T 8192×768×3072 f16", job)
    for batch, layer in (*((32, _LAYERS[n]) for n in (0, 2, 4, 7)), (1, (64, 64, 360, 3, 1))):
        job = jobs.convolution(batch, *layer).in_type("FLOAT16")
        yield Benchmark("ConvolutionHalf", f"{jobs.layer_label(*layer)} f16", job)


def _launches() -> Iterator[Benchmark]:
    job = jobs.resampling("RESAMPLE_GRAD", (1, 3), (32, 32), (64, 64), "nearest")
    for label, waits in (("queued", False), ("waited for", True)):
        yield Benchmark("Launch", f"resample grad 1×3 32→64, {label} f32", job, waits=waits)


def _thin_products() -> Iterator[Benchmark]:
    for label, transform in (("x @ W", "NONE"), ("x @ W.T", "TRANSPOSE")):
        job = jobs.gemm(1, 8192, 8192, TransB=transform)
        yield Benchmark("MatrixVector", f"{label} 8192×8192 f32", job)
    # MobileNetV2 at batch 32, and ConvNeXt's window.
    for channels, side, window, stride in ((144, 56, 3, 1), (96, 112, 3, 2), (384, 14, 7, 1)):
        label = jobs.layer_label(channels, channels, side, window, stride)
        yield Benchmark(
            "Depthwise", f"{label} f32", jobs.depthwise(32, channels, side, window, stride)
        )
    for layer in (_LAYERS[0], _LAYERS[2], _LAYERS[4], _LAYERS[6], (3, 16, 128, 3, 1)):
        yield Benchmark(
            "WeightGradient", f"{jobs.layer_label(*layer)} f32", jobs.weight_gradient(32, *layer)
        )


def _training() -> Iterator[Benchmark]:
    steps = {
        "upscaler small": networks.upscaler(8, 32, 16),
        "upscaler large": networks.upscaler(16, 48, 64),
        "unet small": networks.u_net(4, 32, 8),
        "unet large": networks.u_net(8, 128, 32),
        "transformer small": networks.transformer_block(4, 32, 64, 4),
        "transformer large": networks.transformer_block(8, 256, 512, 8),
    }
    return (
        Benchmark("Training", f"{label} f32", step, runs=MANY_RUNS) for label, step in steps.items()
    )


def _fusion() -> Iterator[Benchmark]:
    for layer in (_LAYERS[0], _LAYERS[2], _LAYERS[5]):
        fused, apart = (jobs.convolution_with_relu(32, *layer, is_fused=f) for f in (True, False))
        yield Benchmark(
            "Fusion", f"{jobs.layer_label(*layer)} f32", fused, Baseline("unfused", apart)
        )


def _growth() -> Iterator[Benchmark]:
    """Each grows along the axis where a poor algorithm would show: its sums, if it has any."""
    makers: dict[str, Callable[[int], Job]] = {
        "resample grad, rows": lambda n: jobs.resampling(
            "RESAMPLE_GRAD", (8, 32), (128 * n, 128), (256 * n, 256), "linear"
        ),
        "resample grad, taps": lambda n: jobs.resampling(
            "RESAMPLE_GRAD", (8, 32), (1, 1), (256 * n, 256), "linear"
        ),
        "relu grad": lambda n: jobs.pointwise("ACTIVATION_RELU_GRAD", (8, 16, 256 * n, 256)),
        "max pooling grad": lambda n: jobs.pooling("MAX_POOLING_GRAD", (8, 16, 256 * n, 256), 3, 2),
        "sum": lambda n: jobs.reduction("SUM", (256, 2**16 * n), [1]),
        "layer normalization": lambda n: jobs.layer_normalization(256, 2**15 * n),
        "cumulative product": lambda n: jobs.cumulative_product(1024, 2**13 * n),
        "gemm, depth": lambda n: jobs.gemm(1024, 1024 * n, 1024),
        "convolution, channels": lambda n: jobs.convolution(32, 32 * n, 128, 28, 3),
        "lstm, steps": lambda n: jobs.recurrent("LSTM", 16 * n, 64, 256),
    }
    for label, make in makers.items():
        yield Benchmark("Growth", f"{label} ×10 f32", make(10), Baseline("ten tenths", make(1), 10))
