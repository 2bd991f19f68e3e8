"""What other libraries call the arguments of our functions. Rust has their names for parameters."""

from collections.abc import Mapping

from ._errors import ParameterError
from ._types import Value

#: Stands for the arguments that change nothing here.
IDLE = ""


def _table(**spellings: str) -> dict[str, str]:
    """From each of our names to theirs between spaces, to the other way round."""
    ours = {IDLE if name == "idle" else name: theirs for name, theirs in spellings.items()}
    return {spelling: name for name, theirs in ours.items() for spelling in theirs.split()}


DATASET = _table(
    X="data",
    offset="init_score baseline",
    qid="group_id",
    feature_name="feature_names",
    categorical_feature="cat_features",
    reference="ref",
    idle="free_raw_data enable_categorical nthread thread_count silent",
)
TRAIN = _table(
    X="dtrain train_set pool",
    init_model="xgb_model",
    obj="fobj",
    feval="custom_metric",
    fold_by="groups",
    nfold="fold_count",
    idle="keep_training_booster as_pandas show_stdv",
)
FIT = _table(
    offset="base_margin init_score baseline",
    qid="group_id",
    eval_offset="base_margin_eval_set eval_init_score",
    eval_sample_weight="sample_weight_eval_set",
    init_model="xgb_model",
    categorical_feature="cat_features",
    verbose="verbose_eval",
    idle="plot",
)
PREDICT = _table(
    margin="raw_score output_margin",
    rounds="num_iteration",
    leaves="pred_leaf",
    contributions="pred_contrib pred_contribs",
    threads="n_jobs num_threads thread_count",
    idle="validate_features",
)
EARLY_STOPPING = _table(stopping_rounds="rounds", idle="save_best")
LOAD = _table(path="model_file")


def respelled(table: Mapping[str, str], arguments: Mapping[str, Value]) -> dict[str, Value]:
    """The arguments that are set, under our names."""
    own: dict[str, Value] = {}
    for spelling, value in arguments.items():
        name = table.get(spelling, spelling)
        if name in own and value is not None:
            other = next(it for it in arguments if it != spelling and table.get(it, it) == name)
            raise ParameterError(f"{other} and {spelling} are one argument; give only one")
        if name != IDLE and value is not None:
            own[name] = value
    return own
