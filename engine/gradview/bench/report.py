"""The benchmark's results as a Markdown table or as data. Both come from the same numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from statistics import geometric_mean
from typing import Any

from gradview.bench.runner import Bench, Result


def as_data(bench: Bench, results: Sequence[Result]) -> dict[str, Any]:
    families = dict.fromkeys(result.family for result in results)
    return {
        "device": bench.device.name,
        "peer": bench.peer.name if bench.peer else None,
        "copy_gb_per_s": bench.copy_bytes_per_ms / 1e6,
        "families": [_summary(name, [r for r in results if r.family == name]) for name in families],
        "cases": [asdict(result) | {"speedup": result.speedup} for result in results],
    }


def as_markdown(bench: Bench, results: Sequence[Result]) -> str:
    data = as_data(bench, results)
    peer = data["peer"] or "not installed, or it cannot use this device"
    families = [
        (row["family"], row["timed"], _share(row["share_of_copy"]), _times(row["speedup"]))
        for row in data["families"]
    ]
    cases = [
        (
            f"{r.family} {r.label}",
            f"WRONG: {r.wrong}" if r.wrong else f"skipped: {r.skipped}" if r.skipped else _ms(r.ms),
            _share(r.share_of_copy),
            _ms(r.peer_ms),
            _times(r.speedup),
        )
        for r in results
    ]
    return "\n\n".join(
        [
            f"{data['device']}, copying {data['copy_gb_per_s']:,.0f} GB/s. Peer: {peer}.",
            _table(("Geometric means", "Cases", "Of copy", "Speed-up"), families),
            _table(("Case", "ms", "Of copy", "PyTorch ms", "Speed-up"), cases),
        ]
    )


def _summary(family: str, results: list[Result]) -> dict[str, Any]:
    return {
        "family": family,
        "timed": sum(result.ms is not None for result in results),
        "share_of_copy": _mean(result.share_of_copy for result in results),
        "speedup": _mean(result.speedup for result in results),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return geometric_mean(known) if known else None


def _ms(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _times(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}×"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in cells
    )
