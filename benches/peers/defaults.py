"""The presets `auto` and `best` on shuffled and on shifted data, beside the peers' recorded losses.

`cargo xtask defaults` runs this with the names of the sets, or none for all. Every fit has one
thread, and is timed by the processor's clock. Each core takes one set at a time.
"""

import csv
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from engines import install
from training_report import mean, number, table

#: Each task's objective and metric.
TASKS = {
    "regression": ("squared", "rmse"),
    "binary": ("logistic", "logloss"),
    "multiclass": ("softmax", "logloss"),
}
#: The recorded rows that are no peer's. The first is the last release.
OURS = ("tallyboost", "tallyboost_plain", "without_column")
#: Its loss is so close to 0 that a ratio says nothing.
NOISELESS = "anneal"
#: CatBoost is timed on every third set of each kind, since all would take a quarter of an hour.
TIMED_EVERY = 3


@dataclass(frozen=True)
class Fit:
    """A model's test loss, its seconds to fit, its size, and its microseconds to score a row."""

    loss: float
    seconds: float
    megabytes: float
    microseconds: float


@dataclass(frozen=True)
class Result:
    """One data set. `told` is the loss of `auto` when the column that it is split by is named."""

    name: str
    auto: Fit
    best: Fit
    told: float | None
    catboost_seconds: float | None
    recorded: Mapping[str, float]

    @property
    def best_peer(self) -> float:
        """The lowest recorded loss of another library."""
        return min(loss for entrant, loss in self.recorded.items() if entrant not in OURS)

    @property
    def time_ratio(self) -> float | None:
        """The time of `auto` over CatBoost's, if that was measured."""
        return self.auto.seconds / self.catboost_seconds if self.catboost_seconds else None


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result of some work, and its processor seconds."""
    start = time.process_time()
    return work(), time.process_time() - start


def fit_ours(task: str, preset: str, train: object, test: Sized, **told: str) -> Fit:
    """Only the preset, the objective and the threads are given."""
    objective, metric = TASKS[task]
    params = {"preset": preset, "objective": objective, "threads": 1}
    fit = import_module("tallyboost").train
    model, seconds = timed(lambda: fit(params, train, "target", **told))
    loss = model.evaluate(test, metrics=metric)[metric]
    scoring = min(timed(lambda: model.predict(test))[1] for _ in range(3))
    return Fit(loss, seconds, len(model.to_bytes()) / 1e6, 1e6 * scoring / len(test))


def time_catboost(entry: Mapping[str, Any], path: Path) -> float:
    """The seconds that CatBoost's defaults take, given its categories and times as numbers."""
    catboost, x = import_module("catboost"), import_module("pandas").read_parquet(path)
    y, categorical = x.pop("target"), entry["categorical"]
    x[categorical] = x[categorical].fillna("").astype(object)
    for column in x.select_dtypes("datetime"):
        x[column] = x[column].astype("int64")
    kind = "CatBoostRegressor" if entry["task"] == "regression" else "CatBoostClassifier"
    model = getattr(catboost, kind)(thread_count=1, verbose=False, allow_writing_files=False)
    return timed(lambda: model.fit(x, y, cat_features=categorical))[1]


def measure(folder: Path, entry: Mapping[str, Any], times_catboost: bool) -> Result:
    """Fits to a set's training file, and scores its test file."""
    name, task = entry["name"], entry["task"]
    with (folder / "peer-scores.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == name]
    recorded = {row["entrant"]: float(row["loss"]) for row in rows}
    paths = [folder / name / f"{part}.parquet" for part in ("train", "test")]
    train, test = map(import_module("pandas").read_parquet, paths)
    warnings.simplefilter("ignore", import_module("tallyboost").TallyWarning)
    auto, best = (fit_ours(task, preset, train, test) for preset in ("auto", "best"))
    roles = {"time_by": entry.get("time_column"), "fold_by": entry.get("group_column")}
    named = {role: column for role, column in roles.items() if column}
    told = fit_ours(task, "auto", train, test, **named).loss if named else None
    theirs = time_catboost(entry, paths[0]) if times_catboost else None
    result = Result(name, auto, best, told, theirs, recorded)
    print(f"{name}: {auto}; best: {best}; told: {told}; CatBoost: {theirs} s", file=sys.stderr)
    return result


def row(title: str, results: Sequence[Result]) -> list[str]:
    """The ratios of one set, or their geometric means over several."""
    judged = [it for it in results if it.name != NOISELESS]
    columns: list[list[float | None]] = [
        [it.auto.loss / it.best_peer for it in judged],
        [it.told and it.told / it.best_peer for it in judged],
        [it.auto.loss / it.recorded["catboost"] for it in judged],
        [it.auto.loss / it.recorded[OURS[0]] for it in judged],
    ]
    times = mean([it.time_ratio for it in results if it.time_ratio])
    return [title, *(number(mean(ratios), ".3f") for ratios in columns), number(times, ".2f")]


def report(shifted: Sequence[Result], shuffled: Sequence[Result]) -> str:
    """The table in Markdown: each shifted set, and of the shuffled ones the best and the worst."""
    rows = [row(it.name, [it]) for it in shifted]
    if shifted:
        rows.append(row(f"**{len(shifted)} shifted sets**", shifted))
    judged = [it for it in shuffled if it.name != NOISELESS]
    judged.sort(key=lambda it: it.auto.loss / it.recorded[OURS[0]])
    rows += [row(it.name, [it]) for it in judged[:1] + judged[1:][-1:]]
    if shuffled:
        rows.append(row(f"**{len(shuffled)} shuffled sets**", shuffled))
    over = ["Over the best peer", "Told the column", "Over CatBoost", "Over the last release"]
    return table(["Data set", *over, "Time over CatBoost's"], rows)


def row_of_best(title: str, results: Sequence[Result]) -> list[str]:
    """As `row`, for `best`."""
    columns: list[tuple[str, Callable[[Result], float]]] = [
        (".3f", lambda it: it.best.loss / it.best_peer),
        (".3f", lambda it: it.best.loss / it.auto.loss),
        (".1f", lambda it: it.best.seconds / it.auto.seconds),
        (".1f", lambda it: it.best.megabytes),
        (".1f", lambda it: it.best.megabytes / it.auto.megabytes),
        (".1f", lambda it: it.best.microseconds),
        (".1f", lambda it: it.best.microseconds / it.auto.microseconds),
    ]
    return [title, *(number(mean([of(it) for it in results]), form) for form, of in columns)]


def report_of_best(shifted: Sequence[Result], shuffled: Sequence[Result]) -> str:
    """The table of `best` in Markdown, and its wins among the shuffled sets."""
    judged, rows = [it for it in shuffled if it.name != NOISELESS], []
    for kind, results in ("shuffled", judged), ("shifted", shifted):
        rows += [row_of_best(it.name, [it]) for it in results]
        rows += [row_of_best(f"**{len(results)} {kind} sets**", results)] if results else []
    heads = ["Data set", "Over the best peer", "Over `auto`", "Time over `auto`"]
    text = table([*heads, "MB", "over `auto`", "µs a row", "over `auto`"], rows)
    wins = sum(it.best.loss < it.best_peer for it in judged)
    return f"{text}\n\n`best` beats every peer on {wins} of {len(judged)} shuffled sets."


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    suite = Path(os.environ["TALLYBOOST_DATA"], "suite")
    kinds = {
        it: json.loads((it / "datasets.json").read_text()) for it in (suite / "shifted", suite)
    }
    known = [entry["name"] for entries in kinds.values() for entry in entries]
    if unknown := set(names) - set(known):
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(known)}")
    versions = {package: install(package) for package in ("catboost", "pandas", "pyarrow")}
    with ProcessPoolExecutor() as pool:
        started = [
            [
                pool.submit(measure, folder, entry, bool(names) or place % TIMED_EVERY == 0)
                for place, entry in enumerate(entries)
                if entry["name"] in (names or known)
            ]
            for folder, entries in kinds.items()
        ]
        shifted, shuffled = ([it.result() for it in kind] for kind in started)
    print(report(shifted, shuffled), report_of_best(shifted, shuffled), sep="\n\n")
    print(f"\nCatBoost {versions['catboost']}.")


if __name__ == "__main__":
    main(sys.argv[1:])
