"""What the scikit-learn estimators share. They train through the same `Run` as `train`."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

from . import _core, _spellings
from ._callbacks import Callback, log_evaluation
from ._dataset import Dataset, with_splits
from ._errors import DataError, ParameterError
from ._fitted import Fitted, two_dimensional
from ._frames import SPLIT_ROLES
from ._keywords import FIT, keywords
from ._order import check_order
from ._params import flag, own_names
from ._reading import READING
from ._run import Run
from ._sources import Batches, Source
from ._train import named_sets, starting_model
from ._types import Data, FilePath, Value, Values

if TYPE_CHECKING:
    from sklearn.utils import Tags

Self = TypeVar("Self", bound="Estimator")

#: Each argument of `fit` that has a value per row, with its name for `Dataset`.
_PER_ROW = {
    "sample_weight": "weight",
    **{name: name for name in ("offset", "exposure", "qid", "group", "event")},
}
#: Further keywords that say what becomes of the columns of `X`.
_COLUMNS = ("numeric_feature", "text_features", "drop")
#: Further keywords that only `train` and `Dataset` know.
_SETTINGS = ("metadata", "new_rows", *SPLIT_ROLES, *_COLUMNS, *READING)

#: Each row's loss from its label and margin, on the scale of scikit-learn's `train_score_`.
_LOSSES: dict[str, Callable[[Value, Value], Value]] = {
    "squared": lambda y, margin: (y - margin) ** 2,
    "absolute": lambda y, margin: abs(y - margin),
    "logistic": lambda y, margin: 2 * (np.logaddexp(0, margin) - y * margin),
    "softmax": lambda y, margins: np.logaddexp.reduce(margins, 1) - margins[np.arange(len(y)), y],
}


class Estimator(Fitted):
    """The base of the estimators.

    The parameters are those of the parameter table, with `n_estimators`, `n_jobs` and
    `random_state` for `rounds`, `threads` and `seed`. One that is `None` is left to the `preset`.
    Further keywords take XGBoost's and LightGBM's spellings, and are attributes too. With
    `warm_start`, `fit` goes on from the last model, whose rounds count towards `n_estimators`.
    The reading options of `Dataset`, such as `missing`, hold for `fit` and for predictions,
    and its `numeric_feature`, `text_features`, `drop`, `fold_by` and `time_by` for `fit`.

    Attributes:
        model_: The `Model`, also as `booster_`.
        n_features_in_: The number of columns in `X`.
        feature_names_in_: Their names, if they all had one that is a string.
        evals_result_: The validation scores, by set, metric and round.
        best_iteration_: The number of rounds that the model keeps.
        train_score_: Under the preset `sklearn`, the training loss after each round.
    """

    _task: ClassVar[str]
    # With scikit-learn's metadata routing, these need no `set_fit_request`.
    __metadata_request__fit: ClassVar = dict.fromkeys((*SPLIT_ROLES, "offset", "exposure"), True)
    if TYPE_CHECKING:
        callbacks: Iterable[Callback] | None
        warm_start: bool

    def __init__(
        self,
        *,
        preset: str = "auto",
        objective: Value = None,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        learning_rates: Sequence[float | None] | None = None,
        base_score: float | Sequence[float] | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        grow_policy: str | None = None,
        reg_lambda: float | None = None,
        reg_alpha: float | None = None,
        min_split_gain: float | None = None,
        min_child_weight: float | None = None,
        min_child_samples: int | None = None,
        min_samples_split: int | None = None,
        prune_gain: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        feature_weights: Value = None,
        random_thresholds: int | None = None,
        num_parallel_tree: int | None = None,
        multi_strategy: str | None = None,
        monotone_constraints: Value = None,
        interaction_constraints: Value = None,
        ungrouped_features: str | None = None,
        ignored_features: Value = None,
        calendar: bool | None = None,
        arithmetic_features: str | Sequence[str] | None = None,
        members: Value = None,
        fallbacks: Value = None,
        unknown_categories: str | None = None,
        portable: bool | None = None,
        category_encoding: str | None = None,
        cat_smooth: float | None = None,
        max_cat_threshold: int | None = None,
        max_cat_to_onehot: int | None = None,
        class_weight: Value = None,
        scale_pos_weight: float | None = None,
        quantiles: float | Sequence[float] | None = None,
        huber_delta: float | None = None,
        poisson_max_delta_step: float | None = None,
        tweedie_variance_power: float | None = None,
        softmax_damping: float | None = None,
        lambdamart_truncation: int | None = None,
        normal_sd_factor: float | None = None,
        cox_ties: str | None = None,
        aft_distribution: str | None = None,
        aft_scale: float | None = None,
        early_stopping_rounds: int | None = None,
        early_stopping_min_delta: float | None = None,
        max_bin: int | None = None,
        random_state: Value = None,
        n_jobs: int | None = None,
        device: str | None = None,
        categorical_feature: Value = None,
        absent_is_missing: bool | None = None,
        holdout: float | None = None,
        calibrate: float | None = None,
        time_limit: float | None = None,
        memory_limit: int | str | None = None,
        temp_dir: FilePath | None = None,
        eval_metric: Value = None,
        callbacks: Iterable[Callback] | None = None,
        importance_type: str | None = None,
        warm_start: bool = False,
        **kwargs: Value,
    ) -> None:
        """Keeps the parameters. They are checked by `fit`."""
        given = dict(locals())
        for name in given.keys() - {"self", "kwargs", "__class__"}:
            setattr(self, name, given[name])
        if kwargs:
            self._further = getattr(self, "_further", {}) | kwargs

    def __setattr__(self, name: str, value: Value) -> None:
        """Takes any spelling of a parameter as `set_params` does."""
        is_parameter = _core.own_name(name) or name in (*_SETTINGS, *vars(self).get("_further", ()))
        if is_parameter and name not in _DECLARED and not hasattr(type(self), name):
            self._further = vars(self).get("_further", {}) | {name: value}
        else:
            super().__setattr__(name, value)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Value:
            """A further keyword's value, or the default of a parameter that a pickle lacks."""
            if name in (further := vars(self).get("_further", {})):
                return further[name]
            if name in _DECLARED:
                return _DECLARED[name].default
            # This raises what a property of that name does.
            return object.__getattribute__(self, name)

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

    @keywords(FIT)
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
        event: Values = None,
        fold_by: Values = None,
        time_by: Values = None,
        eval_set: Sequence[tuple[Data, Values]] | None = None,
        eval_X: Data = None,
        eval_y: Values = None,
        eval_names: Sequence[str] | None = None,
        callbacks: Iterable[Callback] | None = None,
        init_model: Value = None,
        verbose: int | None = None,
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
            event: For survival: 1 where `y` is the time of the event, and 0 where it is censored.
            fold_by: Values or a column's name. Rows that share a value, such as a customer's, are
                never split by the search, a hold-out or calibration.
            time_by: Values or a column's name. Whatever those score is later than what is trained
                on. For both, a column may still be a feature, and separate values never are.
            eval_set: `(X, y)` pairs to score after every round. Early stopping follows the last
                that is not the training rows.
            eval_X: The features of one validation set, or a tuple of them.
            eval_y: Their labels.
            eval_names: The sets' names in `evals_result_`.
            callbacks: Functions to call with a `Round` after each one.
            init_model: A model, estimator or path to add `n_estimators` rounds to. It keeps every
                parameter that is not set here.
            verbose: Prints the scores every so many rounds. 0 hides the line of progress too.
            **more: `eval_sample_weight`, `eval_offset`, `eval_exposure`, `eval_qid`, `eval_group`
                and `eval_event`, each with an entry per set; and `eval_metric`, `eval_at`,
                `early_stopping_rounds`, `categorical_feature`, `text_features` and `feature_name`,
                for this fit alone.
        """
        if y is None:
            raise DataError("fit requires y to be passed, but the target y is None")
        given = {"sample_weight": sample_weight, "offset": offset, "exposure": exposure}
        given |= {"qid": qid, "group": group, "event": event, "init_model": init_model}
        given["verbose"] = verbose
        given = dict.fromkeys(given) | _spellings.respelled(_spellings.FIT, given | more)
        verbose = given.pop("verbose")
        params = {k: it for k, it in self.get_params(deep=False).items() if k not in READING}
        del params["callbacks"], params["importance_type"], params["warm_start"]
        columns = {name: params.pop(name, None) for name in _COLUMNS}
        if (texts := given.pop("text_features", None)) is not None:
            columns["text_features"] = texts
        columns |= {name: given.pop(name, None) for name in ("feature_name", "feature_weights")}
        in_params = {role: params.pop(role, None) for role in SPLIT_ROLES}
        splits = {"fold_by": fold_by, "time_by": time_by}
        overrides = ("eval_metric", "eval_at", "early_stopping_rounds", "categorical_feature")
        params = own_names(params) | own_names({name: given.pop(name, None) for name in overrides})

        X, pairs = self._training_rows(X), _pairs(eval_set, eval_X, eval_y)
        per_row = {name: given.pop(argument) for argument, name in _PER_ROW.items()}
        per_set = {name: given.pop(f"eval_{argument}", None) for argument, name in _PER_ROW.items()}
        earlier = self._earlier(given.pop("init_model"), params)
        if given:
            raise TypeError(f"fit has no argument {min(given)!r}")
        if any(each is not None and len(each) != len(pairs) for each in per_set.values()):
            raise ParameterError(
                "each eval_ argument needs a list with an entry per validation set"
            )
        values = [
            {name: each[i] for name, each in per_set.items() if each is not None}
            for i in range(len(pairs))
        ]
        # A classifier's labels lose their index below.
        check_order({"X": X, "y": y, **per_row, **splits})
        for (features, answers), others in zip(pairs, values, strict=True):
            check_order({"eval_X": features, "eval_y": answers, **others})
        params["init_model"] = earlier
        labels, task = self._labels([y, *(pair[1] for pair in pairs)], params, per_row)
        start = starting_model(params.pop("init_model"))
        sets = [Dataset(pair[0], labels[i + 1], **values[i]) for i, pair in enumerate(pairs)]
        stem = "validation" if self.preset == "xgboost" else "valid"
        logging = [log_evaluation(int(verbose))] if verbose else []
        data = Dataset(X, labels[0], **per_row, **splits, **columns, **self._reading())
        data, params = with_splits(data, params | in_params)
        if verbose is not None:
            params["verbose"] = verbose
        validation = named_sets(sets, eval_names, stem)
        with self._source(data, validation) as source:
            run = Run(
                params,
                data,
                validation=validation,
                callbacks=[*(self.callbacks or ()), *(callbacks or ()), *logging],
                start=start,
                task=task,
                source=source,
            )
            self.model_, self._followed = run.train(), run.followed()
        self._note_columns(data.feature_name or _column_names(X))
        self.__dict__.pop("train_score_", None)
        is_plain = source is None and not (start or callable(params.get("objective")))
        if self._is_sklearns() and is_plain and self.model_.objective in _LOSSES:
            self._note_train_score(data)
        return self

    def _note_train_score(self, data: Dataset) -> None:
        model, y = self.model_, data.get_label()
        if np.ndim(y) != 1:
            return
        if model.classes is not None:
            y = np.unique(y, return_inverse=True)[1]
            if y.max() + 1 != len(model.classes):
                return
        weights = data.get_weight() if len(data.get_weight()) else np.ones(len(y))
        loss, stages = _LOSSES[model.objective], model.staged_predict(data, margin=True)
        self.train_score_ = np.array([weights @ loss(y, it) / weights.sum() for it in stages])

    def _earlier(self, init_model: Value, params: dict[str, Value]) -> Value:
        """The model or fitted estimator to go on from, with `rounds` as the number to add."""
        if init_model is not None:
            return init_model if hasattr(init_model, "model_") else starting_model(init_model)
        if not flag("warm_start", self.warm_start) or not hasattr(self, "model_"):
            return None
        total, done = params.get("rounds"), self.model_.rounds
        if total is None or int(total) < done:
            raise ParameterError(
                f"with warm_start, n_estimators counts the {done} rounds that the model has, "
                f"so it cannot be {total}"
            )
        params["rounds"] = int(total) - done
        return self

    def _training_rows(self, X: Data) -> Data:
        if isinstance(X, Batches | str | PathLike):
            raise DataError("an estimator fits arrays and tables; `train` takes files and Batches")
        return two_dimensional(X)

    def _source(
        self, data: Dataset, validation: Mapping[str, Dataset]
    ) -> AbstractContextManager[Source | None]:
        """Holds the rows during a fit, if they are in other processes."""
        return nullcontext()

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str | None]:
        """The labels to train and validate on, and the default objective unless the rows choose.

        `params` has any model or estimator to go on from as `init_model`.
        """
        return ys, self._task

    def __sklearn_tags__(self) -> "Tags":
        """What scikit-learn may pass."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


_DECLARED = {
    name: parameter
    for name, parameter in inspect.signature(Estimator).parameters.items()
    if name != "kwargs"
}


def _column_names(X: Data) -> list[Value] | None:
    names = X if isinstance(X, dict) and not hasattr(X, "tocsr") else None
    names = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", names)
    return None if names is None else list(names)


def _pairs(eval_set: Value, X: Data, y: Values) -> list[tuple[Data, Values]]:
    if X is None and y is None:
        is_one_pair = isinstance(eval_set, tuple) and not isinstance(eval_set[0], tuple)
        return [eval_set] if is_one_pair else list(eval_set or ())
    if eval_set is not None or X is None or y is None:
        raise ParameterError("give either eval_set, or both eval_X and eval_y")
    return list(zip(X, y, strict=True)) if isinstance(X, tuple) else [(X, y)]
