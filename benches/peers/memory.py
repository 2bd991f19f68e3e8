"""Holds the least `--memory-limit` that the command advises against the peak that it then reaches.

Usage: python memory.py COMMAND [SHAPE ...]. It needs Linux, NumPy and pandas, and exits with 1
if an advised limit fails or is passed.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]

random = np.random.default_rng(0)


def numbers(rows: int, columns: int, classes: int = 0, levels: int = 0) -> pd.DataFrame:
    """Random features and a target, and with `levels` three columns of text."""
    values = random.random((rows, columns)).round(4)
    frame = pd.DataFrame(values).add_prefix("x")
    y = values[:, 0] * values[:, 1] + random.random(rows)
    frame["y"] = [f"c{int(it * 1e6) % classes}" for it in y] if classes else y
    for name in "abc" if levels else "":
        frame[name] = [f"level {it}" for it in random.integers(levels, size=rows)]
    return frame


def csv(rows: int, columns: int, classes: int = 0, levels: int = 0) -> Callable[[Path], None]:
    """What writes such a table."""
    return lambda path: numbers(rows, columns, classes, levels).to_csv(path, index=False)


def libsvm(rows: int, width: int) -> Callable[[Path], None]:
    """What writes rows of 20 entries."""

    def write(path: Path) -> None:
        with path.open("w") as file:
            for row in range(rows):
                indices = np.unique(1 + random.integers(width, size=20))
                print(row % 2, *(f"{index}:1" for index in indices), file=file)

    return write


PLAIN = "--target y --rounds 10"
SHAPES: dict[str, tuple[Callable[[Path], None], str]] = {
    "small": (csv(300, 5), PLAIN),
    "tall": (csv(300_000, 8), PLAIN),
    "parquet": (lambda path: numbers(300_000, 8).to_parquet(path), PLAIN),
    "wide": (csv(200, 2000), "--target y --rounds 3"),
    "wider": (csv(20, 20_000), "--target y --rounds 3"),
    "sparse": (libsvm(10_000, 100_000), "--rounds 3"),
    "sparser": (libsvm(4, 1_000_000), "--rounds 1"),
    "classes": (csv(10_000, 5, classes=1000), "--target y --rounds 2"),
    "categories": (csv(100_000, 2, levels=60_000), PLAIN),
    "crosses": (csv(50_000, 2, levels=150), f"{PLAIN} --category-encoding crosses"),
    "early-stopping": (
        csv(2000, 5),
        "--target y --rounds 100000 --early-stopping-rounds 10 --valid data",
    ),
    "rounds": (csv(2000, 5), "--target y --rounds 3000"),
    "depth": (csv(20_000, 3), "--target y --rounds 14 --max-depth 0"),
    "auto": (csv(2000, 3), "--target y"),
    "auc": (csv(200_000, 3, classes=10), "--target y --rounds 2 --holdout 0.5 --metric auc"),
    "calibrate": (csv(600_000, 3), "--target y --rounds 2 --calibrate 0.8"),
    "folds": (csv(2000, 5), "--target y --rounds 1 --folds 200"),
    "sparse-folds": (libsvm(2000, 20_000), "--rounds 1 --max-depth 3 --folds 5"),
    "wide-folds": (csv(200, 2000), "--target y --rounds 1 --max-depth 3 --folds 10"),
    "cross-folds": (csv(50_000, 2, levels=150), f"{PLAIN} --category-encoding crosses --folds 5"),
}


def train(folder: str, line: str) -> tuple[float, str, bool]:
    """The peak in MB, the messages, and whether it worked."""
    command = ["cv"] if "--folds" in line else ["train", "-o", "model"]
    timed = ["/usr/bin/time", "-f", "%M", sys.argv[1], *command, "data", "-q"]
    done = subprocess.run([*timed, *line.split()], cwd=folder, capture_output=True, text=True)
    return int(done.stderr.split()[-1]) * 1024 / 1e6, done.stderr, done.returncode == 0


def main() -> None:
    """Prints a row for each shape, and the range of the peaks over the advice."""
    print("| Shape | Advised MB | Peak at that | Peak when refused | Peak in memory |")
    print("|---|--:|--:|--:|--:|")
    all_hold, shares = True, []
    for name in sys.argv[2:] or SHAPES:
        write, flags = SHAPES[name]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "data"))
            if "--valid" in flags:
                write(Path(folder, "valid"))
            flags = flags.replace("--valid data", "--valid valid") + " --threads 2"
            refused, message, _ = train(folder, f"{flags} --memory-limit 1MB")
            least = int(re.findall(r"the least that works is (\d+)MB", message)[0])
            peak, message, works = train(folder, f"{flags} --memory-limit {least}MB")
            free = train(folder, flags)[0]
        print(f"| {name} | {least} | {peak:.0f} | {refused:.0f} | {free:.0f} |", flush=True)
        shares.append(peak / least)
        if not works or peak > least:
            all_hold = False
            print(message, file=sys.stderr)
    print(f"\nThe peak is {min(shares):.0%} to {max(shares):.0%} of the advice.")
    sys.exit(not all_hold)


if __name__ == "__main__":
    main()
