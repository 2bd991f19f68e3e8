"""Cross-validation on Dask's collections."""

from collections.abc import Iterable
from contextlib import closing

from distributed import Client, get_client

from .._callbacks import Callback
from .._dataset import Dataset
from .._keywords import TRAIN, keywords
from .._params import fold_count
from .._run import Run
from .._train import CrossValidation, cross_validate, dataset_and_params
from .._types import Data, Params, Value, Values
from ._cluster import Cluster


@keywords(TRAIN)
def cv(
    params: Params,
    X: Dataset | Data,
    y: Values = None,
    *,
    num_boost_round: int | None = None,
    nfold: int = 5,
    fold_by: Values = None,
    time_by: Values = None,
    early_stopping_rounds: int | None = None,
    callbacks: Iterable[Callback] | None = None,
    client: Client | None = None,
    **data: Value,
) -> CrossValidation:
    """As `tallyboost.cv`, and with its scores, for rows that stay on their workers.

    Whatever has a value per row is the name of a column, or is partitioned as `X` is. `client` is
    by default the current one.
    """
    dataset, params = dataset_and_params(params, X, y, num_boost_round, early_stopping_rounds, data)
    dataset = dataset._folded_by(fold_by=fold_by, time_by=time_by)
    with closing(Cluster(client or get_client(), dataset, {})) as source:
        run = Run(params, dataset, callbacks=callbacks, folds=fold_count(nfold), source=source)
        return cross_validate(run)
