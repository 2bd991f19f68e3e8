"""Early stopping callbacks, ours and other libraries', as settings for the trainer."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ._callbacks import Callback
from ._errors import ParameterError
from ._types import Value


@dataclass
class Stopping:
    """What some callbacks ask of early stopping.

    Attributes:
        params: The parameters that they stand for.
        others: The callbacks that have another job.
        follows_last: Whether the last metric counts in place of the first, as in XGBoost.
        maximize: Whether higher is better for that metric, if they say.
    """

    params: dict[str, Value] = field(default_factory=dict)
    others: list[Callback] = field(default_factory=list)
    follows_last: bool = False
    maximize: bool | None = None


def stopping_of(callbacks: Iterable[Value]) -> Stopping:
    """Takes the early stopping callbacks out."""
    found = Stopping()
    for callback in callbacks:
        bases = (base.__name__ for base in type(callback).__mro__)
        if "EarlyStopping" in bases and hasattr(callback, "rounds"):
            found.params["early_stopping_rounds"] = callback.rounds
            found.follows_last, found.maximize = True, getattr(callback, "maximize", None)
        elif hasattr(callback, "stopping_rounds"):
            found.params["early_stopping_rounds"] = max(callback.stopping_rounds, 0)
            if (only := getattr(callback, "first_metric_only", None)) is not None:
                found.params["first_metric_only"] = only
        elif not callable(callback):
            raise ParameterError(f"a callback must be a function of a Round, not {callback!r}")
        elif getattr(callback, "before_iteration", False):
            raise ParameterError("a callback runs after each round, and cannot change parameters")
        else:
            found.others.append(callback)
            continue
        for option in ("min_delta", "_min_delta", "metric_name", "data"):
            if getattr(callback, option, None):
                raise ParameterError(f"early stopping does not take {option.strip('_')}")
    return found
