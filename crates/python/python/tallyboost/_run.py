"""The one way from Python's arguments to a job of the front door."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product

import numpy as np

from . import _core
from ._callbacks import Callback, Round, Score
from ._dataset import Dataset, Header, features_named
from ._errors import ParameterError
from ._frames import ROLES, SPLIT_ROLES
from ._metrics import CustomMetric, NativeLoss, custom_loss, listed
from ._model import Model
from ._params import flag, number, own_names, settings, thread_count, typed
from ._progress import progress_line
from ._settling import settle
from ._sources import InMemory, Source, Streamed, is_path, is_streamed
from ._types import History, Params


class Run:
    """A job that is ready to train or cross-validate, with its callbacks and metrics.

    Args:
        params: The parameters, in any spelling.
        data: The rows to train on.
        validation: The sets to score after every round, by name.
        callbacks: What to call after every round.
        start: A model to add rounds to.
        folds: The number of folds, to cross-validate.
        task: The objective, if none is named. With a custom loss, it says what the labels are.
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
        folds: int | None = None,
        task: str | None = None,
        source: Source | None = None,
    ) -> None:
        """Checks and encodes the data, and runs the search of the `auto` preset."""
        own, validation = own_names(data._params) | own_names(params), validation or {}
        stopping = settle(callbacks or (), own.get("rounds"), start)
        own |= stopping.params
        maximize = own.pop("maximize", stopping.maximize)
        self._line = progress_line(params)
        is_xgboosts = str(own.get("preset")).lower() == "xgboost"
        self.threads, self.callbacks = thread_count(own.pop("threads", 0)), stopping.others
        self.first_round, self.sets = start.rounds if start else 0, list(validation)
        self._from_integers = getattr(getattr(data._X, "dtype", None), "kind", "") in ("i", "u")
        metrics = listed(own.get("metric"))
        first = metrics[-1 if is_xgboosts or stopping.follows_last else 0] if metrics else None
        self.measures = [each for each in metrics if isinstance(each, CustomMetric)]
        if "metric" in own:
            # The preset brings the last one to the front by itself.
            turns = stopping.follows_last and not is_xgboosts
            ordered = metrics[-1:] + metrics[:-1] if turns else metrics
            own["metric"] = ",".join(each for each in ordered if isinstance(each, str))
        loss = own.get("objective") if callable(own.get("objective")) else None
        if loss:
            named = loss.objective if isinstance(loss, NativeLoss) else None
            own["objective"] = named or task or "squared"

        limit, folder = own.pop("memory_limit", None), own.pop("temp_dir", None)
        if source and limit is not None:
            raise ParameterError("memory_limit is for one process; Dask's workers have their own")
        device, sets = str(own.pop("device", "cpu")), (data, *validation.values())
        # For a GPU, a folder is read whole.
        is_cpu = device.strip().lower() == "cpu"
        streams = any(is_streamed(each) and (is_cpu or not is_path(each)) for each in sets)
        if not source and (limit is not None or streams):
            source = Streamed(data, validation, limit, folder)
        source = source or InMemory(data, validation, self.threads)
        self.is_in_memory = isinstance(source, InMemory)
        training = source.header
        categorical = features_named(
            own.pop("categorical_feature", None), training.names, "categorical_feature"
        )
        # XGBoost reads what a sparse matrix leaves out as missing.
        like_xgboost = training.is_sparse and is_xgboosts and not start
        # An array's columns stand for the features of a model that is continued.
        is_unnamed = start and set(start.feature_names).isdisjoint(training.names)
        features = start.feature_names if start and is_unnamed else training.features
        config = {
            # A pickled `Dataset` may have none.
            "text": [],
            **training.columns,
            **_split_columns({role: own.pop(role, None) for role in SPLIT_ROLES}, training, start),
            **(_roles_left_out(start, training) if start else {}),
            "categorical": training.columns["categorical"] + categorical,
            **{
                name: flag(name, own.pop(name, usual))
                for name, usual in (("absent_is_missing", like_xgboost), ("new_rows", False))
            },
            **{
                name: number(name, own.pop(name, None))
                for name in ("holdout", "calibrate", "time_limit")
            },
            "device": device,
            "metadata": dict(own.pop("metadata", {})),
            "measures": self.measures,
            "first_measure": self.measures.index(first) if first in self.measures else None,
            "keeps_usual_metrics": any(each.adds_to_usual for each in self.measures),
            "settings": settings(own, features),
            "task": task,
            "loss": loss and custom_loss(loss),
            "folds": folds,
            "threads": self.threads,
            "progress": self._line,
        }
        self.job = source.job(config, start._core if start else None)
        self.params = self.job.params
        if self.job.has_holdout:
            self.sets = _distinct(["holdout", *self.sets])
        self._named: list[tuple[str, bool]] = self.job.metrics
        self.first_metric = (
            len(self._named) + self.measures.index(first) if first in self.measures else 0
        )
        self._settle_directions(maximize, has_loss=loss is not None)

    def _settle_directions(self, maximize: bool | None, has_loss: bool) -> None:
        """Makes sure that early stopping knows whether higher is better."""
        if maximize is not None and self.first_metric >= len(self._named):
            self.measures[self.first_metric - len(self._named)].direction = maximize
        elif maximize is not None and maximize != self._named[0][1]:
            raise ParameterError(
                f"maximize is {maximize}, but early stopping follows {self._named[0][0]}, "
                f"which is better when {'lower' if maximize else 'higher'}"
            )
        if self.params["early_stopping_rounds"] != "0":
            has_classes = _core.task(self.params["objective"]) in ("binary", "multiclass")
            # Only its own loss knows what margin a number should get.
            numbers = "means" if _core.has_sd(self.params["objective"]) else "numbers"
            trials = ("margins", None) if has_loss else ("classes", numbers)
            for measure in self.measures:
                measure.trial = trials[not has_classes]

    def metrics(self) -> list[tuple[str, bool]]:
        """Each curve's name within a set, and whether higher is better."""
        both = self._named + [(each.name, each.higher_is_better) for each in self.measures]
        names = _distinct([name for name, _ in both])
        return [(name, higher) for name, (_, higher) in zip(names, both, strict=True)]

    def check_direction(self, curve: Sequence[float], rounds: int) -> None:
        """Refuses a run that a guess at the followed metric's direction has ended at its start."""
        place = self.first_metric - len(self._named)
        is_guess = place >= 0 and self.measures[place].direction is None
        is_cut_short = rounds <= self.first_round + 1 and rounds < len(curve)
        if is_guess and is_cut_short and curve[-1] != curve[rounds - 1]:
            raise ParameterError(
                f"{self.measures[place].name} was best at the start, but it does not say whether "
                "higher is better; have it return (name, score, higher_is_better)"
            )

    def after_round(self, rounds: int, newest: Sequence[float], model: _core.Model | None) -> bool:
        """Calls the callbacks, and returns whether one asks to stop."""
        metrics = self.metrics()
        curves = product(self.sets or ["cv"], metrics)
        scores = [
            Score(rows, name, value, higher)
            for (rows, (name, higher)), value in zip(curves, newest, strict=False)
        ]
        if not self.sets and scores:
            scores.insert(0, scores.pop(self.first_metric))
        so_far = Model(model, self.threads) if model else None
        state = Round(
            iteration=rounds - 1,
            begin_iteration=self.first_round,
            end_iteration=int(self.params["rounds"]),
            evaluation_result_list=scores,
            model=so_far,
        )
        if self._line:
            self._line.make_way()
        answers = [callback(state) for callback in self.callbacks]
        return any(answer is True or answer is np.True_ for answer in answers)

    def train(self) -> Model:
        """Trains one model."""
        periods = [each.model_every for each in self.callbacks if hasattr(each, "model_every")]
        with self.closing():
            core, curves = self.job.train(self.after_round if self.callbacks else None, periods)
        history: History = {}
        for (rows, (name, _)), curve in zip(
            product(self.sets, self.metrics()), curves, strict=True
        ):
            history.setdefault(rows, {})[name] = curve
        model = Model(core, self.threads, history)
        model.chosen, model._from_integers = typed(self.job.chosen), self._from_integers
        if followed := self.followed():
            self.check_direction(history[followed[0]][followed[1]], model.rounds)
        return model

    def followed(self) -> tuple[str, str] | None:
        """The set and the metric that early stopping looks at first."""
        place = self.job.followed_set
        return None if place is None else (self.sets[place], self.metrics()[self.first_metric][0])

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Tells the callbacks when the run is over, however it ends."""
        try:
            yield
        finally:
            for callback in self.callbacks:
                getattr(callback, "close", lambda: None)()


def _split_columns(
    in_params: Mapping[str, str | None], training: Header, start: Model | None
) -> Mapping[str, str | None]:
    """The columns of `fold_by` and `time_by`: the rows' own, or else those of the parameters."""
    for columns in (training.columns, in_params):
        if any(columns.get(role) is not None for role in SPLIT_ROLES):
            return {role: columns.get(role) for role in SPLIT_ROLES}
    # A column keeps its role in a model that is continued, but an array was for one run.
    had = start.params if start else {}
    return {
        role: "" if role in had and not training.has(had[role]) else None for role in SPLIT_ROLES
    }


def _roles_left_out(start: Model, training: Header) -> dict[str, str]:
    """An empty name for each role that the model got an array for, and this run gets none."""
    had = dict(zip(ROLES, start._core.columns()[1], strict=True))
    # Either can stand in for the other, but a model that had both needs both.
    needed = ("offset", "exposure") if had["offset"] and had["exposure"] else ()
    return {
        role: ""
        for role, name in had.items()
        if name and not training.columns[role] and role not in needed and not training.has(name)
    }


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after any that is there already."""
    found: list[str] = []
    for name in names:
        numbered = (f"{name}_{i}" for i in range(2, len(names) + 2))
        found.append(next(each for each in (name, *numbered) if each not in found))
    return found
