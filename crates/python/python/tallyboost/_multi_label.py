"""A classifier's `y` of several columns, each a label of 0 or 1."""

from numbers import Real

import numpy as np

from ._columns import as_array
from ._errors import DataError
from ._frames import check_computed
from ._types import Array, Value, Values


def is_multi_label(y: Values) -> bool:
    """Whether `y` has several columns."""
    shape = y.shape if hasattr(y, "shape") else as_array(y).shape
    return len(shape) == 2 and shape[1] > 1


def flags(y: Values) -> Values:
    """The labels as a classifier trains on them. A table keeps the names of its columns."""
    check_computed("y", y)
    array = as_array(y.toarray() if hasattr(y, "toarray") else y)
    if array.ndim != 2:
        raise DataError("the labels of training have several columns, but these have one")
    is_number = array.dtype.kind in "biuf"
    is_flag = np.isin(array, (0, 1)) if is_number else np.vectorize(_is_flag, [bool])(array)
    if not is_flag.all():
        row, place = np.argwhere(~is_flag)[0]
        raise DataError(
            f"y, row {row + 1}, column {place + 1}: the label is {array[row, place]}, but those "
            "of a multi-label y are 0 or 1; for several targets of classes, use scikit-learn's "
            "MultiOutputClassifier"
        )
    if hasattr(y, "columns"):
        return y
    return array if is_number else array.astype(np.int64)


def flag_classes(labels: int, y: Values = None) -> Array:
    """The `classes_` by which scikit-learn's scorers know such a classifier, in the type of `y`."""
    dtype = getattr(y, "dtype", np.int64)
    return np.tile(np.array([0, 1], dtype), (labels, 1))


def _is_flag(label: Value) -> bool:
    return isinstance(label, Real | np.bool_) and label in (0, 1)
