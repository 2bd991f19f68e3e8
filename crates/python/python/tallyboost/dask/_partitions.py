"""Dask's collections as lists of partitions that go together."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import dask
import dask.dataframe as dd

from .._errors import DataError
from .._order import indexes_of
from .._types import Value, Values


@dataclass(frozen=True)
class Converted:
    """A collection, and a function to apply to each partition once it has been paired."""

    values: Values
    convert: Callable[[Values], Values]


def is_spread(values: Values) -> bool:
    """Whether this is a Dask array, series or data frame."""
    return bool(dask.is_dask_collection(values)) and hasattr(values, "to_delayed")


def side_by_side(arguments: Mapping[str, Values]) -> list[Value]:
    """For each partition, a delayed dictionary of all arguments. The first is a collection.

    `None` and the name of a column are the same for all. A step that the collections share runs
    once, so they agree even if it draws rows at random or leaves their order open.
    """
    converters = {name: it.convert for name, it in arguments.items() if isinstance(it, Converted)}
    given = {name: it.values if name in converters else it for name, it in arguments.items()}
    same = {name: it for name, it in list(given.items())[1:] if it is None or isinstance(it, str)}
    spread = {name: values for name, values in given.items() if name not in same}
    for name, values in spread.items():
        if not is_spread(values):
            raise DataError(
                f"{name} must be a Dask array, series or data frame, not {type(values)}"
            )
    _check_counts(spread)

    frames = {name: it for name, it in spread.items() if not hasattr(it, "chunks")}
    groups = [_frames_together(frames)] if frames else []
    for name in sorted(spread.keys() - frames.keys()):
        array = spread[name]
        whole_rows = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
        # Optimising each array apart would give it its own copy of the steps that they share.
        blocks = whole_rows.to_delayed(optimize_graph=False).ravel()
        groups.append([{name: block} for block in blocks])
    pair, names = dask.delayed(_pair), list(spread)
    return [
        pair(i, names, same, converters, *parts)
        for i, parts in enumerate(zip(*groups, strict=True))
    ]


def _check_counts(spread: Mapping[str, Values]) -> None:
    counts = {
        name: len(values.chunks[0]) if hasattr(values, "chunks") else values.npartitions
        for name, values in spread.items()
    }
    first, expected = next(iter(counts.items()))
    for name, count in counts.items():
        if count != expected:
            raise DataError(
                f"{name} has {count} partitions, but {first} has {expected}; take both from one "
                "data frame, as data frames or series, or else rechunk or repartition them alike"
            )


def _frames_together(frames: Mapping[str, Values]) -> list[Value]:
    """The partitions of one expression that holds all of these, and reads only their columns.

    Dask's full optimisation would merge the partitions of a narrow read, each read in its own way.
    """
    joint = dd.map_partitions(
        _by_name,
        *frames.values(),
        names=list(frames),
        meta=(None, object),
        enforce_metadata=False,
        clear_divisions=True,
    )
    simplified = joint.simplify()
    # To choose columns early, it may also give each argument its own copy of a shared step.
    is_split = _steps(simplified) - _steps(joint)
    return list((joint if is_split else simplified).to_delayed(optimize_graph=False))


def _steps(frame: Value) -> Counter[str]:
    """How often each kind of step occurs, but for the choice of columns."""
    kinds = (type(step).__name__ for step in frame.expr.walk())
    return Counter(kind for kind in kinds if kind != "Projection")


def _by_name(*parts: Value, names: list[str]) -> dict[str, Value]:
    return dict(zip(names, parts, strict=True))


def _pair(
    number: int,
    names: list[str],
    same: Mapping[str, Value],
    converters: Mapping[str, Callable[[Values], Values]],
    *groups: Mapping[str, Value],
) -> dict[str, Value]:
    """One partition of all arguments."""
    found = {name: part for group in groups for name, part in group.items()}
    parts = {name: found[name] for name in names}
    for name, part in parts.items():
        if len(part) != len(parts[names[0]]):
            raise DataError(
                f"partition {number} has {len(parts[names[0]])} rows of {names[0]}, but "
                f"{len(part)} of {name}; take both from one data frame, or partition them alike"
            )
    # A label that is not here may be in another partition, so nothing less than equality will do.
    indexes = indexes_of(parts)
    for name, index in indexes[1:]:
        if len(index) and not index.equals(indexes[0][1]):
            raise DataError(
                f"in partition {number}, {name} has another index than {indexes[0][0]}, or the "
                "same in another order; take both from one data frame, or pair them by position "
                "with reset_index(drop=True) on both"
            )
    converted = {name: convert(parts[name]) for name, convert in converters.items()}
    return {**parts, **same, **converted}
