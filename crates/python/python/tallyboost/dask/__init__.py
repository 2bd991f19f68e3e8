"""Estimators, `train` and `cv` for Dask arrays and data frames.

Rows stay on their workers, and the model is the one that the local estimator would fit to all of
them, byte for byte. Install `tallyboost[dask]`.
"""

from ._estimators import DaskTallyClassifier, DaskTallyRanker, DaskTallyRegressor
from ._train import cv, train

__all__ = ["DaskTallyClassifier", "DaskTallyRanker", "DaskTallyRegressor", "cv", "train"]
