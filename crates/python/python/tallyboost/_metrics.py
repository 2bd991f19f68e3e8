"""Losses and metrics written in Python."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ._dataset import Dataset
from ._errors import DataError
from ._types import Array, Floats, Value

#: The names that XGBoost maximises, and scikit-learn's word for it.
_HIGHER = re.compile(r"(auc|ndcg|map(?!e)|pre(?!d)).*|.*_score")
#: What XGBoost's and LightGBM's users call the second argument of a function that takes a data set.
_DATA_SET = re.compile(r"(\w+_)?(data|dataset|set|matrix)|d(train|test|valid|eval|matrix)|ds")
#: What is left of a prediction's error when it is made all but perfect.
_TRACE = 1e-9


class CustomMetric:
    """Calls `function(y_true, y_pred)`, with `sample_weight` or `weight` if it takes that.

    The function gives a score, or `(name, score, higher_is_better)`.

    Attributes:
        adds_to_usual: Whether the objective's own metric is still scored beside it.
        direction: Whether higher is better, once that is known.
        trial: If set, an unknown direction is found by also scoring all but perfect predictions:
            `classes` for probabilities, `margins` for their log odds, `numbers`, or `means` if each
            has an sd beside it.
    """

    def __init__(
        self, function: Callable[..., Value], is_native: bool = False, adds_to_usual: bool = False
    ) -> None:
        """Wraps a function. A native one takes `(predictions, dataset)`."""
        self.function, self.adds_to_usual = function, adds_to_usual
        self.is_native = is_native or takes_dataset(function)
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
        if self.is_native:
            score = self.function(predictions, Dataset(labels, labels, weight=weights))
        else:
            score = self.function(
                labels, predictions, **({self.keyword: weights} if self.keyword else {})
            )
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


def takes_dataset(function: Callable[..., Value]) -> bool:
    """Whether the name of its second argument shows it to be one of `(predictions, dataset)`."""
    names = list(inspect.signature(function).parameters)
    return len(names) > 1 and bool(_DATA_SET.fullmatch(names[1].lower()))


@dataclass
class NativeLoss:
    """A function of `(margins, dataset)` that applies the weights itself.

    Attributes:
        objective: The one that says what the labels and the predictions are, if any does.
    """

    function: Callable[..., Value]
    objective: Value = None

    def __call__(self, margins: Floats, data: Dataset) -> Value:
        """The gradients and Hessians."""
        return self.function(margins, data)


def custom_loss(function: Callable[..., Value]) -> Callable[..., Floats]:
    """Adapts a function that gives gradients and Hessians to flat arrays."""
    is_native = takes_dataset(function)

    def loss(
        labels: Floats, flat: Floats, outputs: int, weights: Floats | None, qid: Array | None
    ) -> Floats:
        margins = flat if outputs == 1 else flat.reshape(outputs, -1).T
        labels = _by_row(labels, len(margins))
        if is_native:
            gradients, hessians = function(
                margins, Dataset(labels, labels, weight=weights, qid=qid)
            )
        else:
            gradients, hessians = function(labels, margins)
        both = [np.asarray(values, np.float64) for values in (gradients, hessians)]
        if any(values.shape != margins.shape for values in both):
            raise DataError(
                f"the loss gave arrays of the shapes {both[0].shape} and {both[1].shape}, "
                f"but the margins have {margins.shape}"
            )
        # The trainer applies the weights, which such a function has done already.
        applied = weights if is_native and weights is not None else 1.0
        return np.concatenate([(values.T / applied).ravel() for values in both])

    return loss


def listed(asked: Value) -> list[str | CustomMetric]:
    """The metrics in a name, a function or a list of them."""
    if asked is None:
        return []
    if isinstance(asked, str):
        return [name for name in asked.split(",") if name.strip()]
    if callable(asked):
        return [asked if isinstance(asked, CustomMetric) else CustomMetric(asked)]
    # A set has no order of its own, but early stopping needs one.
    ordered = sorted(asked, key=str) if isinstance(asked, set) else asked
    return [metric for each in ordered for metric in listed(each)]


def _by_row(values: Floats, rows: int) -> Floats:
    return values if len(values) == rows else values.reshape(rows, -1)
