"""What decides a run, beside its picture and its device."""

from dataclasses import dataclass
from typing import Literal, get_args

from gradview.core.errors import InputError
from gradview.core.scalars import MAX_UINT, whole_number
from gradview.core.wording import quoted

TaskName = Literal["upscale", "denoise"]
TASK_NAMES = get_args(TaskName)
MAX_STEPS = 20_000
MAX_SEED = MAX_UINT
LEARNING_RATES = (1e-9, 1e9)


@dataclass(frozen=True)
class Settings:
    task: str = "upscale"
    steps: int = 1000
    learning_rate: float = 0.005
    seed: int = 0

    def __post_init__(self) -> None:
        if self.task not in TASK_NAMES:
            raise InputError(f"the task must be {' or '.join(TASK_NAMES)}, got {quoted(self.task)}")
        least, most = LEARNING_RATES
        if not least <= self.learning_rate <= most:
            raise InputError(
                f"the learning rate must be from {least:g} to {most:g}, got {self.learning_rate:g}"
            )
        for name, value, limits in (
            ("number of steps", self.steps, (1, MAX_STEPS)),
            ("seed", self.seed, (0, MAX_SEED)),
        ):
            try:
                whole_number(value, *limits)
            except ValueError as error:
                raise InputError(f"the {name} {error}") from None
