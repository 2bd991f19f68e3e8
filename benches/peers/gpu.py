"""Training on a GPU, beside our CPU and each other library that finds one.

`cargo xtask bench --only gpu` runs this with a `Plan` in JSON. A time covers all from an array in
the host's memory to a model, in a new process, and so also opening the device.
"""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from engines import OURS, Peer, install, installed_version
from plan import Plan, select
from report import failures, hardware
from runs import Failure, Outcome, interleave, run_once
from training_report import table, times
from workloads import TALL, WORKLOADS, materialize

ON_GPU = {
    "tall-10m": replace(TALL, rows=10_000_000),
    **{name: WORKLOADS[name] for name in ("tall", "wide", "leafwise")},
}
OUR_GPU = f"{OURS}-gpu"
#: Each with the routes that it may take. The fastest counts.
ENGINES = {
    OUR_GPU: {"": Peer(OURS, {"device": "gpu"})},
    OURS: {"": Peer(OURS)},
    "xgboost": {"cuda": Peer("xgboost", {"device": "cuda"})},
    "lightgbm": {it: Peer("lightgbm", {"device_type": it}) for it in ("cuda", "gpu")},
}
#: Programs that fail unless the library trains on a GPU. XGBoost would only warn.
PROBES = {
    "xgboost": "import xgboost as it; rows = it.DMatrix([[0], [1]], [0, 1]); "
    "assert 'cuda' in it.train({{'device': '{}'}}, rows, 1).save_config()",
    "lightgbm": "import lightgbm as it, numpy; rows = it.Dataset(numpy.eye(99), numpy.arange(99)); "
    "it.train({{'device_type': '{}'}}, rows, 1)",
}


def routes_of(engine: str) -> dict[str, list[str]]:
    """The command of each route that works here."""

    def works(route: str) -> bool:
        probe = [sys.executable, "-c", PROBES[engine].format(route)]
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0

    routes = ENGINES[engine].items()
    return {it: peer.command("worker.py") for it, peer in routes if not it or works(it)}


def section(name: str, outcomes: dict[str, Outcome]) -> str:
    """A workload's median times, over ours on the GPU, and test losses."""
    ran = {engine: runs for engine, runs in outcomes.items() if not isinstance(runs, Failure)}
    seconds = {engine: median(run.seconds for run in runs) for engine, runs in ran.items()}
    ours = seconds.get(OUR_GPU)
    rows = [
        [engine, f"{time:.2f}", times(ours and time / ours), f"{ran[engine][0].loss:.6f}"]
        for engine, time in seconds.items()
    ]
    return f"## {name}\n\n" + table(["Engine", "Seconds", "Over our GPU", "Test loss"], rows)


def main(plan: Plan) -> None:
    """Measures and reports. The CPU gets all its cores."""
    plan = replace(plan, threads=[os.cpu_count() or 1])
    install("xgboost")
    asked = {engine: routes_of(engine) for engine in select("engine", plan.engines, ENGINES)}
    engines = {engine: routes for engine, routes in asked.items() if routes}
    workloads = {
        it: ON_GPU[it].reduced() if plan.quick else ON_GPU[it] for it in plan.choose(ON_GPU)
    }
    results = {}
    for name, workload in workloads.items():
        print(name, file=sys.stderr)
        data = materialize(workload, Path(plan.folder, "data"))
        run = partial(run_once, workload, data, plan.threads[0])
        results[name] = interleave(engines, plan.repeats, run)

    sections = [section(name, outcomes) for name, outcomes in results.items()]
    sections += [
        f"{engine} is absent, or finds no GPU." for engine in asked if engine not in engines
    ]
    peers = [f"{it} {installed_version(it)}" for it in engines if it in PROBES]
    setting = ", ".join([hardware(), f"{OURS} {plan.version}", *peers])
    print(setting, *sections, sep="\n\n", flush=True)
    if failed := failures(results):
        sys.exit(f"no result for {', '.join(failed)}")


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
