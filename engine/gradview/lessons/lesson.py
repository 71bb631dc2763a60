"""What a lesson is made of, and the numbers that it draws."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import Array, TensorDesc, as_stored
from gradview.core.wording import quoted
from gradview.runtime.program import Step

SEEDS = range(1, 2**32)
SIGNS = ("→", "←", "×", "+", "=")
# A tensor's name, and a place in it in row-major order.
Cell = tuple[str, int]
Rows = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Tensor:
    """Given if it has `example` or `among`. Otherwise a step writes it, or it has `weights_of`."""

    desc: TensorDesc
    about: str
    example: tuple[float, ...] = ()
    among: tuple[float, ...] = ()
    weights_of: str = ""
    columns_in_group: int | None = None

    @property
    def is_given(self) -> bool:
        return bool(self.example or self.among)


@dataclass(frozen=True, kw_only=True)
class LessonStep(Step):
    why: str

    @property
    def output(self) -> str:
        return self.names[next(iter(self.desc.outputs))]

    @property
    def carried(self) -> str:
        """The input field whose cells are weighted and summed."""
        inputs = self.desc.inputs
        return "InputGradientTensor" if "InputGradientTensor" in inputs else next(iter(inputs))

    def inputs_from(self, values: Mapping[str, Array]) -> dict[str, Array]:
        return {field: values[self.names[field]] for field in self.desc.inputs}


@dataclass(frozen=True, eq=False)
class LessonCase:
    """One setting of a lesson, such as FLOAT16."""

    tensors: Mapping[str, Tensor]
    steps: Mapping[str, LessonStep]
    rows: Rows
    prompt: str
    explored: str
    in_powers_of_two: bool
    question: str
    exercise_rows: Rows
    predicted: tuple[str, ...]
    cells_asked: int | None

    def numbers(self, seed: int | None) -> dict[str, Array]:
        """The given tensors of an exercise, or with no seed, of the figure."""
        # RandomState's stream is frozen, so a link means the same numbers for ever.
        random = np.random.RandomState(seed or 0)
        given = {}
        for name, tensor in self.tensors.items():
            count = tensor.desc.element_count
            if tensor.among and not (seed is None and tensor.example):
                values = np.take(tensor.among, random.randint(len(tensor.among), size=count))
            elif tensor.example:
                values = np.resize(tensor.example, count)
            else:
                continue
            given[name] = as_stored(tensor.desc, values.reshape(tensor.desc.Sizes))
        return given

    def asked(self, seed: int) -> list[Cell]:
        """The cells to predict, in the order in which they are computed."""
        random = np.random.RandomState(seed)
        return [
            (name, int(place))
            for name in self.predicted
            for place in sorted(
                random.permutation(self.tensors[name].desc.element_count)[: self.cells_asked]
            )
        ]


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str
    idea: str
    text: str
    cases: Mapping[str, LessonCase]


def read_number(text: str) -> float:
    """A number as `parse_number` takes it, or a power of two such as 2^-20."""
    if power := re.fullmatch(r"([-−]?)2\^\(?([-−+]?\d{1,3})\)?", "".join(text.split())):
        return (-1.0 if power[1] else 1.0) * 2.0 ** int(power[2].replace("−", "-"))
    if re.fullmatch(r"\s*[-−]?\d+,\d+\s*", text):
        raise InputError(f"{quoted(text)} has a comma; write 0.5, not 0,5")
    return float(parse_number(text))
