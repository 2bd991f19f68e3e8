"""One column of any library, as Arrow data.

Other libraries are recognised through `sys.modules`: whoever has their objects has imported them.
"""

import sys
from collections.abc import Iterable

import numpy as np

from ._core import Column
from ._errors import DataError
from ._scalars import arrow_unit
from ._types import Array, Value, Values
from ._zones import zone_name

#: Up to this many rows, it is cheap to give each its own copy of its category.
_FEW_ROWS = 4096


def is_a(value: object, module: str, *classes: str) -> bool:
    """Whether `value` is of one of these classes, without importing their module."""
    found = sys.modules.get(module)
    return found is not None and isinstance(value, tuple(getattr(found, name) for name in classes))


def as_array(values: Values) -> Array:
    """An array, without NumPy's habit of turning the numbers in a list into text."""
    if isinstance(values, np.ndarray):
        return values if is_a(values, "numpy.ma", "MaskedArray") else np.asarray(values)
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def native(array: Array) -> Array:
    """Numbers in a type and layout that Rust can borrow. They are copied only if they must be."""
    flags = array.flags
    if array.dtype.char in "fdlqiI" and array.dtype.isnative and flags.aligned and flags.forc:
        return array
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(array, dtype, ["ALIGNED"] if array.flags.forc else ["ALIGNED", "C"])


def column(name: str, values: Values) -> Column:
    """Converts a series, an array or a list."""
    if type(values) is np.ndarray and values.ndim == 1:
        return _from_numpy(name, values, None)
    if is_a(values, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(name, values)
    if is_a(values, "pandas", "Series", "Index"):
        return _from_pandas(name, values.array)
    if is_a(values, "polars", "Series"):
        return polars_columns(values.to_frame())[0][1]
    if is_a(values, "pyarrow", "Array", "ChunkedArray"):
        return Column.all_of(sys.modules["pyarrow"].table({name: values}))[0][1]
    array = as_array(values)
    if array.ndim != 1:
        raise DataError(f"{name} needs one value per row, but has the shape {array.shape}")
    if is_a(array, "numpy.ma", "MaskedArray"):
        masked: Value = array
        return _from_numpy(name, masked.data, np.broadcast_to(masked.mask, array.shape))
    return _from_numpy(name, array, None)


def only(name: str, array: Value) -> object:
    """The value in a pandas array of one row, or its column where the scalar would say less."""
    pandas, dtype = sys.modules["pandas"], array.dtype
    keeps_type = (
        dtype.kind in "biuU"
        or (dtype.kind == "f" and getattr(dtype, "itemsize", None) == 8)
        or isinstance(dtype, pandas.StringDtype)
        or isinstance(array, pandas.arrays.FloatingArray | pandas.arrays.DatetimeArray)
    )
    return array[0] if keeps_type else _from_pandas(name, array)


def pandas_columns(frame: Value) -> tuple[list[str], Iterable[Value]]:
    """The names of a data frame's columns, and their arrays."""
    names = list(map(str, frame.columns.tolist()))
    # Making a series of each column takes many times as long.
    if hasattr(type(frame), "_iter_column_arrays"):
        return names, frame._iter_column_arrays()
    return names, (series.array for _, series in frame.items())


def polars_columns(frame: Value) -> list[tuple[str, Column]]:
    """The columns of a data frame. A few rows of an enumeration come without its other values."""
    # The public `dtypes` copies those values too.
    kinds = getattr(getattr(frame, "_df", None), "dtype_strings", list)()
    if "enum" not in kinds or not 0 < frame.height <= _FEW_ROWS:
        return Column.all_of(frame)
    polars, codes = sys.modules["polars"], np.arange(frame.height, dtype=np.int32)
    series = [
        values.cast(polars.String).rechunk() if kind == "enum" else values
        for values, kind in zip(frame.get_columns(), kinds, strict=True)
    ]
    columns = zip(Column.all_of(polars.DataFrame(series)), kinds, strict=True)
    return [(name, it.pick(codes) if kind == "enum" else it) for (name, it), kind in columns]


def _from_pandas(name: str, array: Value) -> Column:
    pandas, dtype = sys.modules["pandas"], array.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return _from_codes(name, array.codes.astype(np.int32), dtype.categories)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return column(name, array.__arrow_array__())
    if isinstance(dtype, np.dtype) or isinstance(array, pandas.arrays.NumpyExtensionArray):
        return _from_numpy(name, np.asarray(array), None)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_times(np.asarray(array.tz_convert(None)), None, zone_name(dtype.tz))
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_pandas(name, array.start_time)
    if isinstance(dtype, pandas.SparseDtype):
        return _from_numpy(name, array.to_dense(), None)
    missing = np.asarray(array.isna())
    if dtype.kind in "biuf":
        zero = dtype.numpy_dtype.type(0)
        return _from_numpy(name, array.to_numpy(dtype.numpy_dtype, na_value=zero), missing)
    return _from_numpy(name, array.to_numpy(object), missing)


def _from_codes(name: str, codes: Array, labels: Value) -> Column:
    is_arrow = getattr(labels.dtype, "storage", None) == "pyarrow"
    if labels.dtype.kind != "O" or (is_arrow and labels.inferred_type == "string"):
        return column(name, labels.array).pick(codes)
    kind = labels.inferred_type
    if kind in ("boolean", "integer", "floating", "empty"):
        return Column.objects(name, labels.tolist()).pick(codes)
    if len(codes) < len(labels):
        # Text says nothing by its position, so each row can bring its own label.
        is_present = codes >= 0
        labels = labels.take(codes[is_present])
        codes = np.where(is_present, is_present.cumsum() - 1, -1).astype(np.int32)
    if kind in ("string", "bytes"):
        return Column.objects(name, labels.tolist()).pick(codes)
    # Intervals, periods and mixed labels go by their text, as they would in a file.
    return Column.spelled([str(label) for label in labels]).pick(codes)


def _from_times(array: Array, missing: Array | None, zone: str | None = None) -> Column:
    kind, unit = array.dtype.kind, arrow_unit(array)
    times = np.ascontiguousarray(array, f"{kind}8[{unit}]")
    missing = np.isnat(times) if missing is None else missing | np.isnat(times)
    return Column.times(times.view(np.int64), missing, unit, kind == "m", zone)


def _from_numpy(name: str, array: Array, missing: Array | None) -> Column:
    kind = array.dtype.kind
    if kind in "biuf":
        return Column.numbers(native(array), missing)
    if kind in "mM":
        return _from_times(array, missing)
    if kind == "c":
        raise DataError(f"Complex data not supported: column {name!r} has the type {array.dtype}")
    values = array.astype(object)
    if missing is not None:
        values[missing] = None
    return Column.objects(name, values.tolist())
