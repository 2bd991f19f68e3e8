"""Rows to train or validate on."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

import numpy as np

from ._core import Table
from ._errors import DataError, ParameterError
from ._frames import ROLES, SPLIT_ROLES, Frame
from ._reading import READING, reading_in
from ._spellings import DATASET, respelled
from ._types import Array, Data, Params, Value, Values


class Dataset:
    """Features with their labels, which are binned once for any number of runs.

    The bins are made by the first run, and made again only if the objective, the features,
    `max_bin` or the splits change. Arrays are borrowed, so do not write to them while the data set
    is in use. Whatever has a value per row may instead be the name of a column of `X`.

    Args:
        X: A NumPy array, a SciPy sparse matrix, a pandas, polars or Arrow table, a dict of
            columns, the path of a CSV, Parquet, Arrow or libsvm file or of a folder of them, or
            `Batches`.
        y: The labels, with one column per target.
        label: Another name for `y`.
        weight: Each row's weight. A row of weight 0 is as good as left out.
        offset: A number to add to each row's margin.
        exposure: A number whose logarithm is added to each row's margin.
        qid: Each row's query, for ranking.
        group: The numbers of rows in consecutive queries, in place of `qid`.
        event: For survival: 1 where `y` is the time of the event, and 0 where it is censored.
        fold_by: Rows that share a value, such as a customer's, are never split by folds, a hold-out
            or calibration.
        time_by: Times or numbers. Whatever is scored is later in them than what is trained on.
            For both, a column of `X` may still be a feature, and separate values never are.
        categorical_feature: Names or positions of features whose values are categories. Text and
            categorical columns need no mention.
        numeric_feature: Names or positions of features that must not become categories.
        text_features: Names or positions of columns of free text. Sentences need no mention.
        feature_name: Names for the features, in place of their own.
        drop: Names or positions of a table's columns to leave out.
        reference: Accepted as in LightGBM. Validation sets need none.
        **reading: How `X` is written, as the command's flags say it: `missing` and `not_missing`
            (a value or a list), `decimal` and `date_order`, and for files `format`, `delimiter`,
            `header_line`, `index_base` and `libsvm_labels`. A validation set takes those of the
            training rows, unless it has its own. The names that XGBoost's `DMatrix`, LightGBM's
            `Dataset` and CatBoost's `Pool` have for these arguments work too.
    """

    _reading: Mapping[str, Value] = MappingProxyType({})
    #: The parameters that other libraries give to a data set.
    _params: Mapping[str, Value] = MappingProxyType({})
    #: Whether the offset was given as XGBoost's `base_margin`.
    _is_base_margin = False
    feature_name: list[str] | None = None

    def __init__(
        self,
        X: Data = None,
        y: Values = None,
        *,
        label: Values = None,
        weight: Values = None,
        offset: Values = None,
        exposure: Values = None,
        qid: Values = None,
        group: Values = None,
        event: Values = None,
        fold_by: Values = None,
        time_by: Values = None,
        categorical_feature: Iterable[str | int] | str | None = None,
        numeric_feature: Iterable[str | int] | str | None = None,
        text_features: Iterable[str | int] | str | None = None,
        feature_name: Iterable[str] | None = None,
        drop: Iterable[str | int] | str | None = None,
        reference: "Dataset | None" = None,
        **reading: Value,
    ) -> None:
        """Keeps the data. It is looked at by the first run."""
        if y is not None and label is not None:
            raise ParameterError("give y or label, not both")
        ours = {"X": X, "offset": offset, "qid": qid, "feature_name": feature_name}
        given = respelled(DATASET, {**ours, "categorical_feature": categorical_feature, **reading})
        more = {name: given.pop(name) for name in given.keys() & {"base_margin", "feature_weights"}}
        if unknown := given.keys() - {*READING, *DATASET.values()}:
            raise TypeError(f"Dataset has no argument {min(unknown)!r}")
        if "X" not in given:
            raise DataError("a Dataset needs X")
        self._X, self._reading = _without_query(given["X"], reading_in(given))
        self._y, categorical_feature = label if y is None else y, given.get("categorical_feature")
        if not isinstance(names := given.get("feature_name", "auto"), str):
            self.feature_name = [str(name) for name in names]
        roles = weight, given.get("offset"), exposure, queries(given.get("qid"), group), event
        self._roles = dict(zip(ROLES, roles, strict=True))
        self._roles |= _given(fold_by=fold_by, time_by=time_by)
        self._types = {"categorical": categorical_feature, "numeric": numeric_feature, "drop": drop}
        self._types["text"] = text_features
        self._has_sizes = group is not None and not isinstance(group, str)
        self._prepared: tuple[Table, Header] | None = None
        self.set_info(**more)

    def set_info(self, **given: Values) -> "Dataset":
        """Replaces the `label`, `weight`, `group`, `offset`, `base_margin` or `feature_weights`."""
        for name, values in respelled(DATASET, given).items():
            if name == "label":
                self._y = values
            elif name == "feature_weights":
                self._params = {name: values}
            elif name in ("group", "qid"):
                self._roles["group"] = queries(None, values) if name == "group" else values
            elif name in ("offset", "base_margin"):
                self._roles["offset"], self._is_base_margin = values, name == "base_margin"
            elif name == "weight":
                self._roles[name] = values
            else:
                raise TypeError(f"set_info has no argument {name!r}")
            self._prepared = None
        return self

    def set_base_margin(self, margin: Values) -> "Dataset":
        """As in XGBoost."""
        return self.set_info(base_margin=margin)

    def get_label(self) -> Array:
        """The labels."""
        return np.asarray(self._values("label" if self._y is None else self._y))

    def get_weight(self) -> Array:
        """Each row's weight, which is 1 if none was given."""
        weights = self._values(self._roles["weight"])
        return np.ones(self.num_data()) if weights is None else np.asarray(weights)

    def get_group(self) -> Array:
        """The number of rows in each query, in the order of their first rows."""
        if self._roles["group"] is None:
            raise DataError("these rows have no queries; a metric of your own is given none")
        each = self._values(self._roles["group"])
        _, firsts, sizes = np.unique(each, return_index=True, return_counts=True)
        return sizes[np.argsort(firsts)]

    def num_data(self) -> int:
        """The number of rows."""
        return self._X.shape[0] if hasattr(self._X, "shape") else self._for_training(0)[0].rows

    num_row = num_data

    def _values(self, given: Values) -> Values:
        """The values that are given, or those of the column that is named."""
        return self._for_training(0)[0].values(given) if isinstance(given, str) else given

    def _frame(self, reading: Mapping[str, Value], label: str, threads: int) -> Frame:
        frame = Frame(self._X, reading, label=label, threads=threads)
        if self.feature_name is not None:
            frame.rename(self.feature_name)
        return frame

    def _for_training(self, threads: int) -> "tuple[Table, Header]":
        """The table, which is kept, and so are its bins."""
        if self._prepared:
            return self._prepared
        frame = self._frame(self._reading, "X", threads)
        has_names = self.feature_name is not None and hasattr(self._X, "columns")
        renamed = list(map(str, self._X.columns)) if has_names else None
        columns: dict[str, Value] = {
            role: features_named(chosen, frame.names, role) for role, chosen in self._types.items()
        }
        columns["target"] = frame.add_labels(self._y)
        columns |= {role: frame.add(role, values) for role, values in self._roles.items()}
        # Only a column of `X` can be a feature too.
        columns["drop"] += [columns[role] for role in _arrays(self._splits())]
        header = Header(columns, frame.names, frame.is_sparse, dict(self._reading), renamed)
        self._prepared = frame.table(), header
        return self._prepared

    def __getstate__(self) -> dict[str, object]:
        """Pickles the data without its bins."""
        return self.__dict__ | {"_prepared": None}

    def __setstate__(self, state: dict[str, Value]) -> None:
        """Reads a pickle, which may be older than some roles."""
        self.__dict__.update(state, _roles=dict.fromkeys(ROLES) | state["_roles"])

    def _per_row(self) -> dict[str, Values]:
        """The arguments that have a value per row."""
        roles = {"qid" if role == "group" else role: values for role, values in self._roles.items()}
        return {"X": self._X, "y": self._y, **roles}

    def _with(self, X: Data, y: Values, roles: Mapping[str, Values]) -> "Dataset":
        """Other rows, whose columns have the same types."""
        other = copy.copy(self)
        other._X, other._y, other._roles, other._prepared = X, y, dict(roles), None
        return other

    def _splits(self) -> dict[str, Values]:
        """Those of `fold_by` and `time_by` that it has."""
        return {role: self._roles[role] for role in SPLIT_ROLES if role in self._roles}

    def _unsplit(self) -> "Dataset":
        """The same rows without those, which mean nothing to a validation set."""
        roles = {role: self._roles[role] for role in ROLES}
        return self._with(self._X, self._y, roles) if self._splits() else self

    def _split_by(self, **splits: Values) -> "Dataset":
        """The same rows, with these in place of its own `fold_by` and `time_by` if any is given."""
        given = _given(**splits)
        return self._with(self._X, self._y, self._unsplit()._roles | given) if given else self

    def _read_with(self, reading: Mapping[str, Value]) -> "Dataset":
        """The same rows, with these reading options where it has none of its own."""
        if reading.keys() <= self._reading.keys():
            return self
        other = self._with(self._X, self._y, self._roles)
        other._reading = {**reading, **self._reading}
        return other

    def _weighted(self) -> "Dataset":
        """The same rows with weights of 1, which gives those of a validation set a column."""
        ones = np.ones(self._for_training(0)[0].rows)
        return self._with(self._X, self._y, self._roles | {"weight": ones})

    def _like(self, label: str, training: "Header", threads: int) -> Table:
        """The table, with the names that `training` has for everything."""
        reading = self._read_with(training.reading)._reading
        frame = self._frame(reading, label, threads)
        if training.renamed is not None and training.renamed == frame.names:
            frame.rename(training.names)
        frame.match(training.features)
        given = {"target": frame.add_labels(self._y, training.columns["target"])}
        for role, values in self._roles.items():
            name = training.columns.get(role)
            if role == "weight" and values is None and name and name not in training.names:
                # The training weights were no column, so none is missing here.
                values = None if frame.is_file else np.ones(frame.table().rows)
            if values is not None and name is None:
                article = "an" if role[0] in "aeiou" else "a"
                raise DataError(f"{label} has {article} {role}, so the training rows need one too")
            if values is not None:
                given[role] = [str(frame.add(role, values, name))]
        for role, names in given.items():
            expected = training.columns[role]
            if names != expected and names != [expected]:
                raise DataError(f"{label} must call its {role} {expected}, as the training rows do")
        return frame.table()


@dataclass(frozen=True)
class Header:
    """What the training rows call things: their columns by role, all of them, and the features."""

    columns: Mapping[str, Value]
    names: list[str]
    is_sparse: bool
    reading: Mapping[str, Value]
    #: The names that the columns had before `feature_name` gave them theirs.
    renamed: list[str] | None = None

    @property
    def features(self) -> list[str]:
        """The names that have no other role."""
        columns = self.columns
        others = {*columns["target"], *columns["drop"], *(columns[role] for role in ROLES)}
        return [name for name in self.names if name not in others]

    def has(self, column: str) -> bool:
        """Whether `X` has this column, in any letter case."""
        return any(name.strip().lower() == column.strip().lower() for name in self.names)


def with_splits(data: Dataset, params: Params) -> tuple[Dataset, dict[str, Value]]:
    """Moves values for `fold_by` or `time_by` from the parameters to rows that have none."""
    arrays = _arrays({role: params.get(role) for role in SPLIT_ROLES})
    others = {name: value for name, value in params.items() if name not in arrays}
    if data._splits() or not arrays:
        return data, others
    return data._split_by(**{role: params.get(role) for role in SPLIT_ROLES}), others


def _without_query(X: Data, reading: dict[str, Value]) -> tuple[Data, dict[str, Value]]:
    """The path in XGBoost's `train.txt?format=libsvm`, whose indices count from 0."""
    found = re.fullmatch(r"(.+)\?format=libsvm", X) if isinstance(X, str) else None
    if not found or Path(X).exists():
        return X, reading
    return found[1], {"format": "libsvm", "index_base": 0} | reading


def _given(**arguments: Values) -> dict[str, Values]:
    return {name: values for name, values in arguments.items() if values is not None}


def _arrays(arguments: Mapping[str, Values]) -> list[str]:
    """The arguments that are values, and not the name of a column."""
    return [name for name, values in arguments.items() if not isinstance(values, str | None)]


def unpacked(data: Data, arguments: Mapping[str, Value]) -> tuple[Data, dict[str, Value]]:
    """The features to score, and the arguments that are set. A data set supplies its own."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if not isinstance(data, Dataset):
        return data, given
    own = {**data._per_row(), **data._reading, "feature_name": data.feature_name}
    if data._is_base_margin and "offset" not in given:
        own["base_margin"] = own.pop("offset")
    return own.pop("X"), {name: value for name, value in own.items() if value is not None} | given


def queries(qid: Values, sizes: Values) -> Values:
    """Each row's query, from either way of giving them."""
    if sizes is None or isinstance(sizes, str):
        return qid if sizes is None else sizes
    if qid is not None:
        raise ParameterError("give qid or group, not both")
    sizes = np.asarray(sizes)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iuf" or np.any((sizes < 0) | (sizes % 1 != 0)):
        raise DataError("group takes the number of rows in each query; qid takes each row's query")
    if sizes.sum() >= 2**32:
        raise DataError(f"the groups add up to {sizes.sum()} rows; qid takes each row's query")
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes.astype(np.intp))


def features_named(chosen: Value, names: Sequence[str], what: str) -> list[str]:
    """The names of features that are given by name, by position or by a mask."""
    if chosen is None or (isinstance(chosen, str) and chosen in ("auto", "from_dtype")):
        return []
    chosen = [chosen] if isinstance(chosen, str | int) else list(chosen)
    if chosen and all(isinstance(item, bool | np.bool_) for item in chosen):
        if len(chosen) != len(names):
            raise ParameterError(f"{what} has {len(chosen)} marks for {len(names)} features")
        return [name for name, marked in zip(names, chosen, strict=True) if marked]

    def find(item: Value) -> str:
        if isinstance(item, str):
            return item
        if not isinstance(item, int | np.integer) or not 0 <= item < len(names):
            raise ParameterError(f"{what} has {item!r}, but there are {len(names)} features")
        if str(item) in names and names[int(item)] != str(item):
            raise ParameterError(
                f"{what} has {item}, which is one column's position and another's name; "
                "give names as strings"
            )
        return names[int(item)]

    return [find(item) for item in chosen]
