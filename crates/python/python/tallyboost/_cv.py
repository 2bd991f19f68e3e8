"""Cross-validation."""

from collections.abc import Iterable

import numpy as np

from ._callbacks import Callback
from ._dataset import Dataset
from ._errors import DataError, ParameterError
from ._keywords import TRAIN, keywords
from ._native import native_arguments
from ._params import fold_count
from ._run import Run
from ._sources import is_streamed
from ._train import CrossValidation, dataset_and_params
from ._types import Array, Data, Params, Value, Values

#: The positions of the rows that each fold trains on, and of those that it scores.
Listed = list[tuple[Array, Array]]


@keywords(TRAIN)
@native_arguments
def cv(
    params: Params,
    X: Dataset | Data,
    y: Values = None,
    *,
    num_boost_round: int | None = None,
    nfold: int = 5,
    folds: Value = None,
    fold_by: Values = None,
    time_by: Values = None,
    early_stopping_rounds: int | None = None,
    callbacks: Iterable[Callback] | None = None,
    predictions: bool | None = None,
    **data: Value,
) -> CrossValidation:
    """Cross-validates, binning once. Classes are spread evenly, and queries stay whole.

    Args:
        params: As in `train`.
        X: As in `train`.
        y: As in `train`.
        num_boost_round: Another way to set `rounds`.
        nfold: The number of folds.
        folds: In place of those, a scikit-learn splitter, or pairs of the positions of the rows to
            train on and to score.
        fold_by: As in `train`. Rows that share a value share a fold. It is a splitter's `groups`.
        time_by: As in `train`. Each fold trains only on rows before its own.
        early_stopping_rounds: As in `train`, following the mean over the folds.
        callbacks: As in `train`. They get each metric's mean, on a set called `cv`.
        predictions: Whether to give the out-of-fold predictions; by default, if the rows are in
            memory. If they are not, those of weight 0 are left out.
        **data: Further arguments of `Dataset`, or of XGBoost's or LightGBM's `cv`.
    """
    data |= {"fold_by": fold_by, "time_by": time_by}
    dataset, params = dataset_and_params(params, X, y, num_boost_round, early_stopping_rounds, data)
    listed = listed_folds(_split(folds, dataset, params) if hasattr(folds, "split") else folds)
    is_split = dataset._splits() or params.keys() & {"fold_by", "time_by"}
    if listed and not is_split and _goes_forward(listed) and _is_whole(dataset, params):
        # The search and category statistics must not learn from later rows either.
        dataset = dataset._split_by(time_by=np.arange(dataset.num_data()))
    run = Run(params, dataset, callbacks=callbacks, folds=fold_count(nfold))
    return cross_validate(run, listed, predictions)


def _is_whole(dataset: Dataset, params: Params) -> bool:
    return not is_streamed(dataset) and params.get("memory_limit") is None


def _split(splitter: Value, dataset: Dataset, params: Params) -> Value:
    if is_streamed(dataset):
        return splitter
    groups = None
    if "Group" in type(splitter).__name__ or "sklearn" not in type(splitter).__module__:
        given = (dataset._roles.get("fold_by"), params.get("fold_by"), dataset._roles["group"])
        groups = dataset._values(next((it for it in given if it is not None), None))
    X = dataset._X if hasattr(dataset._X, "shape") else np.zeros((dataset.num_data(), 1))
    return splitter.split(X, dataset.get_label(), groups)


def listed_folds(folds: Value) -> Listed | None:
    """Pairs of positions or masks, as positions."""
    if hasattr(folds, "split"):
        raise ParameterError(
            "a splitter needs the rows in memory; give the pairs that its split makes, or fold_by"
        )

    def positions(rows: Value) -> Array:
        array = np.asarray(rows)
        array = np.flatnonzero(array) if array.dtype.kind == "b" else array
        if array.ndim != 1 or (array.size and (array.dtype.kind not in "iu" or array.min() < 0)):
            raise DataError("a fold is a pair of lists of positions, which count from 0")
        return array.astype(np.uintp)

    return None if folds is None else [(positions(a), positions(b)) for a, b in folds]


def _goes_forward(listed: Listed) -> bool:
    return all(len(a) and len(b) and a.max() < b.min() for a, b in listed) and len(listed) > 1


def cross_validate(run: Run, listed: Listed | None, predicts: bool | None) -> CrossValidation:
    """Trains and scores the folds of a run."""
    predicts = run.is_in_memory if predicts is None else predicts
    with run.closing():
        found = run.job.cross_validate(run.after_round if run.callbacks else None, listed, predicts)
    names, measured = [name for name, _ in run.metrics()], found["measures"]
    curves, metric = dict(zip(names, found["curves"], strict=True)), names[run.first_metric]
    run.check_direction(curves[metric][0], found["rounds"])
    scores = dict(zip(names[len(names) - len(measured) :], measured, strict=True))
    for i, (name, _) in enumerate(found["folds"][0]):
        scores.setdefault(name, [fold[i][1] for fold in found["folds"]])

    values, has_weight = found["predictions"], found["has_weight"]
    if has_weight is not None:
        values = np.full((len(has_weight), values.shape[1]), np.nan)
        values[has_weight] = found["predictions"]
    return CrossValidation(
        rounds=found["rounds"],
        metric=metric,
        curve=curves[metric][0],
        scores=scores,
        curves=curves,
        predictions=values[:, 0] if predicts and values.shape[1] == 1 else values,
    )
