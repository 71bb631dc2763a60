"""What has gone wrong in a model's run, and at which node it began."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from gradview.core.wording import counted, quoted
from gradview.inspection.run import Passes
from gradview.inspection.summary import Summary, summary_of
from gradview.inspection.wiring import Part, live_parts, part_of

Level = Literal["fault", "doubt", "remark"]
_FLOAT16_MAX = 65504
# A gradient whose length is this many times that at the output has exploded, and the reverse.
_FAR = 1e6
_GATES = ("Relu", "Clip")
# With fewer cells than this, many healthy units are 0 by chance. Then only a whole layer counts.
_LEAST_CELLS_OF_A_UNIT = 16


class Finding(NamedTuple):
    label: str
    level: Level
    text: str
    # The keys of the parts to mark. The text is about the first.
    keys: tuple[str, ...]


def findings_in(passes: Passes) -> list[Finding]:
    parts = list(live_parts(passes.plan.model))
    found = [*_first_specials(passes, parts), *_dead_units(passes, parts)]
    if passes.gradients:
        if not any(each.label in ("NaN", "overflow", "inf") for each in found):
            found += _first_special_gradient(passes, parts)
        found += [*_extreme_gradients(passes, parts), *_roundings(passes, parts)]
    return sorted(found, key=lambda each: ("fault", "doubt", "remark").index(each.level))


def disagreements_in(passes: Passes) -> list[Finding]:
    wrong = [(at, v) for at, v in sorted(passes.verdicts.items()) if v.wrong_cells]
    steps = [passes.plan.steps[at] for at, _ in wrong]
    if not (parts := [part_of(step.origin) for step in steps if step.origin]):
        return []
    count = counted(len(wrong), "operator")
    text = f"The device differs from the reference in {count}, first at {parts[0]}."
    return [Finding("differs", "fault", text, tuple(dict.fromkeys(part.key for part in parts)))]


def _read_by(passes: Passes, part: Part) -> dict[str, Summary]:
    constants = passes.plan.model.constants
    return {
        name: passes.values.get(name) or summary_of(constants[name])
        for name in (part.node.reads if part.node else ())
        if name in passes.values or name in constants
    }


def _first_specials(passes: Passes, parts: list[Part]) -> Iterator[Finding]:
    """An infinity that a node only passes on, as that of a mask, is no overflow."""
    found: dict[str, Finding] = {}
    for part, name in ((p, name) for p in parts for name in p.tensors if name in passes.values):
        own, data_type = passes.values[name], passes.plan.tensors[name].data_type
        cells = f"of its {counted(math.prod(own.sizes), 'cell')}"
        if own.nans and "nan" not in found:
            culprits = [n for n, each in _read_by(passes, part).items() if not each.is_finite]
            cause = f" It reads NaN or an infinity from {quoted(culprits[0])}." if culprits else ""
            text = f"The first NaN is at {part}, in {own.nans:,} {cells}.{cause}"
            text += " NaN means “not a number”."
            found["nan"] = Finding("NaN", "fault", text, (part.key,))
        is_huge = own.largest > _FLOAT16_MAX and data_type.startswith("FLOAT")
        if "inf" in found or not (own.infinities or (is_huge and "huge" not in found)):
            continue
        read = _read_by(passes, part).values()
        if any(each.infinities for each in read):
            continue
        if data_type == "FLOAT16":
            text = f"FLOAT16 first overflows at {part}: the result is beyond ±65,504"
            text += f" in {own.infinities:,} {cells}." if own.infinities else "."
            found["inf"] = Finding("overflow", "fault", text, (part.key,))
        elif own.infinities:
            text = f"The first infinity is at {part}, in {own.infinities:,} {cells}."
            found["inf"] = Finding("inf", "doubt", text, (part.key,))
        elif all(each.largest <= _FLOAT16_MAX for each in read):
            text = (
                f"In FLOAT16 this model would overflow at {part}, which reaches {own.largest:.3g}."
            )
            found["huge"] = Finding("large", "remark", text, (part.key,))
    yield from found.values()


def _first_special_gradient(passes: Passes, parts: list[Part]) -> Iterator[Finding]:
    """The node to blame is the last one whose own backward steps write such a number."""
    spoilt = {name for name, each in passes.gradients.items() if not each.is_finite}
    plan = passes.plan
    for part in reversed(parts):
        if not (part.node and (names := [name for name in part.node.reads if name in spoilt])):
            continue
        places = [at for at in plan.steps_of.get(part.node.number, ()) if at >= plan.forward_count]
        written = (passes.tensors_of(at)[n] for at in places for n in plan.steps[at].desc.outputs)
        if not all(np.isfinite(values).all() for values in written):
            is_half = plan.tensors[names[0]].data_type == "FLOAT16"
            what = "overflows FLOAT16" if is_half else "becomes infinite"
            what = "becomes NaN" if passes.gradients[names[0]].nans else what
            text = f"On its way back, the gradient first {what} at {part}."
            yield Finding("NaN" if "NaN" in what else "overflow", "fault", text, (part.key,))
            return


def _dead_units(passes: Passes, parts: list[Part]) -> Iterator[Finding]:
    dead = []
    for part in (part for part in parts if part.kind in _GATES):
        own = passes.values.get(part.tensors[0])
        if own and own.silent_units and own.least >= 0:
            is_telling = math.prod(own.sizes) >= own.units * _LEAST_CELLS_OF_A_UNIT
            if is_telling or own.silent_units == own.units:
                dead.append((part, own))
    if dead:
        dead.sort(key=lambda each: -each[1].silent_units / each[1].units)
        part, own = dead[0]
        text = (
            f"At {part}, {own.silent_units:,} of {counted(own.units, 'unit')} "
            f"{'is' if own.silent_units == 1 else 'are'} dead for this input. "
            "A unit is one channel of the output. A dead one is 0 everywhere, and passes no "
            "gradient back."
        )
        if others := len(dead) - 1:
            text += f" There are more in {counted(others, 'other node')}."
        level: Level = "doubt" if own.silent_units > own.units / 2 else "remark"
        yield Finding("dead units", level, text, tuple(part.key for part, _ in dead))


def _extreme_gradients(passes: Passes, parts: list[Part]) -> Iterator[Finding]:
    """A side branch may well get little, so a gradient vanishes only if it never recovers."""
    start = passes.target.seed(passes.forward.outputs[passes.plan.output].shape).sum() ** 0.5
    sizes = [
        (part, max(each.length / start if each.is_finite else math.nan for each in own))
        for part in parts
        if (own := [passes.gradients[name] for name in part.tensors if name in passes.gradients])
    ]
    if large := [(part, size) for part, size in sizes if size > _FAR]:
        text = (
            f"The gradient explodes on its way back. At {large[-1][0]} it has grown more than a "
            f"million times, and at most it is {max(size for _, size in large):.2g} times as large "
            "as at the output."
        )
        yield Finding("explodes", "doubt", text, (large[-1][0].key,))
    healthy = next((at for at, (_, size) in enumerate(sizes) if not size < 1 / _FAR), len(sizes))
    ends = [passes.gradients[name] for name in passes.plan.ends.values()]
    if not all(end.is_finite and end.length < start / _FAR for end in ends):
        return
    if healthy == len(sizes):
        text = "This output does not depend on any input, so every gradient is 0."
        yield Finding("no gradient", "doubt", text, ())
    elif not any(size for _, size in sizes[:healthy]):
        text = f"The gradient stops at {sizes[healthy][0]}: before that node it is 0 everywhere."
        yield Finding("stops", "doubt", text, (sizes[healthy][0].key,))
    else:
        left = max(end.length for end in ends) / start
        text = (
            f"The gradient vanishes on its way back. Before {sizes[healthy][0]} it is less than a "
            f"millionth of that at the output, and at the input it is {left:.2g} times as large."
        )
        yield Finding("vanishes", "doubt", text, (sizes[healthy][0].key,))


def _roundings(passes: Passes, parts: list[Part]) -> Iterator[Finding]:
    """A quantised model has a true gradient, but it leaves out most of what the model does."""
    rounding = [
        part
        for part in parts
        if part.node
        and part.kind.endswith("QuantizeLinear")
        and part.node.reads[0] in passes.gradients
    ]
    if rounding:
        text = (
            f"This model rounds to whole numbers at {counted(len(rounding), 'node')}, last at "
            f"{rounding[-1]}. No gradient passes through rounding, so the gradient shown here "
            "comes only by other paths. A version of the model that does not round would tell more."
        )
        yield Finding("rounds", "doubt", text, tuple(part.key for part in reversed(rounding)))
