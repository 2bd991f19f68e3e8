"""The scikit-learn estimators."""

import warnings
from collections.abc import Mapping

import numpy as np

from ._columns import as_array, column, is_a
from ._core import Table
from ._errors import DataError, ParameterError
from ._estimator import Estimator
from ._model import Model, scoring_options
from ._types import Array, Data, Floats, Value, Values

# isort: split
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets


class TallyRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for one target or several.

    The default objective is `squared`; it is `poisson` with an exposure, and `quantile` with
    `quantiles`. `Estimator` describes the parameters and attributes.
    """

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str]:
        if params.get("objective") == "softmax":
            raise ParameterError("softmax needs a TallyClassifier")
        if callable(params.get("objective")):
            return ys, "squared"
        if per_row["exposure"] is not None:
            return ys, "poisson"
        return ys, "quantile" if "quantiles" in params else "squared"

    def predict_interval(self, X: Data, level: float = 0.9, **options: Value) -> Floats:
        """Each row's lower and upper end, as `Model.predict_interval` gives them."""
        return self.booster_.predict_interval(self._features(X), level, **options)

    def __sklearn_tags__(self) -> Tags:
        """What scikit-learn may pass."""
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TallyRanker(Estimator):
    """Gradient-boosted trees that order the rows of each query. `fit` needs `qid` or `group`.

    `Estimator` describes the parameters and attributes.
    """

    _task = "lambdamart"

    def score(self, X: Data, y: Values, *, qid: Values = None, group: Values = None) -> float:
        """The mean NDCG of the queries' first ten rows."""
        scores = self.booster_.evaluate(X, y, metrics="ndcg@10", qid=qid, group=group)
        return scores["ndcg@10"]


class TallyClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for two classes or more.

    `Estimator` describes the parameters and the other attributes.

    Attributes:
        classes_: The sorted labels, in the order of the columns of `predict_proba`.
    """

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str]:
        found = labels_in(ys[0], per_row["weight"])
        codes, task = self._settle_classes(*found, params)
        return [coded(y, codes) for y in ys], task

    def _settle_classes(
        self, labels: Array, counted: Array, params: dict[str, Value]
    ) -> tuple[Mapping[Value, int] | None, str]:
        """The codes of `labels`, if they need any to be trained on, and the default objective."""
        self.classes_: Array = counted if len(counted) else labels
        count = len(self.classes_)
        if count == 1:
            raise DataError("y has only one class, but a classifier needs two")
        task = "logistic" if count == 2 else "softmax"
        # XGBoost's classifier names the objective for two classes, whatever the labels.
        if params.get("objective") == "logistic":
            params["objective"] = task
        objective = params.get("objective", task)
        if not callable(objective) and objective not in ("logistic", "softmax"):
            raise ParameterError("a classifier's objective is logistic, softmax or a function")
        if _keeps_order(self.classes_):
            return None, task
        codes = {label: i for i, label in enumerate(labels.tolist())}
        if isinstance(factors := params.get("class_weight"), Mapping):
            params["class_weight"] = {codes.get(key, key): value for key, value in factors.items()}
        return codes, task

    def predict(self, X: Data, **options: Value) -> Array:
        """Each row's likeliest class, unless the options of `Model.predict` ask for numbers."""
        values = self.predict_proba(X, **options)
        return values if _are_raw(options) else self.classes_[values.argmax(axis=1)]

    def predict_proba(self, X: Data, **options: Value) -> Floats:
        """Each row's probability of each of `classes_`."""
        values = self._predict(X, options)
        is_complete = values.ndim == 2 or _are_raw(options)
        return values if is_complete else np.column_stack([1 - values, values])

    def decision_function(self, X: Data, **options: Value) -> Floats:
        """Each row's margins. With two classes, that is the log odds of the second."""
        margins = self._predict(X, options | {"margin": True})
        is_pair = margins.ndim == 2 and margins.shape[1] == 2
        return margins[:, 1] - margins[:, 0] if is_pair else margins

    def _adopt(self, model: Model) -> None:
        labels = model.classes or [0, 1]
        self.classes_ = np.array([False, True] if labels == ["false", "true"] else labels)

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)


def labels_in(y: Values, weight: Values) -> tuple[Array, Array]:
    """The sorted labels of all rows, and of those whose weight is not 0."""
    array, weights = _one_dimensional(y), np.asarray(weight)
    check_classification_targets(array)
    labels = np.unique(array)
    return labels, np.unique(array[weights != 0]) if weights.shape == array.shape else labels


def coded(y: Values, codes: Mapping[Value, int] | None) -> Values:
    """The labels as a classifier trains on them."""
    array = _one_dimensional(y, warns=False)
    if codes is None:
        # A series has a name, which the model keeps.
        return y if hasattr(y, "name") else array
    try:
        return np.array([codes[label] for label in array.tolist()], dtype=np.int64)
    except KeyError as error:
        raise DataError(f"the label {error} is not among those of training") from None


def _are_raw(options: Mapping[str, Value]) -> bool:
    own = scoring_options(options)
    return any(own.get(name) for name in ("margin", "leaves", "contributions"))


def _one_dimensional(y: Values, warns: bool = True) -> Array:
    array = as_array(y)
    if array.ndim == 2 and array.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is flattened"
        if warns:
            warnings.warn(message, DataConversionWarning, stacklevel=5)
        array = array[:, 0]
    if array.ndim != 1:
        raise DataError(f"y should be a 1d array, but has the shape {array.shape}")
    if is_a(array, "numpy.ma", "MaskedArray") and np.ma.is_masked(array):
        raise DataError("y has masked labels")
    if array.dtype.kind == "O":
        # Labels all have one type, and so become an ordinary array.
        values = array.tolist()
        if len({isinstance(label, str) for label in values}) > 1 or None in values:
            raise DataError("y has missing labels, or mixes text with numbers")
        array = np.array(values)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = int(np.argmin(np.isfinite(array)))
        raise DataError(f"y, row {row + 1}: the label is {array[row]}, which is no class")
    return array


def _keeps_order(classes: Array) -> bool:
    """Whether a model would have these very classes in this order.

    If not, it is trained on their positions. It would take "NA" as missing, or put "10" after "9".
    """
    if classes.dtype.kind in "biu":
        return int(classes.max(initial=0)) < 2**63
    try:
        found = Table("y", [("y", column("y", classes))], None).classes("y")
    except DataError:
        return False
    return found == list(range(len(classes)))
