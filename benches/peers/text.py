"""Raw sentences with no settings, beside CatBoost's text features and TF-IDF into LightGBM.

`cargo xtask models text` runs this with the names of the entrants, or none for all. Each has one
thread, and is timed by the processor's clock from the sentences to the fitted model. Each set is
run with some of its classes, and then whole. There CatBoost takes hours, and runs only if named.
"""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from defaults import timed
from engines import OURS, install
from training_report import table

#: Gives the labels for a frame whose only column is `text`.
Classifier = Callable[[Any], Any]
#: The smaller problem has every so many of the classes, in sorted order.
CLASS_STEP = 8


def fit_ours(x: Any, y: Any) -> Classifier:  # noqa: ANN401
    """The default preset, which is not told that the column is text."""
    predict: Classifier = import_module(OURS).TallyClassifier(threads=1).fit(x, y).predict
    return predict


def fit_catboost(x: Any, y: Any) -> Classifier:  # noqa: ANN401
    """Its defaults, with the column named as text."""
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    model = import_module("catboost").CatBoostClassifier(**quiet)
    model.fit(x, y, text_features=["text"])
    return lambda rows: model.predict(rows).ravel()


def fit_lightgbm(x: Any, y: Any) -> Classifier:  # noqa: ANN401
    """The defaults of scikit-learn's `TfidfVectorizer`, and LightGBM's."""
    words = import_module("sklearn.feature_extraction.text").TfidfVectorizer()
    model = import_module("lightgbm").LGBMClassifier(n_jobs=1, verbose=-1)
    model.fit(words.fit_transform(x["text"]), y)
    return lambda rows: model.predict(words.transform(rows["text"]))


def fit_careful_lightgbm(x: Any, y: Any) -> Classifier:  # noqa: ANN401
    """Pairs of words too, settings that suit rare words, and early stopping on a tenth."""
    text, lightgbm = import_module("sklearn.feature_extraction.text"), import_module("lightgbm")
    words = text.TfidfVectorizer(ngram_range=(1, 2), min_df=3)
    split = import_module("sklearn.model_selection").train_test_split
    rows = words.fit_transform(x["text"])
    fitted, held, y_fitted, y_held = split(rows, y, test_size=0.1, stratify=y, random_state=0)
    limits = {"num_leaves": 8, "min_child_samples": 5, "reg_lambda": 1, "colsample_bytree": 0.3}
    model = lightgbm.LGBMClassifier(n_estimators=2000, n_jobs=1, verbose=-1, **limits)
    stop = lightgbm.early_stopping(30, verbose=False)
    model.fit(fitted, y_fitted, eval_set=[(held, y_held)], callbacks=[stop])
    return lambda rows: model.predict(words.transform(rows["text"]))


@dataclass(frozen=True)
class Entrant:
    """A way to learn from sentences, and the packages that it needs."""

    title: str
    fit: Callable[[Any, Any], Classifier]
    packages: Sequence[str]


ENTRANTS = {
    OURS: Entrant("Tallyboost", fit_ours, ["scikit-learn"]),
    "catboost": Entrant("CatBoost's text features", fit_catboost, ["catboost"]),
    "lightgbm": Entrant("TF-IDF into LightGBM", fit_lightgbm, ["scikit-learn", "lightgbm"]),
    "lightgbm-careful": Entrant(
        "The same, stopped early", fit_careful_lightgbm, ["scikit-learn", "lightgbm"]
    ),
}


def measure(entrant: Entrant, folder: Path, step: int) -> list[str]:
    """Fits to a set's training file, and scores its test file, for every `step`th class."""
    read = import_module("pandas").read_parquet
    train, test = (read(folder / f"{part}.parquet") for part in ("train", "test"))
    classes = sorted(set(train["target"]))[::step]
    train, test = (part[part["target"].isin(classes)] for part in (train, test))
    predict, seconds = timed(lambda: entrant.fit(train[["text"]], train["target"]))
    accuracy = (predict(test[["text"]]) == test["target"]).mean()
    title = f"{folder.name}, {len(classes)} classes"
    cells = [title, entrant.title, f"{accuracy:.4f}", f"{seconds:.1f}"]
    print(", ".join(cells), file=sys.stderr)
    return cells


def main(names: list[str]) -> None:
    """Measures the named entrants, or all, on every set."""
    if "TALLYBOOST_DATA" not in os.environ:
        sys.exit("set TALLYBOOST_DATA to the reference data")
    if unknown := set(names) - ENTRANTS.keys():
        sys.exit(f"there is no entrant {min(unknown)}; the entrants are {', '.join(ENTRANTS)}")
    entrants = [ENTRANTS[name] for name in names or ENTRANTS]
    needed = sorted({package for it in entrants for package in it.packages})
    versions = {package: install(package) for package in ("pandas", "pyarrow", *needed)}
    suite = Path(os.environ["TALLYBOOST_DATA"], "suite", "text")
    folders = sorted(path.parent for path in suite.glob("*/train.parquet"))
    if not folders:
        sys.exit(f"there are no sets in {suite}")
    quick = [it for it in entrants if names or it.fit is not fit_catboost]
    runs = [(it, CLASS_STEP) for it in entrants] + [(it, 1) for it in quick]
    rows = [measure(entrant, folder, step) for folder in folders for entrant, step in runs]
    print(table(["Data set", "Entrant", "Test accuracy", "Seconds to fit"], rows, text_columns=2))
    print(f"\n{', '.join(f'{package} {versions[package]}' for package in needed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
