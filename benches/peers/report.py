"""The machine, and the comparison of scoring as Markdown."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

from engines import OURS
from runs import Failure, Scored

Outcomes = Mapping[str, Sequence[Scored] | Failure]


def hardware() -> str:
    """The processor and system."""
    processor = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        key, _, value = line.partition(":")
        if key.strip() == "model name":
            processor = value.strip()
    return f"{processor}, {os.cpu_count()} logical CPUs, {platform.system()} {platform.machine()}"


def median_seconds(outcomes: Outcomes) -> dict[str, float]:
    """The median time of each engine that has one."""
    return {
        name: median(run.seconds for run in runs)
        for name, runs in outcomes.items()
        if not isinstance(runs, Failure)
    }


def timings(
    title: str,
    outcomes: Mapping[str, list[Scored] | Failure],
    columns: Mapping[str, Callable[[list[Scored]], str]],
) -> str:
    """Times, their ratio to Tallyboost's, and further columns by heading."""
    lines = [
        f"## {title}",
        "",
        f"| engine | median ms | min to max | ratio | {' | '.join(columns)} |",
        "|---|" + "--:|" * (3 + len(columns)),
    ]
    medians = median_seconds(outcomes)
    notes = []
    for engine, runs in outcomes.items():
        if isinstance(runs, Failure):
            lines.append(f"| {engine} | no result |" + " |" * (2 + len(columns)))
            notes += ["", f"{engine} has no result: {runs.reason}"]
            continue
        times = [run.seconds * 1e3 for run in runs]
        cells = [
            f"{engine} (`{runs[0].route}`)" if runs[0].route else engine,
            f"{median(times):.3f}",
            f"{min(times):.3f} to {max(times):.3f}",
            f"{medians[engine] / medians[OURS]:.2f}x" if OURS in medians else "",
            *(cell(runs) for cell in columns.values()),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines + notes)


def scoring_table(
    name: str, rows: int, trees: int, outcomes: Mapping[str, list[Scored] | Failure]
) -> str:
    """One task on one model."""

    def per_row(runs: list[Scored]) -> float:
        return median(run.seconds for run in runs) * 1e9 / rows

    columns: dict[str, Callable[[list[Scored]], str]] = {
        "ns per row": lambda runs: f"{per_row(runs):,.0f}",
        "ns per row and tree": lambda runs: f"{per_row(runs) / trees:,.2f}",
        "largest difference": lambda runs: f"{max(run.difference for run in runs):.0e}",
    }
    return timings(f"{name}: {rows:,} rows", outcomes, columns)


def summary(results: Mapping[str, Outcomes], rows: Mapping[str, int]) -> str:
    """Microseconds per row, by engine and task, and Tallyboost's speed-up over the fastest peer."""
    medians = {task: median_seconds(outcomes) for task, outcomes in results.items()}
    lines = [f"| µs per row | {' | '.join(results)} |", "|---|" + "--:|" * len(results)]
    for engine in dict.fromkeys(engine for outcomes in results.values() for engine in outcomes):
        cells = [
            figure(seconds[engine] * 1e6 / rows[task]) if engine in seconds else ""
            for task, seconds in medians.items()
        ]
        lines.append(f"| {engine} | {' | '.join(cells)} |")

    def speed_up(seconds: Mapping[str, float]) -> str:
        peers = [value for engine, value in seconds.items() if engine != OURS]
        return f"{min(peers) / seconds[OURS]:.2f}x" if peers and OURS in seconds else "no result"

    lines.append(f"| Speed-up over the fastest | {' | '.join(map(speed_up, medians.values()))} |")
    if failed := failures(results):
        lines += ["", f"Incomplete: no result for {', '.join(failed)}."]
    return "\n".join(lines)


def figure(value: float) -> str:
    """At least three digits, and no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def failures(results: Mapping[str, Outcomes]) -> list[str]:
    """Each engine and workload that should have a result and has none."""
    return [
        f"{engine} on {name}"
        for name, outcomes in results.items()
        for engine, outcome in outcomes.items()
        if isinstance(outcome, Failure)
    ]
