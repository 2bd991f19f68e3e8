"""The machine, and the comparison of scoring as Markdown."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean, median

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


def speed_up(outcomes: Outcomes) -> float | None:
    """The fastest peer's time over Tallyboost's."""
    seconds = median_seconds(outcomes)
    peers = [value for engine, value in seconds.items() if not engine.startswith(OURS)]
    return min(peers) / seconds[OURS] if peers and OURS in seconds else None


def summary(results: Mapping[str, Outcomes], rows: Mapping[str, int]) -> str:
    """Nanoseconds per row, by task and engine, and Tallyboost's speed-up over the fastest peer."""
    engines = list(dict.fromkeys(engine for outcomes in results.values() for engine in outcomes))
    lines = [
        f"| ns per row | {' | '.join(engines)} | Speed-up |",
        "|---|--:|" + "--:|" * len(engines),
    ]
    ratios = {task: speed_up(outcomes) for task, outcomes in results.items()}
    for task, outcomes in results.items():
        cells = {name: figure(s * 1e9 / rows[task]) for name, s in median_seconds(outcomes).items()}
        for name, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                cells[name] = "cannot read it" if outcome.expected else "no result"
        ratio = f"{ratios[task]:.2f}x" if ratios[task] else "no result"
        lines.append(
            f"| {task} | {' | '.join(cells.get(name, '') for name in engines)} | {ratio} |"
        )
    if failed := failures(results):
        lines += ["", f"Incomplete: no result for {', '.join(failed)}."]
    elif known := [ratio for ratio in ratios.values() if ratio]:
        mean = f"{geometric_mean(known):.2f}x"
        lines += ["", f"The speed-up is at least {min(known):.2f}x, and {mean} by geometric mean."]
    return "\n".join(lines)


def figure(value: float) -> str:
    """At least three digits, and no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def failures(results: Mapping[str, Mapping[str, object]]) -> list[str]:
    """Each engine and workload that should have a result and has none."""
    return [
        f"{engine} on {name}"
        for name, outcomes in results.items()
        for engine, outcome in outcomes.items()
        if isinstance(outcome, Failure) and not outcome.expected
    ]
