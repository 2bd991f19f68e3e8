"""One column of any library, as Arrow data.

Other libraries are recognised through `sys.modules`: whoever has their objects has imported them.
"""

import datetime
import decimal
import numbers
import sys

import numpy as np

from ._core import Column
from ._errors import DataError
from ._types import Array, Value, Values
from ._zones import common_zone, zone_name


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
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.require(array, dtype, ["ALIGNED"] if array.flags.forc else ["ALIGNED", "C"])


def column(name: str, values: Values) -> Column:
    """Converts a series, an array or a list."""
    if is_a(values, "pandas", "Series", "Index", "Categorical") or is_a(
        values, "pandas.api.extensions", "ExtensionArray"
    ):
        return _from_pandas(name, sys.modules["pandas"].Series(values, copy=False))
    if is_a(values, "polars", "Series"):
        return Column.all_of(values.to_frame())[0][1]
    if is_a(values, "pyarrow", "Array", "ChunkedArray"):
        return Column.all_of(sys.modules["pyarrow"].table({name: values}))[0][1]
    array = as_array(values)
    if array.ndim != 1:
        raise DataError(f"{name} needs one value per row, but has the shape {array.shape}")
    if is_a(array, "numpy.ma", "MaskedArray"):
        masked: Value = array
        return _from_numpy(name, masked.data, np.broadcast_to(masked.mask, array.shape))
    return _from_numpy(name, array, None)


def _from_pandas(name: str, series: Value) -> Column:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        missing = series.isna().to_numpy() if dtype.kind == "O" else None
        return _from_numpy(name, series.to_numpy(), missing)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _categories(name, dtype.categories).pick(series.cat.codes.to_numpy(np.int32))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_times(series.dt.tz_convert(None).to_numpy(), None, zone_name(dtype.tz))
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_pandas(name, series.dt.start_time)
    if isinstance(dtype, pandas.SparseDtype):
        return _from_pandas(name, series.sparse.to_dense())
    if isinstance(series.array, pandas.arrays.ArrowExtensionArray):
        return column(name, series.array.__arrow_array__())
    missing = series.isna().to_numpy()
    if dtype.kind in "biuf":
        zero = dtype.numpy_dtype.type(0)
        return _from_numpy(name, series.to_numpy(dtype.numpy_dtype, na_value=zero), missing)
    return _from_numpy(name, series.to_numpy(object), missing)


def _categories(name: str, labels: Value) -> Column:
    if labels.dtype.kind != "O":
        return column(name, labels.array)
    if labels.inferred_type in ("string", "boolean", "integer", "floating", "bytes", "empty"):
        return _from_objects(name, labels.tolist())
    # Intervals, periods and mixed labels go by their text, as they would in a file.
    return Column.spelled([str(label) for label in labels])


def _from_times(array: Array, missing: Array | None, zone: str | None = None) -> Column:
    kind, unit = array.dtype.kind, np.datetime_data(array.dtype)[0]
    unit = unit if unit in ("ms", "us", "ns") else "ns" if unit in ("ps", "fs", "as") else "s"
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
    return _from_objects(name, values.tolist())


def _from_objects(name: str, values: list[Value]) -> Column:
    pandas = sys.modules.get("pandas")
    nothing = {type(None), *((type(pandas.NA), type(pandas.NaT)) if pandas else ())}
    types = set(map(type, values))
    if types - {str, type(None)}:
        values = [
            None if type(x) in nothing or (isinstance(x, float | np.floating) and x != x) else x
            for x in values
        ]
        types = set(map(type, values))
    types.discard(type(None))

    def all_are(*classes: type) -> bool:
        return all(issubclass(found, classes) for found in types)

    if all_are(str):
        return Column.text(values)
    if all_are(bytes):
        return Column.spelled([x if x is None else x.decode() for x in values])
    if all_are(datetime.time):
        return Column.text([x if x is None else x.isoformat() for x in values])
    if all_are(datetime.date, np.datetime64):
        return _from_dates(name, values)
    if all_are(datetime.timedelta, np.timedelta64):
        return _from_numpy(name, np.array(values, "m8[us]"), None)
    if not all_are(numbers.Real, decimal.Decimal, np.bool_):
        found = ", ".join(sorted(found.__name__ for found in types))
        raise TypeError(
            f"column {name!r} holds values of the types {found}; the argument must be a string "
            "in every row, a number in every row, or a date in every row"
        )
    missing, filled = np.array([x is None for x in values]), [x or 0 for x in values]
    if all_are(bool, np.bool_):
        return Column.numbers(np.array(filled, bool), missing)
    if not all_are(numbers.Integral):
        return Column.numbers(np.array(filled, np.float64), missing)
    whole = [int(x) for x in filled]
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
            return Column.numbers(np.array(whole, dtype), missing)
    raise DataError(f"column {name!r} has integers past 64 bits; convert it to floats or to text")


def _from_dates(name: str, values: list[Value]) -> Column:
    zoned = {getattr(x, "tzinfo", None) is not None for x in values if x is not None}
    if len(zoned) > 1:
        raise DataError(f"column {name!r} has times with and without a zone; give them all one")
    zone = None
    if True in zoned:
        zone = common_zone(x.tzinfo for x in values if x is not None)
        values = [x and x.astimezone(datetime.timezone.utc).replace(tzinfo=None) for x in values]
    return _from_times(np.array(values, "M8[us]"), None, zone)
