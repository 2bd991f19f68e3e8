"""Where a run's rows are: in memory, or in files or batches that are read as needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from . import _core
from ._dataset import Dataset, Header
from ._errors import DataError, ParameterError
from ._frames import ROLES
from ._types import FilePath, Params, Value


class Batches:
    """Rows that come a batch at a time, to give in place of `X`.

    Training goes through them seven times or more, and must get the same batches each time.
    A batch is a `Dataset`, an `(X, y)` pair, or a table with the columns that `y`, `weight` and the
    like name. Each query must lie whole in one batch.

    Args:
        source: A function that starts a new iterator of batches, or a collection of them.
    """

    def __init__(self, source: Callable[[], Iterable[Value]] | Iterable[Value]) -> None:
        """Keeps the source."""
        if isinstance(source, Iterator):
            raise ParameterError(
                "batches are read several times, but an iterator gives them only once; "
                "pass the function that makes it"
            )
        self._source = source

    def __iter__(self) -> Iterator[Value]:
        """Starts from the first batch."""
        return iter(self._source() if callable(self._source) else self._source)


class Source(Protocol):
    """The rows to train and validate on."""

    header: Header

    def job(self, config: Params, start: _core.Model | None) -> _core.Job:
        """Checks and encodes the rows, and runs the search of the `auto` preset."""


def lacks_weights(data: Dataset, validation: Mapping[str, Dataset]) -> bool:
    """Whether only validation sets have weights, so that the training rows need weights of 1."""
    weighted = (each._roles["weight"] is not None for each in validation.values())
    return data._roles["weight"] is None and any(weighted)


def is_streamed(data: Dataset) -> bool:
    """Whether the rows are batches or a folder, and so not one table."""
    return isinstance(data._X, Batches) or (is_path(data) and Path(data._X).is_dir())


class InMemory:
    """One table per set."""

    def __init__(self, data: Dataset, validation: Mapping[str, Dataset], threads: int) -> None:
        """Makes the tables."""
        data = data._weighted() if lacks_weights(data, validation) else data
        self._table, self.header = data._for_training(threads)
        self._sets = [each._like(name, self.header, threads) for name, each in validation.items()]

    def job(self, config: Params, start: _core.Model | None) -> _core.Job:
        """As `Source.job`."""
        return _core.Job(self._table, config, self._sets, start)


class Streamed:
    """Rows that are binned batch by batch, and kept on disk if there is a memory limit."""

    def __init__(
        self,
        data: Dataset,
        validation: Mapping[str, Dataset],
        memory_limit: int | str | None,
        temp_dir: FilePath | None,
    ) -> None:
        """Looks at the first rows."""
        self._data, self._validation, self._temp_dir = data, validation, temp_dir
        self._limit = None if memory_limit is None else str(memory_limit)
        first = next(_batches(data), None)
        if first is None:
            raise DataError("X: there are no batches")
        first = first._weighted() if lacks_weights(first, validation) else first
        self.header = first._for_training(0)[1]

    def job(self, config: Params, start: _core.Model | None) -> _core.Job:
        """As `Source.job`."""
        sets = [self._source(name, it, validates=True) for name, it in self._validation.items()]
        rows = self._source("X", self._data, validates=False)
        return _core.Job.streaming(rows, config, sets, start, self._limit, self._temp_dir)

    def _source(self, name: str, data: Dataset, *, validates: bool) -> Value:
        data = data._read_with(self.header.reading)

        def tables() -> Iterator[_core.Table]:
            for number, batch in enumerate(_batches(data), 1):
                batch = batch._unsplit() if validates else batch
                yield batch._like(f"batch {number} of {name}", self.header, 0)

        if not is_path(data):
            return name, tables
        # This only checks the names of its columns.
        next(tables())
        return data._X, dict(data._reading)


def is_path(data: Dataset) -> bool:
    return isinstance(data._X, str | os.PathLike)


def _batches(data: Dataset) -> Iterator[Dataset]:
    """Each batch as a data set, or for files their first row."""
    if is_path(data) and any(not isinstance(it, str | None) for it in data._roles.values()):
        raise DataError(
            "with a file that is read in batches, name the offset's column, and the like"
        )
    if not isinstance(data._X, Batches):
        X = _core.Table.head(data._X, dict(data._reading)) if is_path(data) else None
        yield data if X is None else data._with(X, data._y, data._roles)
        return
    named = (data._y, *data._roles.values())
    if any(each is not None and not isinstance(each, str) for each in named):
        raise ParameterError(
            "with Batches, y, weight and the like are in the batches, or name a column"
        )
    for batch in data._X:
        if isinstance(batch, Dataset):
            own = (data._y, *(data._roles[role] for role in ROLES), *data._types.values())
            if any(each is not None for each in own):
                raise ParameterError("a batch is a Dataset, so give it y, drop and the like itself")
            if batch._has_sizes:
                raise ParameterError("in a batch, give each row's query as qid, in place of group")
            yield batch._read_with(data._reading)._split_by(**data._splits())
        elif isinstance(batch, tuple) and len(batch) != 2:
            raise DataError(f"a batch has {len(batch)} parts; give (X, y), or a Dataset for more")
        else:
            X, y = batch if isinstance(batch, tuple) else (batch, data._y)
            yield data._with(X, y, data._roles)
