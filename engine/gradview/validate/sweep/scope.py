"""What a sweep may vary: what the code can follow, as the user has narrowed or widened it."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc, per_axis_fields, tensor_roles
from gradview.core.record import count_fields
from gradview.core.tensor import Sizes
from gradview.core.wording import listed, quoted, suggestion
from gradview.forms.entries import DATA_TYPE
from gradview.forms.texts import texts_of
from gradview.operators.resampling.definitions import Resampling
from gradview.validate.sweep.editing import between, edited, has_scales, resized, scale_rule
from gradview.validate.sweep.ties import Ties, laid_out_like

SIZES, RANK, FIELDS = "sizes", "rank", "fields"
# Code often takes the first of these for the second, which it then never reads.
_TWINS = {"EndPadding": "StartPadding", "Strides": "WindowSize"}
_OFFSETS = ("InputPixelOffsets", "OutputPixelOffsets")


@dataclass(frozen=True)
class Wishes:
    """docs/reference/sweeps.md lists the names that `fix` and `vary` take."""

    fix: tuple[str, ...] = ()
    vary: tuple[str, ...] = ()
    specials: bool = True
    # No axis is made longer than this.
    longest: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, least in (
            ("the longest size", self.longest, 1),
            ("the seed", self.seed, 0),
        ):
            if value is not None and not (isinstance(value, int) and value >= least):
                raise InputError(f"{name} is a whole number from {least}, got {quoted(value)}")


class Scope:
    def __init__(self, desc: OperatorDesc, followed: Collection[str], wishes: Wishes) -> None:
        self.desc, self.wishes, self._texts = desc, wishes, texts_of(desc)
        operator = type(desc)
        not_fields = {
            *tensor_roles(operator),
            *count_fields(operator),
            "ValueDataType",
            "MinMaxDataType",
        }
        self.fields = [name for name in operator.model_fields if name not in not_fields]
        self._fixed, varied = self._expanded(wishes.fix), self._expanded(wishes.vary)
        self._free = {*followed, *varied} - self._fixed
        self.varies_sizes = SIZES in self._free
        self.held = [name for name in self.fields if name not in self._free]
        self._twins = {
            name: twin
            for name, twin in _TWINS.items()
            if name in self.held and name not in self._fixed and twin in self.fields
            if twin not in self.held and getattr(desc, name) == getattr(desc, twin)
        }
        # Code that reads both tensors' sizes and no scale has worked the scale out from them.
        self._rule = scale_rule(desc) if isinstance(desc, Resampling) and has_scales(desc) else None
        reads_both = all(f"{name}.Sizes" in followed for name in desc.tensors)
        if "Scales" in self.held and "Scales" not in self._fixed and self._rule and reads_both:
            self.held.remove("Scales")
        self._has_free_scales = self._free >= {"Scales", *(set(_OFFSETS) & set(self.fields))}
        unread = [name for name in self.held if name not in self._fixed]
        self._ties = Ties(desc, unread, varied)
        self.held = [name for name in self.held if name not in (*self._twins, *self._ties.fields)]
        self._kept_axes = set(re.findall(r"(\S+)\.Sizes\[(\d+)\]", " ".join(self._fixed)))
        if (
            "StartPadding" in unread
            and any(dict(desc)["EndPadding"])
            and "FilterTensor" in desc.tensors
        ):
            self._kept_axes |= {("FilterTensor", str(axis)) for axis in range(2, _rank(desc))}
        per_axis = {*per_axis_fields(operator), "Axis", *self._twins} - {"ActivationDescs"}
        self._varies_rank = (
            RANK in self._free
            and self.varies_sizes
            and per_axis.isdisjoint([*self.held, *self._twins])
            and not any(".Sizes" in name for name in self._fixed)
            and (self._has_free_scales or not has_scales(desc))
        )

    def _expanded(self, names: Collection[str]) -> set[str]:
        tensors = [*self.desc.tensors, *tensor_roles(type(self.desc))]
        parts = [f"{name}{part}" for name in tensors for part in ("", ".Sizes", ".Strides")]
        axes = [f"{n}.Sizes[{a}]" for n, t in self.desc.tensors.items() for a in range(t.rank)]
        known = [SIZES, RANK, FIELDS, *self.fields]
        for name in names:
            if name not in (*known, *parts, *axes):
                raise InputError(
                    f"a sweep cannot fix or vary {quoted(name)}"
                    f"{suggestion(str(name), [*known, *parts])}; "
                    f"it takes {', '.join(known)}, or a tensor's part such as {axes[0]}"
                )
        return {*names, *(self.fields if FIELDS in names else ())}

    @property
    def varies_fields(self) -> bool:
        return self.varies_sizes or len(self.held) < len(self.fields)

    def varies_strides(self, tensor: str) -> bool:
        return f"{tensor.partition('[')[0]}.Strides" in self._free

    def notes(self, why_kept: str) -> list[str]:
        """What stays as the user has it, and why."""

        def stay(names: list[str]) -> str:
            return listed([f"{name} ({self._text(name)})" for name in names])

        asked = [name for name in self.held if name in self._fixed]
        asked_sizes = sorted(name for name in self._fixed if name in (SIZES, RANK) or "." in name)
        unread = [name for name in self.held if name not in self._fixed]
        notes = (
            [
                "As you asked, it kept "
                f"{listed([*filter(None, [stay(asked) if asked else '']), *asked_sizes])}."
            ]
            if asked or asked_sizes
            else []
        )
        if not self.varies_sizes and SIZES not in self._fixed:
            notes.append(
                "It kept the sizes, since the code reads none. If it works at any size, "
                "let the sweep vary “sizes”."
            )
        if unread:
            notes.append(f"It kept what {why_kept}: {stay(unread)}.")
        notes += [f"It kept {name} in step with the input's sizes." for name in self._ties.fields]
        notes += [f"It kept {name} equal to {twin}." for name, twin in self._twins.items()]
        if (
            self.varies_sizes
            and not self._varies_rank
            and len(self.desc.ranks) > 1
            and RANK not in self._fixed
        ):
            notes.append(f"It kept the rank at {_rank(self.desc)}.")
        return notes

    def _text(self, field: str) -> str:
        return ", ".join(self._texts[path] for path in self._paths(field)) or "none"

    def _paths(self, field: str) -> list[str]:
        return [path for path in self._texts if path.partition(".")[0] == field]

    def resized(self, desc: OperatorDesc, name: str, sizes: Sizes) -> OperatorDesc | None:
        also = self._ties.following(sizes) if name == self._ties.leader else {}
        return self.finished(
            resized(desc, name, sizes, keeps_scales="Scales" in self.held, also=also)
        )

    def finished(self, desc: OperatorDesc | None) -> OperatorDesc | None:
        """With the user's layouts where the code cannot follow others. None if not admitted."""
        if not desc or not self.admits(desc):
            return None
        own = {
            n: t
            for n, t in self.desc.tensors.items()
            if not (t.is_packed or self.varies_strides(n))
        }
        tensors = {name: tensor for name, tensor in desc.tensors.items() if name in own}
        if any(tensor.rank != own[name].rank for name, tensor in tensors.items()):
            return None
        return (
            desc.with_tensors({n: laid_out_like(own[n], t) for n, t in tensors.items()})
            if own
            else desc
        )

    def fitted(self, desc: OperatorDesc) -> OperatorDesc | None:
        """`desc` with all that may not vary set as the user has it, if that is valid."""
        if not self._varies_rank and _rank(desc) != _rank(self.desc):
            return None
        try:
            desc = desc.with_data_type(self.desc.data_type)
        except InputError:
            return None
        texts, own = texts_of(desc), self._texts
        changes = {path: text for path, text in own.items() if path.endswith(f".{DATA_TYPE}")}
        changes |= {path: own[path] for name in self.held for path in self._paths(name)}
        changes |= {name: texts[twin] for name, twin in self._twins.items()}
        for name in tensor_roles(type(desc)):
            if not self.varies_strides(name):
                changes[f"{name}.Strides"] = ""
            if name not in self._free and not own[f"{name}.Sizes"]:
                changes[f"{name}.Sizes"] = ""
            if not self.varies_sizes:
                changes[f"{name}.Sizes"] = own[f"{name}.Sizes"]
        first = f"{next(iter(tensor_roles(type(desc))))}.Sizes"
        fitted = edited(desc, changes, None if has_scales(desc) else first)
        if isinstance(fitted, Resampling) and has_scales(fitted) and not self._varies_rank:
            fitted = self._like_the_users(fitted)
        return self.finished(fitted)

    def with_fields_of(self, desc: OperatorDesc, other: OperatorDesc) -> OperatorDesc:
        """`desc` with each field of `other` that may vary, and is valid there."""
        texts, first = texts_of(other), f"{next(iter(tensor_roles(type(desc))))}.Sizes"
        for name in self.fields:
            if name in self._free and name not in ("Scales", *_OFFSETS):
                twins = {each: texts[name] for each, twin in self._twins.items() if twin == name}
                changes = {path: texts[path] for path in self._paths(name)} | twins
                changed = edited(desc, changes, None if has_scales(desc) else first)
                desc = self.finished(changed) or desc
        return desc

    def _like_the_users(self, desc: Resampling) -> OperatorDesc | None:
        """Batch and channels are not resampled, and scales follow the sizes as the user's do."""
        assert isinstance(self.desc, Resampling)
        inputs, outputs = (desc.tensors[name].Sizes for name in desc.forward_order())
        if "Scales" in self.held or not (self._rule or self._has_free_scales):
            base = desc.replace(Scales=dict(self.desc)["Scales"])
            before, after = (self.desc.tensors[name].Sizes for name in desc.forward_order())
            own = between(base, before, after, None)
            return own and resized(own, desc.forward_order()[0], inputs, keeps_scales=True)
        still = [axis.is_identity for axis in self.desc.axis_maps()]
        still[-2:] = [False] * len(still[-2:]) if self._has_free_scales else still[-2:]

        def mixed(kept: Sizes, drawn: Sizes) -> Sizes:
            return tuple(
                a if is_still else b for is_still, a, b in zip(still, kept, drawn, strict=True)
            )

        names = {"Scales", *_OFFSETS} & set(self.fields)
        desc = desc.replace(**{n: mixed(dict(self.desc)[n], dict(desc)[n]) for n in names})
        return between(
            desc, inputs, mixed(inputs, outputs), None if self._has_free_scales else self._rule
        )

    def admits(self, desc: OperatorDesc) -> bool:
        own, tensors = self.desc.tensors, desc.tensors
        optional = {name for name in tensors.keys() ^ own.keys() if name not in self._free}
        if optional or not self._ties.hold_in(desc):
            return False
        if not (self._varies_rank or _rank(desc) == _rank(self.desc)):
            return False
        for name in tensors.keys() & own.keys():
            sizes, old = tensors[name].Sizes, own[name].Sizes
            if sizes != old and (not self.varies_sizes or f"{name}.Sizes" in self._fixed):
                return False
            if max(sizes) > max(self.wishes.longest or 2**32, *old):
                return False
        for name, axis in self._kept_axes:
            if name in tensors and tensors[name].Sizes[int(axis)] != own[name].Sizes[int(axis)]:
                return False
        return all(getattr(desc, name) == getattr(self.desc, name) for name in self.held) and all(
            getattr(desc, name) == getattr(desc, twin) for name, twin in self._twins.items()
        )

    def has_own_fields(self, desc: OperatorDesc) -> bool:
        names = (
            name
            for name in self.fields
            if name not in self._ties.fields and (name != "Scales" or self._has_free_scales)
        )
        return all(getattr(desc, name) == getattr(self.desc, name) for name in names)


def _rank(desc: OperatorDesc) -> int:
    return next(iter(desc.tensors.values())).rank
