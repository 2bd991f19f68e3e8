"""Metrics under the names that the user gave them, and losses and metrics written in Python."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from . import _core
from ._errors import DataError
from ._types import Floats, Value

_RENAMED = {
    **dict.fromkeys(("binary_logloss", "multi_logloss", "mlogloss", "cross_entropy"), "logloss"),
    **dict.fromkeys(("binary", "multiclass"), "logloss"),
    **dict.fromkeys(("l1", "mean_absolute_error"), "mae"),
    **dict.fromkeys(("l2_root", "root_mean_squared_error"), "rmse"),
    "mean_absolute_percentage_error": "mape",
    "aucpr": "average_precision",
}
_SQUARED = ("l2", "mse", "mean_squared_error")
_ERROR_RATES = ("error", "merror", "binary_error", "multi_error")
#: What each library calls its default metric, for two classes and for more.
_DEFAULTS = {
    ("lightgbm", "squared"): "l2",
    ("lightgbm", "absolute"): "l1",
    ("lightgbm", "logistic"): "binary_logloss",
    ("lightgbm", "softmax"): "multi_logloss",
    ("xgboost", "softmax"): "mlogloss",
}


@dataclass
class Metric:
    """A built-in metric, or one that follows from it, under the user's name for it."""

    name: str
    source: str
    higher_is_better: bool
    convert: Callable[[float], float] = float

    @classmethod
    def named(cls, name: str) -> "Metric":
        """Finds a metric by any of its spellings."""
        plain = name.lower()
        if plain in _SQUARED:
            return cls(name, "rmse", False, lambda rmse: rmse * rmse)
        if plain in _ERROR_RATES:
            return cls(name, "accuracy", False, lambda accuracy: 1 - accuracy)
        return cls(name, *_core.metric(_RENAMED.get(plain, name)))

    @classmethod
    def default(cls, source: str, preset: str, objective: str) -> "Metric":
        """An objective's own metric, under the name that the preset's library has for it."""
        return cls.named(_DEFAULTS.get((preset, objective), source))


class CustomMetric:
    """Calls `function(y_true, y_pred)`, with `sample_weight` or `weight` if it takes that.

    The function gives a score that is better when lower, or `(name, score, higher_is_better)`.
    """

    def __init__(self, function: Callable[..., Value]) -> None:
        """Wraps a function."""
        self.function, self.convert = function, float
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.higher_is_better = False
        takes = inspect.signature(function).parameters
        self.keyword = next((name for name in ("sample_weight", "weight") if name in takes), None)

    def __call__(
        self, labels: Floats, predictions: Floats, weights: Floats | None, rows: int
    ) -> tuple[float, bool]:
        """Scores flat arrays."""
        more = {self.keyword: weights} if self.keyword else {}
        score = self.function(_by_row(labels, rows), _by_row(predictions, rows), **more)
        if isinstance(score, tuple):
            self.name, score, *higher = score
            self.higher_is_better = any(higher)
        return float(score), self.higher_is_better


def custom_loss(function: Callable[..., Value]) -> Callable[[Floats, Floats, int], Floats]:
    """Adapts `function(y_true, margins)`, which gives gradients and Hessians, to flat arrays."""

    def loss(labels: Floats, flat: Floats, outputs: int) -> Floats:
        margins = flat if outputs == 1 else flat.reshape(outputs, -1).T
        gradients, hessians = function(_by_row(labels, len(margins)), margins)
        both = [np.asarray(values, np.float64) for values in (gradients, hessians)]
        if any(values.shape != margins.shape for values in both):
            raise DataError(
                f"the loss gave arrays of the shapes {both[0].shape} and {both[1].shape}, "
                f"but the margins have {margins.shape}"
            )
        return np.concatenate([values.T.ravel() for values in both])

    return loss


def metrics_of(asked: Value, cutoffs: Sequence[int] = ()) -> list[Metric | CustomMetric]:
    """The metrics in a name, a function or a list of them. `ndcg` is taken at each cut-off."""
    if asked is None:
        return []
    if isinstance(asked, str):
        names = [name.strip() for name in asked.split(",")]
        names = [name for name in names if name.lower() not in ("", "none", "custom")]
        return [
            Metric.named(each)
            for name in names
            for each in ([f"ndcg@{k}" for k in cutoffs] if name == "ndcg" and cutoffs else [name])
        ]
    if callable(asked):
        return [CustomMetric(asked)]
    # A set has no order of its own, but early stopping needs one.
    ordered = sorted(asked, key=str) if isinstance(asked, set) else asked
    return [metric for each in ordered for metric in metrics_of(each, cutoffs)]


def _by_row(values: Floats, rows: int) -> Floats:
    return values if len(values) == rows else values.reshape(rows, -1)
