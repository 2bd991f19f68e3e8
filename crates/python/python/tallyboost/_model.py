"""A trained model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, overload

import numpy as np

from . import _core
from ._booster import Booster
from ._dataset import Dataset, queries, unpacked
from ._errors import ModelError, ParameterError
from ._explanation import Explanation, for_plots
from ._few import predict_few
from ._frames import ROLES, Frame, check_label_order
from ._keywords import EVALUATE, keywords
from ._metrics import listed
from ._options import plain_options, scoring_options
from ._page import Page
from ._params import thread_count, typed
from ._reading import READING, reading_in
from ._spellings import LOAD, PREDICT, respelled
from ._types import Array, Data, FilePath, Floats, History, Value, Values

Format = Literal["native", "json", "xgboost", "lightgbm", "onnx", "onnx-float32", "onednn"]


def load(path: FilePath | None = None, **theirs: FilePath) -> "Model":
    """Reads a model of Tallyboost, XGBoost or LightGBM. The file's content tells which.

    Raises:
        ModelError: If it is not a complete and valid model.
        OSError: If it cannot be read.
    """
    given = respelled(LOAD, {"path": path, **theirs})
    if given.keys() != {"path"}:
        raise TypeError("load takes the path of a model")
    return Model(_core.Model.load(given["path"]))


class Model(Booster):
    """An ensemble with all that is needed to apply it, from `train` or `load`.

    It never changes, and any number of threads may use it at once.

    Attributes:
        threads: The threads that it scores on, or 0 for all that are available.
        evals_result: The validation scores of its training, by set, metric and round.
        chosen: The parameters that the `auto` preset chose in that training. `params` has them too.
    """

    #: Whether it was trained on an array of integers, which gives the same bytes as one of floats.
    _from_integers = False

    def __init__(self, core: _core.Model, threads: int = 0, history: History | None = None) -> None:
        """Wraps a native model."""
        self._core, self.threads, self.evals_result = core, threads, history or {}
        self._predictor = _core.Predictor(core)
        self.chosen: dict[str, Value] = {}

    def predict(self, X: Data, **options: Value) -> Floats:
        """Gives a number per row, or a row of them: for a classifier, probabilities.

        With two classes that is the probability of the second. A table's columns are matched by
        name, an array's by position, and categories by value. A 1-D array is one row, and so
        is a dict of scalars.

        Args:
            X: The features, in any form that `Dataset` takes, or a dict for each row.
            **options: `margin=True` gives untransformed margins. `rounds` uses only the first
                rounds. `leaves=True` gives the leaf that a row reaches in each tree.
                `contributions=True` gives for each output the SHAP values and then the bias.
                `offset` and `exposure` take values or a column's name, and `no_offset=True` does
                without them. `threads` overrides the model's. The reading options are those of
                `Dataset`. XGBoost's and LightGBM's spellings work too.

        Raises:
            DataError: If a column is absent, or a value does not fit its column's type.
        """
        if not options and (few := self._predictor.predict_few(X)) is not None:
            return few
        own = scoring_options(options) if options else {}
        if own.keys() & {"iteration_range", "start_iteration"}:
            return self._predict_range(X, options)
        values = self._predict(X, own)
        # XGBoost's spellings give the outputs an axis of their own.
        if own.get("contributions"):
            has_axis = own.get("strict_shape") or (
                options.get("pred_contribs") and self.outputs > 1
            )
            shape = (len(values), self.outputs, len(self.feature_names) + 1)
            return values.reshape(shape) if has_axis else values
        if own.get("strict_shape") and own.get("leaves"):
            forest = self.params.get("num_parallel_tree", 1)
            return values.reshape(len(values), own.get("rounds", self.rounds), -1, forest)
        return values[:, None] if own.get("strict_shape") and values.ndim == 1 else values

    def _predict(self, X: Data, own: Mapping[str, Value]) -> Array:
        if (few := predict_few(self._predictor, self._core, X, own)) is not None:
            return few.astype(np.int32) if own.get("leaves") else few
        table, config = self._scoring(X, own)
        if own.get("contributions"):
            return self._predictor.explain(table, config, None, False)
        leaves = bool(own.get("leaves"))
        values: Array = self._predictor.predict(table, config, bool(own.get("margin")), leaves)
        return values.astype(np.int32) if leaves else _one_per_row(values)

    def _predict_range(self, X: Data, options: Mapping[str, Value]) -> Floats:
        """Predicts with XGBoost's `iteration_range`, or LightGBM's `start_iteration`."""
        others, own = dict(options), scoring_options(options)
        start, end = others.pop("iteration_range", None) or (0, 0)
        if first := others.pop("start_iteration", None):
            others = {
                name: it for name, it in others.items() if PREDICT.get(name, name) != "rounds"
            }
            start, end = first, min(first + own.get("rounds", self.rounds), self.rounds)
            # LightGBM keeps the intercept in its first trees.
            if any(self._core.intercepts()) and not own.get("leaves"):
                raise ParameterError(
                    "start_iteration would leave out the intercept; iteration_range keeps it"
                )
        # XGBoost's `best_iteration + 1` is one more than ours.
        end = self.rounds if end in (0, self.rounds + 1) else end
        if not 0 <= start <= end <= self._core.sizes()[3]:
            raise ParameterError(
                f"the rounds from {start} to {end} are not among the {self.rounds}"
            )
        if start:
            return self[start:end].predict(X, **others)
        return self.predict(X, **(others if end == self.rounds else others | {"rounds": end}))

    def staged_predict(self, X: Data, **options: Value) -> Iterator[Floats]:
        """Yields what `predict` gives after each round in turn, for the cost of one call."""
        own = plain_options(options, "margin")
        stages = self._predictor.stages(*self._scoring(X, own), bool(own.get("margin")))
        while (values := stages.advance()) is not None:
            yield _one_per_row(values)

    def predict_interval(self, X: Data, level: float = 0.9, **options: Value) -> Floats:
        """Gives each row the lower and upper end of an interval that holds its label this often.

        The model must have been trained with `calibrate`.

        Args:
            X: The features, as in `predict`.
            level: The share of new rows whose labels the intervals should hold.
            **options: `offset`, `exposure` and `threads`, as in `predict`.
        """
        own = scoring_options(options)
        if (few := predict_few(self._predictor, self._core, X, own, level)) is not None:
            return few[:, -2:]
        table, config = self._scoring(X, own)
        flags = bool(own.get("margin")), bool(own.get("leaves") or own.get("contributions"))
        values: Floats = self._predictor.predict(table, config | {"interval": level}, *flags)
        return values[:, -2:]

    def predict_survival(self, X: Data, times: Values, **options: Value) -> Floats:
        """Gives each row the probability that its event comes after each of some times.

        The objective must be `cox` or `aft`.

        Args:
            X: The features, as in `predict`.
            times: Numbers in the unit of the training times, which is seconds for durations. Each
                gets a column of the result, and a single number gives one value per row.
            **options: `offset`, `no_offset` and `threads`, as in `predict`.
        """
        own, at = scoring_options(options), np.asarray(times)
        if at.dtype.kind not in "iuf" or at.ndim > 1 or at.size == 0:
            raise ParameterError(
                "times must be a number, or a list of one or more; durations count in seconds"
            )
        table, config = self._scoring(X, own)
        config["at"] = at.astype(float).ravel().tolist()
        flags = bool(own.get("margin")), bool(own.get("leaves") or own.get("contributions"))
        values: Floats = self._predictor.predict(table, config, *flags)
        return values[:, 1:] if at.ndim else values[:, 1]

    def explain(
        self, X: Data, *, interactions: bool = False, background: Data = None, **options: Value
    ) -> Explanation:
        """Gives exact SHAP values.

        Once the `shap` package has been imported, the result is a `shap.Explanation`, which has
        the same fields and which its plots take.

        Args:
            X: The rows to explain.
            interactions: Gives a value for each pair of features.
            background: About 100 rows to compare with, for interventional values.
            **options: `rounds`, `offset`, `exposure`, `no_offset` and `threads`, as in `predict`.
        """
        table, config = self._scoring(X, plain_options(options))
        names, rows = self.feature_names, table.rows
        sample = (
            None if background is None else self._frame(background, options, "background").table()
        )
        flat = self._predictor.explain(table, config, sample, interactions)
        sides = [len(names) + 1] * (2 if interactions else 1)
        values = np.moveaxis(flat.reshape(rows, self.outputs, *sides), 1, -1)
        values = values[..., 0] if self.outputs == 1 else values
        data = self._predictor.encode(table, self.threads).reshape(len(names), rows).T
        explanation = Explanation(
            values=values[:, :-1, :-1] if interactions else values[:, :-1],
            base_values=values[:, -1, -1] if interactions else values[:, -1],
            data=data,
            display_data=self._labelled(data),
            feature_names=names,
        )
        result: Explanation = for_plots(explanation)
        return result

    @keywords(EVALUATE)
    def report(
        self, X: Data, title: str = "Tallyboost model", *, y: Values = None, **options: Value
    ) -> Page:
        """Gives a model card: a self-contained HTML page, which shows itself in a notebook.

        It has the rows' drift and SHAP values, and the model's constraints and settings. With `y`,
        or a `Dataset` that has labels, it starts with scores and their charts, and the options are
        those of `evaluate`. Without, they are those of `explain`.
        """
        if y is None and not (isinstance(X, Dataset) and X._y is not None):
            return Page(self._predictor.report(*self._scoring(X, plain_options(options)), title))
        rounds = options.pop("rounds", None)
        model = self if rounds is None else self.first_rounds(rounds)
        return Page(model._evaluate(X, {"y": y, **options}, title)[2])

    @overload
    def evaluate(
        self, X: Data, y: Values = None, *, by: None = None, **others: Value
    ) -> dict[str, float]: ...

    @overload
    def evaluate(
        self, X: Data, y: Values = None, *, by: Array | Sequence[Value], **others: Value
    ) -> dict[str, dict[str, float]]: ...

    @keywords(EVALUATE)
    def evaluate(
        self,
        X: Data,
        y: Values = None,
        *,
        metrics: str | list[str] | None = None,
        by: Values = None,
        **others: Value,
    ) -> dict[str, float] | dict[str, dict[str, float]]:
        """Scores rows whose labels are known, by `metrics` or by those that suit the objective.

        With `by`, which is a column's name or a value per row, it gives the scores of each segment:
        of each value, or of ten ranges of many numbers or times.

        The others are `weight`, `offset`, `exposure`, `qid`, `group`, `event` and the reading
        options of `Dataset`. What is not given is looked for in `X`, under its name in training.
        A metric that is undefined is NaN, and unless that is in a segment there is a warning.
        """
        scores, segments, _ = self._evaluate(
            X, {"y": y, "metrics": metrics, "by": by, **others}, None
        )
        return dict(scores) if by is None else {name: dict(each) for name, each in segments}

    def _evaluate(self, X: Data, given: dict[str, Value], title: str | None) -> Value:
        per_row = ("weight", "offset", "exposure", "qid", "event")
        if unknown := given.keys() - {"y", "metrics", "by", "group", *per_row, *READING}:
            raise TypeError(f"evaluate has no argument {min(unknown)!r}")
        X, own = self._unpacked(X, given | {"qid": queries(given.get("qid"), given.get("group"))})
        frame, (targets, names) = self._frame(X, own), self._core.columns()
        roles = [
            name if own.get(argument) is None else frame.add(role, own[argument])
            for role, name, argument in zip(ROLES, names, per_row, strict=True)
        ]
        check_label_order(y := own.get("y"), targets)
        columns = (targets if y is None else frame.add_labels(y), roles)
        wanted = listed(own.get("metrics"))
        if not all(isinstance(name, str) for name in wanted):
            raise ParameterError(
                "evaluate takes names of metrics; call a function on predict's result"
            )
        config = {"metrics": ",".join(map(str, wanted)), "by": frame.add("segment", own.get("by"))}
        config |= {"title": title}
        return self._core.evaluate(frame.table(), columns, {**config, "threads": self.threads})

    def drift(self, X: Data, **reading: Value) -> dict[str, float]:
        """Each column's population stability index against the training rows, the largest first.

        By custom, a shift is moderate from 0.1 and large from 0.25. Few rows reach those by chance.
        """
        if not (found := self._predictor.drift(self._frame(X, reading).table(), self.threads)):
            raise ModelError("the model has no summary of its training rows, as an import has none")
        return dict(sorted(found, key=lambda pair: -pair[1]))

    def save(self, path: FilePath, format: Format | None = None) -> None:
        """Writes the model, and warns of whatever the format cannot carry over.

        Without a `format`, the extension chooses: `.tally` or none for `native`, `.json` for
        Tallyboost's own `json`, `.ubj` for `xgboost`, `.txt` for `lightgbm` and `.onnx`. A save
        that fails leaves an older file as it was.

        Raises:
            ModelError: If the format cannot give the model's predictions.
            ParameterError: If the extension stands for another format, or for none that is written.
        """
        self._core.save(path, format, self._from_integers)

    save_model = save

    def to_bytes(self) -> bytes:
        """The bytes of the native file."""
        return self._core.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """Reads what `to_bytes` gave."""
        return cls(_core.Model(data))

    def first_rounds(self, rounds: int) -> "Model":
        """A model of only the first rounds."""
        return self._slice(0, rounds)

    def __getitem__(self, rounds: int | slice) -> "Model":
        """A model of one round or a slice of them, with the same intercept."""
        chosen = range(self.rounds)[rounds]
        if isinstance(chosen, range) and chosen.step != 1:
            raise ParameterError("a slice of a model takes consecutive rounds")
        if isinstance(chosen, range):
            return self._slice(chosen.start, max(chosen.start, chosen.stop))
        return self._slice(chosen, chosen + 1)

    def _slice(self, start: int, end: int) -> "Model":
        model = Model(self._core.slice(start, end), self.threads)
        model._from_integers = self._from_integers
        return model

    def __getstate__(self) -> dict[str, object]:
        """Pickles the model as its file."""
        state = self.__dict__ | {"_core": self.to_bytes()}
        del state["_predictor"]
        return state

    def __setstate__(self, state: dict[str, Value]) -> None:
        """Reads the model back."""
        self.__dict__.update(state, _core=_core.Model(state["_core"]))
        self._predictor, self.chosen = _core.Predictor(self._core), typed(self.chosen.items())

    def __repr__(self) -> str:
        """The objective, the size, any fallbacks, and what other libraries could not hold."""
        facts = [f"{self.objective}, {len(self.feature_names)} features, {self.rounds} rounds"]
        if fallbacks := self.fallbacks:
            facts.append(f"fallbacks for {', '.join(fallbacks)}")
        if beyond := self.beyond_portable:
            facts.append(f"{beyond}, beyond XGBoost and LightGBM (portable=True trains without)")
        return f"<tallyboost.Model: {'; '.join(facts)}>"

    def _repr_html_(self) -> str:
        """The facts, leading features, learning curves and settings, for a notebook."""
        metric = next(iter(next(iter(self.evals_result.values()), ())), "")
        curves = [(name, each[metric]) for name, each in self.evals_result.items()]
        return self._core.summary(metric, curves)

    def _unpacked(self, X: Data, arguments: Mapping[str, Value]) -> tuple[Data, dict[str, Value]]:
        """As `unpacked`, with any `base_margin` as an offset."""
        X, own = unpacked(X, arguments)
        if (margins := own.pop("base_margin", None)) is None:
            return X, own
        # As in XGBoost it takes the intercept's place, unless that was fitted on top of such.
        if not self._core.needs_offset():
            intercept, *others = self._core.intercepts()
            if others or isinstance(margins, str):
                raise ParameterError(
                    "base_margin takes an array and one output; offset adds to the intercept"
                )
            is_series = hasattr(margins, "index") and hasattr(margins, "to_numpy")
            margins = (
                margins.astype(float) if is_series else np.asarray(margins, float)
            ) - intercept
        return X, own | {"offset": margins}

    def _frame(self, X: Data, options: Mapping[str, Value], label: str = "X") -> Frame:
        X, options = unpacked(X, options)
        frame = Frame(X, reading_in(options), label=label, to_score=True, threads=self.threads)
        if options.get("feature_name") and not frame.is_matrix:
            frame.rename(options["feature_name"])
        if not frame.is_matrix:
            frame.match(self.feature_names).check_read(self._core.would_read)
        return frame

    def _scoring(self, X: Data, own: Mapping[str, Value]) -> tuple[_core.Table, dict[str, object]]:
        if own.keys() & {"iteration_range", "start_iteration"}:
            raise ParameterError(
                "only predict takes a range of rounds; slice the model, or give rounds"
            )
        X, own = self._unpacked(X, own)
        frame, recorded = (
            self._frame(X, own),
            dict(zip(ROLES, self._core.columns()[1], strict=True)),
        )
        config: dict[str, object] = {
            role: frame.add(role, own.get(role)) or recorded[role]
            for role in ("offset", "exposure")
        }
        config["rounds"], config["no_offset"] = own.get("rounds"), bool(own.get("no_offset"))
        config["interval"], config["at"] = None, []
        config["threads"] = thread_count(own.get("threads", self.threads))
        return frame.table(), config

    def _labelled(self, data: Floats) -> Array | None:
        if not (features := self._core.labelled()):
            return None
        shown = data.astype(object)
        for i in features:
            codes, places = np.unique(data[:, i], return_inverse=True)
            shown[:, i] = np.array(self._core.labels(i, codes.tolist()), dtype=object)[places]
        return shown


def _one_per_row(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values
