"""Estimators and cross-validation for Dask arrays and data frames.

Rows stay on their workers, and the model is the one that the local estimator would fit to all of
them, byte for byte. Install `tallyboost[dask]`.
"""

from ._cv import cv
from ._estimators import DaskTallyClassifier, DaskTallyRanker, DaskTallyRegressor

__all__ = ["DaskTallyClassifier", "DaskTallyRanker", "DaskTallyRegressor", "cv"]
