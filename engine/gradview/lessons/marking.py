"""Marks a prediction against what the device computed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gradview.core.errors import InputError
from gradview.lessons.lesson import Cell, read_number
from gradview.lessons.worked_steps import WorkedSteps

_FLOAT32_NOISE = 2.0**-20  # of the terms' sizes


@dataclass
class Marks:
    """`explained` is the one wrong cell whose sum the student may see."""

    right: list[Cell] = field(default_factory=list)
    wrong: list[Cell] = field(default_factory=list)
    blank: list[Cell] = field(default_factory=list)
    unreadable: dict[Cell, str] = field(default_factory=dict)
    explained: Cell | None = None

    @property
    def is_solved(self) -> bool:
        return not (self.wrong or self.blank or self.unreadable)


def mark(working: WorkedSteps, asked: Sequence[Cell], typed: Mapping[Cell, str]) -> Marks:
    marks = Marks()
    for cell in asked:
        if not (text := typed.get(cell, "").strip()):
            marks.blank.append(cell)
            continue
        try:
            is_right = _is_right(read_number(text), working, cell)
        except InputError as error:
            marks.unreadable[cell] = str(error)
        else:
            (marks.right if is_right else marks.wrong).append(cell)
    # A sum quotes the cells that it reads, so it waits until those are right.
    unsolved = set(asked) - set(marks.right)
    for name, place in marks.wrong:
        if unsolved.isdisjoint(working.sums[name][place].sources):
            marks.explained = (name, place)
            break
    return marks


def _is_right(guess: float, working: WorkedSteps, cell: Cell) -> bool:
    """The answer itself, or the answer rounded to three or more significant digits."""
    answer = working.value(cell)
    if not (math.isfinite(answer) and math.isfinite(guess)):
        return str(guess) == str(answer)
    terms = working.sums[cell[0]][cell[1]].terms or []
    size = sum(abs(weight * working.value(source)) for weight, source in terms if weight)
    noise = _FLOAT32_NOISE * max(abs(answer), size)
    # Both ends, because people round a half up and Python rounds it to even.
    ends = (answer - noise, answer + noise)
    roundings = {float(f"{end:.{digits}g}") for end in ends for digits in range(3, 8)}
    return abs(guess - answer) <= noise or (abs(answer) > noise and guess in roundings)
