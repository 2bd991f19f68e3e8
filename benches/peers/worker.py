"""Trains one engine once: `worker.py PACKAGE OPTIONS JOB.json`.

It reads the `Job`, times everything from arrays in memory to a model, writes the test predictions
(probabilities for a classifier) and prints one line: `{"seconds": ..., "peak_bytes": ... or null}`.

OPTIONS is a JSON object of the peer's own parameters, on top of the matched ones.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workloads import INDEX_TYPE, OFFSET_TYPE, X_TYPE, Y_TYPE, Params, Workload, categorical_columns

# A SciPy CSR matrix passes for one too.
Array = NDArray[np.float32]
Options = dict[str, object]
Predict = Callable[[Array], ArrayLike]


@dataclass(frozen=True)
class Job:
    """One run. The paths name raw little-endian files: x is row-major f32, the others f64."""

    x_train: str
    y_train: str
    x_test: str
    y_test: str
    predictions: str
    features: int
    # If set, an x file holds CSR values, and has `.indices` (i32) and `.offsets` (i64) beside it.
    sparse: bool
    # The numbers of the columns that hold category codes.
    categorical: list[int]
    objective: str
    classes: int
    threads: int
    params: Params

    @classmethod
    def of(cls, workload: Workload, data: Path, threads: int, predictions: Path) -> "Job":
        """The job for a workload whose files are in `data`."""
        return cls(
            x_train=str(data / "x_train"),
            y_train=str(data / "y_train"),
            x_test=str(data / "x_test"),
            y_test=str(data / "y_test"),
            predictions=str(predictions),
            features=workload.features,
            sparse=workload.sparse,
            categorical=categorical_columns(data),
            objective=workload.objective,
            classes=workload.classes,
            threads=threads,
            params=workload.params,
        )

    @classmethod
    def read(cls, path: str) -> "Job":
        """The job in a JSON file."""
        fields: dict[str, Any] = json.loads(Path(path).read_bytes())
        return cls(params=Params(**fields.pop("params")), **fields)

    def feature_types(self) -> list[str] | None:
        """Which columns are categorical, as XGBoost and hessboost are told."""
        kinds = ("c" if n in self.categorical else "q" for n in range(self.features))
        return list(kinds) if self.categorical else None

    def params_for(self, softmax_damping: float) -> Params:
        """The settings for a peer whose softmax Hessian is `softmax_damping * p * (1 - p)`.

        Ours and LightGBM's have the factor K / (K - 1). Scaling the rate, the penalty and the
        least Hessian along with it gives the same trees, and so a comparable loss.
        """
        if self.objective != "softmax":
            return self.params
        scale = softmax_damping * (self.classes - 1) / self.classes
        return replace(
            self.params,
            learning_rate=self.params.learning_rate * scale,
            reg_lambda=self.params.reg_lambda * scale,
            min_child_weight=self.params.min_child_weight * scale,
        )

    def choose(self, *, squared: str, logistic: str, softmax: str) -> str:
        """A peer's name for the objective."""
        return {"squared": squared, "logistic": logistic, "softmax": softmax}[self.objective]

    def class_count(self, name: str) -> Options:
        """The number of classes as a parameter, which peers accept only for softmax."""
        return {name: self.classes} if self.objective == "softmax" else {}


def fit_tallyboost(ours: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """One call bins and trains."""
    params = {"preset": "plain", "objective": job.objective, "threads": job.threads}
    params |= asdict(job.params) | options
    predict: Predict = ours.train(params, x, y, categorical_feature=job.categorical).predict
    return predict


def xgboost_params(job: Job) -> Options:
    """The matched settings by XGBoost's names, which hessboost shares."""
    matched = job.params_for(softmax_damping=2)
    return {
        "objective": job.choose(
            squared="reg:squarederror", logistic="binary:logistic", softmax="multi:softprob"
        ),
        "tree_method": "hist",
        "grow_policy": matched.grow_policy,
        "eta": matched.learning_rate,
        "max_depth": matched.max_depth,
        "max_leaves": matched.max_leaves,
        "subsample": matched.subsample,
        "colsample_bytree": matched.colsample_bytree,
        "lambda": matched.reg_lambda,
        "min_child_weight": matched.min_child_weight,
        "max_bin": matched.max_bin,
        "nthread": job.threads,
    } | job.class_count("num_class")


def fit_xgboost(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """A QuantileDMatrix bins straight from the array, where a DMatrix would copy it first."""
    data = peer.QuantileDMatrix(
        x, y, max_bin=job.params.max_bin, nthread=job.threads, feature_types=job.feature_types()
    )
    params = xgboost_params(job) | {"max_cat_threshold": job.params.max_cat_threshold}
    model = peer.train(params | options, data, job.params.rounds)
    predict: Predict = model.inplace_predict
    return predict


def fit_hessboost(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """`copy=False` borrows the read-only array. A sparse matrix can only be copied.

    `max_cat_threshold` is fixed at 64.
    """
    data = peer.DMatrix(x, y, copy=job.sparse, feature_types=job.feature_types())
    predict: Predict = peer.train(xgboost_params(job) | options, data, job.params.rounds).predict
    return predict


def lightgbm_params(job: Job) -> Options:
    """With as many leaves as the depth allows, leaf-wise growth gives the depth-wise tree."""
    return {
        "objective": job.choose(squared="regression", logistic="binary", softmax="multiclass"),
        "learning_rate": job.params.learning_rate,
        "max_depth": job.params.max_depth,
        "num_leaves": job.params.leaves(),
        "bagging_fraction": job.params.subsample,
        # The fraction has no effect unless this says how often to draw.
        "bagging_freq": int(job.params.subsample < 1),
        "feature_fraction": job.params.colsample_bytree,
        "max_cat_threshold": job.params.max_cat_threshold,
        "lambda_l2": job.params.reg_lambda,
        "min_sum_hessian_in_leaf": job.params.min_child_weight,
        "min_data_in_leaf": 0,
        "min_data_in_bin": 1,
        # 255 is the most that LightGBM keeps in a byte.
        "max_bin": job.params.max_bin - 1,
        "num_threads": job.threads,
        "metric": "none",
        "verbosity": -1,
    } | job.class_count("num_class")


def fit_lightgbm(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """The options name the layout."""
    params = lightgbm_params(job) | options
    data = peer.Dataset(x, y, params=params, categorical_feature=job.categorical)
    # Unless it keeps its booster, `train` ends by writing the model as text and parsing it.
    model = peer.train(params, data, job.params.rounds, keep_training_booster=True)
    predict: Predict = model.predict
    return predict


def fit_bonsai(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """One call bins and trains. It has no categorical splits, so codes are numbers."""
    matched = job.params_for(softmax_damping=1)
    params = {
        "dispatch.objective_name": job.choose(squared="mse", logistic="logloss", softmax="softmax"),
        "dispatch.grower_name": matched.grow_policy.replace("lossguide", "leafwise"),
        # The fraction has no effect with the default sampler.
        "dispatch.sampler_name": "bernoulli" if matched.subsample < 1 else "all_rows",
        "sampler.subsample": matched.subsample,
        "tree.feature_fraction": matched.colsample_bytree,
        "booster.n_iters": matched.rounds,
        "booster.learning_rate": matched.learning_rate,
        # Its own translation of "no limit".
        "tree.max_depth": matched.max_depth or 255,
        "tree.max_leaves": matched.leaves(),
        "tree.lambda_l2": matched.reg_lambda,
        "tree.min_child_hess": matched.min_child_weight,
        "tree.min_data_in_leaf": 0,
        "bin_mapper.max_bin": matched.max_bin,
        "parallel.n_threads": job.threads,
    } | job.class_count("objective.n_classes")
    model = peer.train(params | options, x, y)
    predict: Predict = model.predict if job.objective == "squared" else model.predict_proba
    return predict


# By package name: the module to import, and how to train with it.
ENGINES = {
    "tallyboost": ("tallyboost", fit_tallyboost),
    "xgboost": ("xgboost", fit_xgboost),
    "lightgbm": ("lightgbm", fit_lightgbm),
    "hessboost": ("hessboost", fit_hessboost),
    "bonsai-gbt": ("bonsai", fit_bonsai),
}


def peak_resident_bytes() -> int:
    """The most memory that this Linux process has held since the mark was reset."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def reset_peak() -> int | None:
    """Lowers the peak to the present resident size and returns it, if the system can."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return peak_resident_bytes()


def read_rows(path: str, job: Job) -> Array:
    """A read-only matrix, wholly in memory."""
    values: Array = np.fromfile(path, X_TYPE)
    if job.sparse:
        indices = np.fromfile(f"{path}.indices", INDEX_TYPE)
        offsets = np.fromfile(f"{path}.offsets", OFFSET_TYPE)
        shape = (offsets.size - 1, job.features)
        csr = importlib.import_module("scipy.sparse").csr_matrix
        matrix: Array = csr((values, indices, offsets), shape=shape)
        return matrix
    values.setflags(write=False)
    return values.reshape(-1, job.features)


def read_training_data(job: Job) -> tuple[Array, Array]:
    """The rows, and the labels as f32, which is how every peer keeps them."""
    return read_rows(job.x_train, job), np.fromfile(job.y_train, Y_TYPE).astype(np.float32)


def main(package: str, options_json: str, job_path: str) -> None:
    """Importing, loading and predicting stay outside the measurement."""
    job = Job.read(job_path)
    module, fit = ENGINES[package]
    peer, options = importlib.import_module(module), json.loads(options_json)
    x, y = read_training_data(job)

    before = reset_peak()
    start = time.perf_counter()
    predict = fit(peer, job, options, x, y)
    seconds = time.perf_counter() - start
    peak_bytes = None if before is None else peak_resident_bytes() - before

    np.asarray(predict(read_rows(job.x_test, job)), Y_TYPE).tofile(job.predictions)
    print(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
