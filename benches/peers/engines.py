"""Who is compared: the table of engines, and installing them."""

import importlib.metadata
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

OURS = "tallyboost"


@dataclass(frozen=True)
class Peer:
    """A package on PyPI, and the parameters of its own that it is run with."""

    package: str
    options: dict[str, object] = field(default_factory=dict)
    # Flags that give the same model at different speeds. The fastest is found per workload.
    routes: tuple[str, ...] = ()

    def commands(self) -> dict[str, list[str]]:
        """The worker's command line, less the job, by route."""
        worker = [sys.executable, str(Path(__file__).with_name("worker.py")), self.package]
        routes = {route: self.options | {route: True} for route in self.routes}
        return {
            route: [*worker, json.dumps(options)]
            for route, options in (routes or {"": self.options}).items()
        }


QUANTIZED: dict[str, object] = {"use_quantized_grad": True}
# Left to choose, LightGBM builds both layouts and times them, at a cost in time and memory.
LAYOUTS = ("force_col_wise", "force_row_wise")

# XGBoost and bonsai have no parameter that quantises gradients.
PEERS = {
    "xgboost": Peer("xgboost-cpu"),
    "lightgbm": Peer("lightgbm", routes=LAYOUTS),
    "lightgbm-quantized": Peer("lightgbm", QUANTIZED, LAYOUTS),
    "hessboost": Peer("hessboost"),
    "hessboost-quantized": Peer("hessboost", QUANTIZED),
    "bonsai": Peer("bonsai-gbt"),
}


def installed_version(package: str) -> str | None:
    """The version in this environment, if there is one."""
    importlib.invalidate_caches()
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def install(package: str) -> str | None:
    """Installs the newest wheel unless there is one already. None when that fails."""
    if installed_version(package) is None:
        print(f"installing {package}", file=sys.stderr)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--only-binary=:all:", package], stdout=sys.stderr, check=False)
    return installed_version(package)
