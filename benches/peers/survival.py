"""The default preset on the survival sets, beside XGBoost's Cox and AFT with early stopping.

`cargo xtask models survival` runs this with the names of the sets, or none for all.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import mean
from typing import Any, TypeAlias

from engines import install
from training_report import table

Frame: TypeAlias = Any
#: From training rows, test features and a seed to each test row's risk.
Entrant: TypeAlias = Callable[[Frame, Frame, int], Any]

#: XGBoost's rows for early stopping are drawn with each of these, and its figures are the means.
SEEDS = range(5)
STOPPING_SHARE = 0.2
PATIENCE = 50
MOST_ROUNDS = 5000
#: Its defaults, and the low rate and small trees that suit small, noisy data.
XGBOOST_SETTINGS: dict[str, dict[str, float]] = {
    "": {},
    ", rate 0.03, depth 3": {"eta": 0.03, "max_depth": 3},
}


def features(rows: Frame) -> Frame:
    """The columns but for the time and the event."""
    return rows.drop(columns=["target", "event"])


def ours(params: Mapping[str, str], train: Frame, test: Frame, seed: int) -> Frame:
    """Nothing is set but the event column, the thread and these `params`."""
    fit = import_module("tallyboost").train
    model = fit({"threads": 1, "seed": seed, **params}, train, "target", event="event")
    return model.predict(test) * (1 if model.objective == "cox" else -1)


def xgboost(params: Mapping[str, object], train: Frame, test: Frame, seed: int) -> Frame:
    """Stops early on a share of the training rows that has the same rate of events."""
    xgb, is_cox = import_module("xgboost"), params["objective"] == "survival:cox"

    def matrix(rows: Frame) -> Frame:
        time, event = rows["target"].astype(float), rows["event"] == 1
        bounds = {"label_lower_bound": time, "label_upper_bound": time.where(event, float("inf"))}
        labels = {"label": time.where(event, -time)} if is_cox else bounds
        return xgb.DMatrix(features(rows), enable_categorical=True, **labels)

    held = train.groupby("event").sample(frac=STOPPING_SHARE, random_state=seed)
    booster = xgb.train(
        {"nthread": 1, **params},
        matrix(train.drop(held.index)),
        MOST_ROUNDS,
        evals=[(matrix(held), "held")],
        early_stopping_rounds=PATIENCE,
        verbose_eval=False,
    )
    rows, best = xgb.DMatrix(test, enable_categorical=True), (0, booster.best_iteration + 1)
    return booster.predict(rows, iteration_range=best) * (1 if is_cox else -1)


def entrants() -> dict[str, tuple[Entrant, range]]:
    """Each by its title, with its seeds."""
    found: dict[str, tuple[Entrant, range]] = {
        "Tallyboost, no settings": (partial(ours, {}), SEEDS[:1]),
        "Tallyboost, `aft`": (partial(ours, {"objective": "aft"}), SEEDS[:1]),
    }
    for suffix, settings in XGBOOST_SETTINGS.items():
        for title in ("Cox", "AFT"):
            params = {"objective": f"survival:{title.lower()}", **settings}
            found[f"XGBoost {title}{suffix}"] = partial(xgboost, params), SEEDS
    return found


def concordance(rows: Frame, risk: Frame) -> float:
    """Harrell's, pair by pair, so that no entrant scores itself."""
    time, event = rows["target"].to_numpy(), rows["event"].to_numpy() == 1
    is_later = (time > time[event, None]) | ((time == time[event, None]) & ~event)
    credit = (risk < risk[event, None]) + 0.5 * (risk == risk[event, None])
    return float(credit[is_later].mean())


def read(folder: Path, categorical: list[str]) -> list[Frame]:
    """The training and test rows, with the categories of the former."""
    pandas = import_module("pandas")
    parts = [pandas.read_parquet(folder / f"{part}.parquet") for part in ("train", "test")]
    types = {name: parts[0][name].astype("category").dtype for name in categorical}
    return [part.astype(types) for part in parts]


def cell(entrant: Entrant, seeds: range, train: Frame, test: Frame) -> str:
    """The mean concordance on the test rows, with its range."""
    scores = [concordance(test, entrant(train, features(test), seed)) for seed in seeds]
    spread = f" ({min(scores):.4f} to {max(scores):.4f})" if len(scores) > 1 else ""
    return f"{mean(scores):.4f}{spread}"


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    suite = Path(os.environ["TALLYBOOST_DATA"], "suite", "survival")
    known = {it["name"]: it for it in json.loads((suite / "datasets.json").read_text())}
    if unknown := set(names) - set(known):
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(known)}")
    versions = {package: install(package) for package in ("xgboost", "pandas", "pyarrow")}
    warnings.simplefilter("ignore", import_module("tallyboost").TallyWarning)
    sets = {name: read(suite / name, known[name]["categorical"]) for name in names or known}
    rows = [
        [title, *(cell(entrant, seeds, train, test) for train, test in sets.values())]
        for title, (entrant, seeds) in entrants().items()
    ]
    print(table(["Model", *sets], rows))
    print(f"\nXGBoost {versions['xgboost']}.")


if __name__ == "__main__":
    main(sys.argv[1:])
