"""Training, and the arguments and the result of cross-validation."""

import inspect
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np

from . import _core
from ._callbacks import Callback
from ._dataset import Dataset, with_splits
from ._errors import ParameterError
from ._frames import SPLIT_ROLES
from ._keywords import TRAIN, keywords
from ._model import Model, load
from ._native import native_arguments
from ._reading import READING, reading_in
from ._run import Run
from ._spellings import DATASET
from ._types import Data, FilePath, Floats, Params, Value, Values

#: What to do in place of other libraries' arguments of `train` and `cv`.
_ELSEWHERE = {
    "fpreproc": "loop over a splitter's folds with train, or let class_weight weigh each fold",
    "return_cvbooster": "the result has the out-of-fold predictions",
    "eval_train_metric": "only the rows that a fold holds out are scored",
}


@keywords(TRAIN)
@native_arguments
def train(
    params: Params,
    X: Dataset | Data,
    y: Values = None,
    *,
    num_boost_round: int | None = None,
    valid_sets: Iterable[Dataset | tuple[Data, Values]] | None = None,
    valid_names: Sequence[str] | None = None,
    fold_by: Values = None,
    time_by: Values = None,
    early_stopping_rounds: int | None = None,
    callbacks: Iterable[Callback] | None = None,
    init_model: Model | FilePath | None = None,
    **data: Value,
) -> Model:
    """Trains a model. The same rows and parameters give the same bytes on any number of threads.

    Args:
        params: The parameters, with `preset`, `threads`, `metric`, `holdout`, `calibrate`,
            `fold_by`, `time_by`, `new_rows`, `time_limit`, `memory_limit`, `temp_dir`, `metadata`,
            `device`
            and `absent_is_missing`. XGBoost's and LightGBM's spellings work too, and `verbose=0`
            hides the line of progress. `objective` may be a function from labels and margins to
            gradients and Hessians. `metric` may be a function from labels and predictions (or
            beside such an objective, margins) to a score, or to `(name, score, higher_is_better)`.
        X: A `Dataset`, or the features for one.
        y: The labels, or the name of their column. After a `Dataset`, the number of rounds.
        num_boost_round: Another way to set `rounds`.
        valid_sets: Data sets or `(X, y)` pairs to score after every round.
        valid_names: Their names in `Model.evals_result`, by default `valid_0` and so on.
        fold_by: As in `Dataset`. It comes before a data set's own, and that before one in `params`.
        time_by: Likewise.
        early_stopping_rounds: Ends the run after this many rounds in which the first metric of the
            last set has not improved, and drops the rounds after the best. The training rows
            count only if no other set is given.
        callbacks: Functions to call with a `Round` after each one.
        init_model: A model, or its path, to add `rounds` more rounds to. It keeps every parameter
            that is not set here.
        **data: Further arguments of `Dataset`, such as `weight` and `categorical_feature`. Those
            of XGBoost's and LightGBM's `train` work too, such as `evals`, `obj` and `feval`.

    Raises:
        ParameterError: If a parameter is unknown, out of range or at odds with the data.
        DataError: If a value does not fit its column or its role.
        TrainingError: If the numbers overflow.
    """
    data |= {"fold_by": fold_by, "time_by": time_by}
    dataset, params = dataset_and_params(params, X, y, num_boost_round, early_stopping_rounds, data)
    validation, start = validation_sets(valid_sets, valid_names), starting_model(init_model)
    return Run(params, dataset, validation=validation, callbacks=callbacks, start=start).train()


@dataclass(frozen=True, kw_only=True)
class CrossValidation:
    """The outcome of `cv`.

    As in XGBoost and LightGBM, its length is `rounds`, and `result["test-rmse-mean"]` or
    `result["valid rmse-stdv"]` is a curve up to there.

    Attributes:
        rounds: The rounds that `scores` are for: with early stopping, those with the best mean.
        metric: The name of the first metric.
        curve: Its mean over the folds, after every round that was run.
        scores: Each metric's value in each fold.
        curves: The same mean of every metric that was watched, and its standard deviation.
        predictions: What `Model.predict` gives each row in the fold that held it out: the mean if
            several did, and NaN if none did.
    """

    rounds: int
    metric: str
    curve: list[float]
    scores: dict[str, list[float]]
    curves: dict[str, tuple[list[float], list[float]]] = field(default_factory=dict, repr=False)
    predictions: Floats | None = field(default=None, compare=False, repr=False)

    @property
    def mean(self) -> dict[str, float]:
        """Each metric's mean over the folds."""
        return {name: float(np.mean(values)) for name, values in self.scores.items()}

    @property
    def deviation(self) -> dict[str, float]:
        """Each metric's sample standard deviation over the folds, or NaN with a single one."""
        return {
            name: float(np.std(values, ddof=1)) if len(values) > 1 else np.nan
            for name, values in self.scores.items()
        }

    def __len__(self) -> int:
        """The number of `rounds`."""
        return self.rounds

    def __getitem__(self, key: str) -> Floats:
        """A curve, by its name in XGBoost or LightGBM."""
        found = re.fullmatch(r"(?:test-|valid )(.+)-(mean|std|stdv)", str(key))
        if not found or found[1] not in self.curves:
            first = next(iter(self.curves))
            raise KeyError(f"there is no {key!r}; the curves are test-{first}-mean and its like")
        return np.array(self.curves[found[1]][found[2] != "mean"][: self.rounds])

    def _repr_html_(self) -> str:
        """The scores and the curve, for a notebook."""
        names = sorted(self.scores, key=lambda name: name != self.metric)
        folds = zip(*(self.scores[name] for name in names), strict=True)
        rows = [(f"fold {number}", list(values)) for number, values in enumerate(folds, 1)]
        for title, values in (("mean", self.mean), ("deviation", self.deviation)):
            rows.append((title, [values[name] for name in names]))
        return _core.folds_summary(names, rows, self.curve)


def validation_sets(
    given: Iterable[Dataset | tuple[Data, Values]] | None, names: Sequence[str] | None
) -> dict[str, Dataset]:
    """The `valid_sets` of `train`, by name."""
    given = [given] if isinstance(given, Dataset) else given or ()
    sets = [each._unsplit() if isinstance(each, Dataset) else Dataset(*each) for each in given]
    return named_sets(sets, names, "valid")


def named_sets(
    sets: Sequence[Dataset], names: Sequence[str] | None, stem: str
) -> dict[str, Dataset]:
    """Validation sets by name."""
    names = [f"{stem}_{i}" for i in range(len(sets))] if names is None else names
    if not len(sets) == len(names) == len(set(names)):
        raise ParameterError(f"{len(sets)} validation sets need as many different names")
    return dict(zip(names, sets, strict=True))


def starting_model(given: Value) -> Model | None:
    """A model to go on from, given as such, as a fitted estimator or as a path."""
    model = getattr(given, "model_", given)
    if model is None or isinstance(model, Model):
        return model
    if not isinstance(model, str | PathLike):
        raise ParameterError(
            f"the model to continue is a {type(model).__name__}; give a fitted model of ours, "
            "or the path to which another library's save_model wrote its own"
        )
    return load(model)


def dataset_and_params(
    params: Params, X: Data, y: Values, rounds: int | None, patience: int | None, data: Params
) -> tuple[Dataset, Params]:
    """The rows and the parameters that the arguments of `train` or `cv` stand for."""
    known = {*inspect.signature(Dataset).parameters, *READING, *DATASET, "base_margin"}
    if unknown := sorted(data.keys() - known):
        advice = "put it in params" if _core.own_name(unknown[0]) else _ELSEWHERE.get(unknown[0])
        raise ParameterError(f"there is no argument {unknown[0]}{'; ' + advice if advice else ''}")
    if name := next((name for name, value in reading_in(params).items() if value != []), None):
        raise ParameterError(
            f"{name}={params[name]!r} says how the data is written, so it is no parameter; "
            "give it as a keyword of train or Dataset, and again to predict"
        )
    splits = {role: data.get(role) for role in SPLIT_ROLES}
    data = {name: value for name, value in data.items() if name not in splits}
    if isinstance(X, Dataset):
        if isinstance(y, int | np.integer) and rounds is None:
            rounds, y = int(y), None
        if y is not None or data:
            raise ParameterError(f"give {next(iter(data), 'y')} to the Dataset itself")
    given = {"num_boost_round": rounds, "early_stopping_rounds": patience}
    params = {**params, **{name: value for name, value in given.items() if value is not None}}
    dataset = X if isinstance(X, Dataset) else Dataset(X, y, **data)
    return with_splits(dataset._split_by(**splits), params)
