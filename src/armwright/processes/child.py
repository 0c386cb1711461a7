"""The parent's side: starting a child process, and ending it."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from armwright.processes.channel import Channel, Received, Sent


class ChildProcess(Channel[Sent, Received]):
    """A process that runs the `main` of a module, and the parent's end of the channel to it.

    The child starts at once, with the same import path as this process. It does not receive Ctrl-C.
    The child should stop when the channel closes, which also happens if this process dies.
    """

    def __init__(self, module: str) -> None:
        self._process = _start(module)
        assert self._process.stdout is not None and self._process.stdin is not None
        super().__init__(incoming=self._process.stdout, outgoing=self._process.stdin)

    @property
    def pid(self) -> int:
        """The child's process ID."""
        return self._process.pid

    def kill(self) -> None:
        """End the child at once, unless it has ended already. This does not wait for it."""
        self._process.kill()

    def wait(self, kill_after: float | None = None) -> int:
        """Wait for the child to end, and return its exit status.

        If it is still running after `kill_after` seconds, it is killed.
        """
        try:
            return self._process.wait(kill_after)
        except subprocess.TimeoutExpired:
            self.kill()
            return self._process.wait()


def _start(module: str) -> subprocess.Popen[bytes]:
    folder_of_armwright = Path(__file__).parents[2]
    search_path = [folder_of_armwright, *(Path(entry).absolute() for entry in sys.path)]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, search_path)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {module} import main; main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        start_new_session=True,
        # Windows has no sessions. There, a process in a group of its own does not get Ctrl-C.
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
