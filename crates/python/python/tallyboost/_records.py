"""Rows that come as dictionaries."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from ._errors import DataError
from ._types import Data, Value

Records = Sequence[Mapping[Value, Value]]


def as_records(data: Data) -> Records | None:
    """A record as a list of one, a list of them as it is, and `None` for anything else.

    A mapping is a record if any of its values is a scalar. Otherwise its values are columns.
    """
    if isinstance(data, Mapping) and not hasattr(data, "tocsr"):
        return [data] if any(map(_is_scalar, data.values())) else None
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return data
    return None


def _is_scalar(value: Value) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def by_key(label: str, records: Records) -> Iterator[tuple[str, list[Value] | DataError]]:
    """Each key that any record has, with its values, or the error if some record lacks it."""
    if not all(issubclass(found, Mapping) for found in set(map(type, records))):
        row = next(i for i, record in enumerate(records) if not isinstance(record, Mapping))
        found = type(records[row]).__name__
        raise DataError(f"{label}, row {row + 1}: expected a dict like the first, not a {found}")
    for key, count in Counter(chain.from_iterable(records)).items():
        if count == len(records):
            yield str(key), [record[key] for record in records]
            continue
        row = next(i for i, record in enumerate(records) if key not in record)
        problem = f"there is no key {key!r}; give None for a value that is missing"
        yield str(key), DataError(f"{label}, row {row + 1}: {problem}")
