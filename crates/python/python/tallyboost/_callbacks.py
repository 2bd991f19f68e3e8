"""What can happen after each round."""

import importlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeAlias

from . import _core
from ._errors import ParameterError
from ._model import Model
from ._spellings import EARLY_STOPPING, respelled
from ._types import FilePath, History, Value


class Score(NamedTuple):
    """One metric on one validation set. The fields are LightGBM's."""

    dataset_name: str
    metric_name: str
    metric_value: float
    maximize: bool

    @property
    def metric_std_dev(self) -> None:
        """No deviation is given."""

    def is_cv_result(self) -> bool:
        """Whether there is a deviation, which LightGBM's callbacks ask."""
        return False


@dataclass(frozen=True, kw_only=True)
class Round:
    """What a callback is given. It returns `True` to end training, or raises to abandon it.

    Attributes:
        iteration: The round that has just ended, counting from 0.
        begin_iteration: The first round of this run.
        end_iteration: The number of rounds that were asked for.
        evaluation_result_list: The newest scores, as `(set, metric, value, higher_is_better)`.
        model: The model so far, every `model_every` rounds for a callback with that attribute.
    """

    iteration: int
    begin_iteration: int
    end_iteration: int
    evaluation_result_list: list[Score]
    model: Model | None = None


Callback: TypeAlias = Callable[[Round], object]


@dataclass(init=False)
class early_stopping:
    """Sets `early_stopping_rounds`: training ends after that many rounds without improvement.

    `first_metric_only` sets that parameter, and `min_delta` is the least improvement that counts.
    `verbose` is accepted as in LightGBM, and `rounds` and `save_best` as in XGBoost.
    """

    stopping_rounds: int
    first_metric_only: bool | None = None
    verbose: bool = False
    min_delta: float = 0.0

    def __init__(
        self,
        stopping_rounds: int | None = None,
        first_metric_only: bool | None = None,
        verbose: bool = False,
        min_delta: float = 0.0,
        **theirs: Value,
    ) -> None:
        """Keeps the settings."""
        given = respelled(EARLY_STOPPING, {"stopping_rounds": stopping_rounds, **theirs})
        if given.keys() != {"stopping_rounds"}:
            raise TypeError(f"early_stopping takes stopping_rounds, not {sorted(given)}")
        self.stopping_rounds, self.first_metric_only = given["stopping_rounds"], first_metric_only
        self.verbose, self.min_delta = verbose, min_delta

    def __call__(self, state: Round) -> None:
        """Does nothing, since the trainer itself stops."""


class reset_parameter:
    """Sets `learning_rates` from a list, or from a function of the round, which counts from 0.

    No other parameter can change during a run.
    """

    def __init__(
        self, *, learning_rate: Sequence[float] | Callable[[int], float] = (), **others: Value
    ) -> None:
        """Keeps the schedule, as LightGBM's callback of this name does."""
        self.kwargs = others or {"learning_rate": learning_rate}
        if len(self.kwargs) > 1 or (others and learning_rate):
            raise ParameterError("only the learning rate can change during a run")

    def __call__(self, state: Round) -> None:
        """Does nothing, since the trainer itself follows the schedule."""


@dataclass
class log_evaluation:
    """Prints the validation scores every `period` rounds."""

    period: int = 1

    def __call__(self, state: Round) -> None:
        """Prints a line, if one is due."""
        rounds = state.iteration + 1
        if self.period > 0 and rounds % self.period == 0 and state.evaluation_result_list:
            print(f"[{rounds}]", *_described(state), sep="\t")


@dataclass
class record_evaluation:
    """Fills `eval_result` with the scores by set, metric and round."""

    eval_result: History

    def __call__(self, state: Round) -> None:
        """Appends the newest scores."""
        if state.iteration == state.begin_iteration:
            self.eval_result.clear()
        for name, metric, value, _ in state.evaluation_result_list:
            self.eval_result.setdefault(name, {}).setdefault(metric, []).append(value)


@dataclass(init=False)
class checkpoint:
    """Saves the model so far every `period` rounds. `init_model` goes on from that file.

    With a `directory` in place of the `path`, every one is kept, as `model_100.tally` and so on.
    `name`, `as_pickle` and `interval` are as in XGBoost's `TrainingCheckPoint`.
    """

    path: FilePath
    period: int = 100
    #: The start and end of the names in a directory.
    _numbered: tuple[str, str] | None = field(default=None, repr=False)
    default_format: ClassVar = "tally"

    def __init__(
        self,
        path: FilePath | None = None,
        period: int = 100,
        *,
        directory: FilePath | None = None,
        name: str = "model",
        as_pickle: bool = False,
        interval: int | None = None,
    ) -> None:
        """Refuses a name that stands for another library's format."""
        self.period = period if interval is None else interval
        if directory is not None and path is None:
            self.path, self._numbered = directory, (name, "pkl" if as_pickle else "tally")
        elif path is not None and directory is None and not as_pickle:
            _core.Model.check_checkpoint(path)
            self.path = path
        else:
            raise ParameterError("checkpoint takes a path, or else a directory and its options")

    @property
    def model_every(self) -> int:
        """How often a `Round` must have the model."""
        return self.period

    def __call__(self, state: Round) -> None:
        """Saves the model, if that is due."""
        if not state.model or (state.iteration + 1) % self.period:
            return
        if self._numbered is None:
            state.model.save(self.path)
            return
        stem, extension = self._numbered
        path = Path(self.path, f"{stem}_{state.iteration + 1}.{extension}")
        if extension == "pkl":
            path.write_bytes(pickle.dumps(state.model))
        else:
            state.model.save(path)


@dataclass
class progress_bar:
    """Shows a bar with the newest scores, in a terminal or a notebook. It needs tqdm."""

    _bar: Value = field(default=None, init=False, repr=False)

    def __call__(self, state: Round) -> None:
        """Moves the bar on."""
        if self._bar is None:
            self._bar = importlib.import_module("tqdm.auto").tqdm(
                total=state.end_iteration, initial=state.iteration, unit="round"
            )
        self._bar.set_postfix_str(", ".join(_described(state)), refresh=False)
        self._bar.update()

    def close(self) -> None:
        """Ends the bar. Any callback with this method has it called when a run is over."""
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def _described(state: Round) -> list[str]:
    scores = state.evaluation_result_list
    return [f"{name}'s {metric}: {value:g}" for name, metric, value, _ in scores]
