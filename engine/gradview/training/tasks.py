"""The two tasks: how each spoils a picture, its network, and the baseline to beat."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gradview.calls import resample
from gradview.core.tensor import Array
from gradview.network.layers import Convolution, Layer, Relu, Resample
from gradview.runtime.device import Device

# No convolution is padded, so each network's output lacks this many pixels at every edge.
TRIMMED = 4
NOISE = 0.1
_HIDDEN = (Convolution(channels=8, padding=0), Relu())


class Task(ABC):
    """Its network gives a correction, which is added to a first guess. Pictures are C×H×W."""

    # The result has this many times the input's height and width.
    scale: int
    input_name: str
    guess_name: str
    baseline_name: str

    @abstractmethod
    def channels(self, picture: Array) -> int:
        """How many of the picture's channels the network sees at once."""

    @abstractmethod
    def layers(self, channels: int) -> list[Layer]: ...

    @abstractmethod
    def spoil(self, clean: Array, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def first_guess(self, spoilt: Array, device: Device) -> Array: ...

    @abstractmethod
    def baseline(self, spoilt: Array, device: Device) -> Array: ...


class Upscale(Task):
    scale = 2
    input_name = "half size"
    guess_name = "the bilinear picture"
    baseline_name = "bilinear upscaling"

    def channels(self, picture: Array) -> int:
        return 1  # an edge is sharpened alike in every colour

    def layers(self, channels: int) -> list[Layer]:
        return [*_HIDDEN, Resample(scale=2), *_HIDDEN, Convolution(channels=channels, padding=0)]

    def spoil(self, clean: Array, rng: np.random.Generator) -> Array:
        channels, height, width = clean.shape
        return np.asarray(clean.reshape(channels, height // 2, 2, width // 2, 2).mean(axis=(2, 4)))

    def first_guess(self, spoilt: Array, device: Device) -> Array:
        return resample(spoilt, [2 * size for size in spoilt.shape[1:]], device=device)

    baseline = first_guess


class Denoise(Task):
    scale = 1
    input_name = f"noise of σ = {NOISE}"  # noqa: RUF001
    guess_name = "the noisy picture"
    baseline_name = "3×3 mean filter"

    def channels(self, picture: Array) -> int:
        return len(picture)

    def layers(self, channels: int) -> list[Layer]:
        return [*_HIDDEN * 3, Convolution(channels=channels, padding=0)]

    def spoil(self, clean: Array, rng: np.random.Generator) -> Array:
        return np.asarray(clean + NOISE * rng.standard_normal(clean.shape, np.float32)).clip(0, 1)

    def first_guess(self, spoilt: Array, device: Device) -> Array:
        return spoilt

    def baseline(self, spoilt: Array, device: Device) -> Array:
        windows = sliding_window_view(with_border(spoilt, 1), (3, 3), axis=(1, 2))
        return np.asarray(windows.mean(axis=(3, 4)))


TASKS: dict[str, Task] = {"upscale": Upscale(), "denoise": Denoise()}


def with_border(picture: Array, width: int) -> Array:
    """Repeats the outermost pixels, as resampling does."""
    return np.pad(picture, [(0, 0), (width, width), (width, width)], mode="edge")
