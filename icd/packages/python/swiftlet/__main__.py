"""The `swiftlet` command, which hands over to the native one."""

import os
import signal
import subprocess
import sys

from . import activate
from ._files import COMMAND


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["run"]:
        activate()
    if sys.platform == "win32":
        # A process here cannot become another. The console sends Ctrl-C to the program as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([str(COMMAND), *arguments]))
    else:
        os.execv(COMMAND, [str(COMMAND), *arguments])


if __name__ == "__main__":
    main()
