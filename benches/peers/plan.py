"""What the parts of the comparison share: their flags, and how they publish results."""

import json
import os
import platform
import sys
import time
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import report
from engines import OURS
from results import Results
from workloads import Workload


@dataclass(frozen=True)
class Plan:
    """The flags of `cargo xtask bench`, and what it prepared."""

    workloads: list[str]
    engines: list[str]
    threads: list[int]
    repeats: int
    quick: bool
    # Whether to report the saved results without measuring.
    report: bool
    folder: str
    # Tallyboost's program for scoring.
    worker: str
    version: str

    def choose(self, workloads: Mapping[str, Workload]) -> list[str]:
        """The workloads asked for, or all for which there is data."""
        names = select("workload", self.workloads, workloads)
        synthetic = [name for name in names if not workloads[name].source]
        if self.report or "TALLYBOOST_DATA" in os.environ or names == synthetic:
            return names
        advice = "set TALLYBOOST_DATA to the reference data, for the real data sets"
        if self.workloads:
            sys.exit(advice)
        print(f"only the synthetic workloads run: {advice}", file=sys.stderr)
        return synthetic

    def saved(self, part: str, workloads: Mapping[str, Workload]) -> Results:
        """A part's results so far. Quick runs have their own, of reduced workloads."""
        if self.quick:
            part, workloads = f"{part}-quick", {n: w.reduced() for n, w in workloads.items()}
        return Results(Path(self.folder, "results", f"{part}.json"), workloads)


def select(kind: str, asked: list[str], known: Collection[str]) -> list[str]:
    """The names asked for, or all of them."""
    for name in asked:
        if name not in known:
            sys.exit(f"there is no {kind} `{name}`: choose from {', '.join(known)}")
    return [name for name in known if name in asked or not asked]


def publish(
    plan: Plan,
    part: str,
    versions: Mapping[str, str | None],
    sections: list[str],
    workloads: Mapping[str, object],
    results: Mapping[str, report.Outcomes],
) -> None:
    """Prints Markdown, and saves it beside the raw runs. Then fails, if an engine did."""
    versions = {OURS: plan.version, **versions, "Python": platform.python_version()}
    setting = {
        "Hardware": report.hardware(),
        "Versions": ", ".join(f"{name} {v or 'not installed'}" for name, v in versions.items()),
        "Threads": plan.threads[0],
        "Repeats": plan.repeats,
    }
    title = f"# {part} time" + (" (quick: fewer rows)" if plan.quick else "")
    facts = "\n".join(f"- {key}: {value}" for key, value in setting.items())
    markdown = "\n\n".join([title, facts, *sections]) + "\n"
    print(markdown, flush=True)

    saved = Path(plan.folder, "results", time.strftime(f"%Y%m%d-%H%M%S-{part.lower()}.json"))
    saved.parent.mkdir(parents=True, exist_ok=True)
    raw = {"setting": setting, "workloads": workloads, "runs": results}
    saved.write_text(json.dumps(raw, default=asdict, indent=1) + "\n")
    saved.with_suffix(".md").write_text(markdown)
    print(f"raw runs: {saved}", file=sys.stderr)
    if failed := report.failures(results):
        sys.exit(f"no result for {', '.join(failed)}")
