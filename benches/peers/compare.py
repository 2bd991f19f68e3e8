"""Compares training with other libraries. `cargo xtask bench` runs this with a `Plan` in JSON.

Prints Markdown, and saves it beside the raw runs. Fails, after reporting, if an engine did.
"""

import json
import os
import sys
from functools import partial
from pathlib import Path

import report
from engines import OURS, PEERS, install
from plan import Plan, publish, select
from runs import Failure, Outcome, interleave, run_once
from workloads import SYNTHETIC, WORKLOADS, materialize

METHOD = (
    "Times run from arrays in memory to a model, binning included. Each run is a new process, "
    "and the engines take turns. The ratio is an engine's median over Tallyboost's. Added memory "
    "is the peak resident size while training, less the size before."
)


def main(plan: Plan) -> None:
    """Installs, measures and reports."""
    names = select("workload", plan.workloads or list(SYNTHETIC)[:3], WORKLOADS)
    workloads = {name: WORKLOADS[name] for name in names}
    if "TALLYBOOST_DATA" not in os.environ and not set(names) <= set(SYNTHETIC):
        sys.exit("set TALLYBOOST_DATA to the reference data, for the real data sets")
    if plan.quick:
        workloads = {name: workload.reduced() for name, workload in workloads.items()}
    engines = select("engine", plan.engines, [OURS, *PEERS])
    peers = {name: PEERS[name] for name in engines if name != OURS}

    packages = dict.fromkeys(peer.package for peer in peers.values())
    versions = {package: install(package) for package in packages}
    commands = {OURS: {"": [plan.worker]}} if OURS in engines else {}
    commands |= {name: peer.commands() for name, peer in peers.items() if versions[peer.package]}
    missing = {name: Failure("not installed") for name in peers if name not in commands}

    results: dict[str, dict[str, Outcome]] = {}
    for name, workload in workloads.items():
        print(name, file=sys.stderr)
        data = materialize(workload, Path(plan.folder, "data"))
        run = partial(run_once, workload, data, plan.threads)
        unable = ["bonsai"] if workload.sparse else []
        able = {name: routes for name, routes in commands.items() if name not in unable}
        results[name] = interleave(able, plan.repeats, run) | missing

    sections = [
        METHOD,
        *(report.table(name, workloads[name], results[name]) for name in workloads),
        *([report.summary(results)] if OURS in engines and peers else []),
    ]
    publish(plan, "Training", versions, sections, workloads, results)


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
