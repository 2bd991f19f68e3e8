"""The one way from Python's arguments to a job of the front door."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from . import _core
from ._callbacks import Callback, Round, Score
from ._dataset import Dataset, features_named
from ._errors import ParameterError, warn
from ._metrics import CustomMetric, Metric, custom_loss, metrics_of
from ._model import Model
from ._params import own_names, settings, thread_count
from ._sources import InMemory, Source, Streamed, is_streamed
from ._types import History, Params, Value, Values

#: What the `auto` preset chooses, beside the encoding and the numbers of rounds and leaves.
_SEARCHED = (
    "learning_rate",
    "random_thresholds",
    "colsample_bynode",
    "reg_lambda",
    "min_child_weight",
    "max_delta_step",
)


class Run:
    """A job that is ready to train or cross-validate, with its callbacks and metrics.

    Args:
        params: The parameters, in any spelling.
        data: The rows to train on.
        validation: The sets to score after every round, by name.
        callbacks: What to call after every round.
        start: A model to add rounds to.
        folds: The number of folds, and the values that they go by.
        task: With a custom loss, the objective that says what labels and predictions are.
        source: Where the rows of `data` and `validation` are, if not in this process.
    """

    def __init__(
        self,
        params: Params,
        data: Dataset,
        *,
        validation: Mapping[str, Dataset] | None = None,
        callbacks: Iterable[Callback] | None = None,
        start: Model | None = None,
        folds: tuple[int, Mapping[str, Values]] | None = None,
        task: str = "squared",
        source: Source | None = None,
    ) -> None:
        """Checks and encodes the data, and runs the search of the `auto` preset."""
        own, validation = own_names(params), validation or {}
        self.preset, self.threads = own.get("preset", "auto"), thread_count(own.pop("threads", 0))
        self.callbacks = [each for each in callbacks or () if not _takes_over(each, own)]
        self.first_round, self.sets = start.rounds if start else 0, list(validation)
        self.metrics = self._metrics(own)
        if start:
            own = _inherited(start, own) | own
            own["rounds"] = start.rounds + int(own.get("rounds", 100))
        loss = own.get("objective") if callable(own.get("objective")) else None
        if loss:
            own["objective"] = task
        self.loss_name = "custom" if loss else None

        limit, folder = own.pop("memory_limit", None), own.pop("temp_dir", None)
        if source and limit is not None:
            raise ParameterError("memory_limit is for one process; Dask's workers have their own")
        if not source and (
            limit is not None or any(map(is_streamed, (data, *validation.values())))
        ):
            if folds:
                raise ParameterError("cv needs all rows in one table, and takes no memory_limit")
            source = Streamed(data, validation, limit, folder)
        source = source or InMemory(data, validation, self.threads, folds[1] if folds else {})
        training = source.header
        categorical = features_named(
            own.pop("categorical_feature", None), training.names, "categorical_feature"
        )
        # XGBoost reads what a sparse matrix leaves out as missing.
        like_xgboost = training.is_sparse and self.preset == "xgboost"
        order = {
            "fold_by": None,
            "time_by": None,
            **training.columns,
            "categorical": training.columns["categorical"] + categorical,
            "absent_is_missing": bool(own.pop("absent_is_missing", like_xgboost)),
            "holdout": own.pop("holdout", None),
            "calibrate": own.pop("calibrate", None),
            "time_limit": own.pop("time_limit", None),
            "metadata": dict(own.pop("metadata", {})),
            "metrics": [each.source for each in self.metrics if isinstance(each, Metric)],
            "measures": [each for each in self.metrics if isinstance(each, CustomMetric)],
            "settings": settings(own, training.features),
            "loss": loss and custom_loss(loss),
            "folds": folds[0] if folds else 5,
            "threads": self.threads,
        }
        if order["holdout"] is not None:
            self.sets.insert(0, "holdout")
        self.job = source.job(order, start._core if start else None)
        self.params = self.job.params
        if self.params["objective"] == "softmax" and "whole" in (self.job.objective_reason or ""):
            warn(f"the objective is softmax, because {self.job.objective_reason}")

    def _metrics(self, own: dict[str, Value]) -> list[Metric | CustomMetric]:
        """The metrics in the order of the curves. Early stopping follows the first."""
        cutoffs = np.atleast_1d(own.pop("eval_at", [])).tolist()
        metrics = metrics_of(own.pop("metric", "ndcg" if cutoffs else None), cutoffs)
        if self.preset == "xgboost":
            # XGBoost follows its last.
            metrics = metrics[-1:] + metrics[:-1]
        ordered = sorted(metrics, key=lambda metric: isinstance(metric, CustomMetric))
        if own.get("early_stopping_rounds") and ordered[:1] != metrics[:1]:
            raise ParameterError("to stop early by a function, give no named metric beside it")
        return ordered

    def metric(self, position: int, source: str) -> Metric | CustomMetric:
        """The metric behind the curve at this position, which the trainer calls `source`."""
        if not self.metrics:
            objective = self.loss_name or self.params["objective"]
            self.metrics = [Metric.default(source, self.preset, objective)]
        return self.metrics[position % len(self.metrics)]

    def after_round(
        self, rounds: int, newest: Sequence[tuple[str, str, float]], model: _core.Model | None
    ) -> bool:
        """Calls the callbacks, and returns whether one asks to stop."""
        scores = []
        for i, (_, source, value) in enumerate(newest):
            metric = self.metric(i, source)
            name = self.sets[i // len(self.metrics)]
            scores.append(Score(name, metric.name, metric.convert(value), metric.higher_is_better))
        so_far = Model(model, self.threads) if model else None
        state = Round(
            iteration=rounds - 1,
            begin_iteration=self.first_round,
            end_iteration=int(self.params["rounds"]),
            evaluation_result_list=scores,
            model=so_far,
        )
        answers = [callback(state) for callback in self.callbacks]
        return any(answer is True or answer is np.True_ for answer in answers)

    def train(self) -> Model:
        """Trains one model."""
        periods = [each.model_every for each in self.callbacks if hasattr(each, "model_every")]
        with self.closing():
            core, curves = self.job.train(self.after_round if self.callbacks else None, periods)
        history: History = {}
        for i, (_, source, values) in enumerate(curves):
            metric = self.metric(i, source)
            of_set = history.setdefault(self.sets[i // len(self.metrics)], {})
            of_set[metric.name] = [metric.convert(value) for value in values]
        model = Model(core, self.threads, history)
        model.chosen = dict(self.job.chosen)
        return model

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Tells the callbacks when the run is over, however it ends."""
        try:
            yield
        finally:
            for callback in self.callbacks:
                getattr(callback, "close", lambda: None)()


def _inherited(start: Model, own: Params) -> dict[str, Value]:
    """The parameters that a model passes on to further rounds. `auto` does not search again."""
    # Without its encoding, the training rows would see statistics that hold their own labels.
    names = ["category_encoding"] + ["objective"] * (start.objective != "custom")
    if own.get("preset", "auto") == "auto":
        names += _SEARCHED
        if start.params.get("max_leaves") != "0" and not own.keys() & {"max_depth", "grow_policy"}:
            names.append("max_leaves")
    return {name: start.params[name] for name in names if name in start.params}


def _takes_over(callback: Value, own: dict[str, Value]) -> bool:
    """Turns an early stopping callback, ours or another library's, into the parameter."""
    is_xgboosts = type(callback).__name__ == "EarlyStopping" and hasattr(callback, "rounds")
    if not is_xgboosts and not hasattr(callback, "stopping_rounds"):
        if not callable(callback):
            raise ParameterError(f"a callback must be a function of a Round, not {callback!r}")
        return False
    for option in ("min_delta", "_min_delta", "metric_name", "data"):
        if getattr(callback, option, None):
            raise ParameterError(f"early stopping does not take {option.strip('_')}")
    own["early_stopping_rounds"] = callback.rounds if is_xgboosts else callback.stopping_rounds
    return True
