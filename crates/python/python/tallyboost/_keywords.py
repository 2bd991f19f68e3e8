"""What each function calls the options that a message names, where that is not their own name."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_EVERYWHERE = {
    "at": "predict_survival",
    "categorical": "categorical_feature",
    "folds": "nfold",
    "group": "qid",
    "interval": "predict_interval",
    "numeric": "numeric_feature",
    "target": "y",
    "text": "text_features",
    "valid": "valid_sets",
}
_IN_PARAMS = (
    *("absent_is_missing", "calibrate", "holdout", "memory_limit", "metric", "min_child_weight"),
    *("device", "new_rows", "objective", "reg_lambda", "temp_dir", "threads", "time_limit"),
)

#: `train` and `cv`.
TRAIN = {"rounds": "num_boost_round", **{name: f'params["{name}"]' for name in _IN_PARAMS}}
#: The estimators and their `fit`.
FIT = {
    "metric": "eval_metric",
    "rounds": "n_estimators",
    "threads": "n_jobs",
    "valid": "eval_set",
}
#: `Model.evaluate`.
EVALUATE = {"metric": "metrics"}

_current: ContextVar[dict[str, str]] = ContextVar("keywords")


def current() -> dict[str, str]:
    """The keywords of the function that the user has called, by option."""
    return _EVERYWHERE | _current.get({})


def keywords(
    own: dict[str, str],
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Has the errors and warnings of a function name options by its `own` keywords."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        @functools.wraps(function)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            earlier = _current.set(own)
            try:
                return function(*args, **kwargs)
            finally:
                _current.reset(earlier)

        return call

    return decorate
