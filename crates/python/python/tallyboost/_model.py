"""A trained model."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from . import _core
from ._dataset import queries, unpacked
from ._errors import ModelError, ParameterError
from ._explanation import Explanation, for_plots
from ._few import predict_few
from ._frames import ROLES, Frame, check_label_order
from ._keywords import EVALUATE, keywords
from ._metrics import listed
from ._params import thread_count
from ._reading import READING, reading_in
from ._types import Array, Data, FilePath, Floats, History, Value, Values

Format = Literal["native", "json", "xgboost", "lightgbm", "onnx", "onnx-float32", "onednn"]

_OPTIONS = {
    **dict.fromkeys(("margin", "raw_score", "output_margin"), "margin"),
    **dict.fromkeys(("rounds", "num_iteration"), "rounds"),
    **dict.fromkeys(("leaves", "pred_leaf"), "leaves"),
    **dict.fromkeys(("contributions", "pred_contrib", "pred_contribs"), "contributions"),
    **dict.fromkeys(("offset", "base_margin"), "offset"),
    **dict.fromkeys(("threads", "n_jobs", "num_threads"), "threads"),
    **{name: name for name in ("exposure", "no_offset", "iteration_range", "start_iteration")},
    **{name: name for name in ("validate_features", *READING)},
}


def load(path: FilePath) -> "Model":
    """Reads a model of Tallyboost, XGBoost or LightGBM. The file's content tells which.

    Raises:
        ModelError: If it is not a complete and valid model.
        OSError: If it cannot be read.
    """
    return Model(_core.Model.load(path))


def scoring_options(options: Mapping[str, Value]) -> dict[str, Value]:
    """The options of `Model.predict` that are set, under their own names."""
    if unknown := options.keys() - _OPTIONS.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; the options are {sorted(_OPTIONS)}")
    own = {_OPTIONS[name]: value for name, value in options.items() if value is not None}
    start, end = own.pop("iteration_range", (0, 0))
    if own.pop("start_iteration", 0) or start:
        raise ParameterError("predictions always start at the first round")
    if end:
        own["rounds"] = end
    # To XGBoost and LightGBM, a count below 1 means all.
    if options.get("num_iteration") is not None and own["rounds"] <= 0:
        del own["rounds"]
    if own.get("rounds", 0) < 0:
        raise ParameterError(f"rounds cannot be {own['rounds']}")
    return own


def _explaining(options: Mapping[str, Value]) -> dict[str, Value]:
    own = scoring_options(options)
    if unused := own.keys() & {"margin", "leaves", "contributions"}:
        raise TypeError(f"an explanation has no option {min(unused)!r}")
    return own


class Model:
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
        self.chosen: dict[str, str] = {}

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
        if (few := predict_few(self._predictor, self._core, X, own)) is not None:
            return few.astype(np.int32) if own.get("leaves") else few
        if options.get("base_margin") is not None and self.params.get("imported_from") == "xgboost":
            own["offset"] = self._less_intercept(own["offset"])
        table, config = self._scoring(X, own)
        if own.get("contributions"):
            flat = self._predictor.explain(table, config, None, False)
            # XGBoost's spelling gives the outputs an axis of their own.
            has_axis = options.get("pred_contribs") and self.outputs > 1
            shape = (table.rows, self.outputs, len(self.feature_names) + 1)
            return flat.reshape(shape) if has_axis else flat
        leaves = bool(own.get("leaves"))
        values: Array = self._predictor.predict(table, config, bool(own.get("margin")), leaves)
        if leaves:
            return values.astype(np.int32)
        return values[:, 0] if values.shape[1] == 1 else values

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
        table, config = self._scoring(X, _explaining(options))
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

    def report(self, X: Data, title: str = "Tallyboost model", **options: Value) -> str:
        """Gives a self-contained HTML page on the SHAP values of a sample of the rows."""
        return self._predictor.report(*self._scoring(X, _explaining(options)), title)

    @keywords(EVALUATE)
    def evaluate(
        self,
        X: Data,
        y: Values = None,
        *,
        metrics: str | list[str] | None = None,
        weight: Values = None,
        offset: Values = None,
        exposure: Values = None,
        qid: Values = None,
        group: Values = None,
        event: Values = None,
        **reading: Value,
    ) -> dict[str, float]:
        """Scores rows whose labels are known, by `metrics` or by those that suit the objective.

        The other arguments are those of `Dataset`. What is not given is looked for in `X`, under
        the name that it had in training. A metric that is undefined is NaN, with a warning.
        """
        if unknown := reading.keys() - READING:
            raise TypeError(f"evaluate has no argument {min(unknown)!r}")
        per_row = {"weight": weight, "offset": offset, "exposure": exposure}
        per_row |= {"qid": queries(qid, group), "event": event}
        X, own = unpacked(X, {"y": y, **per_row, **reading})
        frame, (targets, names) = self._frame(X, own), self._core.columns()
        y, *given = map(own.get, ("y", *per_row))
        roles = [
            name if values is None else frame.add(role, values)
            for role, name, values in zip(ROLES, names, given, strict=True)
        ]
        check_label_order(y, targets)
        columns = (targets if y is None else frame.add_labels(y), roles)
        wanted = listed(metrics)
        if not all(isinstance(name, str) for name in wanted):
            raise ParameterError(
                "evaluate takes names of metrics; call a function on predict's result"
            )
        asked = ",".join(map(str, wanted))
        return dict(self._core.evaluate(frame.table(), columns, asked, self.threads))

    def save(self, path: FilePath, format: Format | None = None) -> None:
        """Writes the model, and warns of whatever the format cannot carry over.

        Without a `format`, the extension chooses: `.tally` or none for `native`, `.json` for
        Tallyboost's own `json`, `.txt` for `lightgbm` and `.onnx`. A save that fails leaves an
        older file as it was.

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
        model = Model(self._core.first_rounds(rounds), self.threads)
        model._from_integers = self._from_integers
        return model

    def feature_importance(self, importance_type: str = "gain") -> Floats:
        """Each feature's total `gain`, `cover` or number of splits (`split`)."""
        kinds = {"split": 0, "weight": 0, "gain": 1, "total_gain": 1, "cover": 2, "total_cover": 2}
        if importance_type not in kinds:
            raise ParameterError(f"importance_type must be one of {list(kinds)}")
        totals = self._core.importances()[kinds[importance_type]]
        if totals is None:
            raise ModelError(f"the model does not record the {importance_type} of its splits")
        return np.array(totals)

    def check_constraints(self, further: Mapping[str, int] | None = None) -> dict[str, bool]:
        """Whether the trees prove each monotone constraint of training, and each `further` one."""
        return self._core.check_constraints(json.dumps(dict(further or {})))

    def tree_text(self, tree: int = 0) -> str:
        """One tree, with a line per node."""
        text = self._core.tree_text(tree) if tree >= 0 else None
        if text is None:
            raise IndexError(f"there is no tree {tree}; the model has {self.num_trees}")
        return text

    def config(self) -> str:
        """The settings that make this model again, for `tallyboost train --config`."""
        return self._core.config()

    @property
    def feature_names(self) -> list[str]:
        """The features, in order."""
        return [name for name, _ in self._core.features()]

    @property
    def feature_types(self) -> list[str]:
        """Each feature's type: `number`, `boolean`, `time`, `category` or `text`."""
        return [kind for _, kind in self._core.features()]

    @property
    def categories(self) -> dict[str, Sequence[str] | Sequence[int]]:
        """The values of each categorical feature: a `range` if the model knows only codes."""
        return self._core.categories()

    @property
    def classes(self) -> list[str] | list[int] | None:
        """A classifier's labels, in the order of its probabilities."""
        classes: Value = self._core.classes()
        return None if classes is None else list(classes)

    @property
    def objective(self) -> str:
        """The loss that training minimised."""
        return self._core.objective()

    @property
    def rounds(self) -> int:
        """The number of rounds in use. After early stopping, the last is the best."""
        return self._core.sizes()[0]

    best_iteration = rounds

    @property
    def num_trees(self) -> int:
        """The number of trees."""
        return self._core.sizes()[1]

    @property
    def outputs(self) -> int:
        """The number of margins per row."""
        return self._core.sizes()[2]

    @property
    def params(self) -> dict[str, str]:
        """The resolved parameters, as text."""
        return dict(self._core.parameters())

    @property
    def fallbacks(self) -> list[str]:
        """The columns whose unknown categories or later times get trees of their own."""
        return [each["column"] for each in json.loads(self.params.get("fallbacks", "[]"))]

    @property
    def beyond_portable(self) -> str | None:
        """What it has that XGBoost and LightGBM cannot hold, and `portable=True` does without."""
        return self._core.beyond_portable()

    @property
    def metadata(self) -> dict[str, str]:
        """Your own notes, from the parameter `metadata`."""
        return self._core.metadata()

    def __getstate__(self) -> dict[str, object]:
        """Pickles the model as its file."""
        state = self.__dict__ | {"_core": self.to_bytes()}
        del state["_predictor"]
        return state

    def __setstate__(self, state: dict[str, Value]) -> None:
        """Reads the model back."""
        self.__dict__.update(state, _core=_core.Model(state["_core"]))
        self._predictor = _core.Predictor(self._core)

    def __repr__(self) -> str:
        """The objective, the size, any fallbacks, and what other libraries could not hold."""
        facts = [f"{self.objective}, {len(self.feature_names)} features, {self.rounds} rounds"]
        if fallbacks := self.fallbacks:
            facts.append(f"fallbacks for {', '.join(fallbacks)}")
        if beyond := self.beyond_portable:
            facts.append(f"{beyond}, beyond XGBoost and LightGBM (portable=True trains without)")
        return f"<tallyboost.Model: {'; '.join(facts)}>"

    def _less_intercept(self, margins: Values) -> Values:
        """The offsets that give XGBoost's `base_margin`, which takes the intercept's place."""
        intercept, *others = self._core.intercepts()
        if others or isinstance(margins, str):
            raise ParameterError(
                "for a model from XGBoost, base_margin takes an array and one output; "
                "offset adds to the intercept"
            )
        is_series = hasattr(margins, "index") and hasattr(margins, "to_numpy")
        return (margins.astype(float) if is_series else np.asarray(margins, float)) - intercept

    def _frame(self, X: Data, options: Mapping[str, Value], label: str = "X") -> Frame:
        X, options = unpacked(X, options)
        frame = Frame(X, reading_in(options), label=label, to_score=True, threads=self.threads)
        if not frame.is_matrix:
            frame.match(self.feature_names).check_read(self._core.would_read)
        return frame

    def _scoring(self, X: Data, own: Mapping[str, Value]) -> tuple[_core.Table, dict[str, object]]:
        X, own = unpacked(X, own)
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
