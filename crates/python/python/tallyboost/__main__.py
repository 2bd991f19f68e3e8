"""The `tallyboost` command."""

import signal
import sys

from . import _core


def main() -> None:
    """Runs the command line, and ends the process."""
    # Python's own handler would only take note of Ctrl-C until the command is done.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.main(["tallyboost", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
