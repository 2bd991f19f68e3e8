"""Who is compared: the table of engines, and installing them."""

import importlib.metadata
import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

OURS = "tallyboost"


@dataclass(frozen=True)
class Peer:
    """A Python package, and the parameters of its own that it is run with."""

    package: str
    options: dict[str, object] = field(default_factory=dict)
    # Whether `layout.py` first chooses among flags that give the same model at different speeds.
    has_layouts: bool = False
    reads_sparse: bool = True

    def command(self, script: str, flags: Mapping[str, object] | None = None) -> list[str]:
        """The command line of a script in this folder, less the job."""
        options = json.dumps({**self.options, **(flags or {})})
        return [sys.executable, str(Path(__file__).with_name(script)), self.package, options]


QUANTIZED: dict[str, object] = {"use_quantized_grad": True}

# `cargo xtask bench` builds and installs this package.
TALLYBOOST = Peer(OURS)
# XGBoost and bonsai have no parameter that quantises gradients.
PEERS = {
    "xgboost": Peer("xgboost"),
    "lightgbm": Peer("lightgbm", has_layouts=True),
    "lightgbm-quantized": Peer("lightgbm", QUANTIZED, has_layouts=True),
    "hessboost": Peer("hessboost"),
    "hessboost-quantized": Peer("hessboost", QUANTIZED),
    "bonsai": Peer("bonsai-gbt", reads_sparse=False),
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
