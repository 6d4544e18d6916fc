"""The `hmcc` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the process's command line, and returns its exit status."""
    # Python's own handler only sets a flag, which nothing reads while the command runs.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main([sys.executable, "-m", "hmcc"], sys.argv)


if __name__ == "__main__":
    sys.exit(main())
