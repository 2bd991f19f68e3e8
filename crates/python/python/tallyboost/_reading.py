"""The options that say how data is written. They are the command's flags for reading files."""

import numbers
from collections.abc import Mapping

from ._errors import ParameterError
from ._types import Value

READING = (
    "format",
    "delimiter",
    "header_line",
    "decimal",
    "date_order",
    "missing",
    "not_missing",
    "index_base",
    "libsvm_labels",
)


def reading_in(arguments: Mapping[str, Value]) -> dict[str, Value]:
    """The reading options that are set among some arguments, with spellings as lists of text."""
    found = {name: arguments[name] for name in READING if arguments.get(name) is not None}
    for name in found.keys() & {"missing", "not_missing"}:
        found[name] = _spellings(name, found[name])
    return found


def _spellings(name: str, given: Value) -> list[str]:
    is_list = hasattr(given, "__iter__") and not isinstance(given, str | bytes | Mapping)
    values = list(given) if is_list else [given]
    if not all(isinstance(value, str | numbers.Real) for value in values):
        raise ParameterError(f"{name} takes a string, a number or a list of them, not {given!r}")
    # NaN, which XGBoost's parameters name, is missing in any case.
    return [str(value) for value in values if value == value]


def missing_numbers(reading: Mapping[str, Value]) -> list[float]:
    """The numbers that stand for a missing value."""
    found = []
    for text in reading.get("missing", ()):
        try:
            found.append(float(text))
        except ValueError:
            continue
    return found
