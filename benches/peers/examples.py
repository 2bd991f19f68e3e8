"""Runs the other libraries' own examples on Tallyboost, changing only imports, classes and presets.

    python examples.py XGBOOST LIGHTGBM SKLEARN [NAME ...]

The arguments are the roots of XGBoost's and LightGBM's repositories, and a folder that holds
scikit-learn's examples of ensembles. Each example runs in a temporary copy of its folder.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace

EXAMPLES = {
    "demo/guide-python": (
        "basic_walkthrough boost_from_prediction callbacks categorical continuation "
        "cross_validation custom_rmsle evals_result feature_weights individual_trees "
        "multioutput_regression predict_first_ntree predict_leaf_indices sklearn_evals_result "
        "sklearn_examples"
    ),
    "examples/python-guide": (
        "advanced_example logistic_regression plot_example simple_example sklearn_example"
    ),
    ".": (
        "plot_monotonic_constraints plot_voting_regressor plot_feature_transformation "
        "plot_gradient_boosting_regression plot_gradient_boosting_early_stopping"
    ),
}


def with_preset(function: Callable[..., object], preset: str) -> Callable[..., object]:
    """`train` or `cv`, with the preset among its parameters."""

    def call(params: Mapping[str, object] | list[object], *args: object, **more: object) -> object:
        if isinstance(params, Mapping):
            return function({**params, "preset": preset}, *args, **more)
        return function([*params, ("preset", preset)], *args, **more)

    return call


def stand_in() -> None:
    """Makes each import give Tallyboost, with its classes under that library's names."""
    import sklearn.datasets
    import sklearn.ensemble

    import tallyboost as tb

    estimators = {"Regressor": tb.TallyRegressor, "Classifier": tb.TallyClassifier}
    callbacks = SimpleNamespace(
        TrainingCallback=type("TrainingCallback", (), {"EvalsLog": dict}),
        EarlyStopping=tb.early_stopping,
        TrainingCheckPoint=tb.checkpoint,
        EvaluationMonitor=tb.log_evaluation,
    )
    for library, stem in (("xgboost", "XGB"), ("lightgbm", "LGBM")):
        module = sys.modules[library] = ModuleType(library)
        vars(module).update({name: getattr(tb, name) for name in tb.__all__})
        vars(module).update(
            {stem + it: partial(of, preset=library) for it, of in estimators.items()}
        )
        vars(module).update(train=with_preset(tb.train, library), cv=with_preset(tb.cv, library))
        vars(module).update(DMatrix=tb.Dataset, QuantileDMatrix=tb.Dataset, Booster=tb.load)
        vars(module).update(compat=SimpleNamespace(MATPLOTLIB_INSTALLED=True))
        vars(module).update(XGBModel=partial(tb.TallyRegressor, preset=library), callback=callbacks)
    for stem, preset in (("GradientBoosting", "sklearn"), ("HistGradientBoosting", "lightgbm")):
        for kind, estimator in estimators.items():
            setattr(sklearn.ensemble, stem + kind, partial(estimator, preset=preset))
    # This one would be downloaded.
    sklearn.datasets.fetch_california_housing = sklearn.datasets.load_diabetes


def outcome(root: Path, folder: str, name: str) -> str:
    """`works`, or the last line of the error."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(folder).parts[:1]
        shutil.copytree(root.joinpath(*top), Path(scratch, *top), dirs_exist_ok=True)
        script = Path(scratch, folder, f"{name}.py")
        # No GPU is needed, and Matplotlib has renamed an argument of `boxplot`.
        text = script.read_text().replace('"cuda"', '"cpu"')
        script.write_text(text.replace("    labels=np.array(", "    tick_labels=np.array("))
        done = subprocess.run(
            [sys.executable, Path(__file__).resolve(), script],
            cwd=script.parent,
            env=os.environ | {"MPLBACKEND": "Agg"},
            capture_output=True,
            text=True,
            check=False,
        )
    return done.stderr.strip().splitlines()[-1] if done.returncode else "works"


def main() -> None:
    """Prints each example's outcome, or runs the one that is given."""
    if len(sys.argv) == 2:
        stand_in()
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
        return
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    outcomes = []
    for root, (folder, names) in zip(sys.argv[1:4], EXAMPLES.items(), strict=True):
        for name in (name for name in names.split() if name in (sys.argv[4:] or [name])):
            outcomes.append(outcome(Path(root), folder, name))
            print(f"{name:40}{outcomes[-1]}", flush=True)
    print(f"{outcomes.count('works')} of {len(outcomes)} work")


if __name__ == "__main__":
    main()
