"""What the scikit-learn estimators can do once they have a model."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("the estimators need scikit-learn 1.6 or later") from error

from ._columns import as_array
from ._dataset import Dataset
from ._errors import DataError
from ._explanation import Explanation
from ._frames import ROLES, is_sparse
from ._model import Format, Model, load
from ._options import scoring_options
from ._reading import reading_in
from ._records import as_records
from ._types import Array, Data, FilePath, Floats, History, Value, Values

Self = TypeVar("Self", bound="Fitted")

#: What scikit-learn's metadata routing gives a method that predicts, without being asked to.
ROUTED = {"offset": True, "exposure": True}


class Fitted(BaseEstimator):  # type: ignore[misc]
    """Predictions and attributes. Whatever is given per feature has an entry per column of `X`."""

    __metadata_request__predict: ClassVar = ROUTED
    if TYPE_CHECKING:
        preset: str
        n_jobs: int | None
        importance_type: str | None
        model_: Model

    def _note_columns(self, names: list[Value] | None) -> None:
        """Takes the names of the columns that the model was fitted on, if they had any."""
        self.__dict__.pop("feature_names_in_", None)
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self._columns = self.model_.feature_names if names is None else list(map(str, names))
        self.n_features_in_ = len(self._columns)
        self._placed = self.model_, self._find_places()

    def _places(self) -> list[int] | None:
        """Each feature's place among the columns of `X`, unless they are just the same."""
        placed: tuple[Model, list[int] | None] | None = vars(self).get("_placed")
        return placed[1] if placed and placed[0] is self.booster_ else self._find_places()

    def _find_places(self) -> list[int] | None:
        features = self.booster_.feature_names
        columns = list(getattr(self, "_columns", getattr(self, "feature_names_in_", features)))
        if columns == features:
            return None
        places = {name.strip(): i for i, name in enumerate(columns)}
        if any(name.strip() not in places for name in features):
            return None
        return [places[name.strip()] for name in features]

    def _by_column(self, values: Array, axis: int, other: Value = 0) -> Array:
        """Values per feature as values per column, with `other` for a column that is no feature."""
        if (places := self._places()) is None:
            return values
        values = np.moveaxis(values, axis, 0)
        wide = np.full((self.n_features_in_, *values.shape[1:]), other, values.dtype)
        wide[places] = values
        return np.moveaxis(wide, 0, axis)

    def _check_fitted(self) -> None:
        # scikit-learn's check takes longer than a prediction.
        if "model_" not in vars(self):
            check_is_fitted(self)

    def _features(self, X: Data) -> Data:
        self._check_fitted()
        if type(X) is dict or isinstance(X, Dataset) or as_records(X):
            return X
        X = two_dimensional(X)
        if not isinstance(X, np.ndarray) and not is_sparse(X):
            return X
        if X.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if (places := self._places()) is None:
            return X
        if is_sparse(X):
            return X.tocsr()[:, places]
        # By name, so that a column with another role, such as the exposure, is found too.
        columns = getattr(self, "_columns", None) or self.feature_names_in_
        return dict(zip(columns, X.T, strict=True))

    def _options(self, options: Mapping[str, Value]) -> dict[str, Value]:
        self._check_fitted()
        differs = self.n_jobs is not None and self.n_jobs != self.model_.threads
        own: dict[str, Value] = {"threads": self.n_jobs} if differs else {}
        given = {name: value for name, value in options.items() if value is not None}
        if own and scoring_options(given).get("threads") is not None:
            own.clear()
        if "_metadata_request" in vars(self) and given.keys().isdisjoint(ROUTED):
            requests = self.get_metadata_routing().predict.requests
            if (needed := self._separate()) and all(requests[role] is False for role in needed):
                own["no_offset"] = True
        return own | self._reading() | given

    def _separate(self) -> list[str]:
        """Which of an offset and an exposure the model has, unless one is a column of `X`."""
        had = dict(zip(ROLES, self.model_._core.columns()[1], strict=True))
        roles = [role for role in ROUTED if had[role]]
        return [] if any(had[role] in vars(self).get("_columns", ()) for role in roles) else roles

    def _to_score(self, X: Data, offset: Values, exposure: Values) -> Array:
        """The predictions to compare with labels, which are never rates in place of counts."""
        try:
            return self.predict(X, offset=offset, exposure=exposure, no_offset=False)
        except DataError as error:
            if offset is not None or exposure is not None or not self._separate():
                raise
            raise DataError(
                f"{error}. To have scikit-learn pass it to score, call "
                "sklearn.set_config(enable_metadata_routing=True); or make it a column of X, and "
                "give fit that column's name"
            ) from None

    def _reading(self) -> dict[str, Value]:
        """The further keywords that say how `X` is written, in `fit` and ever after."""
        further = vars(self).get("_further")
        return reading_in(further) if further else {}

    def _predict(self, X: Data, options: Mapping[str, Value]) -> Floats:
        X = self._features(X)
        values = self.model_.predict(X, **(own := self._options(options)))
        are_contributions = own and scoring_options(own).get("contributions")
        if not are_contributions or self._places() is None:
            return values
        blocks = values.reshape(len(values), self.model_.outputs, -1)
        blocks = np.concatenate([self._by_column(blocks[..., :-1], -1), blocks[..., -1:]], -1)
        return blocks if values.ndim == 3 else blocks.reshape(len(values), -1)

    def predict(
        self, X: Data, *, offset: Values = None, exposure: Values = None, **options: Value
    ) -> Array:
        """Predicts each row. The options are those of `Model.predict`.

        After `set_predict_request(exposure=False)` it gives rates, as partial dependence needs.
        """
        return self._predict(X, options | {"offset": offset, "exposure": exposure})

    def staged_predict(self, X: Data, **options: Value) -> Iterator[Array]:
        """Yields the predictions after one round, after two, and so on."""
        return self.booster_.staged_predict(self._features(X), **self._options(options))

    def apply(self, X: Data, **options: Value) -> Array:
        """The leaf that each row reaches in each tree, or under `sklearn` by round and class."""
        leaves = self._predict(X, options | {"leaves": True})
        if not self._is_sklearns() or not hasattr(self, "classes_"):
            return leaves
        rounds = scoring_options(options).get("rounds", self.model_.rounds)
        return leaves.reshape(len(leaves), rounds, leaves.shape[1] // max(rounds, 1))

    def _is_sklearns(self) -> bool:
        return str(self.preset).lower() == "sklearn"

    def explain(self, X: Data, **options: Value) -> Explanation:
        """Gives SHAP values, as `Model.explain` does."""
        if options.get("background") is not None:
            options["background"] = self._features(options["background"])
        found = self.booster_.explain(self._features(X), **self._options(options))
        if self._places() is None:
            return found
        values = self._by_column(found.values, 1)
        shown = found.display_data
        return type(found)(
            values=self._by_column(values, 2) if options.get("interactions") else values,
            base_values=found.base_values,
            data=self._by_column(found.data, 1, np.nan),
            display_data=None if shown is None else self._by_column(shown, 1, None),
            feature_names=list(getattr(self, "_columns", None) or self.feature_names_in_),
        )

    def save_model(self, path: FilePath, format: Format | None = None) -> None:
        """Writes the model, as `Model.save` does."""
        self.booster_.save(path, format)

    def load_model(self: Self, path: FilePath) -> Self:
        """Takes a model from a file of any format, in place of fitting."""
        model = load(path)
        self._adopt(model)
        self.model_, names = model, model.feature_names
        numbered = ([f"{stem}{i}" for i in range(len(names))] for stem in ("f", "Column_"))
        self._note_columns(None if names in numbered else names)
        return self

    def _adopt(self, model: Model) -> None:
        """Takes from a loaded model what `fit` would have learnt from the labels."""

    @property
    def booster_(self) -> Model:
        """The model."""
        self._check_fitted()
        return self.model_

    def get_booster(self) -> Model:
        """The model."""
        return self.booster_

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the `importance_type`, or for `split` its number of splits.

        Under a library's preset they are as there: for XGBoost always shares, with `gain` and
        `cover` as means per split, and for LightGBM always totals, by default of `split`.
        """
        preset = str(self.preset).lower()
        kind = self.importance_type or ("split" if preset == "lightgbm" else "gain")
        values = self.booster_.feature_importance(kind)
        if preset == "xgboost" and kind in ("gain", "cover"):
            values = values / np.maximum(self.booster_.feature_importance("split"), 1)
        if preset != "lightgbm" and kind != "split":
            values = values / (values.sum() or 1)
        return self._by_column(values, 0)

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

    n_estimators_ = n_iter_ = best_iteration_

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
        if (followed := getattr(self, "_followed", None)) and self.evals_result_:
            return self.best_score_[followed[0]][followed[1]]
        for scores in reversed(self.best_score_.values()):
            for score in scores.values():
                return score
        raise AttributeError("there is no best_score without a validation set")

    def __sklearn_is_fitted__(self) -> bool:
        """Whether there is a model."""
        return hasattr(self, "model_")


def two_dimensional(X: Data) -> Data:
    """A table or a sparse matrix as it is, and anything else as an array with rows and columns."""
    is_table = type(X) is dict or hasattr(X, "columns") or hasattr(X, "schema")
    X = X if is_table or is_sparse(X) else as_array(X)
    if not is_table and X.ndim != 2:
        raise DataError(
            f"X needs rows and columns, but has the shape {X.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one feature, or reshape(1, -1) if it is one row"
        )
    return X
