"""The methods that XGBoost's and LightGBM's `Booster` have, for `Model`."""

import importlib
from abc import ABC, abstractmethod

from ._errors import ParameterError
from ._facts import Facts
from ._types import Data, Floats, Value

_COLUMNS = (
    *("tree_index", "output", "node_depth", "node_index", "left_child", "right_child"),
    *("parent_index", "split_feature", "split_gain", "threshold", "decision_type"),
    *("missing_direction", "value", "weight", "count"),
)


class Booster(Facts, ABC):
    """Other names for what a `Model` does."""

    @abstractmethod
    def predict(self, X: Data, **options: Value) -> Floats:
        """Scores rows."""

    def num_boosted_rounds(self) -> int:
        """The number of `rounds`."""
        return self.rounds

    current_iteration = num_boosted_rounds

    def feature_name(self) -> list[str]:
        """The `feature_names`."""
        return self.feature_names

    def inplace_predict(self, X: Data, predict_type: str = "value", **options: Value) -> Floats:
        """As `predict`."""
        if predict_type not in ("value", "margin"):
            raise ParameterError("predict_type must be value or margin")
        return self.predict(X, margin=predict_type == "margin", **options)

    def get_score(self, importance_type: str = "weight") -> dict[str, float]:
        """The importance of each feature with a split. `gain` and `cover` are means per split."""
        splits, totals = map(self.feature_importance, ("split", importance_type))
        is_mean = importance_type in ("gain", "cover")
        rows = zip(self.feature_names, totals.tolist(), splits.tolist(), strict=True)
        return {name: total / count if is_mean else total for name, total, count in rows if count}

    get_fscore = get_score

    def trees_to_dataframe(self) -> Value:
        """A pandas data frame with a row for each node. Its columns are named as in LightGBM.

        A row goes to the left child if its value is `<=` the threshold, or `in` those categories.
        """
        frame = importlib.import_module("pandas").DataFrame(self._core.nodes(), columns=_COLUMNS)
        return frame.astype(dict.fromkeys(("left_child", "right_child", "parent_index"), "Int64"))
