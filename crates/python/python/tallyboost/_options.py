"""The options of `Model.predict` and its like."""

from collections.abc import Mapping

from ._errors import ParameterError
from ._reading import READING
from ._spellings import PREDICT, respelled
from ._types import Value

_RESULTS = frozenset(("margin", "leaves", "contributions", "strict_shape"))
_OPTIONS = frozenset((
    *_RESULTS, *READING, "rounds", "offset", "exposure", "no_offset", "threads",
    "base_margin", "iteration_range", "start_iteration",
))  # fmt: skip


def scoring_options(options: Mapping[str, Value]) -> dict[str, Value]:
    """The options that are set, under their own names."""
    if unknown := options.keys() - _OPTIONS - PREDICT.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; the options are {sorted(_OPTIONS)}")
    own = respelled(PREDICT, options)
    if "base_margin" in own and "offset" in own:
        raise ParameterError("offset and base_margin are one argument; give only one")
    # To XGBoost and LightGBM, a count below 1 means all.
    if options.get("num_iteration") is not None and own["rounds"] <= 0:
        del own["rounds"]
    if not own.get("start_iteration", True):
        del own["start_iteration"]
    if own.get("rounds", 0) < 0:
        raise ParameterError(f"rounds cannot be {own['rounds']}")
    return own


def plain_options(options: Mapping[str, Value], *allowed: str) -> dict[str, Value]:
    """The same, for a result that has only the `allowed` other forms."""
    own = scoring_options(options)
    if unused := own.keys() & _RESULTS.difference(allowed):
        raise TypeError(f"this result has no option {min(unused)!r}")
    return own
