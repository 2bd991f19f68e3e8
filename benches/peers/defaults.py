"""The default preset on the real data sets, beside the peers' recorded losses and CatBoost's time.

`cargo xtask defaults` runs this with the names of the sets, or none for all.
"""

import csv
import json
import math
import os
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from engines import install

THREADS = 2
#: Each task's objective and metric.
TASKS = {
    "regression": ("squared", "rmse"),
    "binary": ("logistic", "logloss"),
    "multiclass": ("softmax", "logloss"),
    "poisson": ("poisson", "poisson_deviance"),
    "ranking": ("lambdamart", "ndcg@10"),
}
#: The most that each figure may be.
TARGETS = {"mean": 1.0, "worst": 1.03, "ranking gap": 0.01, "time": 0.5}


@dataclass(frozen=True)
class Result:
    """One data set. `recorded` has the peers' losses, by library and settings."""

    name: str
    is_ranking: bool
    loss: float
    seconds: float
    catboost_seconds: float | None
    recorded: Mapping[tuple[str, str], float]

    def over_best(self) -> float:
        """Our loss over the lowest that any peer has at any settings."""
        return self.loss / min(self.recorded.values())

    def beats_defaults(self) -> bool:
        """Whether our loss is below that of XGBoost's and LightGBM's defaults."""
        slack = TARGETS["ranking gap"] if self.is_ranking else 0.0
        return all(self.loss < self.recorded[p, "default"] + slack for p in ("xgboost", "lightgbm"))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result of some work, and its seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def fit_ours(task: str, train: object, test: object) -> tuple[float, float]:
    """The test loss and the seconds to fit. Only the objective and the threads are given."""
    objective, metric = TASKS[task]
    roles = {"poisson": {"exposure": "exposure"}, "ranking": {"qid": "qid"}}.get(task, {})
    label = "label" if isinstance(train, Path) else "target"
    params, train_model = (
        {"objective": objective, "threads": THREADS},
        import_module("tallyboost").train,
    )
    model, seconds = timed(lambda: train_model(params, train, label, **roles))
    score: float = model.evaluate(test, metrics=metric)[metric]
    return 1 - score if task == "ranking" else score, seconds


def time_catboost(entry: Mapping[str, Any], path: Path) -> float:
    """The seconds that CatBoost's defaults take, given the same."""
    catboost, x = import_module("catboost"), import_module("pandas").read_parquet(path)
    y, task, categorical = x.pop("target"), entry["task"], entry["categorical"]
    x[categorical] = x[categorical].fillna("").astype(object)
    more = {"baseline": np.log(x.pop("exposure").to_numpy())} if task == "poisson" else {}
    more |= {"group_id": x.pop("qid")} if task == "ranking" else {}
    kind = {"regression": "Regressor", "poisson": "Regressor", "ranking": "Ranker"}.get(task)
    options = {"thread_count": THREADS, "verbose": False, "allow_writing_files": False}
    loss = {"loss_function": "Poisson"} if task == "poisson" else {}
    model = getattr(catboost, f"CatBoost{kind or 'Classifier'}")(**options, **loss)
    return timed(lambda: model.fit(catboost.Pool(x, y, cat_features=categorical, **more)))[1]


def measure(folder: Path, entry: Mapping[str, Any]) -> Result:
    """Fits both libraries to a set's training file."""
    name = entry["name"]
    with (folder / "peer-scores.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == name]
    recorded = {(row["peer"], row["settings"]): float(row["loss"]) for row in rows}
    paths = [folder / name / f"{part}.{entry['format']}" for part in ("train", "test")]
    read = import_module("pandas").read_parquet if entry["format"] == "parquet" else Path
    loss, seconds = fit_ours(entry["task"], read(paths[0]), read(paths[1]))
    theirs = time_catboost(entry, paths[0]) if ("catboost", "default") in recorded else None
    print(f"{name}: {loss:.5g} in {seconds:.1f} s; CatBoost takes {theirs} s", file=sys.stderr)
    return Result(name, entry["task"] == "ranking", loss, seconds, theirs, recorded)


def report(results: list[Result]) -> str:
    """The table in Markdown, and each target with what was measured."""
    lines = [
        "| Data set | Tallyboost | XGBoost | LightGBM | CatBoost | Best recorded | Over the best "
        "| Seconds | CatBoost's |",
        "|---" + "|--:" * 8 + "|",
    ]
    for it in results:
        peers = (it.recorded.get((peer, "default")) for peer in ("xgboost", "lightgbm", "catboost"))
        losses = [f"{x:.5g}" if x else "" for x in (it.loss, *peers, min(it.recorded.values()))]
        times = [f"{x:.1f}" if x else "" for x in (it.seconds, it.catboost_seconds)]
        lines.append(
            " | ".join(["", it.name, *losses, f"{it.over_best():.3f}", *times, ""]).strip()
        )

    def verdict(what: str, value: float, target: str) -> None:
        outcome = "met" if value <= TARGETS[target] else "missed"
        lines.append(f"| {what} | {value:.3f} | at most {TARGETS[target]:.2f}: {outcome} |")

    won, count = sum(it.beats_defaults() for it in results), len(results)
    lines += ["", "| Measure | Result | Target |", "|---|--:|---|"]
    outcome = "met" if won == count else "missed"
    lines.append(
        f"| Wins over XGBoost's and LightGBM's defaults | {won} of {count} | all: {outcome} |"
    )
    if ratios := [it.over_best() for it in results if not it.is_ranking]:
        mean = math.exp(np.mean(np.log(ratios)))
        verdict("Over the best, geometric mean without ranking", mean, "mean")
        verdict("Over the best, highest without ranking", max(ratios), "worst")
    if both := [(it.seconds, it.catboost_seconds) for it in results if it.catboost_seconds]:
        ours, theirs = np.sum(both, axis=0)
        verdict(f"Time over CatBoost's, {ours:.0f} s against {theirs:.0f} s", ours / theirs, "time")
    return "\n".join(lines)


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    folder = Path(os.environ["TALLYBOOST_DATA"], "datasets")
    entries = {it["name"]: it for it in json.loads((folder / "datasets.json").read_text())}
    if unknown := set(names) - entries.keys():
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(entries)}")
    versions = {package: install(package) for package in ("catboost", "pandas", "pyarrow")}
    warnings.simplefilter("ignore", import_module("tallyboost").TallyWarning)
    print(report([measure(folder, entries[name]) for name in names or entries]))
    print(f"\nCatBoost {versions['catboost']}, {THREADS} threads.")


if __name__ == "__main__":
    main(sys.argv[1:])
