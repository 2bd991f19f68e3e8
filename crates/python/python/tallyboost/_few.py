"""Scoring a row, or a few, without making a table of them.

The native module does that only where it can give just what a table would. Otherwise, and for any
fault in the rows, it gives `None`, and the caller makes the table.
"""

from collections.abc import Mapping

import numpy as np

from . import _core
from ._columns import as_array, is_a, pandas_columns, polars_columns
from ._frames import by_position, goes_by_position, has_large_integers, is_sparse, sparse_matrix
from ._params import thread_count
from ._types import Data, Floats, Value

_OPTIONS = frozenset(("margin", "leaves", "no_offset", "rounds", "threads"))
#: The most values of several rows to copy, on the chance that they are few enough.
_FEW_VALUES = 1 << 14


def predict_few(
    predictor: _core.Predictor,
    model: _core.Model,
    X: Data,
    own: Mapping[str, Value],
    interval: float | None = None,
) -> Floats | None:
    """The result of `Model.predict` with its `own` options, if no table is needed for it."""
    if not own.keys() <= _OPTIONS:
        return None
    if "threads" in own:
        thread_count(own["threads"])
    flags = bool(own.get("margin")), bool(own.get("leaves")), bool(own.get("no_offset"))
    config = (*flags, own.get("rounds"), interval)
    if type(X) is dict:
        return predictor.predict_few(X, config)
    if type(X) is list and len(X) == 1 and type(X[0]) is dict:
        return predictor.predict_few(X[0], config)
    if type(X) is list and X and (len(X) == 1 or type(X[0]) in (float, int)):
        X = as_array(X)
    if type(X) is np.ndarray:
        is_few = X.ndim > 0 and (X.ndim == 1 or len(X) == 1 or X.size <= _FEW_VALUES)
        if not is_few or X.dtype.kind not in "biuf" or has_large_integers(X):
            return None
        return predictor.predict_few(np.ascontiguousarray(X, np.float64), config)
    if is_sparse(X):
        is_row = X.format == "csr" and X.shape[:-1] == (1,) and X.shape[1] > 0
        if not is_row or has_large_integers(X.data):
            return None
        return predictor.predict_few(sparse_matrix(X), config)
    if (row := _only_row(X)) is None:
        return None
    names, columns = row
    named = dict(zip(names, columns, strict=True))
    if len(named) < len(names):
        return None
    if (found := predictor.predict_columns(named, config)) is not None:
        return found
    features = [name for name, _ in model.features()]
    if len(features) != len(names) or not goes_by_position(names, features):
        return None
    named = dict(zip(by_position(names, features), columns, strict=True))
    return predictor.predict_columns(named, config)


def _only_row(X: Data) -> tuple[list[str], list[object]] | None:
    """The names and columns of a table that has one row."""
    if is_a(X, "pandas", "DataFrame") and len(X) == 1:
        names, arrays = pandas_columns(X)
        return names, list(arrays)
    if is_a(X, "pandas", "Series"):
        values = np.asarray(X) if isinstance(X.dtype, np.dtype) else None
        return None if values is None else (list(map(str, X.index.tolist())), [*values[:, None]])
    if is_a(X, "polars", "DataFrame") and len(X) == 1:
        columns = polars_columns(X)
    elif is_a(X, "pyarrow", "Table", "RecordBatch") and len(X) == 1:
        columns = _core.Column.all_of(X)
    else:
        return None
    return [name for name, _ in columns], [values for _, values in columns]
