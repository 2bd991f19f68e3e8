"""Callbacks, ours and other libraries', as settings for the trainer and functions of a `Round`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from . import _core
from ._callbacks import Callback, Round, record_evaluation
from ._errors import ParameterError
from ._model import Model
from ._types import History, Value


@dataclass
class Settled:
    """What some callbacks ask for.

    Attributes:
        params: The parameters that they stand for.
        others: The callbacks that have another job.
        follows_last: Whether early stopping follows the last metric, as in XGBoost.
        maximize: Whether higher is better for that metric, if they say.
    """

    params: dict[str, Value] = field(default_factory=dict)
    others: list[Callback] = field(default_factory=list)
    follows_last: bool = False
    maximize: bool | None = None


def settle(callbacks: Iterable[Value], rounds: Value, start: Model | None) -> Settled:
    """Takes out the callbacks that stop early or set the rate, in `rounds` after `start`."""
    found = Settled()
    for callback in callbacks:
        kinds = {base.__name__ for base in type(callback).__mro__}
        if "EarlyStopping" in kinds and hasattr(callback, "rounds"):
            found.params |= _stopping(callback, callback.rounds)
            found.follows_last, found.maximize = True, getattr(callback, "maximize", None)
        elif hasattr(callback, "stopping_rounds"):
            found.params |= _stopping(callback, max(callback.stopping_rounds, 0))
        elif kinds & {"reset_parameter", "_ResetParameterCallback"}:
            if {_core.own_name(name) for name in callback.kwargs} != {"learning_rate"}:
                raise ParameterError("only the learning rate can change during a run")
            found.params |= _schedule([], *callback.kwargs.values(), rounds=rounds, start=start)
        elif "LearningRateScheduler" in kinds:
            # XGBoost sets a round's rate after that round, and so for the next.
            found.params |= _schedule([None], callback.learning_rates, rounds=rounds, start=start)
        elif hasattr(callback, "after_iteration"):
            found.others.append(_Hooks(callback))
        elif not callable(callback):
            raise ParameterError(f"a callback must be a function of a Round, not {callback!r}")
        elif getattr(callback, "before_iteration", False):
            raise ParameterError("a callback runs after each round, and cannot change parameters")
        else:
            found.others.append(callback)
    return found


def _stopping(callback: Value, patience: int) -> dict[str, Value]:
    for option in ("metric_name", "data"):
        if getattr(callback, option, None):
            raise ParameterError(f"early stopping does not take {option}")
    deltas = np.unique(getattr(callback, "min_delta", getattr(callback, "_min_delta", 0)))
    if len(deltas) > 1:
        raise ParameterError("early stopping takes one min_delta for all metrics")
    params = {
        "early_stopping_rounds": patience,
        "early_stopping_min_delta": deltas[0] if deltas.any() else None,
        "first_metric_only": getattr(callback, "first_metric_only", None),
    }
    return {name: value for name, value in params.items() if value is not None}


def _schedule(
    first: list[None], rates: Value, *, rounds: Value, start: Model | None
) -> dict[str, Value]:
    rounds = int(rounds or (100 if callable(rates) else len(rates)))
    if not callable(rates) and len(rates) != rounds:
        raise ParameterError(f"there are {len(rates)} learning rates for {rounds} rounds")
    own = [rates(i) for i in range(rounds - len(first))] if callable(rates) else list(rates)
    had, done = (start.params, start.rounds) if start else ({}, 0)
    earlier = [*had.get("learning_rates", []), *[had.get("learning_rate")] * done][:done]
    return {"rounds": rounds, "learning_rates": [*earlier, *first, *own]}


class _Hooks:
    """Calls the methods of one of XGBoost's callbacks."""

    def __init__(self, callback: Value) -> None:
        self._callback = callback
        self._model: Model | None = None
        self._history: History = {}
        if type(callback).__name__ != "EvaluationMonitor":
            self.model_every = 1

    def __call__(self, state: Round) -> bool:
        epoch = state.iteration - state.begin_iteration
        if epoch == 0:
            before = state.model and state.model.first_rounds(state.begin_iteration)
            self._hook("before_training", before)
            self._hook("before_iteration", before, 0, {})
        record_evaluation(self._history)(state)
        self._model = state.model
        if self._hook("after_iteration", state.model, epoch, self._history):
            return True
        is_last = state.iteration + 1 >= state.end_iteration
        return not is_last and self._hook("before_iteration", state.model, epoch + 1, self._history)

    def close(self) -> None:
        self._hook("after_training", self._model)

    def _hook(self, name: str, *arguments: Value) -> bool:
        return bool(getattr(self._callback, name, lambda *_: False)(*arguments))
