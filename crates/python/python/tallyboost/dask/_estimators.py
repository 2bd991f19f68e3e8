"""The scikit-learn estimators, for Dask's collections."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from functools import partial
from typing import ClassVar, TypeVar

import dask
import dask.array as da
import numpy as np
from distributed import Client, get_client
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from .._dataset import Dataset
from .._errors import DataError, ParameterError
from .._estimator import Estimator
from .._estimators import TallyClassifier, TallyRanker, TallyRegressor, coded, labels_in
from .._multi_label import flags, is_multi_label
from .._options import scoring_options
from .._order import check_order
from .._sources import Source
from .._types import Array, Data, Value, Values
from ._cluster import Cluster
from ._partitions import Converted, is_spread, side_by_side

Self = TypeVar("Self", bound="OnDask")


class OnDask(Estimator):
    """What the Dask estimators share.

    They take the local estimators' parameters, and the keyword `client`. `n_jobs` is the number of
    threads on each worker, by default as many as Dask gives it. Whatever has a value per row is
    partitioned as `X` is. Predictions of a Dask collection are a lazy Dask array.
    """

    _local: ClassVar[type[Estimator]]

    @property
    def client(self) -> Client:
        """The client that was set, or else the current one."""
        given: Client | None = getattr(self, "_further", {}).get("client")
        return given or get_client()

    @client.setter
    def client(self, client: Client | None) -> None:
        self.set_params(client=client)

    def get_params(self, deep: bool = True) -> dict[str, Value]:
        """The parameters. The client is none of them, since it cannot be copied."""
        return {name: it for name, it in super().get_params(deep).items() if name != "client"}

    def __getstate__(self) -> dict[str, Value]:
        """Pickles the estimator without its client."""
        state = dict(super().__getstate__())
        further = {name: it for name, it in state.pop("_further", {}).items() if name != "client"}
        return state | ({"_further": further} if further else {})

    def to_local(self) -> Estimator:
        """The local estimator with the same parameters and model, which needs no Dask."""
        local = copy.copy(self)
        local.__class__ = self._local
        return local

    def fit(self: Self, X: Data, y: Values, sample_weight: Values = None, **more: Value) -> Self:
        """Trains a model, with the arguments of the local `fit`. Queries are given by `qid`."""
        if more.get("group") is not None or more.get("eval_group") is not None:
            raise ParameterError("give each row's query as qid, in place of the groups' sizes")
        return super().fit(X, y, sample_weight, **more)

    def predict(
        self, X: Data, *, offset: Values = None, exposure: Values = None, **options: Value
    ) -> Value:
        """As the local `predict`."""
        return self._spread("predict", X, options | {"offset": offset, "exposure": exposure})

    def apply(self, X: Data, **options: Value) -> Value:
        """As the local `apply`."""
        return self._spread("apply", X, options)

    def _gathered(
        self, X: Data, y: Values, weight: Values, offset: Values, exposure: Values
    ) -> list[Value]:
        """The labels, predictions and weights of all rows."""
        if not is_spread(X):
            check_order({"X": X, "y": y, "sample_weight": weight})
            return [y, self._to_score(X, offset, exposure), weight]
        check_is_fitted(self)
        local = self.to_local()
        local.callbacks, local.n_jobs = None, self.n_jobs or 1
        shared = dask.delayed(local, traverse=False)
        parts = side_by_side(
            {"X": X, "y": y, "weight": weight, "offset": offset, "exposure": exposure}
        )
        found = dask.compute(*(dask.delayed(_scored)(shared, part) for part in parts))
        return [
            None if each[0] is None else np.concatenate(each) for each in zip(*found, strict=True)
        ]

    def _training_rows(self, X: Data) -> Data:
        if getattr(X, "ndim", 2) != 2:
            raise DataError(f"X needs rows and columns, but has {X.ndim} dimension(s)")
        return X

    def _source(
        self, data: Dataset, validation: Mapping[str, Dataset]
    ) -> AbstractContextManager[Source | None]:
        return closing(Cluster(self.client, data, validation))

    def _spread(self, method: str, X: Data, options: Mapping[str, Value], **more: Value) -> Value:
        """Applies a method of the local estimator to each partition."""
        check_is_fitted(self)
        local, own = self.to_local(), dict(options)
        if not is_spread(X):
            return getattr(local, method)(X, **options, **more)
        local.callbacks, is_array = None, hasattr(X, "chunks")
        per_row = {name: own.pop(name, None) for name in ("offset", "base_margin", "exposure")}
        no_rows = np.empty((0, *X.shape[1:]), X.dtype) if is_array else X._meta
        no_values = {name: np.empty(0) if is_spread(it) else it for name, it in per_row.items()}
        like = _call(local, method, {"X": no_rows, **no_values}, own | more)

        parts, shared = side_by_side({"X": X, **per_row}), dask.delayed(local, traverse=False)
        sizes = X.chunks[0] if is_array else [np.nan] * len(parts)
        if "threads" not in scoring_options(own):
            own["threads"] = self.n_jobs or 1
        blocks = [
            da.from_delayed(
                dask.delayed(_call)(shared, method, part, own | more),
                (rows, *like.shape[1:]),
                meta=like,
            )
            for part, rows in zip(parts, sizes, strict=True)
        ]
        return da.concatenate(blocks)


def _call(
    local: Estimator, method: str, rows: Mapping[str, Value], own: Mapping[str, Value]
) -> Array:
    result: Array = getattr(local, method)(**rows, **own)
    return result


def _scored(local: Estimator, rows: Mapping[str, Value]) -> list[Array | None]:
    """A partition's labels, predictions and weights."""
    weights = None if rows["weight"] is None else np.asarray(rows["weight"])
    return [
        np.asarray(rows["y"]),
        local._to_score(rows["X"], rows["offset"], rows["exposure"]),
        weights,
    ]


class DaskTallyRegressor(OnDask, TallyRegressor):
    """A `TallyRegressor` for Dask's collections. `OnDask` describes the differences."""

    _local = TallyRegressor

    def predict_interval(self, X: Data, level: float = 0.9, **options: Value) -> Value:
        """As the local `predict_interval`."""
        return self._spread("predict_interval", X, options, level=level)

    def predict_survival(self, X: Data, times: Values, **options: Value) -> Value:
        """As the local `predict_survival`."""
        return self._spread("predict_survival", X, options, times=times)

    def score(
        self,
        X: Data,
        y: Values,
        sample_weight: Values = None,
        *,
        offset: Values = None,
        exposure: Values = None,
        event: Values = None,
    ) -> float:
        """The R² of the predictions, which are gathered here for it, or else the concordance."""
        if self._is_survival(event):
            if is_spread(X):
                raise ParameterError(
                    "concordance compares all rows; compute them first, or fit with them as "
                    'eval_set and eval_metric="concordance"'
                )
            return super().score(X, y, sample_weight, offset=offset, event=event)
        return self._r2(*self._gathered(X, y, sample_weight, offset, exposure))


class DaskTallyRanker(OnDask, TallyRanker):
    """A `TallyRanker` for Dask's collections. Each query must lie whole in one partition."""

    _local = TallyRanker

    def score(self, X: Data, y: Values, *, qid: Values = None, group: Values = None) -> float:
        """The mean NDCG of the queries' first ten rows."""
        if not is_spread(X):
            return super().score(X, y, qid=qid, group=group)
        if not is_spread(qid):
            raise ParameterError("give each row's query as qid, partitioned as X is")
        local = dask.delayed(self.to_local(), traverse=False)
        parts = side_by_side({"X": X, "y": y, "qid": qid})
        total, queries = np.sum(dask.compute(*(dask.delayed(_ndcg)(local, it) for it in parts)), 0)
        return float(total / queries)


def _ndcg(local: TallyRanker, rows: Mapping[str, Value]) -> tuple[float, int]:
    """The sum over a partition's queries, and their number."""
    queries = len(np.unique(rows["qid"]))
    return (queries * local.score(**rows) if queries else 0.0), queries


def _labels_in(rows: Mapping[str, Value]) -> tuple[Array, Array]:
    return labels_in(rows["y"], rows["weight"])


class DaskTallyClassifier(OnDask, TallyClassifier):
    """A `TallyClassifier` for Dask's collections. `OnDask` describes the differences."""

    _local = TallyClassifier

    def _labels(
        self, ys: list[Values], params: dict[str, Value], per_row: dict[str, Values]
    ) -> tuple[list[Values], str]:
        if is_multi_label(ys[0]):
            return [Converted(y, flags) for y in ys], self._settle_labels(ys[0], params)
        parts = side_by_side({"y": ys[0], "weight": per_row["weight"]})
        delayed = [dask.delayed(_labels_in)(part) for part in parts]
        found = [pair for pair in self.client.compute(delayed, sync=True) if len(pair[0])]
        if not found:
            raise DataError("there are no rows")
        labels, counted = (np.unique(np.concatenate(each)) for each in zip(*found, strict=True))
        codes, task = self._settle_classes(labels, counted, params)
        return [Converted(y, partial(coded, codes=codes)) for y in ys], task

    def predict_proba(self, X: Data, *, offset: Values = None, **options: Value) -> Value:
        """As the local `predict_proba`."""
        return self._spread("predict_proba", X, options | {"offset": offset})

    def decision_function(self, X: Data, *, offset: Values = None, **options: Value) -> Value:
        """As the local `decision_function`."""
        return self._spread("decision_function", X, options | {"offset": offset})

    def score(
        self, X: Data, y: Values, sample_weight: Values = None, *, offset: Values = None
    ) -> float:
        """The accuracy of the predictions, which are gathered here for it."""
        y, predictions, weights = self._gathered(X, y, sample_weight, offset, None)
        return float(accuracy_score(y, predictions, sample_weight=weights))
