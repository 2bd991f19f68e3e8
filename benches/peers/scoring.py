"""Compares scoring with other libraries. `cargo xtask bench` runs this with a `Plan` in JSON.

Fails, after reporting, if an engine did, or if its output is not the same as the others'.
"""

import json
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import report
from engines import OURS, install
from onnx_graphs import OPERATORS, write_graphs
from plan import Plan, publish, select
from runs import Command, Failure, Scored, interleave, launch
from scorer import Job
from scoring_models import MODELS, Facts, Long, folder_of
from workloads import Y_TYPE

# Times the largest output, if that is above 1. Most peers sum in float32, and a wrong leaf is
# typically off by 1e-3 or more.
TOLERANCE = 2e-5
MIN_SECONDS = 0.15
# A peer that is this many times slower than another in its first run has no further ones.
BEATEN = 1.5
# pylignum's C compiler takes over a millisecond for each leaf.
MAX_COMPILED_LEAVES = 30_000

METHOD = (
    "Every engine loads the same trees. Times run from a row-major array to an array of results: "
    "float32, or for pylignum the float64 that it prefers. Each run is a new process that loads "
    "the model, makes one untimed call, and reports the mean of its calls over at least "
    f"{MIN_SECONDS} s. The engines take turns. A peer keeps its fastest route, and runs only once "
    f"if another is {BEATEN} times as fast. The ratio is an engine's median over Tallyboost's. "
    f"The difference is from the first output measured, and may be at most {TOLERANCE} of the "
    "largest output, or of 1. `row` makes one call per row on one thread, from Rust and through "
    "the Python package's `Model.predict`. pylignum also tries trees compiled to C, in models of "
    f"up to {MAX_COMPILED_LEAVES:,} leaves. It and ONNX Runtime have no SHAP."
)

# The packages that each needs.
PEERS = {
    "xgboost": ("xgboost",),
    "lightgbm": ("lightgbm",),
    "hessboost": ("hessboost",),
    "pylignum": ("pylignum",),
    "onnxruntime": ("onnxruntime", "onnx"),
}
SCORER = [sys.executable, str(Path(__file__).with_name("scorer.py"))]
Outcomes = dict[str, list[Scored] | Failure]


def routes(peer: str, task: str, folder: Path, facts: Facts) -> list[str]:
    """The ways in which a peer can do a task."""
    match peer, task:
        case "xgboost", "batch":
            return ["inplace_predict", "DMatrix"]
        case "pylignum", "batch":
            compiled = ["compiled"] if facts.leaves <= MAX_COMPILED_LEAVES else []
            return ["xgboost.json", "lightgbm.txt", *compiled]
        case "onnxruntime", "batch":
            return [name for name in OPERATORS if (folder / f"{name}.onnx").exists()]
        case "xgboost" | "lightgbm" | "hessboost", "batch" | "shap":
            return [""]
    return []


def contenders(outcomes: Mapping[str, list[Scored] | Failure]) -> list[str]:
    """Tallyboost, and the peers that may yet be the fastest."""
    seconds = report.median_seconds(outcomes)
    best = min((it for name, it in seconds.items() if not name.startswith(OURS)), default=0)
    return [name for name, it in seconds.items() if name.startswith(OURS) or it < BEATEN * best]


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
        size = job.rows * (job.features + 1 if shap else job.outputs)
        if output.size != size or not np.isfinite(output).all():
            raise ValueError(f"the output is not {size} finite values")
        reference = self.references.setdefault((job.model, shap, job.rows), output)
        difference = float(np.abs(output - reference).max())
        if difference > TOLERANCE * max(1, np.abs(reference).max()):
            raise ValueError(f"the output differs from the first engine's by {difference:.1e}")
        return difference

    def run(self, job: Job, route: str, command: Command) -> Scored | Failure:
        """One run, with its output in a scratch folder."""
        with tempfile.TemporaryDirectory() as scratch:
            job = replace(job, output=str(Path(scratch, "output")))
            try:
                answer = launch(command, job, Path(scratch), job.threads)
                if not isinstance(answer, Failure):
                    if "refused" in answer:
                        return Failure(f"it cannot read the model: {answer['refused']}", True)
                    difference = self.difference(job, np.fromfile(job.output, Y_TYPE))
                    return Scored(answer["seconds"], difference, route)
            except (OSError, ValueError, KeyError) as error:
                answer = Failure(f"{type(error).__name__}: {error}")
        if route:
            self.faults.append(f"The route `{route}` failed: {answer.reason}")
        return answer


def contest(plan: Plan, engines: list[str], job: Job, facts: Facts, referee: Referee) -> Outcomes:
    """One task on one model, for those of the engines that can do it."""
    commands = {OURS: {"": [plan.worker]}} if OURS in engines else {}
    if OURS in engines and job.task == "batch":
        commands[f"{OURS}-avx2"] = {"": ["env", "TALLYBOOST_SIMD=avx2", plan.worker]}
    if OURS in engines and job.task == "row":
        commands[f"{OURS}-python"] = {"": [*SCORER, OURS, ""]}
    for peer in engines:
        if ways := routes(peer, job.task, Path(job.model), facts):
            commands[peer] = {route: [*SCORER, peer, route] for route in ways}
    outcomes: Outcomes = {}
    codes = Path(job.model, "x_codes")

    def run(route: str, command: Command) -> Scored | Failure:
        wants_codes = command[-1] == plan.worker and codes.exists()
        return referee.run(replace(job, x=str(codes)) if wants_codes else job, route, command)

    return interleave(
        commands, plan.repeats, run, outcomes.__setitem__, partial(contenders, outcomes)
    )


def main(plan: Plan) -> None:
    """Installs, trains, measures and reports."""
    models = {name: MODELS[name] for name in plan.choose({n: m.data for n, m in MODELS.items()})}
    engines = select("engine", plan.engines, [OURS, *PEERS])
    versions = {package: install(package) for name in engines for package in PEERS.get(name, ())}
    absent = [name for name in engines if not all(map(versions.get, PEERS.get(name, ())))]
    present = [name for name in engines if name not in absent]

    referee, sections = Referee(), [METHOD]
    results: dict[str, Outcomes] = {}
    sizes: dict[str, int] = {}
    for name, model in models.items():
        folder = folder_of(name, model, Path(plan.folder, "data"), plan.worker)
        facts, x = Facts.read(folder), str(folder / "x")
        if "onnxruntime" in present:
            write_graphs(folder, facts.features, facts.has_missing)
        leaves = facts.leaves / facts.trees
        sections.append(f"`{name}` has {facts.trees} trees of {leaves:.1f} leaves on average.")
        for task, all_rows in model.tasks.items():
            title = f"{name} {task}" if isinstance(model, Long) else name
            rows = all_rows // 10 if plan.quick else all_rows
            print(title, file=sys.stderr)
            job = Job(str(folder), task, x, rows, facts.features, plan.threads[0], MIN_SECONDS, "")
            job = replace(job, outputs=facts.outputs)
            outcomes = contest(plan, present, job, facts, referee)
            outcomes |= dict.fromkeys(absent, Failure("not installed"))
            if outcomes:
                results[title], sizes[title] = outcomes, rows
                sections.append(report.scoring_table(title, rows, facts.trees, outcomes))

    contests = {title: found for title, found in results.items() if found.keys() & PEERS}
    grid = {title: found for title, found in contests.items() if title in models}
    others = {title: found for title, found in contests.items() if title not in grid}
    if OURS in engines:
        sections += [report.summary(part, sizes) for part in (grid, others) if part]
    publish(plan, "Scoring", versions, sections + referee.faults, models, results)
    if referee.faults:
        sys.exit("\n".join(referee.faults))


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
