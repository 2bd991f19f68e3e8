"""The objective `normal` beside CatBoost's `RMSEWithUncertainty`, on the suite's regression sets.

It takes the names of the sets, or none for all. Every fit has one thread, and is timed by the
processor's clock. One function scores all entrants, from their means and standard deviations.
"""

import json
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from defaults import timed
from engines import install
from training_report import table

#: CatBoost stops early on this share of the training rows, after so many rounds without a gain.
VALIDATION_SHARE = 0.2
PATIENCE = 100
#: Its default of 1,000 rounds would end some runs that are still improving.
MOST_ROUNDS = 10_000


@dataclass(frozen=True)
class Fit:
    """An entrant's negative log likelihood on the test rows, and its seconds to fit."""

    loss: float
    seconds: float


@dataclass(frozen=True)
class Result:
    """One data set."""

    name: str
    ours: Fit
    defaults: Fit
    stopped: Fit

    @property
    def wins(self) -> bool:
        """Whether ours is at least as good as the better of CatBoost's two."""
        return self.ours.loss <= min(self.defaults.loss, self.stopped.loss)


def negative_log_likelihood(
    y: NDArray[np.float64], mean: NDArray[np.float64], sd: NDArray[np.float64]
) -> float:
    """The mean over the rows, under normal distributions."""
    return float(np.mean(np.log(sd) + 0.5 * np.log(2 * np.pi) + 0.5 * ((y - mean) / sd) ** 2))


def fit_ours(paths: Sequence[Path]) -> Fit:
    """Only the objective and the threads are given."""
    train, test = map(import_module("pandas").read_parquet, paths)
    params, fit = {"objective": "normal", "threads": 1}, import_module("tallyboost").train
    model, seconds = timed(lambda: fit(params, train, "target"))
    y = test.pop("target").to_numpy(float)
    return Fit(negative_log_likelihood(y, *model.predict(test).T), seconds)


def fit_catboost(paths: Sequence[Path], categorical: list[str], stops_early: bool) -> Fit:
    """It gets its categories as such, and times as numbers."""
    catboost, pools = import_module("catboost"), []
    for x in map(import_module("pandas").read_parquet, paths):
        y = x.pop("target").to_numpy(float)
        x[categorical] = x[categorical].fillna("").astype(object)
        for column in x.select_dtypes("datetime"):
            x[column] = x[column].astype("int64")
        pools.append(catboost.Pool(x, y, cat_features=categorical))
    train, test = pools
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    params = {"loss_function": "RMSEWithUncertainty", **quiet}

    def fit() -> object:
        if not stops_early:
            return catboost.CatBoostRegressor(**params).fit(train)
        order = np.random.default_rng(0).permutation(train.num_row())
        parts = np.split(order, [int(VALIDATION_SHARE * len(order))])
        valid, rest = (train.slice(np.sort(part)) for part in parts)
        model = catboost.CatBoostRegressor(iterations=MOST_ROUNDS, **params)
        return model.fit(rest, eval_set=valid, early_stopping_rounds=PATIENCE)

    model, seconds = timed(fit)
    mean, variance = model.predict(test, prediction_type="RMSEWithUncertainty").T
    return Fit(negative_log_likelihood(y, mean, np.sqrt(variance)), seconds)


def measure(suite: Path, entry: Mapping[str, Any]) -> Result:
    """Fits to a set's training file, and scores its test file."""
    paths = [suite / entry["name"] / f"{part}.parquet" for part in ("train", "test")]
    theirs = (fit_catboost(paths, entry["categorical"], stops) for stops in (False, True))
    result = Result(entry["name"], fit_ours(paths), *theirs)
    print(result, file=sys.stderr)
    return result


def report(results: Sequence[Result]) -> str:
    """The table in Markdown, with each set's lowest loss in bold, and the count of our wins."""
    rows = []
    for result in results:
        fits = result.ours, result.defaults, result.stopped
        best = min(fit.loss for fit in fits)
        losses = [f"**{it.loss:.3f}**" if it.loss == best else f"{it.loss:.3f}" for it in fits]
        rows.append([result.name, *losses, " / ".join(f"{it.seconds:.1f}" for it in fits)])
    heads = ["Data set", "Tallyboost", "CatBoost", "CatBoost, stopped early", "Seconds"]
    wins = sum(result.wins for result in results)
    return f"{table(heads, rows)}\n\nAt least as good as both on {wins} of {len(results)} sets."


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    suite = Path(os.environ["TALLYBOOST_DATA"], "suite")
    entries = json.loads((suite / "datasets.json").read_text())
    known = {entry["name"]: entry for entry in entries if entry["task"] == "regression"}
    if unknown := set(names) - set(known):
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(known)}")
    versions = {package: install(package) for package in ("catboost", "pandas", "pyarrow")}
    warnings.simplefilter("ignore", import_module("tallyboost").TallyWarning)
    print(report([measure(suite, known[name]) for name in names or known]))
    print(f"\nCatBoost {versions['catboost']}.")


if __name__ == "__main__":
    main(sys.argv[1:])
