"""Dask's collections as lists of partitions that go together."""

from collections.abc import Mapping

import dask

from .._errors import DataError
from .._types import Value, Values


class Partitions(list[Value]):
    """A delayed value per partition."""


def partitions(values: Values, name: str) -> Partitions:
    """The partitions of an array or data frame, each with whole rows."""
    if isinstance(values, Partitions):
        return values
    if not is_spread(values):
        raise DataError(f"{name} must be a Dask array, series or data frame, not {type(values)}")
    if hasattr(values, "chunks"):
        whole_rows = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        return Partitions(whole_rows.to_delayed().ravel())
    return Partitions(values.to_delayed())


def is_spread(values: Values) -> bool:
    """Whether this is a Dask array, series or data frame."""
    return bool(dask.is_dask_collection(values)) and hasattr(values, "to_delayed")


def side_by_side(arguments: Mapping[str, Values]) -> list[dict[str, Value]]:
    """Each partition of all arguments, of which the first is a collection.

    `None` and the name of a column are the same for all.
    """
    spread = {
        name: partitions(values, name)
        for i, (name, values) in enumerate(arguments.items())
        if i == 0 or not (values is None or isinstance(values, str))
    }
    first, count = next((name, len(parts)) for name, parts in spread.items())
    for name, parts in spread.items():
        if len(parts) != count:
            raise DataError(
                f"{name} has {len(parts)} partitions, but {first} has {count}; "
                "rechunk or repartition them alike"
            )
    return [{**arguments, **{name: each[i] for name, each in spread.items()}} for i in range(count)]
