"""What is timed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from gradview.descriptors.enums import FLOAT_TYPES
from gradview.descriptors.operator import OperatorDesc, tensor_roles
from gradview.descriptors.tensor import TensorDesc
from gradview.errors import InputError
from gradview.operators.activation import ActivationReluDesc, ActivationReluGradDesc
from gradview.operators.resample import Resample1Desc, ResampleGradDesc, Resampling
from gradview.wording import quoted

# (batch, channels, forward input size, forward output size) of square planes
_RESAMPLE_SHAPES = (
    (16, 64, 128, 256),
    (8, 256, 64, 256),
    (8, 32, 360, 540),
    (16, 64, 256, 128),
    (8, 19, 64, 512),
)
_MODES = {"nearest": "NEAREST_NEIGHBOR", "linear": "LINEAR"}


@dataclass(frozen=True)
class Case:
    family: str
    label: str
    desc: OperatorDesc

    @property
    def name(self) -> str:
        return f"{self.family} {self.label}"


def cases_matching(words: str) -> list[Case]:
    """Cases whose name has every word: a family's or a mode's whole name, or part of the sizes."""

    def has(case: Case, word: str) -> bool:
        name = case.name.casefold()
        return word in (name.split() if word.isalpha() else name)

    wanted = words.casefold().split()
    cases = list(_all_cases())
    if matching := [case for case in cases if all(has(case, word) for word in wanted)]:
        return matching
    raise InputError(f"no benchmark matches {quoted(words)}; one is named '{cases[0].name}'")


def _all_cases() -> Iterator[Case]:
    for family, operator in (("ResampleGrad", ResampleGradDesc), ("Resample", Resample1Desc)):
        for (n, c, before, after), mode in itertools.product(_RESAMPLE_SHAPES, _MODES):
            desc = _half_pixel(operator, (n, c), before, after, _MODES[mode])
            yield from _in_both_types(family, f"{n}×{c} {before}→{after} {mode}", desc)
    tensor = TensorDesc.packed((16, 64, 256, 256))
    for family, pointwise in (("ReluGrad", ActivationReluGradDesc), ("Relu", ActivationReluDesc)):
        described = pointwise.model_validate(dict.fromkeys(tensor_roles(pointwise), tensor))
        yield from _in_both_types(family, "16×64×256×256", described)


def _in_both_types(family: str, label: str, desc: OperatorDesc) -> Iterator[Case]:
    for data_type in FLOAT_TYPES:
        yield Case(family, f"{label} f{data_type[-2:]}", desc.with_data_type(data_type))


def _half_pixel(
    operator: type[Resampling], planes: tuple[int, int], before: int, after: int, mode: str
) -> Resampling:
    return operator.between(
        (*planes, before, before),
        (*planes, after, after),
        InterpolationMode=mode,
        Scales=(1, 1, after / before, after / before),
        InputPixelOffsets=(0.5,) * 4,
        OutputPixelOffsets=(-0.5,) * 4,
    )
