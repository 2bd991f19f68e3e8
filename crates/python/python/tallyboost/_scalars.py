"""The rarer scalars of Python and its libraries, in the forms that the native module reads."""

import datetime
import decimal
import numbers
import sys

import numpy as np

from ._types import Array, Value
from ._zones import common_zone

_LOCAL_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH = _LOCAL_EPOCH.replace(tzinfo=datetime.timezone.utc)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(value: Value) -> object:
    """`None`, text, a truth value, a number, or a tag with its content. `NotImplemented` is none.

    The tags are `bytes`, and with nanoseconds `local`, `zoned` and `length`.
    """
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.Period):
        value = value.start_time
    if isinstance(value, datetime.datetime):
        tag, epoch = ("local", _LOCAL_EPOCH) if value.utcoffset() is None else ("zoned", _EPOCH)
        if pandas and isinstance(value, pandas.Timestamp):
            return tag, _numpy_nanoseconds(value.to_datetime64())
        return tag, _nanoseconds(value - epoch)
    if isinstance(value, datetime.date):
        return "local", _nanoseconds(value - _LOCAL_EPOCH.date())
    if pandas and isinstance(value, pandas.Timedelta):
        value = value.to_timedelta64()
    if isinstance(value, datetime.timedelta):
        return "length", _nanoseconds(value)
    # NumPy's lengths of time pass for integers, so they come before those.
    if isinstance(value, np.datetime64 | np.timedelta64):
        tag = "local" if isinstance(value, np.datetime64) else "length"
        return None if np.isnat(value) else (tag, _numpy_nanoseconds(value))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.integer | numbers.Integral):
        return int(value)
    if isinstance(value, np.floating) and value.itemsize <= 4:
        return np.float32(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, bytes):
        return "bytes", value.decode()
    if isinstance(value, datetime.time):
        return value.isoformat()
    return NotImplemented


def zone_of(values: list[Value]) -> str:
    """The zone of a column of times, some of which may be missing."""
    zones = (getattr(value, "tzinfo", None) for value in values)
    return common_zone(zone for zone in zones if zone is not None)


def arrow_unit(times: Array | np.datetime64 | np.timedelta64) -> str:
    """The one of Arrow's four units that is nearest to NumPy's."""
    unit = np.datetime_data(times.dtype)[0]
    return unit if unit in _NANOSECONDS else "ns" if unit in ("ps", "fs", "as") else "s"


def _nanoseconds(length: datetime.timedelta) -> int:
    return ((length.days * 86_400 + length.seconds) * 10**6 + length.microseconds) * 10**3


def _numpy_nanoseconds(time: np.datetime64 | np.timedelta64) -> int:
    unit = arrow_unit(time)
    ticks = np.array(time, f"{time.dtype.kind}8[{unit}]").view(np.int64)
    return int(ticks) * _NANOSECONDS[unit]
