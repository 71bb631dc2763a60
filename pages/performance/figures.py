"""Sends a sweep to the browser. figures.js draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gradview.bench.roofline import Roofline
from gradview.bench.size_series import SIZE_SERIES
from gradview.bench.sweep import BreakEven, Point, break_even
from pages.common.loader import mount
from pages.results.checks import time_text


@dataclass(frozen=True)
class Findings:
    work: str
    device: str
    rival: str
    points: Sequence[Point]
    roofline: Roofline

    @property
    def unit(self) -> str:
        return SIZE_SERIES[self.work].unit

    def timed_on(self, runner: str) -> list[Point]:
        return [point for point in self.points if point.runner == runner and point.ms]

    def break_even(self, *, with_copies: bool) -> BreakEven | None:
        ours, theirs = (
            {p.size: p.round_trip_ms if with_copies else p.ms for p in self.timed_on(runner)}
            for runner in (self.device, self.rival)
        )
        return break_even(ours, theirs)


def figures(findings: Findings, every_work: Mapping[str, Sequence[Point]]) -> None:
    crossings = (findings.break_even(with_copies=copies) for copies in (False, True))
    data = {
        "work": findings.work,
        "order": list(SIZE_SERIES),
        "unit": findings.unit,
        "lines": _lines(findings),
        "crossings": [crossing and crossing.size for crossing in crossings],
        "roof": findings.roofline.corners,
        "memory": f"memory limit: {findings.roofline.gb_per_s:,.0f} GB/s",
        "arithmetic": f"arithmetic limit: {findings.roofline.gflop_per_s:,.0f} GFLOP/s",
        "works": {work: _under_roof(work, points, findings) for work, points in every_work.items()},
    }
    mount("performance/figures", data, key="performance.figures")


def _lines(findings: Findings) -> list[dict[str, Any]]:
    def line(runner: str, role: str, with_copies: bool = False) -> dict[str, Any]:
        points = findings.timed_on(runner)
        times = [(point.round_trip_ms if with_copies else point.ms) or 0 for point in points]
        return {
            "name": f"{runner}, with copying" if with_copies else runner,
            "role": role,
            "isDashed": with_copies,
            "sizes": [point.size for point in points],
            "ms": times,
            "notes": [
                f"{time_text(ms)} for {point.size:,} {findings.unit}"
                + (f", run by {', '.join(point.kernels)}" if point.kernels else "")
                for ms, point in zip(times, points, strict=True)
            ],
        }

    runners = dict.fromkeys(point.runner for point in findings.points)
    others = [name for name in runners if name not in (findings.device, findings.rival)]
    rival_copies = any(point.transfer_ms for point in findings.timed_on(findings.rival))
    return [
        line(findings.device, "device"),
        line(findings.device, "device", with_copies=True),
        line(findings.rival, "rival"),
        *([line(findings.rival, "rival", with_copies=True)] if rival_copies else []),
        *(line(name, "other") for name in others),
    ]


def _under_roof(work: str, points: Sequence[Point], findings: Findings) -> list[dict[str, Any]]:
    return [
        {
            "x": point.operations_per_byte,
            "y": point.gflop_per_s,
            "note": f"{work}, {point.size:,} {SIZE_SERIES[work].unit}: "
            f"{findings.roofline.share_reached(point):.1%} of the roof",
        }
        for point in points
        if point.runner == findings.device and point.ms
    ]
