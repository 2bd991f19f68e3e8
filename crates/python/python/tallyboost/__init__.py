"""Fast, reproducible gradient-boosted trees.

`train`, `cv` and `load` need only NumPy. `TallyRegressor`, `TallyClassifier` and `TallyRanker`
need scikit-learn, the plots need Matplotlib, and `tallyboost.dask` needs Dask.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._callbacks import (
    Round,
    checkpoint,
    early_stopping,
    log_evaluation,
    progress_bar,
    record_evaluation,
    reset_parameter,
)
from ._core import __version__
from ._cv import cv
from ._dataset import Dataset
from ._errors import (
    ClusterError,
    DataError,
    DeviceError,
    ModelError,
    ParameterError,
    TallyError,
    TallyWarning,
    TrainingError,
)
from ._explanation import Explanation
from ._model import Model, load
from ._plots import plot_importance, plot_metric, plot_tree
from ._sources import Batches
from ._train import CrossValidation, train

if TYPE_CHECKING:
    from ._estimators import TallyClassifier as TallyClassifier
    from ._estimators import TallyRanker as TallyRanker
    from ._estimators import TallyRegressor as TallyRegressor
else:
    _ESTIMATORS = ("TallyClassifier", "TallyRanker", "TallyRegressor")

    def __dir__() -> list[str]:
        return sorted({*globals(), *(_ESTIMATORS if find_spec("sklearn") else ())})

    def __getattr__(name: str) -> object:
        if name in _ESTIMATORS:
            from . import _estimators

            return getattr(_estimators, name)
        raise AttributeError(f"module 'tallyboost' has no attribute {name!r}")


# Without the estimators, so that `import *` does not need scikit-learn.
__all__ = [
    "Batches",
    "ClusterError",
    "CrossValidation",
    "DataError",
    "Dataset",
    "DeviceError",
    "Explanation",
    "Model",
    "ModelError",
    "ParameterError",
    "Round",
    "TallyError",
    "TallyWarning",
    "TrainingError",
    "__version__",
    "checkpoint",
    "cv",
    "early_stopping",
    "load",
    "log_evaluation",
    "plot_importance",
    "plot_metric",
    "plot_tree",
    "progress_bar",
    "record_evaluation",
    "reset_parameter",
    "train",
]
