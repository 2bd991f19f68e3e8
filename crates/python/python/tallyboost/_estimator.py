"""What the scikit-learn estimators share. They train through the same `Run` as `train`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("the estimators need scikit-learn 1.6 or later") from error

from ._callbacks import Callback, log_evaluation
from ._columns import as_array, is_a
from ._dataset import Dataset
from ._errors import DataError, ParameterError
from ._explanation import Explanation
from ._frames import is_sparse
from ._model import Format, Model, load
from ._params import own_names
from ._run import Run
from ._sources import Batches, Source
from ._train import named_sets, starting_model
from ._types import Array, Data, FilePath, Floats, History, Value, Values

Self = TypeVar("Self", bound="Estimator")

#: Other libraries' names for the arguments of `fit`.
_FIT_ALIASES = {
    "base_margin": "offset",
    "init_score": "offset",
    "base_margin_eval_set": "eval_offset",
    "eval_init_score": "eval_offset",
    "sample_weight_eval_set": "eval_sample_weight",
    "xgb_model": "init_model",
}
#: Each argument of `fit` that has a value per row, with its name for `Dataset`.
_PER_ROW = {
    "sample_weight": "weight",
    **{name: name for name in ("offset", "exposure", "qid", "group")},
}


class Estimator(BaseEstimator):  # type: ignore[misc]
    """The base of the estimators.

    The parameters are those of the parameter table, with `n_estimators`, `n_jobs` and
    `random_state` for `rounds`, `threads` and `seed`. One that is `None` is left to the `preset`.
    Further keywords take XGBoost's and LightGBM's spellings.

    Attributes:
        model_: The `Model`, also as `booster_`.
        n_features_in_: The number of columns in `X`.
        feature_names_in_: Their names, if they all had one that is a string.
        evals_result_: The validation scores, by set, metric and round.
        best_iteration_: The number of rounds that the model keeps.
    """

    _task: ClassVar[str]
    if TYPE_CHECKING:
        preset: str
        n_jobs: int | None
        callbacks: Iterable[Callback] | None
        importance_type: str

    def __init__(
        self,
        *,
        preset: str = "auto",
        objective: Value = None,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        grow_policy: str | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        min_split_gain: float | None = None,
        min_child_weight: float | None = None,
        min_child_samples: int | None = None,
        prune_gain: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        random_thresholds: int | None = None,
        num_parallel_tree: int | None = None,
        monotone_constraints: Value = None,
        interaction_constraints: Value = None,
        category_encoding: str | None = None,
        cat_smooth: float | None = None,
        max_cat_threshold: int | None = None,
        class_weight: Value = None,
        scale_pos_weight: float | None = None,
        quantiles: float | Sequence[float] | None = None,
        huber_delta: float | None = None,
        tweedie_variance_power: float | None = None,
        softmax_damping: float | None = None,
        lambdamart_truncation: int | None = None,
        early_stopping_rounds: int | None = None,
        max_bin: int | None = None,
        random_state: Value = None,
        n_jobs: int | None = None,
        categorical_feature: Value = None,
        absent_is_missing: bool | None = None,
        holdout: float | None = None,
        calibrate: float | None = None,
        time_limit: float | None = None,
        memory_limit: int | str | None = None,
        temp_dir: FilePath | None = None,
        eval_metric: Value = None,
        callbacks: Iterable[Callback] | None = None,
        importance_type: str = "gain",
        **kwargs: Value,
    ) -> None:
        """Keeps the parameters. They are checked by `fit`."""
        given = dict(locals())
        for name in given.keys() - {"self", "kwargs", "__class__"}:
            setattr(self, name, given[name])
        if kwargs:
            self._further = kwargs

    def get_params(self, deep: bool = True) -> dict[str, Value]:
        """The parameters, with any further keywords."""
        return {**super().get_params(deep), **getattr(self, "_further", {})}

    def set_params(self: Self, **params: Value) -> Self:
        """Sets parameters, under any of their spellings."""
        declared = super().get_params(deep=False)
        super().set_params(**{name: params[name] for name in params if name in declared})
        if further := {name: params[name] for name in params if name not in declared}:
            self._further = getattr(self, "_further", {}) | further
        return self

    def fit(
        self: Self,
        X: Data,
        y: Values,
        sample_weight: Values = None,
        *,
        offset: Values = None,
        exposure: Values = None,
        qid: Values = None,
        group: Values = None,
        eval_set: Sequence[tuple[Data, Values]] | None = None,
        eval_X: Data = None,
        eval_y: Values = None,
        eval_names: Sequence[str] | None = None,
        callbacks: Iterable[Callback] | None = None,
        init_model: Value = None,
        verbose: int = 0,
        **more: Value,
    ) -> Self:
        """Trains a model.

        Args:
            X: The features: an array, a sparse matrix, or a pandas, polars or Arrow table.
            y: The labels.
            sample_weight: Each row's weight.
            offset: A number to add to each row's margin.
            exposure: A number whose logarithm is added to each row's margin.
            qid: Each row's query, for ranking.
            group: The numbers of rows in consecutive queries, in place of `qid`.
            eval_set: `(X, y)` pairs to score after every round. Early stopping follows the last.
            eval_X: The features of one validation set, or a tuple of them.
            eval_y: Their labels.
            eval_names: The sets' names in `evals_result_`.
            callbacks: Functions to call with a `Round` after each one.
            init_model: A model, estimator or path to add `n_estimators` rounds to.
            verbose: Prints the scores every so many rounds.
            **more: `eval_sample_weight`, `eval_offset`, `eval_exposure`, `eval_qid` and
                `eval_group`, each with an entry per set; and `eval_metric`, `eval_at`,
                `early_stopping_rounds` and `categorical_feature`, for this fit alone.
        """
        if y is None:
            raise DataError("fit requires y to be passed, but the target y is None")
        given = {"sample_weight": sample_weight, "offset": offset, "exposure": exposure}
        given |= {"qid": qid, "group": group, "init_model": init_model}
        given |= {_FIT_ALIASES.get(name, name): value for name, value in more.items()}
        params = self.get_params(deep=False)
        del params["callbacks"], params["importance_type"]
        overrides = ("eval_metric", "eval_at", "early_stopping_rounds", "categorical_feature")
        params = own_names(params) | own_names({name: given.pop(name, None) for name in overrides})

        X, pairs = self._training_rows(X), _pairs(eval_set, eval_X, eval_y)
        per_row = {name: given.pop(argument) for argument, name in _PER_ROW.items()}
        per_set = {name: given.pop(f"eval_{argument}", None) for argument, name in _PER_ROW.items()}
        start = starting_model(given.pop("init_model"))
        if given:
            raise TypeError(f"fit has no argument {min(given)!r}")
        if any(each is not None and len(each) != len(pairs) for each in per_set.values()):
            raise ParameterError(
                "each eval_ argument needs a list with an entry per validation set"
            )
        labels, task = self._labels([y, *(pair[1] for pair in pairs)], params, per_row)
        params.setdefault("objective", task)
        sets = []
        for i, (features, _) in enumerate(pairs):
            values = {name: each[i] for name, each in per_set.items() if each is not None}
            sets.append(Dataset(features, labels[i + 1], **values))
        stem = "validation" if self.preset == "xgboost" else "valid"
        logging = [log_evaluation(int(verbose))] if verbose else []
        data, validation = Dataset(X, labels[0], **per_row), named_sets(sets, eval_names, stem)
        with self._source(data, validation) as source:
            self.model_ = Run(
                params,
                data,
                validation=validation,
                callbacks=[*(self.callbacks or ()), *(callbacks or ()), *logging],
                start=start,
                task=task,
                source=source,
            ).train()
        self._note_columns(X)
        return self

    def _training_rows(self, X: Data) -> Data:
        if isinstance(X, Batches | str | PathLike):
            raise DataError("an estimator fits arrays and tables; `train` takes files and Batches")
        return _two_dimensional(X)

    def _source(
        self, data: Dataset, validation: Mapping[str, Dataset]
    ) -> AbstractContextManager[Source | None]:
        """Holds the rows during a fit, if they are in other processes."""
        return nullcontext()

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str]:
        """The labels to train and validate on, and the default objective."""
        return ys, self._task

    def _note_columns(self, X: Data) -> None:
        names = getattr(X, "column_names" if is_a(X, "pyarrow", "Table") else "columns", None)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(list(names), dtype=object)
        self.n_features_in_ = len(self.model_.feature_names if names is None else names)

    def _features(self, X: Data) -> Data:
        check_is_fitted(self)
        X = _two_dimensional(X)
        if (isinstance(X, np.ndarray) or is_sparse(X)) and X.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X

    def _predict(self, X: Data, options: dict[str, Value]) -> Floats:
        X = self._features(X)
        if self.n_jobs is not None and self.n_jobs != self.model_.threads:
            options = {"threads": self.n_jobs} | options
        return self.model_.predict(X, **options)

    def predict(self, X: Data, **options: Value) -> Array:
        """Predicts each row. The options are those of `Model.predict`."""
        return self._predict(X, options)

    def apply(self, X: Data, **options: Value) -> Array:
        """The leaf that each row reaches in each tree."""
        return self._predict(X, options | {"leaves": True})

    def explain(self, X: Data, **options: Value) -> Explanation:
        """Gives SHAP values, as `Model.explain` does."""
        return self.booster_.explain(self._features(X), **options)

    def save_model(self, path: FilePath, format: Format | None = None) -> None:
        """Writes the model, as `Model.save` does."""
        self.booster_.save(path, format)

    def load_model(self: Self, path: FilePath) -> Self:
        """Takes a model from a file of any format, in place of fitting."""
        self.model_ = load(path)
        self._note_columns(None)
        self._adopt(self.model_)
        return self

    def _adopt(self, model: Model) -> None:
        """Takes from a loaded model what `fit` would have learnt from the labels."""

    @property
    def booster_(self) -> Model:
        """The model."""
        check_is_fitted(self)
        return self.model_

    def get_booster(self) -> Model:
        """The model."""
        return self.booster_

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the `importance_type`, or for `split` its number of splits."""
        totals = self.booster_.feature_importance(self.importance_type)
        return totals if self.importance_type == "split" else totals / (totals.sum() or 1)

    @property
    def evals_result_(self) -> History:
        """The validation scores, by set, metric and round."""
        return self.booster_.evals_result

    def evals_result(self) -> History:
        """The same, as XGBoost gives them."""
        return self.evals_result_

    @property
    def best_iteration_(self) -> int:
        """The number of rounds that the model keeps. After early stopping, the last is the best."""
        return self.booster_.rounds

    @property
    def best_iteration(self) -> int:
        """That last round as XGBoost counts it, from 0."""
        return self.best_iteration_ - 1

    @property
    def best_score_(self) -> dict[str, dict[str, float]]:
        """The validation scores of that round, by set and metric."""
        return {
            name: {metric: curve[self.best_iteration] for metric, curve in curves.items() if curve}
            for name, curves in self.evals_result_.items()
        }

    @property
    def best_score(self) -> float:
        """The one among them that early stopping follows."""
        for scores in reversed(self.best_score_.values()):
            for score in scores.values():
                return score
        raise AttributeError("there is no best_score without a validation set")

    def __sklearn_is_fitted__(self) -> bool:
        """Whether there is a model."""
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        """What scikit-learn may pass."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _two_dimensional(X: Data) -> Data:
    is_table = type(X) is dict or hasattr(X, "columns") or hasattr(X, "schema")
    X = X if is_table or is_sparse(X) else as_array(X)
    if not is_table and X.ndim != 2:
        raise DataError(
            f"X needs rows and columns, but has the shape {X.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one feature, or reshape(1, -1) if it is one row"
        )
    return X


def _pairs(eval_set: Value, X: Data, y: Values) -> list[tuple[Data, Values]]:
    if X is None and y is None:
        is_one_pair = isinstance(eval_set, tuple) and not isinstance(eval_set[0], tuple)
        return [eval_set] if is_one_pair else list(eval_set or ())
    if eval_set is not None or X is None or y is None:
        raise ParameterError("give either eval_set, or both eval_X and eval_y")
    return list(zip(X, y, strict=True)) if isinstance(X, tuple) else [(X, y)]
