"""The `sylver` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit code."""
    # The command handles Ctrl-C itself, and Python would raise it again afterwards.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command_line(["sylver", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
