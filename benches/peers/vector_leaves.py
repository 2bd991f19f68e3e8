"""How soon vector leaves reach the test loss of one tree per class.

`cargo xtask models vector-leaves` runs this with the names of the sets, or none for all. Every fit
has one thread, and is timed by the processor's clock.
"""

import os
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from defaults import timed
from engines import install
from training_report import table

SETS = ("letter", "mnist_5k", "banking77")
#: `plain`'s own rounds, and more than any curve needs.
ROUNDS, MOST_ROUNDS = 100, 1500
PATIENCE = 50
REPEATS = 3
PER_CLASS = {"preset": "plain", "multi_strategy": "one_output_per_tree"}
VECTOR = {"preset": "plain", "multi_strategy": "multi_output_tree"}


class Rows:
    """A set's training and test rows."""

    def __init__(self, folder: Path) -> None:
        """Reads its Parquet or libsvm files."""
        if (folder / "train.libsvm").exists():
            paths = [folder / f"{part}.libsvm" for part in ("train", "test")]
            x, y, *test = import_module("sklearn.datasets").load_svmlight_files(paths)
        else:
            read = import_module("pandas").read_parquet
            x, rest = (read(folder / f"{part}.parquet") for part in ("train", "test"))
            y, labels = x.pop("target"), rest.pop("target")
            test = [rest, labels]
        self.train, self.test = (x, y), tuple(test)

    def fit(self, params: Mapping[str, Any], **more: object) -> tuple[Any, float]:
        """A model, and the seconds that it took."""
        params = {"objective": "softmax", "threads": 1, "verbose": 0, **params}
        return timed(lambda: import_module("tallyboost").train(params, *self.train, **more))

    def curve(self, params: Mapping[str, Any]) -> list[float]:
        """The test loss after each round, until it stops falling."""
        params = {**params, "rounds": MOST_ROUNDS, "early_stopping_rounds": PATIENCE}
        (scores,) = self.fit(params, valid_sets=[self.test])[0].evals_result.values()
        return list(scores["logloss"])


def race(rows: Rows, rounds: int, loss: float, vector: list[float]) -> list[str]:
    """The cells for one loss of the trees per class, which took so many rounds."""
    needed = next((done for done, it in enumerate(vector, 1) if it <= loss), None)
    if needed is None:
        return [f"{loss:.4f}", str(rounds), "", "never", "", ""]
    settings = [PER_CLASS | {"rounds": rounds}, VECTOR | {"rounds": needed}]
    turns = [[rows.fit(params)[1] for params in settings] for _ in range(REPEATS)]
    own, shared = map(median, zip(*turns, strict=True))
    return [
        f"{loss:.4f}",
        str(rounds),
        f"{own:.2f}",
        str(needed),
        f"{shared:.2f}",
        f"{shared / own:.2f}",
    ]


def main(names: list[str]) -> None:
    """Measures the named sets, or all."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    if unknown := set(names) - set(SETS):
        sys.exit(f"there is no set {min(unknown)}; the sets are {', '.join(SETS)}")
    for package in ("pandas", "pyarrow", "scikit-learn"):
        install(package)
    races, defaults = [], []
    for name in names or SETS:
        rows = Rows(Path(os.environ["TALLYBOOST_DATA"], "datasets", name))
        own, vector = rows.curve(PER_CLASS), rows.curve(VECTOR)
        for goal, rounds in ("its least", 1 + own.index(min(own))), ("100 rounds", ROUNDS):
            races.append([name, goal, *race(rows, rounds, own[rounds - 1], vector)])
        cells = [name]
        for params in {"multi_strategy": "one_output_per_tree"}, {}:
            model, seconds = rows.fit(params)
            loss = model.evaluate(*rows.test, metrics="logloss")["logloss"]
            cells += [f"{loss:.4f}", f"{seconds:.0f}", f"{len(model.to_bytes()) / 1e6:.0f}"]
        defaults.append(cells)
        print(*races[-2:], cells, sep="\n", file=sys.stderr)
    per_class = ["A tree per class at", "Loss", "Rounds", "Seconds"]
    print(table(["Data set", *per_class, "Vector leaves: rounds", "Seconds", "Ratio"], races))
    costs = ["Seconds", "MB"]
    titles = ["`auto`", "A tree per class: loss", *costs, "Vector leaves: loss", *costs]
    print(f"\n{table(titles, defaults)}")


if __name__ == "__main__":
    main(sys.argv[1:])
