"""Rows are paired by position, so pandas' row labels must not say otherwise."""

from collections.abc import Iterator, Mapping

import numpy as np

from ._columns import is_a
from ._errors import DataError
from ._types import Value, Values


def check_order(per_row: Mapping[str, Values]) -> bool:
    """Refuses arguments whose indexes have the same labels in different orders.

    The keys name the arguments, and the first is usually `X`. Whatever has no index passes.
    Returns whether any has one.
    """
    indexes = [found for name, values in per_row.items() for found in _indexes(name, values)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if _is_reordered(first, index):
            raise DataError(
                f"{name} has the index of {first_name} in another order, so its rows would be "
                f"paired wrongly; use .loc[{first_name}.index] to pair them by label, or "
                ".to_numpy() to pair them by position"
            )
    return bool(indexes)


def _indexes(name: str, values: Values) -> Iterator[tuple[str, Value]]:
    if is_a(values, "pandas", "Series", "DataFrame"):
        yield name, values.index
    elif isinstance(values, Mapping) and not hasattr(values, "tocsr"):
        for key, column in values.items():
            yield from _indexes(f"{name}[{key!r}]", column)


def _is_reordered(first: Value, second: Value) -> bool:
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    if first.nlevels > 1 and len(set(first.names) & set(second.names)) == first.nlevels:
        second = second.reorder_levels(first.names)
    # Codes make equal labels of different types, such as 1 and 1.0, compare alike.
    ours, theirs = np.split(first.append(second).factorize()[0], 2)
    return not np.array_equal(ours, theirs) and np.array_equal(np.unique(ours), np.unique(theirs))
