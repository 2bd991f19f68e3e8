"""Compares training with other libraries. `cargo xtask bench` runs this with a `Plan` in JSON.

Adds to the saved results, and prints them as Markdown. Fails, after reporting, if an engine did.
"""

import json
import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

import training_report
from engines import OURS, PEERS, TALLYBOOST, install
from plan import Plan, select
from results import Results, setting
from runs import Command, Failure, Outcome, interleave, launch, run_once
from standings import Contest
from worker import Job
from workloads import WORKLOADS, materialize


def routes(engine: str, job: Job) -> Mapping[str, Command] | Failure:
    """An engine's command for a job, under the name of its layout if it has several."""
    if engine == OURS:
        return {"": TALLYBOOST.command("worker.py")}
    peer = PEERS[engine]
    if job.sparse and not peer.reads_sparse:
        return Failure("no sparse input", expected=True)
    if not peer.has_layouts:
        return {"": peer.command("worker.py")}
    with tempfile.TemporaryDirectory() as scratch:
        answer = launch(peer.command("layout.py"), job, Path(scratch), job.threads)
    if isinstance(answer, Failure):
        return answer
    return {answer["layout"]: peer.command("worker.py", {answer["layout"]: True})}


def measure(
    plan: Plan, name: str, threads: int, versions: Mapping[str, str], results: Results
) -> None:
    """Runs the engines on one workload, and saves after each turn."""
    print(f"{name}, threads: {threads}", file=sys.stderr)
    workload = results.workloads[name]
    data = materialize(workload, Path(plan.folder, "data"))
    job = Job.of(workload, data, threads, Path(os.devnull))
    for_fit = Path(plan.folder, "jobs", f"{name}{threads}{'-quick' * plan.quick}.json")
    for_fit.parent.mkdir(exist_ok=True)
    for_fit.write_text(json.dumps(asdict(job), indent=1))

    def record(engine: str, outcome: Outcome) -> None:
        results.record(name, threads, engine, versions[engine], outcome)

    commands = {}
    for engine in versions:
        found = routes(engine, job)
        if isinstance(found, Failure):
            record(engine, found)
        else:
            commands[engine] = found
    run = partial(run_once, workload, data, threads)
    interleave(
        commands,
        plan.repeats,
        run,
        record,
        contenders=lambda: Contest.of(results.outcomes(name, threads)).contenders(),
    )


def main(plan: Plan) -> None:
    """Installs, measures and reports."""
    names, results = plan.choose(WORKLOADS), plan.saved("training", WORKLOADS)
    engines = select("engine", plan.engines, [OURS, *PEERS])
    if not plan.report:
        for package in ("scipy", "pyarrow") if any(WORKLOADS[n].source for n in names) else ():
            install(package)
        versions = {OURS: f"{OURS} {plan.version}"} if OURS in engines else {}
        for engine in filter(PEERS.__contains__, engines):
            package = PEERS[engine].package
            versions[engine] = f"{package} {install(package) or 'not installed'}"
        for name in names:
            for threads in plan.threads:
                measure(plan, name, threads, versions, results)

    results.keep_only(names, plan.threads)
    print(
        setting(results.records.values()), training_report.markdown(results), sep="\n\n", flush=True
    )
    print(f"saved results: {results.path}", file=sys.stderr)
    if not plan.report and (failed := results.failures(engines)):
        sys.exit(f"no result for {', '.join(failed)}")


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
