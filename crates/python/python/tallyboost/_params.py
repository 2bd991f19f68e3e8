"""Parameters as people spell them, into the text that the parameter table reads."""

import json
import math
import numbers
import os
from collections.abc import Mapping, Sequence

import numpy as np

from ._columns import is_a
from ._dataset import features_named
from ._errors import ParameterError
from ._types import Params, Value


def _by_spelling(names: Mapping[str, str]) -> dict[str, str]:
    return {spelling: name for name, others in names.items() for spelling in others.split()}


ALIASES = _by_spelling(
    {
        "objective": "loss application",
        "rounds": "n_estimators num_boost_round num_iterations num_iteration num_round num_rounds "
        "num_trees n_iter max_iter",
        "learning_rate": "eta shrinkage_rate",
        "max_leaves": "num_leaves max_leaf_nodes",
        "reg_lambda": "lambda lambda_l2 l2_regularization",
        "reg_alpha": "lambda_l1",
        "min_split_gain": "gamma min_split_loss min_gain_to_split",
        "min_child_weight": "min_sum_hessian_in_leaf min_sum_hessian",
        "min_child_samples": "min_data_in_leaf min_data min_samples_leaf",
        "max_delta_step": "max_leaf_output",
        "subsample": "bagging_fraction sub_row",
        "subsample_freq": "bagging_freq",
        "colsample_bytree": "feature_fraction sub_feature",
        "colsample_bynode": "feature_fraction_bynode",
        "monotone_constraints": "monotone_constraint monotonic_cst",
        "quantiles": "quantile_alpha",
        "huber_delta": "huber_slope",
        "lambdamart_truncation": "lambdarank_truncation_level",
        "early_stopping_rounds": "early_stopping_round",
        "max_bin": "max_bins",
        "seed": "random_state random_seed",
        "threads": "n_jobs nthread num_threads",
        "metric": "eval_metric metrics",
        "eval_at": "ndcg_eval_at ndcg_at",
        "categorical_feature": "categorical_features",
        "booster": "boosting_type boosting",
        "device": "device_type",
    }
)
OBJECTIVES = _by_spelling(
    {
        "squared": "reg:squarederror reg:linear regression regression_l2 l2 mse rmse "
        "mean_squared_error squared_error",
        "absolute": "reg:absoluteerror regression_l1 l1 mae mean_absolute_error absolute_error",
        "quantile": "reg:quantileerror",
        "poisson": "count:poisson",
        "gamma": "reg:gamma",
        "tweedie": "reg:tweedie",
        "logistic": "binary:logistic reg:logistic binary cross_entropy xentropy",
        "softmax": "multi:softprob multi:softmax multiclass",
        "lambdamart": "rank:ndcg lambdarank",
    }
)
#: Other libraries' parameters that change nothing here: with any value, or with those listed.
IDLE: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("verbose", "verbosity", "silent", "validate_parameters", "num_class"), ()),
    **dict.fromkeys(("enable_categorical", "use_label_encoder", "deterministic"), ()),
    **dict.fromkeys(("force_col_wise", "force_row_wise", "feature_pre_filter"), ()),
    **dict.fromkeys(("subsample_for_bin", "first_metric_only"), ()),
    "booster": ("gbtree", "gbdt"),
    "tree_method": ("auto", "hist"),
    "device": ("cpu",),
    "boost_from_average": (True,),
}


def own_names(params: Params) -> dict[str, Value]:
    """The parameters that are set, under our names and with other libraries' habits undone."""
    own: dict[str, Value] = {}
    spelled: dict[str, str] = {}

    def put(name: str, value: Value, spelling: str) -> None:
        if name in own and text(own[name]) != text(value):
            raise ParameterError(f"{spelled[name]} and {spelling} are one parameter; set only one")
        own[name], spelled[name] = value, spelling

    for spelling, value in params.items():
        if value is not None:
            put(ALIASES.get(spelling, spelling), value, spelling)
    if isinstance(objective := own.get("objective"), str):
        objective = own["objective"] = OBJECTIVES.get(objective.lower(), objective.lower())
    if "alpha" in own:
        # To XGBoost it is the L1 penalty; to LightGBM, the argument of two objectives.
        meaning = {"quantile": "quantiles", "huber": "huber_delta"}.get(str(objective))
        is_penalty = meaning is None or own.get("preset") == "xgboost"
        put("reg_alpha" if is_penalty else str(meaning), own.pop("alpha"), "alpha")
    if own.pop("extra_trees", False):
        put("random_thresholds", 1, "extra_trees")
    if own.pop("is_unbalance", False):
        put("class_weight", "balanced", "is_unbalance")
    if own.pop("subsample_freq", 1) == 0:
        own.pop("subsample", None)
    missing = own.pop("missing", math.nan)
    if missing == missing:
        raise ParameterError(f"missing must be NaN; replace {missing!r} with NaN in the data")
    for name in IDLE.keys() & own.keys():
        value = own.pop(name)
        if IDLE[name] and value not in IDLE[name]:
            raise ParameterError(f"{spelled[name]} can only be {IDLE[name][0]!r}, not {value!r}")
    if is_a(own.get("seed"), "numpy.random", "RandomState", "Generator"):
        own["seed"] = int.from_bytes(own["seed"].bytes(4), "little")
    return own


def thread_count(asked: Value) -> int:
    """The number of threads, or 0 for all. As in joblib, -1 is all and -2 is all but one."""
    if asked is None:
        return 0
    if not isinstance(asked, numbers.Integral):
        raise ParameterError(f"threads must be a whole number, not {asked!r}")
    count = int(asked)
    if count >= -1:
        return max(count, 0)
    usable = getattr(os, "sched_getaffinity", None)
    return max((len(usable(0)) if usable else os.cpu_count() or 1) + 1 + count, 1)


def settings(own: Params, features: Sequence[str]) -> dict[str, str]:
    """The parameters as text, with names for the features that they give by position."""
    values = dict(own)
    if (signs := values.get("monotone_constraints")) is not None:
        values["monotone_constraints"] = _signs(signs, features)
    if (groups := values.get("interaction_constraints")) is not None:
        if isinstance(groups, str) and groups.lstrip().startswith("["):
            groups = json.loads(groups)
        if not isinstance(groups, str):
            named = [features_named(each, features, "interaction_constraints") for each in groups]
            values["interaction_constraints"] = named
    if isinstance(factors := values.get("class_weight"), Mapping):
        values["class_weight"] = {text(label): factor for label, factor in factors.items()}
    return {name: text(value) for name, value in values.items()}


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
