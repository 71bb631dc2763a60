"""What the parent and the child process say to each other."""

from dataclasses import dataclass
from typing import NamedTuple

from gradview.core.tensor import Array, TensorDesc

# The child writes this line to its log before and after the first run of a job.
LOG_MARK = b"\x00gradview\x00\n"
BUILD_LIMIT_S = 60.0


class Poison(NamedTuple):
    """The bytes that fill the outputs with their guard zones, and the inputs' guard zones."""

    outputs: int
    around_inputs: int


# 0xFF is NaN in both float types. 0x45 is a modest number, which an addition visibly changes.
POISONS = (Poison(0xFF, 0xFF), Poison(0x45, 0xFF), Poison(0xFF, 0x45))


@dataclass(frozen=True)
class KernelJob:
    text: str
    slots: list[str]
    tensors: dict[str, TensorDesc]
    inputs: dict[str, Array]
    """The bytes of each input's buffer."""
    global_size: tuple[int, ...] | None
    local_size: tuple[int, ...] | None
    time_limit_s: float
    runs: int = 2 * len(POISONS)
    guarded: bool = True
    timed: bool = False


@dataclass(frozen=True)
class Stray:
    """Writes where there should be none. `offsets` count elements from the tensor's start."""

    tensor: str
    place: str  # "before", "after", "between" or "inside"
    count: int
    offsets: tuple[int, int]


@dataclass(frozen=True)
class Run:
    poison: Poison
    outputs: dict[str, Array]
    strays: list[Stray]


@dataclass(frozen=True)
class Built:
    log: str


@dataclass(frozen=True)
class Done:
    device_ms: float | None = None


@dataclass(frozen=True)
class Refused:
    """The kernel cannot be run as it is. `log` is the compiler's, if that is who refused."""

    reason: str
    log: str | None = None


@dataclass(frozen=True)
class Failed:
    reason: str
