"""Training results on disk. A run replaces what it measures and keeps the rest."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import report
from runs import Failure, Outcome, Run
from workloads import Workload


@dataclass(frozen=True)
class Record:
    """An outcome, and what it came from."""

    outcome: Outcome
    version: str
    hardware: str


class Results:
    """Records by workload, thread count and engine."""

    def __init__(self, path: Path, workloads: Mapping[str, Workload]) -> None:
        """Reads the file if there is one, less the records of workloads that have changed."""
        self.path, self.workloads = path, workloads
        self.records: dict[tuple[str, int, str], Record] = {}
        for entry in json.loads(path.read_bytes()) if path.exists() else []:
            name, runs = entry["workload"], entry["outcome"]
            if name in workloads and entry["definition"] == asdict(workloads[name]):
                outcome = Failure(**runs) if isinstance(runs, dict) else [Run(**r) for r in runs]
                record = Record(outcome, entry["version"], entry["hardware"])
                self.records[name, entry["threads"], entry["engine"]] = record

    def record(self, name: str, threads: int, engine: str, version: str, outcome: Outcome) -> None:
        """Saves at once, so that an interrupted benchmark loses only the run in progress."""
        self.records[name, threads, engine] = Record(outcome, version, report.hardware())
        entries = [
            dict(zip(("workload", "threads", "engine"), key, strict=True))
            | asdict(record)
            | {"definition": asdict(self.workloads[key[0]])}
            for key, record in self.records.items()
        ]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(entries, indent=1) + "\n")
        draft.replace(self.path)

    def keep_only(self, names: Collection[str], threads: Collection[int]) -> None:
        """Narrows what is reported. The file stays as it is."""
        self.records = {k: v for k, v in self.records.items() if k[0] in names and k[1] in threads}

    def outcomes(self, name: str, threads: int) -> dict[str, Outcome]:
        """By engine."""
        return {k[2]: v.outcome for k, v in self.records.items() if k[:2] == (name, threads)}

    def failures(self, engines: Collection[str]) -> list[str]:
        """Where one of these engines should have a result and has none."""
        return [
            f"{engine} on {name} with threads={threads} ({record.outcome.reason})"
            for (name, threads, engine), record in self.records.items()
            if engine in engines
            and isinstance(record.outcome, Failure)
            and not record.outcome.expected
        ]


def setting(records: Collection[Record]) -> str:
    """Every machine and version behind the records."""
    if not records:
        return "Nothing has been measured."
    machines = dict.fromkeys(record.hardware for record in records)
    versions = dict.fromkeys(record.version for record in records)
    return f"Measured on {'; '.join(machines)},\nwith {', '.join(versions)}."
