"""Training within a memory limit, and on Dask beside `xgboost.dask`.

`cargo xtask scale-out` runs this with a folder for the data and the parts to run.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from engines import install
from workloads import Workload, loss, synthesize

FEATURES, REPEATS = 28, 2
DISK_ROWS, LIMIT = 20_000_000, "400MB"
DASK_ROWS, PARTITIONS, WORKERS = 4_000_000, 8, 2
#: The rows of a Parquet row group.
GROUP_ROWS = 1_000_000


def write_parquet(path: Path) -> None:
    """The `tall` workload's rule, as one file with pyarrow's defaults."""
    arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
    names = [*(f"x{i}" for i in range(FEATURES)), "y"]
    schema = arrow.schema([(name, arrow.float32()) for name in names])
    with parquet.ParquetWriter(draft := path.with_suffix(".draft"), schema) as writer:
        for seed in range(DISK_ROWS // GROUP_ROWS):
            x, y = synthesize(GROUP_ROWS, FEATURES, seed)
            writer.write_table(arrow.table([*x.T, y.astype(np.float32)], schema=schema))
    draft.rename(path)


def run_command(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak resident megabytes of the `tallyboost` command."""
    start, command = time.perf_counter(), [sys.executable, "-m", "tallyboost", *arguments]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("tallyboost failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6


def memory(folder: Path) -> str:
    """Trains on one file in memory and within the limit, by turns."""
    install("pyarrow")
    if not (data := folder / f"{DISK_ROWS}x{FEATURES}.parquet").exists():
        # In another process, because a child's peak starts from its parent's.
        subprocess.run([sys.executable, __file__, data, "write"], check=True)
    with data.open("rb") as file:
        while file.read(1 << 24):
            pass
    model, models = folder / "scale-out.tally", set()
    train: list[str | Path] = ["train", data, "--target=y", "--preset=plain", "--metric=logloss"]
    ways = {"In memory": [], f"`--memory-limit {LIMIT}`": ["--memory-limit", LIMIT]}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    for _ in range(REPEATS):
        for name, flags in ways.items():
            runs[name].append(run_command(*train, "--threads=2", "--quiet", "-o", model, *flags))
            models.add(model.read_bytes())
            print(name, runs[name][-1], file=sys.stderr)
    times = {name: [seconds for seconds, _ in each] for name, each in runs.items()}
    peaks = {name: f"{max(peak for _, peak in each):,.0f}" for name, each in runs.items()}
    return (
        table(times, "Peak MB", peaks)
        + f"\n\nThe models are {'the same' if len(models) == 1 else 'DIFFERENT'}."
    )


def cluster(_: Path) -> str:
    """Trains on the same Dask arrays with both libraries, by turns."""
    versions = {name: install(name) for name in ("distributed", "xgboost", "scikit-learn")}
    install("pandas"), install("pyarrow")
    distributed, array = import_module("distributed"), import_module("dask.array")
    rows = DASK_ROWS // PARTITIONS
    settings = {"n_estimators": 100, "learning_rate": 0.1, "max_depth": 6, "n_jobs": 1}
    engines = {
        "Tallyboost": import_module("tallyboost.dask").DaskTallyClassifier(
            preset="plain", **settings
        ),
        "`xgboost.dask`": import_module("xgboost.dask").DaskXGBClassifier(
            tree_method="hist", **settings
        ),
    }
    x_test, y_test = synthesize(100_000, FEATURES, PARTITIONS)
    times: dict[str, list[float]] = {name: [] for name in engines}
    losses, traffic = {}, count_traffic()
    options = {"n_workers": WORKERS, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", memory_limit=0, **options) as client:
        homes, parts = sorted(client.nthreads()), []
        for seed in range(PARTITIONS):
            pair = list(synthesize(rows, FEATURES, seed))
            parts.append(client.scatter(pair, workers=[homes[seed % WORKERS]]))
        x = array.concatenate([array.from_delayed(it, (rows, FEATURES), "f4") for it, _ in parts])
        y = array.concatenate([array.from_delayed(it, (rows,), "f8") for _, it in parts])
        for _turn in range(REPEATS):
            for name, engine in engines.items():
                start = time.perf_counter()
                engine.fit(x, y)
                times[name].append(time.perf_counter() - start)
                found = engine.predict_proba(array.from_array(x_test)).compute()[:, 1]
                losses[name] = f"{loss(Workload(0, 0), y_test, found):.5f}"
                print(name, times[name][-1], file=sys.stderr)
    requests, sent, received = np.sum(traffic, axis=0) / (REPEATS * settings["n_estimators"])
    return (
        f"{table(times, 'Test loss', losses)}\n\nPer round and worker, with the binning spread "
        f"over the rounds: {requests:.1f} requests of {sent / 1e3:.1f} kB in all, and "
        f"{received / 1e3:.0f} kB of replies. Versions: {versions}."
    )


def count_traffic() -> list[tuple[int, int, float]]:
    """From now on, notes each request with its bytes and those of a mean reply."""
    kind: Any = import_module("tallyboost.dask._cluster").Cluster
    ask, traffic = kind.ask, []

    def counting(self: object, request: bytes) -> list[bytes]:
        replies: list[bytes] = ask(self, request)
        traffic.append((1, len(request), statistics.fmean(map(len, replies))))
        return replies

    kind.ask = counting
    return traffic


def table(times: Mapping[str, list[float]], heading: str, more: Mapping[str, str]) -> str:
    """Each way's times, their mean over the first way's, and one more column."""
    first = statistics.fmean(next(iter(times.values())))
    lines = [f"| | Seconds | Ratio | {heading} |", "|---|--:|--:|--:|"]
    for name, each in times.items():
        seconds, ratio = ", ".join(f"{it:.1f}" for it in each), statistics.fmean(each) / first
        lines.append(f"| {name} | {seconds} | {ratio:.2f} | {more[name]} |")
    return "\n".join(lines)


if __name__ == "__main__":
    place, *chosen = sys.argv[1:]
    for part in chosen:
        if part == "write":
            write_parquet(Path(place))
        else:
            print({"memory": memory, "dask": cluster}[part](Path(place)), end="\n\n", flush=True)
