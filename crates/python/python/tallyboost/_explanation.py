"""SHAP values."""

import importlib
import sys
from dataclasses import dataclass

from ._types import Array, Floats, Value


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """SHAP values, with the fields and shapes of `shap.Explanation`.

    Attributes:
        values: By row and feature, by a second feature for interactions, and then by output if
            there are several.
        base_values: By row, and by output if there are several. With `values` they add up to the
            margin.
        data: The features as the trees see them, with codes for categories and lengths for texts.
        display_data: The same with the categories' own values, if there are any.
        feature_names: The features' names.
    """

    values: Floats
    base_values: Floats
    data: Floats
    display_data: Array | None
    feature_names: list[str]

    def to_shap(self) -> Value:
        """The same as a `shap.Explanation`, which that package's plots take."""
        return importlib.import_module("shap").Explanation(**vars(self))


def for_plots(explanation: Explanation) -> Value:
    """The `shap` package's own class if that has been imported, since its plots take no other."""
    return explanation.to_shap() if "shap" in sys.modules else explanation
