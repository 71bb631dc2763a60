"""The tasks: what each learns from, its network, and the baseline to beat."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gradview.calls import resample
from gradview.core.tensor import Array, Sizes
from gradview.core.tuning import expecting
from gradview.network import Network
from gradview.network.layers import Convolution, Layer, Relu, Resample
from gradview.runtime.device import Device
from gradview.training.pictures import PATCH_SIDE, Picture, corners_within
from gradview.training.scenes import SAMPLES_A_SIDE, rendered

# No convolution is padded, so each network's output lacks this many pixels at every edge.
TRIMMED = 4
NOISE = 0.1
# Not a run's own number, so that a longer run begins with the same bits as a shorter one.
_USUAL_STEPS = 1000
_TRAINING_SCENE_SIDE, _UNSEEN_SCENE_SIDE = 256, 128


class Pair(NamedTuple):
    spoilt: Array
    clean: Array


class Split(NamedTuple):
    """Patches are cut from `training`, at `corners` of its clean picture."""

    training: Pair
    corners: Array
    patch_side: int
    is_trained_on: Array
    held_out: Pair


class Task(ABC):
    """Its network gives a correction, which is added to a first guess. Pictures are C×H×W."""

    # The result has this many times the input's height and width.
    scale = 1
    # Patches in a step.
    batch = 4
    # Inputs and targets are multiplied by it. He-normal weights expect inputs with a spread of
    # about 1, and a photograph's is about 1/4.
    factor = 4
    learns_from_picture: bool
    input_name: str
    original_name = "the right answer"
    held_out_name: str
    baseline_name: str
    result_name: str

    @property
    @abstractmethod
    def explanation(self) -> str: ...

    def channels(self, picture: Array) -> int:
        """How many of the picture's channels the network sees at once."""
        return len(picture)

    @abstractmethod
    def layers(self, channels: int) -> list[Layer]: ...

    @abstractmethod
    def split(self, picture: Picture, rng: np.random.Generator) -> Split: ...

    def network(self, sizes: Sizes, seed: int, device: Device) -> Network:
        layers = self.layers(sizes[1])
        with expecting(_USUAL_STEPS):
            network = Network(layers, sizes, input_gradient=False, seed=seed, device=device)
        # A small last layer starts the network close to its first guess.
        last = f"w{len(layers)}"
        network.write(last, network.read(last) / 10)
        return network

    def first_guess(self, spoilt: Array, device: Device) -> Array:
        return spoilt

    @abstractmethod
    def baseline(self, pair: Pair, device: Device) -> Array: ...


class _Restoring(Task):
    """It spoils the picture, and learns from the border to undo that."""

    learns_from_picture = True
    aim: str
    held_out_name = "the middle of the picture"

    @property
    def explanation(self) -> str:
        return (
            f"The network learns to {self.aim}. It trains on small patches from the border, "
            "and is tested on the middle, which it never trains on."
        )

    @abstractmethod
    def spoil(self, clean: Array, rng: np.random.Generator) -> Array: ...

    def split(self, picture: Picture, rng: np.random.Generator) -> Split:
        spoilt = self.spoil(picture.values, rng)
        is_trained_on = np.ones(picture.values.shape[1:], bool)
        is_trained_on[picture.held_out] = False
        # The middle is cut out first, so that no method reads a training pixel around it.
        middle = (slice(s.start // self.scale, s.stop // self.scale) for s in picture.held_out)
        return Split(
            Pair(spoilt, picture.values),
            picture.patch_corners(),
            picture.patch_side,
            is_trained_on,
            Pair(spoilt[:, *middle], picture.middle),
        )


class Upscale(_Restoring):
    scale = 2
    input_name = "at half size"
    aim = "double a picture's size without blurring it"
    baseline_name = "bilinear upscaling"
    result_name = "upscaled"

    def channels(self, picture: Array) -> int:
        return 1  # an edge is sharpened alike in every colour

    def layers(self, channels: int) -> list[Layer]:
        last = Convolution(channels=channels, padding=0)
        return [*_hidden(8), Resample(scale=2), *_hidden(8), last]

    def spoil(self, clean: Array, rng: np.random.Generator) -> Array:
        channels, height, width = clean.shape
        return np.asarray(clean.reshape(channels, height // 2, 2, width // 2, 2).mean(axis=(2, 4)))

    def first_guess(self, spoilt: Array, device: Device) -> Array:
        return resample(spoilt, [2 * size for size in spoilt.shape[1:]], device=device)

    def baseline(self, pair: Pair, device: Device) -> Array:
        return self.first_guess(pair.spoilt, device)


class Denoise(_Restoring):
    input_name = "with random noise"
    aim = "remove the noise from a picture"
    baseline_name = "3×3 mean filter"
    result_name = "denoised"

    def layers(self, channels: int) -> list[Layer]:
        return [*_hidden(8) * 3, Convolution(channels=channels, padding=0)]

    def spoil(self, clean: Array, rng: np.random.Generator) -> Array:
        return np.asarray(clean + NOISE * rng.standard_normal(clean.shape, np.float32)).clip(0, 1)

    def baseline(self, pair: Pair, device: Device) -> Array:
        return np.asarray(_windows(pair.spoilt).mean(axis=(3, 4)))


class Antialias(Task):
    batch = 12
    factor = 16  # what its filters see are the differences between neighbours, which are small
    learns_from_picture = False
    input_name = "one sample per pixel"
    original_name = f"{SAMPLES_A_SIDE**2} samples per pixel"
    held_out_name = "a scene that the network never trains on"
    baseline_name = "best 3×3 filter"
    result_name = "antialiased"
    explanation = (
        "The network learns to smooth jagged edges, which is called antialiasing. Edges are "
        "jagged if each pixel takes its colour from a single point of the scene, or sample."
    )

    def channels(self, picture: Array) -> int:
        return 1  # an edge covers the same share of a pixel in every colour

    def layers(self, channels: int) -> list[Layer]:
        return [*_hidden(12) * 3, Convolution(channels=channels, padding=0)]

    def network(self, sizes: Sizes, seed: int, device: Device) -> Network:
        network = super().network(sizes, seed, device)
        # Filters that sum to 0 answer only to edges, and nothing else needs correcting.
        first = network.read("w1")
        network.write("w1", first - first.mean(axis=(2, 3), keepdims=True))
        return network

    def split(self, picture: Picture, rng: np.random.Generator) -> Split:
        sides = (_TRAINING_SCENE_SIDE, _UNSEEN_SCENE_SIDE)
        training, unseen = (Pair(*rendered(side, rng)) for side in sides)
        sizes = training.clean.shape[1:]
        everywhere = np.ones(sizes, bool)
        return Split(training, corners_within(sizes, PATCH_SIDE), PATCH_SIDE, everywhere, unseen)

    def baseline(self, pair: Pair, device: Device) -> Array:
        """Least squares on the very scene that scores it, so no 3×3 filter scores higher."""
        taps = _windows(pair.spoilt).reshape(-1, 9).astype(float)
        weights = np.linalg.solve(taps.T @ taps, taps.T @ pair.clean.ravel())
        return np.asarray(taps @ weights).reshape(pair.clean.shape).clip(0, 1)


TASKS: dict[str, Task] = {"upscale": Upscale(), "denoise": Denoise(), "antialias": Antialias()}


def with_border(picture: Array, width: int) -> Array:
    """Repeats the outermost pixels, as resampling does."""
    return np.pad(picture, [(0, 0), (width, width), (width, width)], mode="edge")


def _hidden(channels: int) -> list[Layer]:
    return [Convolution(channels=channels, padding=0), Relu()]


def _windows(picture: Array) -> Array:
    return sliding_window_view(with_border(picture, 1), (3, 3), axis=(1, 2))
