"""What a model tells about itself."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from . import _core
from ._errors import ModelError, ParameterError
from ._params import typed
from ._types import Floats, Value


class Facts:
    """The part of `Model` that needs no rows."""

    _core: _core.Model

    def feature_importance(self, importance_type: str = "gain") -> Floats:
        """Each feature's total `gain`, `cover` or number of splits (`split`)."""
        kinds = {"split": 0, "weight": 0, "gain": 1, "total_gain": 1, "cover": 2, "total_cover": 2}
        if importance_type not in kinds:
            raise ParameterError(f"importance_type must be one of {list(kinds)}")
        totals = self._core.importances()[kinds[importance_type]]
        if totals is None:
            raise ModelError(f"the model does not record the {importance_type} of its splits")
        return np.array(totals)

    def check_constraints(self, further: Mapping[str, int] | None = None) -> dict[str, bool]:
        """Whether the trees prove each monotone constraint of training, and each `further` one."""
        return self._core.check_constraints(json.dumps(dict(further or {})))

    def tree_text(self, tree: int = 0) -> str:
        """One tree, with a line per node."""
        text = self._core.tree_text(tree) if tree >= 0 else None
        if text is None:
            raise IndexError(f"there is no tree {tree}; the model has {self.num_trees}")
        return text

    def config(self) -> str:
        """The settings that make this model again, for `tallyboost train --config`."""
        return self._core.config()

    @property
    def feature_names(self) -> list[str]:
        """The features, in order."""
        return [name for name, _ in self._core.features()]

    @property
    def feature_types(self) -> list[str]:
        """Each feature's type: `number`, `boolean`, `time`, `category` or `text`."""
        return [kind for _, kind in self._core.features()]

    @property
    def categories(self) -> dict[str, Sequence[str] | Sequence[int]]:
        """The values of each categorical feature: a `range` if the model knows only codes."""
        return self._core.categories()

    @property
    def classes(self) -> list[str] | list[int] | None:
        """A classifier's labels, in the order of its probabilities."""
        classes: Value = self._core.classes()
        return None if classes is None else list(classes)

    @property
    def objective(self) -> str:
        """The loss that training minimised."""
        return self._core.objective()

    @property
    def rounds(self) -> int:
        """The number of rounds in use. After early stopping, the last is the best."""
        return self._core.sizes()[0]

    best_iteration = rounds

    @property
    def num_trees(self) -> int:
        """The number of trees."""
        return self._core.sizes()[1]

    @property
    def outputs(self) -> int:
        """The number of margins per row."""
        return self._core.sizes()[2]

    @property
    def params(self) -> dict[str, Value]:
        """The resolved parameters, as numbers, truth values, words, lists and dictionaries."""
        return typed(self._core.parameters())

    @property
    def fallbacks(self) -> list[str]:
        """The columns whose unknown categories or later times get trees of their own."""
        return [each["column"] for each in self.params.get("fallbacks", [])]

    @property
    def beyond_portable(self) -> str | None:
        """What it has that XGBoost and LightGBM cannot hold, and `portable=True` does without."""
        return self._core.beyond_portable()

    @property
    def metadata(self) -> dict[str, str]:
        """Your own notes, from the parameter `metadata`."""
        return self._core.metadata()
