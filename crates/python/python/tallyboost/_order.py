"""Rows are paired by position, so pandas' row labels must not say otherwise."""

from collections.abc import Iterator, Mapping

import numpy as np

from ._columns import is_a
from ._errors import DataError
from ._types import Value, Values


def check_order(per_row: Mapping[str, Values]) -> bool:
    """Refuses arguments whose indexes say that their rows are in different orders.

    The keys name the arguments, and the first is usually `X`. Whatever has no index passes.
    Returns whether any has one.
    """
    indexes = indexes_of(per_row)
    for i, (name, index) in enumerate(indexes):
        if i and index.equals(indexes[0][1]):
            continue
        # Two may each pass beside the first, if its labels have nothing to do with theirs.
        for other_name, other in indexes[:i]:
            if _is_reordered(other, index):
                raise DataError(
                    f"{name} has the index of {other_name} in another order, so its rows would "
                    f"be paired wrongly; use .loc[{other_name}.index] to pair them by label, or "
                    ".to_numpy() to pair them by position"
                )
    return bool(indexes)


def indexes_of(per_row: Mapping[str, Values]) -> list[tuple[str, Value]]:
    """Each pandas index among some arguments, with a name for it."""
    return [found for name, values in per_row.items() for found in _indexes(name, values)]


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
    shared, here, there = np.intersect1d(ours, theirs, return_indices=True)
    if len(shared) == len(np.union1d(ours, theirs)):
        return not np.array_equal(ours, theirs)
    # Some labels differ. That is sound if all that they share are the same number of rows apart, as
    # when y lies some days ahead, or if one side was numbered afresh, even before a split.
    return not (_may_count(first) or _may_count(second)) and len(np.unique(here - there)) > 1


def _may_count(index: Value) -> bool:
    """Whether the labels could be pandas' own row numbers."""
    return index.dtype.kind in "iu" and index.name is None
