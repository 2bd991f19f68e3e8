"""Stresses Tallyboost alone. `cargo xtask bench` runs this with a `Plan` in JSON.

Adds to the saved results, and prints them as Markdown. Fails, after reporting, if a run did.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from engines import OURS, TALLYBOOST, install
from plan import Plan
from results import Results, setting
from runs import Failure, Outcome, Run, interleave, run_once
from standings import Contest, Measure
from training_report import times
from workloads import TALL, WORKLOADS, Workload, materialize

CORES = 2
# The thread count of each condition. In the saved results, a condition stands for the engine.
CONDITIONS = {"alone": CORES, "crowded": 16, "busy": CORES}
# A fair scheduler gives a busy process the share of one more thread.
BUSY_SLOWDOWN = (CORES + 1) / CORES
CONTENDED = ["tall", "small", "letter"]
GROWING = {f"rows-1e{power}": replace(TALL, rows=10**power).with_rounds(20) for power in (5, 6, 7)}
STRESSED = {name: WORKLOADS[name] for name in CONTENDED} | GROWING
# Spins until its parent is gone, so that it cannot outlive a benchmark that is killed.
SPIN = "import os, sys\nwhile os.getppid() == int(sys.argv[1]): sum(range(100_000))"


@contextmanager
def busy_process() -> Iterator[None]:
    """Keeps one core's worth of other work running."""
    with subprocess.Popen([sys.executable, "-c", SPIN, str(os.getpid())]) as process:
        try:
            yield
        finally:
            process.kill()


def run_under(workload: Workload, data: Path, route: str, condition: str) -> Run | Failure:
    """One run under a condition."""
    with busy_process() if condition == "busy" else nullcontext():
        command = TALLYBOOST.command("worker.py")
        return run_once(workload, data, CONDITIONS[condition], route, command)


def measure(plan: Plan, name: str, results: Results) -> None:
    """Runs one workload under its conditions, which take turns."""
    print(name, file=sys.stderr)
    workload = results.workloads[name]
    run = partial(run_under, workload, materialize(workload, Path(plan.folder, "data")))

    def record(condition: str, outcome: Outcome) -> None:
        results.record(name, CORES, condition, f"{OURS} {plan.version}", outcome)

    conditions = CONDITIONS if name in CONTENDED else ["alone"]
    interleave({condition: {"": condition} for condition in conditions}, plan.repeats, run, record)


def contention(results: Results) -> list[str]:
    """Too many threads, and too little of the processor, over the time alone."""
    held = [Contest.of(results.outcomes(name, CORES)) for name in CONTENDED]
    crowded, busy = (
        span(it.ratio("seconds", condition, "alone") for it in held)
        for condition in ("crowded", "busy")
    )
    if not crowded or not busy:
        return []
    return [
        f"- On {CORES} cores, {CONDITIONS['crowded']} threads take {crowded} the time of {CORES}"
        f" ({', '.join(CONTENDED)}).",
        f"- Beside a busy process, {CORES} threads take {busy} the usual time;"
        f" a fair share gives {BUSY_SLOWDOWN}x.",
    ]


def growth(results: Results) -> list[str]:
    """Time and memory at each size, over those at a tenth of it."""
    held = [Contest.of(results.outcomes(name, CORES)) for name in GROWING]

    def steps(measure: Measure) -> str:
        values = [contest.values(measure).get("alone") for contest in held]
        return span(more / less if more and less else None for less, more in pairwise(values))

    if not steps("seconds"):
        return []
    least, *_, most = (results.workloads[name].rows for name in GROWING)
    return [
        f"- From {least:,} to {most:,} rows, ten times the rows take {steps('seconds')} the time"
        f" and {steps('megabytes') or 'an unknown multiple of'} the memory."
    ]


def span(ratios: Iterable[float | None]) -> str:
    """The least and the greatest ratio. A gap leaves them out, as it could hide the worst."""
    every = list(ratios)
    known = [ratio for ratio in every if ratio]
    return f"{times(min(known))} to {times(max(known))}" if len(known) == len(every) else ""


def summary(results: Results) -> str:
    """A line for each kind of stress, and any failures."""
    missing = [f"- No result for {failure}." for failure in results.failures(CONDITIONS)]
    return "\n".join(contention(results) + growth(results) + missing)


def main(plan: Plan) -> None:
    """Measures and reports."""
    results = plan.saved("scaling", STRESSED)
    if not plan.report:
        if sys.platform == "linux":
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
        elif os.cpu_count() != CORES:
            sys.exit("the scaling part needs Linux, to keep itself to two cores")
        names = plan.choose(STRESSED)
        if any(results.workloads[name].source for name in names):
            install("pyarrow")
        for name in names:
            measure(plan, name, results)
    print(setting(results.records.values()), summary(results), sep="\n\n", flush=True)
    if not plan.report and results.failures(CONDITIONS):
        sys.exit("a run failed")


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
