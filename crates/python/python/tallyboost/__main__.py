"""The `tallyboost` command."""

import signal
import sys

from . import _core


def main() -> None:
    """Runs the command line, and ends the process."""
    # The command handles Ctrl-C itself, so Python must not raise KeyboardInterrupt afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = [sys.executable, "-m", "tallyboost"] if __name__ == "__main__" else sys.argv[:1]
    sys.exit(_core.main(program, sys.argv[1:]))


if __name__ == "__main__":
    main()
