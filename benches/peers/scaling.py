"""Stresses Tallyboost alone. `cargo xtask bench` runs this with a `Plan` in JSON.

Adds to the saved results, and prints them as Markdown. Fails, after reporting, if a run did.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from engines import OURS, TALLYBOOST, install
from plan import Plan
from results import Results
from runs import Failure, Outcome, Run, interleave, run_once
from standings import Contest
from training_report import table, times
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


def contention(results: Results) -> str:
    """Too many threads, and too little of the processor."""
    rows = []
    for name in CONTENDED:
        seconds = Contest.of(results.outcomes(name, CORES)).seconds
        if seconds.keys() == CONDITIONS.keys():
            alone, crowded, busy = (seconds[condition] for condition in CONDITIONS)
            over_expected = times(busy / (alone * BUSY_SLOWDOWN))
            cells = [f"{crowded:.3f}", times(crowded / alone), f"{busy:.3f}", over_expected]
            rows.append([name, f"{alone:.3f}", *cells])
    headings = ["Workload", "2 threads, s", "16 threads, s", "Over 2 threads"]
    headings += ["Beside a busy process, s", f"Over the expected {BUSY_SLOWDOWN}x"]
    return f"### Contention on two cores\n\n{table(headings, rows)}"


def growth(results: Results) -> str:
    """Time and memory at each size, and over those at a tenth of it."""
    rows: list[list[str]] = []
    before: list[float | None] = [None, None]
    for name in GROWING:
        contest = Contest.of(results.outcomes(name, CORES))
        now = [contest.seconds.get("alone"), contest.megabytes.get("alone")]
        cells = [f"{results.workloads[name].rows:,}"]
        for value, last, form in zip(now, before, (".3f", ".1f"), strict=True):
            cells += (
                [f"{value:{form}}", times(value / last if last else None)] if value else [""] * 2
            )
        rows += [cells] if any(now) else []
        before = now
    headings = ["Rows", "Seconds", "Over a tenth of the rows", "Added MB", "Over a tenth"]
    return f"### Ten times the rows\n\n{table(headings, rows)}"


def markdown(results: Results) -> str:
    """Both tables, and any failures."""
    missing = [f"No result for {failure}." for failure in results.failures(CONDITIONS)]
    return "\n\n".join([contention(results), growth(results), *missing])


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
    print(results.setting(), markdown(results), sep="\n\n", flush=True)
    if not plan.report and results.failures(CONDITIONS):
        sys.exit("a run failed")


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
