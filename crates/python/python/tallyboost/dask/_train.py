"""Training and cross-validation on Dask's collections."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from distributed import Client, get_client

from .._callbacks import Callback
from .._cv import cross_validate, listed_folds
from .._dataset import Dataset
from .._keywords import TRAIN, keywords
from .._model import Model
from .._native import native_arguments
from .._params import fold_count
from .._run import Run
from .._train import (
    CrossValidation,
    dataset_and_params,
    starting_model,
    validation_sets,
)
from .._types import Data, FilePath, Params, Value, Values
from ._cluster import Cluster


@keywords(TRAIN)
@native_arguments
def train(
    params: Params,
    X: Dataset | Data,
    y: Values = None,
    *,
    num_boost_round: int | None = None,
    valid_sets: Iterable[Dataset | tuple[Data, Values]] | None = None,
    valid_names: Sequence[str] | None = None,
    fold_by: Values = None,
    time_by: Values = None,
    early_stopping_rounds: int | None = None,
    callbacks: Iterable[Callback] | None = None,
    init_model: Model | FilePath | None = None,
    client: Client | None = None,
    **data: Value,
) -> Model:
    """As `tallyboost.train`, and with its model, for rows that stay on their workers.

    Whatever has a value per row is the name of a column, or is partitioned as `X` is. `client` is
    by default the current one.
    """
    data |= {"fold_by": fold_by, "time_by": time_by}
    dataset, params = dataset_and_params(params, X, y, num_boost_round, early_stopping_rounds, data)
    validation, start = validation_sets(valid_sets, valid_names), starting_model(init_model)
    with closing(Cluster(client or get_client(), dataset, validation)) as source:
        run = Run(
            params, dataset, validation=validation, callbacks=callbacks, start=start, source=source
        )
        return run.train()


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
    client: Client | None = None,
    **data: Value,
) -> CrossValidation:
    """As `tallyboost.cv`, and with its scores, for rows that stay on their workers.

    Whatever has a value per row is the name of a column, or is partitioned as `X` is. `client` is
    by default the current one.
    """
    data |= {"fold_by": fold_by, "time_by": time_by}
    dataset, params = dataset_and_params(params, X, y, num_boost_round, early_stopping_rounds, data)
    listed = listed_folds(folds)
    with closing(Cluster(client or get_client(), dataset, {})) as source:
        run = Run(params, dataset, callbacks=callbacks, folds=fold_count(nfold), source=source)
        return cross_validate(run, listed, predictions)
