"""The benchmark's results as data, and that data as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from statistics import geometric_mean
from typing import Any

from gradview.bench.runner import Bench, Result
from gradview.bench.targets import targets_of

Data = Mapping[str, Any]
# A table's rows, each with a text for every column.
Table = list[dict[str, str]]


def as_data(bench: Bench, results: Sequence[Result]) -> dict[str, Any]:
    families = dict.fromkeys(result.family for result in results)
    targets = targets_of(results, bench.device.is_gpu)
    return {
        "device": bench.device.name,
        "driver": bench.device.queue.device.driver_version,
        "compute_units": bench.device.tuning.compute_units,
        "peer": bench.peer.name if bench.peer else None,
        "copy_gb_per_s": bench.copy_bytes_per_ms / 1e6,
        "peak_gflop_per_s": bench.operations_per_ms / 1e6,
        "targets": [asdict(target) | {"met": target.is_met} for target in targets],
        "families": [_summary(name, [r for r in results if r.family == name]) for name in families],
        "cases": [asdict(result) | {"speedup": result.speedup} for result in results],
    }


def as_markdown(data: Data) -> str:
    tables = (targets_table(data), families_table(data), cases_table(data["cases"]))
    return "\n\n".join([hardware(data), *map(markdown_table, filter(None, tables))])


def hardware(data: Data) -> str:
    peer = (
        f"It is compared with {data['peer']}"
        if data["peer"]
        else "PyTorch is absent, or cannot use it"
    )
    return (
        f"{data['device']}, {data['compute_units']} compute units, driver {data['driver']}. "
        f"It copies {data['copy_gb_per_s']:,.0f} GB/s and peaks at "
        f"{data['peak_gflop_per_s']:,.0f} GFLOP/s. {peer}."
    )


def targets_table(data: Data) -> Table:
    return [
        {
            "Target": f"{row['cases']}: share {row['measure']}",
            "Goal": _share(row["goal"]),
            "Measured": f"{row['measured']:.1%}",
            "Met": "yes" if row["met"] else "NO",
        }
        for row in data["targets"]
    ]


def families_table(data: Data) -> Table:
    return [
        {
            "Geometric means": row["family"],
            "Cases": str(row["timed"]),
            "Of copy": _share(row["share_of_copy"]),
            "Of peak": _share(row["share_of_peak"]),
            "Against": row["peer"] or "",
            "Speed-up": _times(row["speedup"]),
            "Worst": _times(row["worst_speedup"]),
        }
        for row in data["families"]
    ]


def cases_table(cases: Iterable[Data]) -> Table:
    def outcome(case: Data) -> str:
        if case["wrong"]:
            return f"WRONG: {case['wrong']}"
        return f"skipped: {case['skipped']}" if case["skipped"] else _ms(case["ms"])

    return [
        {
            "Case": f"{case['family']} {case['label']}",
            "ms": outcome(case),
            "Of copy": _share(case["share_of_copy"]),
            "Of peak": _share(case["share_of_peak"]),
            "Transfers ms": _ms(case["transfer_ms"], digits=1),
            "Against": case["peer"] or "",
            "Its ms": _ms(case["peer_ms"]),
            "Speed-up": _times(case["speedup"]),
        }
        for case in cases
    ]


def markdown_table(rows: Table) -> str:
    """Without the columns that are empty."""
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [header, *([row[name] for name in header] for row in rows)]
    widths = [max(2, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + " |"
        for row in cells
    )


def _summary(family: str, results: list[Result]) -> dict[str, Any]:
    return {
        "family": family,
        "timed": sum(result.ms is not None for result in results),
        "share_of_copy": _mean(result.share_of_copy for result in results),
        "share_of_peak": _mean(result.share_of_peak for result in results),
        "peer": next((result.peer for result in results if result.peer), None),
        "speedup": _mean(result.speedup for result in results),
        "worst_speedup": min(filter(None, (result.speedup for result in results)), default=None),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return geometric_mean(known) if known else None


def _ms(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _times(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}×"
