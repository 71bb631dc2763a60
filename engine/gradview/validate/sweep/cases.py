"""The descriptors and values that a sweep tries on a kernel."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from gradview.core.enums import DmlEnum
from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.sampling import USUAL_SPREAD, inputs_from, with_extremes
from gradview.core.tensor import Array, TensorDesc, as_stored
from gradview.forms.entries import DATA_TYPE, text_of
from gradview.forms.texts import descriptor_from, texts_of, worked_out
from gradview.operators.resampling.definitions import Resampling
from gradview.validate.kernel.macros import PREFIX, stem_of, tensor_slots

Inputs = dict[str, Array]
_MOST_DRAWS = 400
_MOST_ELEMENTS = 2**16
# The last two axes of the first tensor. 67 is a prime, and just longer than a usual work-group.
_PLANES = {"tall": (67, 2), "length 1": (1, 1), "wide": (3, 67)}


def elements_of(desc: OperatorDesc) -> int:
    return sum(tensor.element_count for tensor in desc.tensors.values())


class Scope:
    """Which descriptors are fair to a kernel, judged by the macros that its text mentions."""

    def __init__(self, source: str, desc: OperatorDesc, *, has_fixed_size: bool = False) -> None:
        code = re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", " ", source, flags=re.DOTALL)
        self._used = set(re.findall(rf"\b{PREFIX}(\w+)", code))
        self.desc, self._texts = desc, texts_of(desc)
        self._has_fixed_size = has_fixed_size
        self.varies_sizes = not has_fixed_size and self._reads(
            r".*_(SIZE|ELEMENTS|INDEX|OFFSET|STRIDE)"
        )
        # INDEX and SIZE take an axis, so a kernel with them and no rank has assumed one.
        self._varies_rank = self._reads(r".*_RANK|DIMENSION_COUNT") or not self._reads(
            r".*_(SIZE|INDEX|STRIDE)"
        )
        self.held = [
            name
            for name, value in desc
            if (isinstance(value, DmlEnum | bool) or "Activation" in name)
            and name in self._texts
            and not self._reads(f"(HAS_)?{stem_of(name)}(_TYPE)?")
        ]

    @property
    def notes(self) -> list[str]:
        """What stays as the user has it, and why."""
        if self._has_fixed_size:
            return ["Only the values vary, since the global size is fixed."]
        if not self.varies_sizes:
            return [f"Only the values vary, since the kernel takes no size from a {PREFIX} macro."]
        kept = [(name, PREFIX + stem_of(name), self._texts[name] or "none") for name in self.held]
        if not self._varies_rank and len(self.desc.ranks) > 1:
            kept.append(("The rank", "a _RANK macro", str(_rank(self.desc))))
        return [f"{name} stays {text}, since the kernel never reads {m}." for name, m, text in kept]

    def descriptors(self, count: int, rng: np.random.Generator) -> list[tuple[str, OperatorDesc]]:
        """Up to `count` descriptors other than the user's, each with a few words on it."""
        if not self.varies_sizes:
            return []
        seen = {self.desc}

        def fresh(
            cases: Iterator[tuple[str, OperatorDesc | None]],
        ) -> Iterator[tuple[str, OperatorDesc]]:
            for label, desc in cases:
                if desc and desc not in seen and elements_of(desc) <= _MOST_ELEMENTS:
                    seen.add(desc)
                    yield label, desc

        samples = ((each.name, self.fitted(each.desc)) for each in self.desc.samples())
        cases = [*islice(fresh(self._planes()), count // 3), *islice(fresh(samples), count // 3)]
        return cases + list(islice(fresh(self._drawn(rng)), count - len(cases)))

    def fitted(self, desc: OperatorDesc) -> OperatorDesc | None:
        """`desc` with all that the kernel cannot vary set as the user has it, if that is valid."""
        try:
            desc = desc.with_data_type(self.desc.data_type)
        except InputError:
            return None
        own = {path: text for path, text in self._texts.items() if path.endswith(f".{DATA_TYPE}")}
        plain = {
            f"{name}.Strides": ""
            for name in desc.tensors
            if not self._reads(f"{stem_of(name)}_(STRIDE|OFFSET)")
        }
        fitted = edited(desc, own | plain | {name: self._texts[name] for name in self.held})
        return fitted if fitted and self._admits(fitted) else None

    def keeps_held(self, desc: OperatorDesc) -> bool:
        return all(getattr(desc, name) == getattr(self.desc, name) for name in self.held)

    def _admits(self, desc: OperatorDesc) -> bool:
        optional = desc.tensors.keys() ^ self.desc.tensors.keys()
        return (
            tensor_slots(desc) == tensor_slots(self.desc)
            and all(self._reads(f"HAS_{stem_of(name)}") for name in optional)
            and (self._varies_rank or _rank(desc) == _rank(self.desc))
        )

    def _reads(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in self._used)

    def _planes(self) -> Iterator[tuple[str, OperatorDesc | None]]:
        for label, plane in _PLANES.items():
            options = (
                resized(self.desc, name, (*tensor.Sizes[:-2], *plane)[-tensor.rank :])
                for name, tensor in self.desc.tensors.items()
            )
            found = next(filter(None, options), None)
            yield label, found and self.fitted(found)

    def _drawn(self, rng: np.random.Generator) -> Iterator[tuple[str, OperatorDesc | None]]:
        for _ in range(_MOST_DRAWS):
            desc = self.fitted(self.desc.draw(rng))
            strided = desc and rng.random() < 0.3 and self._strided(desc, rng)
            yield ("random, with strides", strided) if strided else ("random", desc)

    def _strided(self, desc: OperatorDesc, rng: np.random.Generator) -> OperatorDesc | None:
        tensors = {}
        for name, tensor in desc.tensors.items():
            if self._reads(f"{stem_of(name)}_(STRIDE|OFFSET)"):
                strides, step = [0] * tensor.rank, 1
                for axis in rng.permutation(tensor.rank):
                    strides[axis], step = step, step * tensor.Sizes[axis] + int(rng.integers(2))
                tensors[name] = tensor.replace(Strides=strides)
        return desc.with_tensors(tensors) if tensors else None


def _rank(desc: OperatorDesc) -> int:
    return next(iter(desc.tensors.values())).rank


def edited(
    desc: OperatorDesc, changes: Mapping[str, str], keep: str | None = None
) -> OperatorDesc | None:
    """`desc` with some entries of its form changed, and the sizes that follow worked out."""
    texts = texts_of(desc) | dict(changes)
    with contextlib.suppress(InputError):
        return descriptor_from(type(desc), texts | worked_out(type(desc), texts, keep))
    return None


def resized(desc: OperatorDesc, name: str, sizes: tuple[int, ...]) -> OperatorDesc | None:
    """`desc` with packed tensors, of which one has other sizes."""
    texts = texts_of(desc)
    changes = {path: "" for path in texts if path.endswith((".Strides", ".TotalTensorSizeInBytes"))}
    field = name.partition("[")[0]
    listed = (other for other in desc.tensors if other.partition("[")[0] == field)
    changes[f"{field}.Sizes"] = " | ".join(
        text_of(sizes if other == name else desc.tensors[other].Sizes) for other in listed
    )
    if isinstance(desc, Resampling):
        # No rule ties these two tensors together, so keep their proportions.
        (other,) = desc.tensors.keys() - {name}
        axes = zip(desc.tensors[other].Sizes, sizes, desc.tensors[name].Sizes, strict=True)
        changes[f"{other}.Sizes"] = text_of([max(1, m * new // n) for m, new, n in axes])
    return edited(desc, changes, f"{field}.Sizes")


def value_sets(desc: OperatorDesc, rng: np.random.Generator) -> Iterator[tuple[str, Inputs]]:
    """Inputs for `desc`, the easiest to read first."""

    def whole(low: int, high: int, tensor: TensorDesc) -> Array:
        return as_stored(tensor, rng.integers(low, high, tensor.Sizes, endpoint=True).astype(float))

    for label, make in (
        ("counting", lambda _, t: 1.0 + np.arange(t.element_count).reshape(t.Sizes) % 97),
        ("ties and zeros", lambda _, t: whole(-1, 1, t)),
        ("negative values", lambda _, t: whole(-9, -1, t)),
        ("random values", lambda _, t: rng.normal(0, USUAL_SPREAD, t.Sizes)),
        ("a few special values", lambda _, t: with_extremes(whole(-3, 3, t), 0.05, rng)),
        ("many special values", lambda _, t: with_extremes(whole(-3, 3, t), 0.4, rng)),
    ):
        yield label, inputs_from(desc, make)
