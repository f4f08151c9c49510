"""The tensel command, which the extension holds."""

import os
import signal
import sys

from ._core import _run_command_line


def main() -> int:
    # Python's own handling would put off Ctrl-C until the work is done, and ignore a closed pipe.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _run_command_line([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
