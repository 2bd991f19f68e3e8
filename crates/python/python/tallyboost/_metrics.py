"""Losses and metrics written in Python."""

import inspect
import re
from collections.abc import Callable

import numpy as np

from ._errors import DataError
from ._types import Floats, Value

#: The names that XGBoost maximises, and scikit-learn's word for it.
_HIGHER = re.compile(r"(auc|ndcg|map(?!e)|pre(?!d)).*|.*_score")
#: What is left of a prediction's error when it is made all but perfect.
_TRACE = 1e-9


class CustomMetric:
    """Calls `function(y_true, y_pred)`, with `sample_weight` or `weight` if it takes that.

    The function gives a score, or `(name, score, higher_is_better)`.

    Attributes:
        direction: Whether higher is better, once that is known.
        trial: If set, an unknown direction is found by also scoring all but perfect predictions:
            `classes` for probabilities, `margins` for their log odds, `numbers`, or `means` if each
            has an sd beside it.
    """

    def __init__(self, function: Callable[..., Value]) -> None:
        """Wraps a function."""
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.direction: bool | None = None
        self.trial: str | None = None
        takes = inspect.signature(function).parameters
        self.keyword = next((name for name in ("sample_weight", "weight") if name in takes), None)

    @property
    def higher_is_better(self) -> bool:
        """The direction, or else what the name suggests."""
        return bool(_HIGHER.fullmatch(self.name)) if self.direction is None else self.direction

    def __call__(
        self, labels: Floats, predictions: Floats, weights: Floats | None, rows: int
    ) -> tuple[float, bool]:
        """Scores flat arrays."""
        labels, predictions = _by_row(labels, rows), _by_row(predictions, rows)
        score = self._score(labels, predictions, weights)
        if self.direction is None and self.trial:
            self.direction = self._try_out(score, labels, predictions, weights)
        self.trial = None
        return score, self.higher_is_better

    def _score(self, labels: Floats, predictions: Floats, weights: Floats | None) -> float:
        more = {self.keyword: weights} if self.keyword else {}
        score = self.function(labels, predictions, **more)
        if isinstance(score, tuple):
            self.name, score, *higher = score
            if higher and self.direction is None:
                self.direction = bool(higher[0])
        return float(score)

    def _try_out(
        self, score: float, labels: Floats, predictions: Floats, weights: Floats | None
    ) -> bool | None:
        """Whether the score rises as predictions become perfect, if it moves at all."""
        truth = labels
        if self.trial == "means":
            truth = np.column_stack([labels, predictions[:, 1]])
        elif labels.ndim < predictions.ndim:
            classes = np.arange(predictions.shape[1])
            truth = labels[:, None] if self.trial == "numbers" else labels[:, None] == classes
        if self.trial == "margins":
            perfect = predictions + np.log(_TRACE) * (1 - 2 * truth)
        else:
            perfect = truth + _TRACE * (predictions - truth)
        try:
            with np.errstate(all="ignore"):
                best = self._score(labels, perfect, weights)
                if best == score and self.trial not in ("numbers", "means"):
                    # Every class is right already, so compare with predictions of other rows.
                    score = self._score(labels, np.roll(predictions, 1, axis=0), weights)
        except (ArithmeticError, ValueError):
            return None
        return best > score if abs(best - score) > 0 else None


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


def listed(asked: Value) -> list[str | CustomMetric]:
    """The metrics in a name, a function or a list of them."""
    if asked is None:
        return []
    if isinstance(asked, str):
        return [name for name in asked.split(",") if name.strip()]
    if callable(asked):
        return [CustomMetric(asked)]
    # A set has no order of its own, but early stopping needs one.
    ordered = sorted(asked, key=str) if isinstance(asked, set) else asked
    return [metric for each in ordered for metric in listed(each)]


def _by_row(values: Floats, rows: int) -> Floats:
    return values if len(values) == rows else values.reshape(rows, -1)
