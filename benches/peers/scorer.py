"""Times scoring from Python once: `scorer.py ENGINE ROUTE JOB.json`.

Tallyboost's worker, `score JOB.json`, keeps the same contract. It loads the model and the rows,
makes one call to warm up, repeats the call until `min_seconds` have passed, writes the last output
and prints one line with the mean time of a call: `{"seconds": ...}`. If a peer cannot read the
model, the line is `{"refused": "why"}`.
"""

import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from worker import Array, Predict
from workloads import X_TYPE, Y_TYPE


@dataclass(frozen=True)
class Job:
    """One run on the first `rows` of x, which is row-major f32. The output is row-major f64."""

    # A folder of `scoring_models.py`, with `OPERATOR.onnx` for the operators that can hold it.
    model: str
    # `batch`, `shap` (with the bias last), or for Tallyboost `row`: a call for each row.
    task: str
    x: str
    rows: int
    features: int
    threads: int
    min_seconds: float
    output: str
    # The predictions for a row.
    outputs: int = 1


def load_tallyboost(job: Job, _route: str) -> Predict:
    """For the task `row`: a call for each matrix of one row, slicing included."""
    predict = import_module("tallyboost").load(Path(job.model, "xgboost.json")).predict
    return lambda x: [predict(x[row : row + 1]) for row in range(len(x))]


def load_xgboost(job: Job, route: str) -> Predict:
    """A DMatrix is made in each call: it is part of the cost, and a kept one caches results."""
    peer = import_module("xgboost")
    model = peer.Booster({"nthread": job.threads}, model_file=Path(job.model, "xgboost.json"))
    if route == "inplace_predict":
        return lambda x: model.inplace_predict(x, validate_features=False)
    return lambda x: model.predict(
        peer.DMatrix(x, nthread=job.threads),
        pred_contribs=job.task == "shap",
        validate_features=False,
    )


def load_lightgbm(job: Job, _route: str) -> Predict:
    """`predict` reads a contiguous float32 array in place."""
    model = import_module("lightgbm").Booster(model_file=Path(job.model, "lightgbm.txt"))
    return lambda x: model.predict(x, pred_contrib=job.task == "shap", num_threads=job.threads)


def load_hessboost(job: Job, _route: str) -> Predict:
    """`predict` reads an array in place, on as many threads as RAYON_NUM_THREADS says."""
    file = Path(job.model, "xgboost.json").read_bytes()
    # XGBoost reads a base score with or without brackets, and hessboost only with them.
    file = re.sub(rb'"base_score":"([^"[]+)"', rb'"base_score":"[\1]"', file, count=1)
    # It refuses thresholds past float32. For finite rows, the largest float32 does the same.
    file = file.replace(b"1E39", b"3.4028235E38")
    model = import_module("hessboost").Booster(file)
    return lambda x: model.predict(x, pred_contribs=job.task == "shap", validate_features=False)


def load_pylignum(job: Job, route: str) -> Predict:
    """The route is a file, or `compiled`: the first file that allows it, once, to C."""
    load = import_module("lignum").load
    for file in ("xgboost.json", "lightgbm.txt") if route == "compiled" else (route,):
        model, library = load(str(Path(job.model, file))), Path(job.model, f"{file}.so")
        if model.uses_binned:
            break
    if route == "compiled" and library.exists():
        model.load_compiled(library)
    elif route == "compiled":
        with tempfile.TemporaryDirectory() as scratch:
            model.compile(work_dir=scratch, library=library)
    return lambda x: model.predict(x, n_jobs=job.threads)


def load_onnxruntime(job: Job, route: str) -> Predict:
    """The defaults are the fast ones: every graph optimisation, and threads that spin."""
    peer = import_module("onnxruntime")
    options = peer.SessionOptions()
    options.intra_op_num_threads = job.threads
    path = Path(job.model, f"{route}.onnx")
    session = peer.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda x: session.run(None, {"input": x})[0]


LOADERS: dict[str, Callable[[Job, str], Predict]] = {
    "tallyboost": load_tallyboost,
    "xgboost": load_xgboost,
    "lightgbm": load_lightgbm,
    "hessboost": load_hessboost,
    "pylignum": load_pylignum,
    "onnxruntime": load_onnxruntime,
}


def measure(predict: Predict, x: Array, min_seconds: float) -> tuple[float, ArrayLike]:
    """The mean time of the calls after the first, and the last one's output."""
    output = predict(x)
    start, calls = time.perf_counter(), 0
    while calls == 0 or time.perf_counter() - start < min_seconds:
        output = predict(x)
        calls += 1
    return (time.perf_counter() - start) / calls, output


def main(engine: str, route: str, job_path: str) -> None:
    """Importing and loading stay outside the measurement."""
    job = Job(**json.loads(Path(job_path).read_bytes()))
    x = np.fromfile(job.x, X_TYPE, job.rows * job.features).reshape(job.rows, job.features)
    # pylignum would otherwise convert the rows in every call.
    x = x.astype(np.float64) if engine == "pylignum" else x
    x.setflags(write=False)
    try:
        predict = LOADERS[engine](job, route)
    except (ValueError, RuntimeError) as error:
        if engine == "tallyboost":
            raise
        print(json.dumps({"refused": str(error).partition("\n")[0]}))
        return
    seconds, output = measure(predict, x, job.min_seconds)
    np.asarray(output, Y_TYPE).tofile(job.output)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    # Peers do without these, and importing them would take longer than a run.
    sys.modules.update(dict.fromkeys(["dask", "matplotlib", "pandas", "sklearn"]))  # type: ignore[arg-type]
    main(*sys.argv[1:])
