"""Features of any library, with the labels and other per-row values that go with them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from ._columns import as_array, column, is_a, native, pandas_columns, polars_columns
from ._core import Column, Matrix, Table
from ._errors import DataError
from ._order import check_order
from ._reading import missing_numbers
from ._records import as_records, by_key
from ._types import Data, Value, Values

#: The roles of columns that a model records, beside the target.
ROLES = ("weight", "offset", "exposure", "group", "event")
#: The roles that say how training rows are split. A model records them among its parameters.
SPLIT_ROLES = ("fold_by", "time_by")

#: Past this size, neighbouring integers share a 64-bit float.
_EXACT = 2**53


def is_sparse(data: Data) -> bool:
    """Whether this is one of SciPy's sparse matrices or arrays."""
    return is_a(data, "scipy.sparse", "spmatrix") or (
        hasattr(data, "tocsr") and is_a(data, "scipy.sparse", "sparray")
    )


def _named_values(data: Data) -> Iterable[tuple[str, Values]] | None:
    """The columns of a table, converted or not, or `None` for anything else."""
    if is_a(data, "pandas", "DataFrame"):
        return zip(*pandas_columns(data), strict=True)
    if is_a(data, "polars", "DataFrame"):
        return polars_columns(data)
    if isinstance(data, Mapping) and not is_sparse(data):
        return ((str(name), values) for name, values in data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return ((name, data[name]) for name in data.dtype.names)
    is_column = is_a(data, "pandas", "Series") or is_a(data, "polars", "Series")
    if hasattr(data, "__arrow_c_stream__") and not is_column:
        return None if is_a(data, "pyarrow", "ChunkedArray") else Column.all_of(data)
    return None


def goes_by_position(names: Sequence[str], features: Sequence[str]) -> bool:
    """Whether a model's features are only numbered, and a table has none of those names."""
    return set(features).isdisjoint(names) and any(
        all(name == f"{stem}{i}" for i, name in enumerate(features)) for stem in ("f", "Column_")
    )


def by_position(names: Sequence[str], features: Sequence[str]) -> list[str]:
    """The features that as many columns stand for: by their numbers, or else by their order."""
    return _by_number(names, features) or list(features)


def _by_number(names: Sequence[str], features: Sequence[str]) -> list[str] | None:
    """The features that columns stand for, if those are called 0, 1 and so on, in any order."""
    by_number = {str(i): name for i, name in enumerate(features)}
    is_numbered = len(names) == len(features) and by_number.keys() == set(names)
    return [by_number[name] for name in names] if is_numbered else None


def check_computed(name: str, data: Value) -> None:
    """Refuses a lazy table. Each part of it would be computed apart, perhaps in another order."""
    if is_a(data, "polars", "LazyFrame"):
        raise DataError(f"{name} is a LazyFrame; call collect() first, once for X and y")
    if is_a(data, "dask.dataframe", "DataFrame", "Series"):
        raise DataError(
            f"{name} is a Dask collection; use the estimators of tallyboost.dask, or call "
            "compute() first, once for X and y"
        )


def _stored_index(data: Data) -> list[str]:
    """The columns of an Arrow table that were the index of a pandas data frame."""
    if not is_a(data, "pyarrow", "Table", "RecordBatch", "RecordBatchReader"):
        return []
    levels = (data.schema.pandas_metadata or {}).get("index_columns", ())
    return [level for level in levels if isinstance(level, str)]


class Frame:
    """Features as a borrowed matrix, as columns, or as a file, ready to take on more columns.

    Attributes:
        is_named: Whether the features go by their names, rather than by position.
    """

    def __init__(
        self,
        data: Data,
        reading: Mapping[str, Value],
        *,
        label: str = "X",
        to_score: bool = False,
        threads: int = 0,
    ) -> None:
        """Takes the features and their reading options. `label` stands for them in messages."""
        check_computed(label, data)
        self._reading = {**reading, "index": _stored_index(data)}
        self.label, self.is_named, self.is_sparse = label, True, is_sparse(data)
        # The arguments that have an index, to which later ones must keep.
        is_row = to_score and is_a(data, "pandas", "Series")
        records = as_records(data) if to_score else None
        has_index = not is_row and not records and check_order({label: data})
        self._indexed = {label: data} if has_index else {}
        self._has_order, self._width = not records, 0
        self._names: list[str] | None = None
        # By position, why a column to score cannot be converted. That matters only if it is read.
        self._faults: dict[int, Exception] = {}
        self._file: Table | None = None
        self._matrix: Matrix | None = None
        self._features: list[Column] = []
        self._others: list[tuple[str, Column]] = []
        if isinstance(data, str | os.PathLike):
            data = Table.read(data, self._reading, to_score, threads)
        if isinstance(data, Table):
            self._file, self._names = data, data.names
        elif records:
            self._take_columns(by_key(label, records), Column.objects, len(records))
        elif is_row:
            # Its index holds the columns' names.
            cells = zip(map(str, data.index.tolist()), ([it] for it in data.array), strict=True)
            self._take_columns(cells, Column.objects, 1)
        elif (columns := _named_values(data)) is not None:
            has_rows = to_score and is_a(data, "pandas", "DataFrame")
            self._take_columns(columns, column, len(data) if has_rows else None)
        else:
            self._take_matrix(data if self.is_sparse else as_array(data), to_score)

    @property
    def names(self) -> list[str]:
        """The features' names. A matrix has `f0`, `f1` and so on."""
        if self._names is None:
            self._names = [f"f{i}" for i in range(self._width)]
        return self._names

    @property
    def is_matrix(self) -> bool:
        """Whether the features are a borrowed matrix, whose names are best left unmade."""
        return self._matrix is not None

    @property
    def is_file(self) -> bool:
        """Whether the features come from a file, which has its own labels, weights and queries."""
        return self._file is not None

    def _take_columns(
        self,
        columns: Iterable[tuple[str, Values]],
        convert: Callable[[str, Values], Column],
        rows: int | None,
    ) -> None:
        """Given the number of `rows`, it leaves the faults of columns to `check_read`."""
        self._names = []
        for i, (name, values) in enumerate(columns):
            self._names.append(name)
            try:
                if isinstance(values, DataError):
                    raise values
                self._features.append(values if type(values) is Column else convert(name, values))
            except (TypeError, ValueError) as fault:
                if rows is None:
                    raise
                self._faults[i] = fault
                self._features.append(Column.nulls(rows))

    def _take_matrix(self, matrix: Value, to_score: bool) -> None:
        if matrix.ndim == 1 and to_score:
            matrix = matrix.reshape(1, -1)
        if matrix.ndim != 2:
            raise DataError(
                f"{self.label} needs rows and columns, but has the shape {matrix.shape}. "
                "Reshape your data with reshape(-1, 1) if it is one feature"
            )
        if matrix.shape[1] == 0:
            raise DataError(
                f"{self.label} has 0 feature(s) (shape={matrix.shape}) "
                "while a minimum of 1 is required."
            )
        missing = missing_numbers(self._reading)
        if self.is_sparse:
            matrix = matrix.tocsr()
            if has_large_integers(matrix.data[: matrix.nnz]):
                if not to_score:
                    _check_integers_stay_apart(matrix, self.label)
                matrix = matrix.astype(np.float64)
            self._matrix = sparse_matrix(_with_nan(matrix, missing) if missing else matrix)
            self._reading.pop("missing", None)
        elif (
            matrix.dtype.kind in "biuf"
            and type(matrix) is np.ndarray
            and not missing
            and not has_large_integers(matrix)
        ):
            self._matrix = Matrix.dense(_numbers(matrix))
        self._width, self.is_named = matrix.shape[1], False
        if self._matrix is None:
            self._features = [column(name, matrix[:, i]) for i, name in enumerate(self.names)]

    def rename(self, names: Sequence[str]) -> None:
        """Gives the features these names, in their order."""
        if self._file:
            raise DataError("feature_name is for arrays and tables; a file names its own columns")
        if not len(self.names) == len(names) == len(set(names)):
            raise DataError(
                f"{self.label} has {len(self.names)} features, which need as many different names"
            )
        self._names, self.is_named = list(names), True
        self._matrix = self._matrix and self._matrix.named(self._names)

    def match(self, names: Sequence[str]) -> "Frame":
        """Lines the features up with a model's, where one side has no names to go by."""
        if self._file or self._matrix:
            return self
        if self.is_named and not goes_by_position(self.names, names):
            return self
        if not self._has_order:
            self._names = _by_number(self.names, names) or self.names
        elif len(names) == len(self.names):
            self._names = by_position(self.names, names)
        else:
            raise DataError(
                f"{self.label}: there are {len(self.names)} features, "
                f"but the model has {len(names)}"
            )
        return self

    def check_read(self, would_read: Callable[[list[str]], list[bool]]) -> None:
        """Raises the fault of a column that is to be scored. Any other such column is all nulls."""
        is_read = would_read(self.names) if self._faults else []
        for i, fault in self._faults.items():
            if is_read[i]:
                raise fault

    def add(self, role: str, values: Values, name: str | None = None) -> str | None:
        """Adds one value per row, and returns their column's name.

        A string names a column that is there already. With a `name`, the values get exactly that
        one, in place of any column that has it.
        """
        if values is None or isinstance(values, str):
            return values
        if self._file and role not in ("offset", "exposure", *SPLIT_ROLES):
            raise DataError(f"with a file, {role} must be the name of one of its columns")
        check_computed(role, values)
        if check_order({**self._indexed, role: values}):
            self._indexed[role] = values
        if name is None:
            own = getattr(values, "name", None)
            name = own if isinstance(own, str) and own else role
            # Events take the place of the column that they came from, which would give them away.
            is_numbered = self._matrix and not self.is_named
            features = () if is_numbered or (role == "event" and name == own) else self.names
            taken = {other.strip().lower() for other in (*features, *dict(self._others))}
            if number := self._matrix and re.fullmatch("f(0|[1-9][0-9]*)", name.strip().lower()):
                taken.update([number[0]] if int(number[1]) < self._width else [])
            if self.is_sparse:
                # A target of this name says that the features' numbers are a libsvm file's indices.
                taken.add("label")
            while name.strip().lower() in taken:
                name += "_"
        self._others.append((name, column(role, values)))
        return name

    def add_labels(self, y: Values, names: Sequence[str] = ()) -> list[str]:
        """As `add`, for one target or several."""
        if y is None or isinstance(y, str):
            return list(names) if y is None else [y]
        check_computed("y", y)
        check_label_order(y, names)
        if is_a(y, "pandas", "DataFrame"):
            targets = [values for _, values in y.items()]
        elif is_a(y, "polars", "DataFrame"):
            targets = y.get_columns()
        elif is_a(y, "pyarrow", "Table"):
            targets = y.columns
        elif hasattr(y, "__arrow_c_stream__") or getattr(y, "ndim", None) == 1:
            targets = [y]
        else:
            array = as_array(y)
            targets = list(array.T) if array.ndim == 2 else [array]
        if names and len(names) != len(targets):
            raise DataError(f"y has {len(targets)} columns, but the model has {len(names)} targets")
        roles = ["target"] if len(targets) == 1 else [f"target_{i}" for i in range(len(targets))]
        return [
            str(self.add(role, values, names[i] if names else None))
            for i, (role, values) in enumerate(zip(roles, targets, strict=True))
        ]

    def table(self) -> Table:
        """The features with all that was added."""
        if self._file:
            others = Table(self.label, self._others, None)
            return self._file.beside(others) if self._others else self._file
        features = [] if self._matrix else zip(self.names, self._features, strict=True)
        replaced = dict(self._others)
        columns = [pair for pair in features if pair[0] not in replaced]
        return Table(self.label, columns, self._matrix, self._others, self._reading)


def check_label_order(y: Values, targets: Sequence[str]) -> None:
    """Refuses labels that have the names of a model's targets, but in another order."""
    own = getattr(y, "column_names" if is_a(y, "pyarrow", "Table") else "columns", None)
    names = [] if own is None else [str(name) for name in own]
    if names != list(targets) and sorted(names) == sorted(targets):
        raise DataError(
            f"y has the model's targets in another order; select its columns as {list(targets)}"
        )


def has_large_integers(array: Value) -> bool:
    """Whether a 64-bit float could round any of the values."""
    if array.dtype.kind not in "iu" or array.itemsize < 8 or array.size == 0:
        return False
    return int(array.max()) > _EXACT or int(array.min()) < -_EXACT


def _check_integers_stay_apart(csr: Value, label: str) -> None:
    """Refuses a sparse matrix in which two integers of one feature are the same float."""
    csr = csr.copy()
    csr.sum_duplicates()
    order = np.lexsort((csr.data, csr.indices))
    features, values = csr.indices[order], csr.data[order]
    floats = values.astype(np.float64)
    merge = (np.diff(features) == 0) & (values[1:] != values[:-1]) & (np.diff(floats) == 0)
    if merge.any():
        i = merge.argmax()
        raise DataError(
            f"{label}: feature f{features[i]} has {values[i]} and {values[i + 1]}, which are the "
            "same 64-bit float; subtract a base from the feature, or pass a dense array"
        )


def _with_nan(csr: Value, missing: Sequence[float]) -> Value:
    """A copy of a sparse matrix, with NaN for the entries that stand for a missing value."""
    if 0 in missing:
        raise DataError(
            "missing=0 does not reach the entries that a sparse matrix leaves out; "
            "call eliminate_zeros() on it, and train with absent_is_missing=True"
        )
    csr = csr.astype(np.float32 if csr.dtype == np.float32 else np.float64)
    csr.sum_duplicates()
    csr.data[np.isin(csr.data, np.array(missing, csr.dtype))] = np.nan
    return csr


def _numbers(array: Value) -> Value:
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported")
    return native(array.view(np.uint8) if array.dtype.kind == "b" else array)


def sparse_matrix(matrix: Value) -> Matrix:
    """Borrows a CSR matrix."""

    def borrow(csr: Value) -> Matrix:
        indices, width = native(csr.indices[: csr.nnz]), csr.shape[1]
        indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
        values = _numbers(csr.data[: csr.nnz])
        return Matrix.sparse(csr.indptr.astype(np.uintp), indices, values, width)

    try:
        return borrow(matrix)
    except DataError:
        # To SciPy, indices may be in any order, and repeated entries add up.
        matrix = matrix.copy()
        matrix.check_format()
        matrix.sum_duplicates()
        return borrow(matrix)
