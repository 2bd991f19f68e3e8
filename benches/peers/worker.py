"""Trains one peer once: `worker.py PACKAGE OPTIONS JOB.json`.

Tallyboost's worker, `fit JOB.json`, keeps the same contract. It reads the `Job`, times
everything from arrays in memory to a model, writes the test predictions (probabilities for a
classifier) and prints one line: `{"seconds": ..., "peak_bytes": ... or null}`.

OPTIONS is a JSON object of the peer's own parameters, on top of the matched ones.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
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

    def choose(self, *, squared: str, logistic: str, softmax: str) -> str:
        """A peer's name for the objective."""
        return {"squared": squared, "logistic": logistic, "softmax": softmax}[self.objective]

    def class_count(self, name: str) -> Options:
        """The number of classes as a parameter, which peers accept only for softmax."""
        return {name: self.classes} if self.objective == "softmax" else {}


def xgboost_params(job: Job) -> Options:
    """The matched settings by XGBoost's names, which hessboost shares."""
    return {
        "objective": job.choose(
            squared="reg:squarederror", logistic="binary:logistic", softmax="multi:softprob"
        ),
        "tree_method": "hist",
        "grow_policy": "depthwise",
        "eta": job.params.learning_rate,
        "max_depth": job.params.max_depth,
        "lambda": job.params.reg_lambda,
        "min_child_weight": job.params.min_child_weight,
        "max_bin": job.params.max_bin,
        "nthread": job.threads,
    } | job.class_count("num_class")


def fit_xgboost(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """A QuantileDMatrix bins straight from the array, where a DMatrix would copy it first."""
    data = peer.QuantileDMatrix(x, y, max_bin=job.params.max_bin, nthread=job.threads)
    model = peer.train(xgboost_params(job) | options, data, job.params.rounds)
    predict: Predict = model.inplace_predict
    return predict


def fit_hessboost(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """`copy=False` borrows the read-only array. A sparse matrix can only be copied."""
    data = peer.DMatrix(x, y, copy=job.sparse)
    predict: Predict = peer.train(xgboost_params(job) | options, data, job.params.rounds).predict
    return predict


def fit_lightgbm(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """With as many leaves as the depth allows, leaf-wise growth gives the depth-wise tree."""
    params = {
        "objective": job.choose(squared="regression", logistic="binary", softmax="multiclass"),
        "learning_rate": job.params.learning_rate,
        "max_depth": job.params.max_depth,
        "num_leaves": 2**job.params.max_depth,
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
    params |= options
    data = peer.Dataset(x, y, params=params)
    # Unless it keeps its booster, `train` ends by writing the model as text and parsing it.
    model = peer.train(params, data, job.params.rounds, keep_training_booster=True)
    predict: Predict = model.predict
    return predict


def fit_bonsai(peer: ModuleType, job: Job, options: Options, x: Array, y: Array) -> Predict:
    """One call bins and trains."""
    params = {
        "dispatch.objective_name": job.choose(squared="mse", logistic="logloss", softmax="softmax"),
        "dispatch.grower_name": "depthwise",
        "booster.n_iters": job.params.rounds,
        "booster.learning_rate": job.params.learning_rate,
        "tree.max_depth": job.params.max_depth,
        "tree.max_leaves": 2**job.params.max_depth,
        "tree.lambda_l2": job.params.reg_lambda,
        "tree.min_child_hess": job.params.min_child_weight,
        "tree.min_data_in_leaf": 0,
        "bin_mapper.max_bin": job.params.max_bin,
        "parallel.n_threads": job.threads,
    } | job.class_count("objective.n_classes")
    model = peer.train(params | options, x, y)
    predict: Predict = model.predict if job.objective == "squared" else model.predict_proba
    return predict


# By package name: the module to import, and how to train with it.
PEERS = {
    "xgboost-cpu": ("xgboost", fit_xgboost),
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


def main(package: str, options_json: str, job_path: str) -> None:
    """Importing, loading and predicting stay outside the measurement."""
    fields: dict[str, Any] = json.loads(Path(job_path).read_bytes())
    job = Job(params=Params(**fields.pop("params")), **fields)
    module, fit = PEERS[package]
    peer, options = importlib.import_module(module), json.loads(options_json)
    x = read_rows(job.x_train, job)
    y = np.fromfile(job.y_train, Y_TYPE).astype(np.float32)  # Every peer keeps labels as f32.

    before = reset_peak()
    start = time.perf_counter()
    predict = fit(peer, job, options, x, y)
    seconds = time.perf_counter() - start
    peak_bytes = None if before is None else peak_resident_bytes() - before

    np.asarray(predict(read_rows(job.x_test, job)), Y_TYPE).tofile(job.predictions)
    print(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
