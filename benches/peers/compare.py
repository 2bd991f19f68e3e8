"""Compares training with other libraries. `cargo xtask bench` runs this with a `Plan` in JSON.

Prints Markdown, and saves it beside the raw runs. Fails, after reporting, if an engine did.
"""

import json
import os
import platform
import sys
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import report
from engines import OURS, PEERS, install
from runs import Failure, Outcome, interleave, run_once
from workloads import SYNTHETIC, WORKLOADS, materialize

METHOD = (
    "Times run from arrays in memory to a model, binning included. Each run is a new process, "
    "and the engines take turns. The ratio is an engine's median over Tallyboost's. Added memory "
    "is the peak resident size while training, less the size before."
)


@dataclass(frozen=True)
class Plan:
    """The flags of `cargo xtask bench`, and what it prepared."""

    workloads: list[str]
    engines: list[str]
    threads: int
    repeats: int
    quick: bool
    folder: str
    fit: str
    version: str


def select(kind: str, asked: list[str], known: Collection[str]) -> list[str]:
    """The names asked for, or all of them."""
    for name in asked:
        if name not in known:
            sys.exit(f"there is no {kind} `{name}`: choose from {', '.join(known)}")
    return [name for name in known if name in asked or not asked]


def main(plan: Plan) -> None:
    """Installs, measures and reports."""
    names = select("workload", plan.workloads or SYNTHETIC, WORKLOADS)
    workloads = {name: WORKLOADS[name] for name in names}
    if "TALLYBOOST_DATA" not in os.environ and not set(names) <= set(SYNTHETIC):
        sys.exit("set TALLYBOOST_DATA to the reference data, for the real data sets")
    if plan.quick:
        workloads = {name: workload.reduced() for name, workload in workloads.items()}
    engines = select("engine", plan.engines, [OURS, *PEERS])
    peers = {name: PEERS[name] for name in engines if name != OURS}

    packages = dict.fromkeys(peer.package for peer in peers.values())
    versions = {OURS: plan.version} | {package: install(package) for package in packages}
    commands = {OURS: {"": [plan.fit]}} if OURS in engines else {}
    commands |= {name: peer.commands() for name, peer in peers.items() if versions[peer.package]}
    missing = {name: Failure("not installed") for name in peers if name not in commands}

    results: dict[str, dict[str, Outcome]] = {}
    for name, workload in workloads.items():
        print(name, file=sys.stderr)
        data = materialize(workload, Path(plan.folder, "data"))
        run = partial(run_once, workload, data, plan.threads)
        unable = [name for name, peer in peers.items() if peer.package in workload.unable]
        able = {name: routes for name, routes in commands.items() if name not in unable}
        results[name] = interleave(able, plan.repeats, run) | missing

    versions["Python"] = platform.python_version()
    setting = {
        "Hardware": report.hardware(),
        "Versions": ", ".join(f"{name} {v or 'not installed'}" for name, v in versions.items()),
        "Threads": plan.threads,
        "Repeats": plan.repeats,
    }
    sections = [
        "# Training time" + (" (quick: fewer rows)" if plan.quick else ""),
        "\n".join(f"- {key}: {value}" for key, value in setting.items()),
        METHOD,
        *(report.table(name, workloads[name], results[name]) for name in workloads),
        *([report.summary(results)] if OURS in engines and peers else []),
    ]
    markdown = "\n\n".join(sections) + "\n"
    print(markdown, flush=True)

    saved = Path(plan.folder, "results", time.strftime("%Y%m%d-%H%M%S.json"))
    saved.parent.mkdir(exist_ok=True)
    raw = {"setting": setting, "workloads": workloads, "runs": results}
    saved.write_text(json.dumps(raw, default=asdict, indent=1) + "\n")
    saved.with_suffix(".md").write_text(markdown)
    print(f"raw runs: {saved}", file=sys.stderr)
    if failed := report.failures(results):
        sys.exit(f"no result for {', '.join(failed)}")


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
