"""Running workers: one process per run, with the engines taking turns."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from worker import Job
from workloads import Y_TYPE, Workload, loss


@dataclass(frozen=True)
class Run:
    """What one training run measured."""

    seconds: float
    peak_bytes: int | None
    loss: float
    route: str = ""


@dataclass(frozen=True)
class Scored:
    """What one scoring run measured. The difference is the largest from the reference."""

    seconds: float
    difference: float
    route: str = ""


@dataclass(frozen=True)
class Failure:
    """Why an engine has no result."""

    reason: str
    # Whether the engine is known not to support the workload.
    expected: bool = False


Outcome = list[Run] | Failure
Command = Sequence[str]
Task = TypeVar("Task")
Timed = TypeVar("Timed", bound=Run | Scored)


def launch(command: Command, job: object, scratch: Path, threads: int) -> dict[str, Any] | Failure:
    """Runs a worker on a job, and returns the JSON object on the last line that it printed."""
    job_path = scratch / "job.json"
    job_path.write_text(json.dumps(job, default=asdict))
    # Some peers load data in a default pool, and NumPy's idle BLAS threads would spin.
    pools = {"OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": 1}
    env = os.environ | {name: str(size) for name, size in pools.items()}
    done = subprocess.run(
        [*command, job_path], env=env, capture_output=True, text=True, check=False
    )
    sys.stderr.write(done.stderr)
    if done.returncode != 0:
        last_words = done.stderr.strip().splitlines()[-1:]
        return Failure(": ".join([f"exit status {done.returncode}", *last_words]))
    answer: dict[str, Any] = json.loads(done.stdout.strip().rpartition("\n")[2])
    return answer


def run_once(
    workload: Workload, data: Path, threads: int, route: str, command: Command
) -> Run | Failure:
    """Runs a worker, and scores the predictions that it wrote."""
    with tempfile.TemporaryDirectory() as scratch:
        job = Job.of(workload, data, threads, Path(scratch, "predictions"))
        try:
            answer = launch(command, job, Path(scratch), threads)
            if isinstance(answer, Failure):
                return answer
            y, predictions = (np.fromfile(p, Y_TYPE) for p in (data / "y_test", job.predictions))
            test_loss = loss(workload, y, predictions)
            return Run(answer["seconds"], answer["peak_bytes"], test_loss, route)
        except (OSError, ValueError, KeyError) as error:
            return Failure(f"{type(error).__name__}: {error}")


def interleave(
    engines: Mapping[str, Mapping[str, Task]],
    repeats: int,
    run: Callable[[str, Task], Timed | Failure],
    record: Callable[[str, list[Timed] | Failure], None] = lambda _name, _outcome: None,
    contenders: Callable[[], Collection[str]] | None = None,
) -> dict[str, list[Timed] | Failure]:
    """Runs each engine `repeats` times, in an order that rotates so that drift hits all alike.

    An engine's first turn tries each of its routes and keeps the fastest. One failed turn
    withdraws the engine, so that no figure rests on its lucky runs alone. `record` hears of
    every turn. Once all have run, only the `contenders` go on.
    """
    outcomes: dict[str, list[Timed] | Failure] = {name: [] for name in engines}
    names = list(engines)
    for repeat in range(repeats):
        if repeat == 1 and contenders:
            names = list(filter(contenders().__contains__, names))
        for turn in range(len(names)):
            name = names[(repeat + turn) % len(names)]
            runs = outcomes[name]
            if isinstance(runs, Failure):
                continue
            routes = [runs[0].route] if runs else list(engines[name])
            tries = [run(route, engines[name][route]) for route in routes]
            timed = [attempt for attempt in tries if not isinstance(attempt, Failure)]
            best = min(timed, key=lambda attempt: attempt.seconds) if timed else tries[0]
            outcomes[name] = best if isinstance(best, Failure) else [*runs, best]
            record(name, outcomes[name])
            news = best.reason if isinstance(best, Failure) else f"{best.seconds:.3f} s"
            print(f"  {repeat + 1}/{repeats} {name}: {news}", file=sys.stderr)
    return outcomes
