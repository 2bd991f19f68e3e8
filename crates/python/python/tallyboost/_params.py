"""Python's values as the text that the parameter table reads. The names are all known to Rust."""

import json
import numbers
import sys
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from . import _core
from ._columns import is_a
from ._dataset import features_named
from ._errors import ParameterError
from ._types import Params, Value


def own_names(params: Params) -> dict[str, Value]:
    """The parameters that are set, each under the name that its spelling stands for."""
    given = {spelling: value for spelling, value in params.items() if value is not None}
    _core.check_spellings([(spelling, text(value)) for spelling, value in given.items()])
    own = {_core.own_name(spelling) or spelling: value for spelling, value in given.items()}
    if is_a(own.get("seed"), "numpy.random", "RandomState", "Generator"):
        own["seed"] = int.from_bytes(own["seed"].bytes(4), "little")
    return own


def typed(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Parameters with the numbers, truth values and lists that their texts stand for."""
    return dict(json.loads(_core.typed([(name, text(value)) for name, value in pairs])))


def task_of(own: Params) -> str | None:
    """The task of the objective, if one is named."""
    return _core.task(own["objective"]) if isinstance(own.get("objective"), str) else None


def flag(name: str, value: Value) -> bool:
    """A truth value, which may be written as text."""
    if (written := text(value).strip().lower()) not in ("true", "1", "false", "0"):
        raise ParameterError(f"{name} must be true or false, not {value!r}")
    return written in ("true", "1")


def number(name: str, value: Value) -> float | None:
    """A number, which may be written as text."""
    try:
        return None if value is None else float(text(value))
    except ValueError:
        raise ParameterError(f"{name} must be a number, not {value!r}") from None


def fold_count(asked: Value) -> int:
    """The number of folds, whose range the job checks."""
    if not isinstance(asked, numbers.Integral):
        raise ParameterError(f"nfold must be a whole number, not {asked!r}")
    return min(max(int(asked), 0), sys.maxsize)


def thread_count(asked: Value) -> int:
    """The number of threads, or 0 for all. As in joblib, -1 is all and -2 is all but one."""
    if asked is None:
        return 0
    if not isinstance(asked, numbers.Integral):
        raise ParameterError(f"threads must be a whole number, not {asked!r}")
    return _core.thread_count(int(asked))


def settings(own: Params, features: Sequence[str]) -> dict[str, str]:
    """The parameters as text, with names for the features that they give by position."""
    values = dict(own)
    if (signs := values.get("monotone_constraints")) is not None:
        values["monotone_constraints"] = _signs(signs, features)
    if not isinstance(weights := values.get("feature_weights"), str | Mapping | None):
        if len(weights) != len(features):
            raise ParameterError(f"{len(weights)} feature_weights for {len(features)} features")
        values["feature_weights"] = dict(zip(features, weights, strict=True))
    if (groups := values.get("interaction_constraints")) is not None:
        if isinstance(groups, str) and groups.lstrip().startswith("["):
            groups = _groups(groups)
        if not isinstance(groups, str):
            named = [features_named(each, features, "interaction_constraints") for each in groups]
            values["interaction_constraints"] = named
    for name in ("ignored_features", "fallbacks"):
        if not isinstance(chosen := values.get(name), str | None):
            values[name] = _features(chosen, features, name)
    if isinstance(factors := values.get("class_weight"), Mapping):
        values["class_weight"] = {text(label): factor for label, factor in factors.items()}
    return {name: text(value) for name, value in values.items()}


def _features(chosen: Value, features: Sequence[str], what: str) -> Value:
    """The names of features, unless they come with parameters of their own, as fallbacks may."""
    has_more = isinstance(chosen, list | tuple) and any(isinstance(it, Mapping) for it in chosen)
    return chosen if has_more else features_named(chosen, features, what)


def _groups(written: str) -> Value:
    """A list of lists, which LightGBM writes without the outer brackets."""
    try:
        groups = json.loads(f"[{written}]")
    except ValueError:
        raise ParameterError(f"interaction_constraints is no list of lists: {written!r}") from None
    is_whole = len(groups) == 1 and all(isinstance(group, list) for group in groups[0])
    return groups[0] if is_whole else groups


def _signs(signs: Value, features: Sequence[str]) -> Value:
    if isinstance(signs, Mapping):
        names = features_named(signs.keys(), features, "monotone_constraints")
        return dict(zip(names, signs.values(), strict=True))
    if isinstance(signs, str):
        if "=" in signs or "{" in signs:
            return signs
        signs = [sign for sign in signs.strip("()[] ").split(",") if sign.strip()]
    if len(signs) not in (0, len(features)):
        raise ParameterError(
            f"monotone_constraints has {len(signs)} signs for {len(features)} features"
        )
    return {name: float(sign) for name, sign in zip(features, signs, strict=False)}


def text(value: Value) -> str:
    """A value as the parameter table reads it."""
    return value if isinstance(value, str) else json.dumps(_plain(value), default=str)


def _plain(value: Value) -> Value:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # Tuning libraries often give whole numbers as floats.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value
