"""Compares scoring with other libraries. `cargo xtask bench` runs this with a `Plan` in JSON.

Fails, after reporting, if an engine did, or if its output is not the same as the others'.
"""

import json
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
from numpy.typing import NDArray

import report
from engines import OURS, install
from onnx_graphs import OPERATORS, read_trees, write_graphs
from plan import Plan, publish, select
from runs import Command, Failure, Scored, interleave, launch
from scorer import Job
from workloads import Y_TYPE, Workload, materialize

DATA = Workload(500_000, 28, test_rows=200_000)
# Outputs are near 1, and most peers sum in float32. A wrong leaf is typically off by 1e-3 or more.
TOLERANCE = 2e-5
MIN_SECONDS = 0.25

METHOD = (
    "Every engine loads the same trees, with float32 thresholds and leaves. They are trained on "
    "squared error, so that SHAP's weights, Hessians for some and row counts for others, are "
    "equal too. Times run from a row-major float32 array to an array of results. Each run is a "
    "new process that loads the model, makes one untimed call, and reports the mean of its calls "
    f"over at least {MIN_SECONDS} s. The engines take turns. The ratio is an engine's median over "
    "Tallyboost's. The difference is from the first output measured, and may be at most "
    f"{TOLERANCE}. `row` makes one call per row on one thread, from Rust and through the Python "
    "package's `Model.predict`. ONNX Runtime has no SHAP."
)


@dataclass(frozen=True)
class Model:
    """How to train a model, and the number of rows for each task on it."""

    params: dict[str, int]
    rows: dict[str, int]


MODELS = {
    "shallow": Model(
        {"rounds": 100, "max_depth": 6}, {"batch": 200_000, "shap": 3_000, "row": 200_000}
    ),
    "deep": Model({"rounds": 500, "max_leaves": 255}, {"batch": 20_000, "shap": 200}),
}


@dataclass(frozen=True)
class Peer:
    """The packages that an engine needs, and its routes for each task that it can do."""

    packages: tuple[str, ...]
    routes: dict[str, tuple[str, ...]] = field(
        default_factory=lambda: {"batch": ("",), "shap": ("",)}
    )


PEERS = {
    "xgboost": Peer(("xgboost-cpu",), {"batch": ("inplace_predict", "DMatrix"), "shap": ("",)}),
    "lightgbm": Peer(("lightgbm",)),
    "hessboost": Peer(("hessboost",)),
    "onnxruntime": Peer(("onnxruntime", "onnx"), {"batch": tuple(OPERATORS)}),
}


class Referee:
    """Runs workers, and holds each output against the first for the same question."""

    def __init__(self) -> None:
        """Starts with no outputs."""
        self.references: dict[tuple[str, bool, int], NDArray[np.float64]] = {}
        # Kept apart from the outcomes, where a sound route would hide an engine's faulty one.
        self.faults: list[str] = []

    def difference(self, job: Job, output: NDArray[np.float64]) -> float:
        """The largest difference from the reference. Raises if the output is not acceptable."""
        shap = job.task == "shap"
        size = job.rows * (job.features + 1 if shap else 1)
        if output.size != size or not np.isfinite(output).all():
            raise ValueError(f"the output is not {size} finite values")
        reference = self.references.setdefault((job.model, shap, job.rows), output)
        difference = float(np.abs(output - reference).max())
        if difference > TOLERANCE:
            raise ValueError(f"the output differs from the first engine's by {difference:.1e}")
        return difference

    def run(self, job: Job, route: str, command: Command) -> Scored | Failure:
        """One run, with its output in a scratch folder."""
        with tempfile.TemporaryDirectory() as scratch:
            job = replace(job, output=str(Path(scratch, "output")))
            try:
                answer = launch(command, job, Path(scratch), job.threads)
                if not isinstance(answer, Failure):
                    difference = self.difference(job, np.fromfile(job.output, Y_TYPE))
                    return Scored(answer["seconds"], difference, route)
            except (OSError, ValueError, KeyError) as error:
                answer = Failure(f"{type(error).__name__}: {error}")
        if route:
            self.faults.append(f"The route `{route}` failed: {answer.reason}")
        return answer


def train(worker: str, model: Model, data: Path) -> Path:
    """The folder with a model's files, made once beside its data."""
    params = {"objective": "squared"} | {name: str(value) for name, value in model.params.items()}
    folder = data / f"model-{zlib.crc32(json.dumps(params).encode()):08x}"
    if not folder.exists():
        print(f"training {model.params}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            draft, path = Path(scratch, "draft"), Path(scratch, "recipe.json")
            draft.mkdir()
            files = {"x": data / "x_train", "y": data / "y_train", "model": draft}
            recipe = {"features": DATA.features, "params": params, **files}
            path.write_text(json.dumps(recipe, default=str))
            subprocess.run([worker, "train", path], check=True)
            draft.rename(folder)
    return folder


def main(plan: Plan) -> None:
    """Installs, trains, measures and reports."""
    models = {name: MODELS[name] for name in select("model", plan.workloads, MODELS)}
    engines = select("engine", plan.engines, [OURS, *PEERS])
    peers = {name: PEERS[name] for name in engines if name != OURS}
    versions = {package: install(package) for peer in peers.values() for package in peer.packages}
    present = [name for name, peer in peers.items() if all(map(versions.get, peer.packages))]
    data = materialize(DATA.reduced() if plan.quick else DATA, Path(plan.folder, "data"))
    scorer = [sys.executable, str(Path(__file__).with_name("scorer.py"))]

    referee, sections, x = Referee(), [METHOD], str(data / "x_test")
    results: dict[str, dict[str, list[Scored] | Failure]] = {}
    sizes: dict[str, int] = {}
    for name, model in models.items():
        folder = train(plan.worker, model, data)
        trees = read_trees(folder)
        if "onnxruntime" in present:
            write_graphs(folder, trees, DATA.features)
        leaves = mean(tree["left_children"].count(-1) for tree in trees)
        sections.append(
            f"The {name} model has {len(trees)} trees of {leaves:.1f} leaves on average."
        )
        for task, all_rows in model.rows.items():
            title, rows = f"{name} {task}", all_rows // 10 if plan.quick else all_rows
            print(title, file=sys.stderr)
            able = {peer: peers[peer].routes[task] for peer in peers if task in peers[peer].routes}
            commands = {OURS: {"": [plan.worker]}} if OURS in engines else {}
            if OURS in engines and task == "row":
                commands[f"{OURS}-python"] = {"": [*scorer, OURS, ""]}
            for peer in filter(able.__contains__, present):
                commands[peer] = {route: [*scorer, peer, route] for route in able[peer]}
            job = Job(str(folder), task, x, rows, DATA.features, plan.threads[0], MIN_SECONDS, "")
            outcomes = interleave(commands, plan.repeats, partial(referee.run, job))
            outcomes |= {peer: Failure("not installed") for peer in able if peer not in present}
            if outcomes:
                results[title], sizes[title] = outcomes, rows
                sections.append(report.scoring_table(title, rows, len(trees), outcomes))

    if OURS in engines and peers:
        contests = {title: found for title, found in results.items() if found.keys() & peers}
        sections.append(report.summary(contests, sizes))
    publish(plan, "Scoring", versions, sections + referee.faults, models, results)
    if referee.faults:
        sys.exit("\n".join(referee.faults))


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
