"""Turns a call of XGBoost's or LightGBM's `train` or `cv` into one of ours."""

import functools
from collections.abc import Callable, Mapping
from typing import ParamSpec, TypeVar

from ._callbacks import log_evaluation, record_evaluation
from ._errors import ParameterError
from ._metrics import CustomMetric, NativeLoss, listed
from ._params import flag, own_names
from ._spellings import TRAIN, respelled
from ._types import Value

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def native_arguments(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Has `train` or `cv` take those libraries' arguments too."""
    translate = _for_cv if function.__name__ == "cv" else _for_train

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        if len(args) > 4:
            raise TypeError(f"{function.__name__} takes its further arguments by name")
        positional = dict(zip(("params", "X", "y"), args, strict=False))
        if twice := positional.keys() & kwargs.keys():
            raise TypeError(f"{function.__name__} got {min(twice)} twice")
        given = respelled(TRAIN, positional | kwargs)
        given["params"] = params = own_names(_as_mapping(given.get("params", {})))
        translate(given, *args[3:])
        _take_functions(given, params)
        if period := given.pop("verbose_eval", None):
            given["callbacks"] = [*given.get("callbacks", ()), log_evaluation(int(period))]
        ours: Callable[..., Returned] = function
        return ours(**given)

    return call


def _as_mapping(params: Value) -> Mapping[str, Value]:
    """XGBoost also takes a list of pairs, in which each metric has its own."""
    if isinstance(params, Mapping):
        return params
    metrics = [value for name, value in params if name == "eval_metric"]
    return dict(params) | ({"eval_metric": metrics} if metrics else {})


def _for_train(given: dict[str, Value], sets: Value = None) -> None:
    is_named = isinstance(sets, list | tuple) and sets and isinstance(sets[0], tuple)
    if sets is not None:
        given.setdefault("evals" if is_named else "valid_sets", sets)
    if (evals := given.pop("evals", None)) is not None:
        if "valid_sets" in given:
            raise ParameterError("evals and valid_sets are one argument; give only one")
        if not isinstance(evals, list | tuple) or any(not isinstance(it, tuple) for it in evals):
            raise ParameterError("evals is a list of pairs of a Dataset and its name")
        given["valid_sets"], given["valid_names"] = ([it[i] for it in evals] for i in (0, 1))
        given.setdefault("verbose_eval", True)
    if (history := given.pop("evals_result", None)) is not None:
        given["callbacks"] = [*given.get("callbacks", ()), record_evaluation(history)]


def _for_cv(given: dict[str, Value], folds: Value = None) -> None:
    if folds is not None:
        given.setdefault("nfold" if isinstance(folds, int) else "folds", folds)
    given["params"] |= own_names({name: given.pop(name, None) for name in ("metrics", "seed")})
    # Classes are always spread evenly, which serves whoever does not ask for it too.
    given.pop("stratified", None)
    if not given.pop("shuffle", True) and not given.keys() & {"folds", "time_by"}:
        raise ParameterError("for folds in the order of the rows, give folds=KFold(), or time_by")


def _take_functions(given: dict[str, Value], params: dict[str, Value]) -> None:
    """Moves a loss and metrics of `(predictions, dataset)` into the parameters."""
    if (loss := given.pop("obj", None)) is not None:
        has_classes = int(params.get("num_class", 1)) > 1
        params["objective"] = NativeLoss(loss, params.get("objective", has_classes and "softmax"))
    functions = given.pop("feval", [])
    functions = functions if isinstance(functions, list | tuple) else [functions]
    is_alone = flag("disable_default_eval_metric", params.pop("disable_default_eval_metric", False))
    # LightGBM has no metric of its own for a loss in the parameters.
    is_alone |= loss is None and callable(params.get("objective"))
    maximize = given.pop("maximize", None)
    if functions:
        named = listed(params.get("metric"))
        adds = not is_alone and not named
        own = [CustomMetric(it, is_native=True, adds_to_usual=adds) for it in functions]
        own[-1].direction = maximize
        params["metric"] = [*named, *own]
    elif maximize is not None:
        params["maximize"] = maximize
