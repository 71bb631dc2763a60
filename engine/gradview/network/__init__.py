"""A chain of layers whose forward and backward passes are lists of the engine's own operators."""

from gradview.network.layers import (
    AveragePooling,
    Convolution,
    Dense,
    MaxPooling,
    Relu,
    Resample,
    Sigmoid,
    Skip,
    Tanh,
)
from gradview.network.network import Network

__all__ = [
    "AveragePooling",
    "Convolution",
    "Dense",
    "MaxPooling",
    "Network",
    "Relu",
    "Resample",
    "Sigmoid",
    "Skip",
    "Tanh",
]
