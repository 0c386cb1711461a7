"""Finds the errors of a teleoperation file as it is typed.

That is done in a process of its own, since loading an arm can take seconds, and no page and no
E-stop may wait for it. A user's driver is left out, since loading one runs its code.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from armwright.app.workspace import Workspace
from armwright.crashes import explain_crash
from armwright.errors import InputError
from armwright.files.access import confine_reading
from armwright.files.input_record import InputFiles, record_content
from armwright.parsing.yaml_file import parse_yaml
from armwright.processes.child import start_process
from armwright.runtime.config import find_problems

_PATIENCE = 60.0  # Seconds.
_DRIVER_SECTION = re.compile(r"^driver *:.*(\n([ \t#].*)?$)*", re.MULTILINE | re.IGNORECASE)
_DRIVER_LEFT_OUT = "The driver is checked at Start and by the gate, since that runs its code."


@dataclass(frozen=True)
class Findings:
    """`problems` has each error's line in the file, if any, and its text.

    `note` says what was left out, and `is_checked` is False if that is all of the file.
    """

    problems: tuple[tuple[int | None, str], ...] = ()
    note: str = ""
    is_checked: bool = True


class FileChecker:
    """Its process starts with the first check, and serves all pages, one check at a time."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._process: Any = None
        self._lock = threading.Lock()

    def check(self, name: str) -> Findings:
        """Check a file as it is on disk. It blocks, so call it from a thread."""
        with self._lock:
            process = self._process = self._process or start_process(__name__)
            deadline = threading.Timer(_PATIENCE, process.kill)
            deadline.daemon = True
            deadline.start()
            try:
                pickle.dump((self._space.folder, name), process.stdin)
                process.stdin.flush()
                findings: Findings = pickle.load(process.stdout)
                return findings
            except (OSError, EOFError, pickle.UnpicklingError):
                self._process = None
                with contextlib.suppress(OSError), process:
                    process.kill()
                return Findings(note="The check crashed, or took over a minute.", is_checked=False)
            finally:
                deadline.cancel()

    def stop(self) -> None:
        if process := self._process:
            process.kill()


def check_file(space: Workspace, name: str) -> Findings:
    """Check a file in this process, without running a user's driver."""
    try:
        path = space.path(name)
        text = space.read(name)
    except InputError as error:
        return Findings(((None, space.told(error)),))
    note = ""
    if _names_users_driver(text):
        note = _DRIVER_LEFT_OUT
        text = _DRIVER_SECTION.sub(lambda section: re.sub(".", "", section[0]), text)
        if _names_users_driver(text):
            return Findings(note=note, is_checked=False)
    with InputFiles().recording():
        record_content(path, text.encode())  # The file is read as this text.
        errors = find_problems(path)
    problems = [
        (error.line if error.file == str(path) else None, space.told(error)) for error in errors
    ]
    return Findings(tuple(problems), note)


def _names_users_driver(text: str) -> bool:
    with contextlib.suppress(InputError):
        return ":" in parse_yaml(text, "").child("driver").child("type").text()
    return False


def main() -> None:
    sink = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a description prints.
    if hasattr(os, "nice"):
        os.nice(10)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            folder: Path
            folder, name = pickle.load(sys.stdin.buffer)
            confine_reading(folder)
            try:
                findings = check_file(Workspace(folder), name)
            except Exception as error:
                problem, fix = explain_crash(error)
                findings = Findings(note=f"The check failed: {problem}. {fix}", is_checked=False)
            pickle.dump(findings, sink)
            sink.flush()
