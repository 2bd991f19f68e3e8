"""The scikit-learn estimators."""

import warnings
from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from ._columns import as_array, column, is_a
from ._core import Table, classification_objective, has_sd, regression_objective
from ._errors import DataError, ModelError, ParameterError
from ._estimator import Estimator
from ._fitted import ROUTED
from ._frames import check_computed, check_label_order
from ._model import Model
from ._multi_label import flag_classes, flags, is_multi_label
from ._options import scoring_options
from ._order import check_order
from ._params import task_of
from ._types import Array, Data, Floats, Value, Values

# isort: split
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

_CLASSIFICATIONS = ("binary", "multiclass")


class TallyRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for one target or several.

    The default objective is `squared`; it is `poisson` with an exposure, `quantile` with
    `quantiles`, and `cox` with `event`. With `normal`, a prediction is a mean and an sd.
    `Estimator` describes the parameters and attributes.
    """

    __metadata_request__score: ClassVar = ROUTED

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str | None]:
        if task_of(params) == "multiclass" or int(params.get("num_class", 1)) > 1:
            raise ParameterError("softmax needs a TallyClassifier")
        if params["init_model"] is not None:
            self._adopt(_model_of(params["init_model"]))
        if callable(params.get("objective")):
            return ys, "squared"
        if per_row["event"] is not None:
            return ys, None
        return ys, regression_objective(per_row["exposure"] is not None, "quantiles" in params)

    def predict_interval(self, X: Data, level: float = 0.9, **options: Value) -> Floats:
        """Each row's lower and upper end, as `Model.predict_interval` gives them."""
        return self.booster_.predict_interval(self._features(X), level, **self._options(options))

    def predict_survival(self, X: Data, times: Values, **options: Value) -> Floats:
        """Each row's probability of outliving each time, as `Model.predict_survival` gives it."""
        return self.booster_.predict_survival(self._features(X), times, **self._options(options))

    def _is_survival(self, event: Values) -> bool:
        return event is not None or self.booster_._core.task() == "survival"

    def score(
        self,
        X: Data,
        y: Values,
        sample_weight: Values = None,
        *,
        offset: Values = None,
        exposure: Values = None,
        event: Values = None,
    ) -> float:
        """The R² of the predictions, or a survival model's concordance."""
        if self._is_survival(event):
            given = {"weight": sample_weight, "event": event, "offset": offset, **self._reading()}
            scores = self.booster_.evaluate(self._features(X), y, metrics="concordance", **given)
            return float(scores["concordance"])
        check_order({"X": X, "y": y, "sample_weight": sample_weight})
        return self._r2(y, self._to_score(X, offset, exposure), sample_weight)

    def _r2(self, y: Values, predictions: Array, weights: Values) -> float:
        check_label_order(y, self.booster_._core.columns()[0])
        means = predictions[:, 0] if has_sd(self.booster_.objective) else predictions
        return float(r2_score(y, means, sample_weight=weights))

    def _adopt(self, model: Model) -> None:
        if model._core.task() == "multiclass":
            raise ModelError(f"a {model.objective} model needs a TallyClassifier")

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
        scores = self.booster_.evaluate(
            self._features(X), y, metrics="ndcg@10", qid=qid, group=group, **self._reading()
        )
        return scores["ndcg@10"]


class TallyClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Gradient-boosted trees for two classes or more, or for several labels of 0 or 1 per row.

    `Estimator` describes the parameters and the other attributes.

    Attributes:
        classes_: The sorted labels, in the order of the columns of `predict_proba`. For a
            multi-label `y`, a row of 0 and 1 for each of its columns.
    """

    __metadata_request__predict_proba: ClassVar = {"offset": True}
    __metadata_request__decision_function: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str]:
        if is_multi_label(ys[0]):
            ys = [flags(y) for y in ys]
            return ys, self._settle_labels(ys[0], params)
        found = labels_in(ys[0], per_row["weight"])
        codes, objective = self._settle_classes(*found, params)
        return [coded(y, codes) for y in ys], objective

    def _settle_labels(self, y: Values, params: dict[str, Value]) -> str:
        """The default objective for a multi-label `y`."""
        if task_of(params) not in (None, "binary"):
            raise ParameterError("the objective of a multi-label y is logistic or a function")
        self.classes_: Array = flag_classes(y.shape[1], y)
        return classification_objective(2)

    def _settle_classes(
        self, labels: Array, counted: Array, params: dict[str, Value]
    ) -> tuple[Mapping[Value, int] | None, str]:
        """The codes of `labels`, if they need any to be trained on, and the default objective."""
        classes, earlier = counted if len(counted) else labels, params["init_model"]
        codes: Mapping[Value, int] | None = None
        if not _keeps_order(classes):
            codes = {label: i for i, label in enumerate(labels.tolist())}
        if earlier is not None:
            classes, codes = _continued(earlier, classes, codes)
        if len(classes) == 1:
            raise DataError("y has only one class, but a classifier needs two")
        task = task_of(params)
        if task not in (None, *_CLASSIFICATIONS):
            raise ParameterError("a classifier's objective is logistic, softmax or a function")
        # As in both libraries' classifiers, the labels decide the number of classes.
        params.pop("num_class", None)
        if task == "binary" and len(classes) > 2:
            params["objective"] = classification_objective(len(classes), params["objective"])
        if codes is not None and isinstance(factors := params.get("class_weight"), Mapping):
            params["class_weight"] = {
                codes.get(label, f"{label!r}, of no row"): it for label, it in factors.items()
            }
        self.classes_ = classes
        return codes, classification_objective(len(classes))

    def predict(
        self, X: Data, *, offset: Values = None, exposure: Values = None, **options: Value
    ) -> Array:
        """Each row's likeliest class, unless the options of `Model.predict` ask for numbers."""
        values = self.predict_proba(X, offset=offset, exposure=exposure, **options)
        return values if _are_raw(options) else self._likeliest(values)

    def staged_predict(self, X: Data, **options: Value) -> Iterator[Array]:
        """Yields the likeliest classes after one round, after two, and so on."""
        return map(self._likeliest, self.staged_predict_proba(X, **options))

    def staged_predict_proba(self, X: Data, **options: Value) -> Iterator[Floats]:
        """Yields the probabilities after one round, after two, and so on."""
        core = self.booster_._core
        stages = super().staged_predict(X, margin=core.lacks_probabilities(), **options)
        return (_each_class(core.probabilities(values)) for values in stages)

    def _likeliest(self, values: Floats) -> Array:
        if self._has_labels():
            return np.asarray(values > 0.5, self.classes_.dtype)
        likeliest: Array = self.classes_.take(values.argmax(axis=1))
        return likeliest

    def predict_proba(self, X: Data, *, offset: Values = None, **options: Value) -> Floats:
        """Each row's probability of each of `classes_`, or of each label of a multi-label model."""
        options = {name: it for name, it in {"offset": offset, **options}.items() if it is not None}
        if _are_raw(options):
            return self._predict(X, options)
        if (core := self.booster_._core).lacks_probabilities():
            values = core.probabilities(self._predict(X, options | {"margin": True}))
        else:
            values = self._predict(X, options)
        return _each_class(values)

    def score(
        self, X: Data, y: Values, sample_weight: Values = None, *, offset: Values = None
    ) -> float:
        """The accuracy of the predictions."""
        check_order({"X": X, "y": y, "sample_weight": sample_weight})
        check_label_order(y, self.booster_._core.columns()[0])
        return float(
            accuracy_score(y, self._to_score(X, offset, None), sample_weight=sample_weight)
        )

    def decision_function(self, X: Data, *, offset: Values = None, **options: Value) -> Floats:
        """Each row's margins. With two classes, that is the log odds of the second."""
        margins = self._predict(X, options | {"margin": True, "offset": offset})
        is_pair = margins.ndim == 2 and margins.shape[1] == 2 and not self._has_labels()
        return margins[:, 1] - margins[:, 0] if is_pair else margins

    def _has_labels(self) -> bool:
        """Whether each output of the model is a label of its own."""
        return _has_labels(self.model_)

    def _adopt(self, model: Model) -> None:
        classes = _classes_of(model)
        self.classes_ = flag_classes(model.outputs) if _has_labels(model) else classes

    @property
    def n_classes_(self) -> int:
        """The number of classes, or of the columns of a multi-label `y`."""
        return len(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        """What scikit-learn may pass."""
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _each_class(values: Floats) -> Floats:
    if values.ndim == 2:
        return values
    both = np.empty((len(values), 2))
    both[:, 0], both[:, 1] = 1 - values, values
    return both


def _has_labels(model: Model) -> bool:
    return model.outputs > 1 and model.classes is None


def _model_of(earlier: Value) -> Model:
    model: Model = earlier if isinstance(earlier, Model) else earlier.model_
    return model


def _classes_of(model: Model) -> Array:
    if model.classes is None and model._core.task() not in _CLASSIFICATIONS:
        raise ModelError(f"a {model.objective} model gives no probabilities of classes")
    labels = model.classes or [0, 1]
    return np.array([False, True] if labels == ["false", "true"] else labels)


def _continued(
    earlier: Value, classes: Array, codes: Mapping[Value, int] | None
) -> tuple[Array, Mapping[Value, int] | None]:
    """The classes and codes for going on from a model or estimator. The rows may lack some."""
    own = _classes_of(_model_of(earlier))
    if hasattr(earlier, "classes_"):
        labels = earlier.classes_.tolist()
        is_coded = own.dtype.kind == "i" and labels != own.tolist()
        return earlier.classes_, dict(zip(labels, own.tolist(), strict=True)) if is_coded else None
    if len(classes) == len(own):
        return classes, codes
    if codes is not None and own.dtype.kind == "i":
        raise DataError(
            f"the model knows its {len(own)} classes only by position, but y has {len(classes)}; "
            "give the fitted estimator in its place"
        )
    return own, None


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
    if not options:
        return False
    own = scoring_options(options)
    return any(own.get(name) for name in ("margin", "leaves", "contributions"))


def _one_dimensional(y: Values, warns: bool = True) -> Array:
    check_computed("y", y)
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

    If not, it is trained on their positions. It would put "10" after "9", for example.
    """
    if classes.dtype.kind in "biu":
        return int(classes.max(initial=0)) < 2**63
    if classes.dtype.kind == "f" and np.abs(classes).max(initial=0) > 2**53:
        return False
    found = Table("y", [("y", column("y", classes))], None).classes("y")
    first: dict[int, Value] = {}
    for label, code in zip(classes.tolist(), found, strict=True):
        if (other := first.setdefault(code, label)) != label:
            raise DataError(
                f"y has the labels {other!r} and {label!r}, which are one class in two spellings; "
                "correct them, or give each class a number"
            )
    return found == list(range(len(classes)))
