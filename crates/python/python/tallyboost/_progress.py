"""The line that says what a long run of the default preset is doing."""

import shutil
import sys
import threading
import time
from contextlib import suppress
from typing import TextIO

from ._params import text
from ._types import Params

#: The seconds for which a run must have been silent before the line appears.
DELAY = 3.0
#: The seconds between two drawings of it.
PERIOD = 0.25


class ProgressLine:
    """One line that is written over itself."""

    def __init__(self, stream: TextIO) -> None:
        """Starts the clock."""
        self._stream, self._started, self._width = stream, time.monotonic(), 0
        self._due = self._started + DELAY

    def show(self, activity: str) -> None:
        """Draws the line, if that is due."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + PERIOD
        minutes, seconds = divmod(int(now - self._started), 60)
        line = f"tallyboost {minutes}:{seconds:02} {activity}"
        # A carriage return would not get back to the start of a line that has wrapped.
        line = line[: shutil.get_terminal_size().columns - 1]
        self._write(f"\r{line:{self._width}}")
        self._width = len(line)

    def clear(self) -> None:
        """Takes the line away, until it is next shown."""
        if self._width:
            self._write(f"\r{'':{self._width}}\r")
            self._width = 0

    def make_way(self) -> None:
        """Takes the line away for a while, since something else may print."""
        self.clear()
        self._due = time.monotonic() + DELAY

    def _write(self, characters: str) -> None:
        # A terminal that has gone is no reason to lose the model.
        with suppress(OSError, ValueError):
            self._stream.write(characters)
            self._stream.flush()


def progress_line(params: Params) -> ProgressLine | None:
    """A line on standard error, if someone is watching and has not asked for silence."""
    is_default = str(params.get("preset") or "auto").lower() in ("auto", "best")
    is_wanted = is_default and not _asks_for_silence(params) and not _is_worker()
    return ProgressLine(sys.stderr) if is_wanted and _is_watched(sys.stderr) else None


def _is_worker() -> bool:
    """Whether this may be one of several fits side by side, which would write over each other."""
    processes = sys.modules.get("multiprocessing")
    is_child = processes is not None and processes.parent_process() is not None
    return is_child or threading.current_thread() is not threading.main_thread()


def _asks_for_silence(params: Params) -> bool:
    verbose, verbosity, silent = (
        text(params.get(name)).lower() for name in ("verbose", "verbosity", "silent")
    )
    is_low = (level in ("0", "false") or level.startswith("-") for level in (verbose, verbosity))
    return any(is_low) or silent in ("1", "true")


def _is_watched(stream: TextIO) -> bool:
    """Whether this is a terminal, or the output of a notebook's cell."""
    try:
        return type(stream).__module__.startswith("ipykernel.") or stream.isatty()
    except (AttributeError, ValueError):
        return False
