"""Starting a part of Armwright in a process of its own."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import IO, Any


def start_process(module: str) -> Any:
    """Runs the module's `main`, with pipes for its input and output, and with this process's
    libraries. It does not hear Ctrl-C; the end of its input is its cue to stop."""
    paths = [Path(__file__).parents[2], *(Path(path).absolute() for path in sys.path)]
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {module} import main; main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
        # Windows has no sessions. There, a process in a group of its own does not hear Ctrl-C.
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def take_standard_input() -> IO[bytes]:
    """In a started process, the pipe from its parent. Standard input is empty from then on.

    On Windows, loading a library such as SciPy's BLAS waits for any read of standard input to
    end. So a thread that listens to the parent must read from this.
    """
    source = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return source
