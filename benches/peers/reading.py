"""Reading a CSV file of a million rows and 30 columns, beside polars.

It needs the `tallyboost` package, and takes no arguments. Each thread count has a process of its
own, in which the readers take turns.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import report
from engines import install

ROWS, THREADS, REPEATS = 1_000_000, (1, 2), 3
#: The rows that the model for scoring is trained on.
MODEL_ROWS = 20_000


def numbers(rng: np.random.Generator) -> dict[str, Any]:
    """Floats of several sizes, with two to six places."""
    return {f"x{i}": rng.normal(0, 10 ** (i % 3), ROWS).round(2 + i % 5) for i in range(30)}


def mixed(rng: np.random.Generator) -> dict[str, Any]:
    """Integers, short and full floats, words, and text that needs quotes. Half have gaps."""
    polars = import_module("polars")

    def words(pattern: str, count: int) -> object:
        return polars.Series(map(pattern.format, range(count))).gather(rng.choice(count, ROWS))

    columns = [
        *(rng.integers(0, 10 ** (1 + i % 6), ROWS) for i in range(10)),
        *(rng.normal(0, 100, ROWS).round(2 + i % 3) for i in range(10)),
        *(rng.normal(0, 1, ROWS) for _ in range(4)),
        *(words("kind_{}", count) for count in (3, 20, 200, 2000)),
        words("Town {}, North", 500),
        words('the "{}" model', 50),
    ]
    gaps = [np.flatnonzero(rng.random(ROWS) < 0.1 * (i % 2)) for i in range(len(columns))]
    return {f"x{i}": polars.Series(it).scatter(gaps[i], None) for i, it in enumerate(columns)}


def seconds(work: Callable[[], object]) -> float:
    """The time until there is a result, which is freed afterwards."""
    start = time.perf_counter()
    result = work()
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def measure(path: Path, threads: int) -> None:
    """Prints one row of the table. polars has taken its threads from the environment."""
    polars, tallyboost = import_module("polars"), import_module("tallyboost")
    assert polars.thread_pool_size() == threads
    sample = polars.read_csv(path, n_rows=MODEL_ROWS)
    noise = np.random.default_rng(0).normal(size=MODEL_ROWS)
    params = {"preset": "plain", "rounds": 4, "threads": threads, "verbose": 0}
    model = tallyboost.train(params, sample, noise)
    readers: list[Callable[[], object]] = [
        lambda: polars.read_csv(path),
        lambda: tallyboost._core.Table.read(path, {}, False, threads),
        lambda: model.predict(path),
    ]
    turns = [[seconds(reader) for reader in readers] for _ in range(REPEATS)]
    theirs, *ours = (median(times) for times in zip(*turns, strict=True))
    cells = [f"{path.stem}, {path.stat().st_size / 1e6:.0f} MB", str(threads), f"{theirs:.2f} s"]
    cells += [f"{it:.2f} s ({it / theirs:.2f}x)" for it in ours]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Writes each file, and has it measured."""
    version = install("polars") or sys.exit("polars could not be installed")
    print(f"{report.hardware()}; polars {version}; medians of {REPEATS}\n")
    print("| File | Threads | polars | Read | Read, encoded and scored |")
    print("|---|--:|--:|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for columns in (numbers, mixed):
            path = Path(folder, f"{columns.__name__}.csv")
            import_module("polars").DataFrame(columns(np.random.default_rng(0))).write_csv(path)
            for threads in THREADS:
                environment = {**os.environ, "POLARS_MAX_THREADS": str(threads)}
                command = [sys.executable, __file__, str(path), str(threads)]
                subprocess.run(command, env=environment, check=True)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        main()
