"""Finding the errors of a teleoperation file as it is typed.

The check runs in its own process, since loading an arm can take seconds and must not block a page
or an E-stop. A user's driver is skipped, since loading one runs its code.
"""

from __future__ import annotations

import contextlib
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from armwright.app.workspace import Workspace
from armwright.crashes import explain_crash
from armwright.errors import InputError
from armwright.files.input_record import InputFiles, record_content
from armwright.files.reading import confine_reading
from armwright.parsing.yaml_file import parse_yaml
from armwright.processes.channel import Channel, ChannelClosedError
from armwright.processes.child import ChildProcess
from armwright.processes.parent import connect_to_parent, lower_priority
from armwright.runtime.config import find_problems

_TIMEOUT = 60.0  # Seconds.
_DRIVER_SECTION = re.compile(r"^driver *:.*(\n([ \t#].*)?$)*", re.MULTILINE | re.IGNORECASE)
_DRIVER_LEFT_OUT = "The driver is checked at Start and by the gate, since that runs its code."


@dataclass(frozen=True)
class Findings:
    """What the check of a file found.

    Attributes:
        problems: Each error's line in the file, if it has one, and its text.
        note: What was left out of the check.
        is_checked: False if all of the file was left out.
    """

    problems: tuple[tuple[int | None, str], ...] = ()
    note: str = ""
    is_checked: bool = True


class _Request(NamedTuple):
    """The working folder, and the name of the file in it to check."""

    folder: Path
    name: str


class FileChecker:
    """Checks files for all pages, one at a time, in a process that starts with the first check."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._process: ChildProcess[_Request, Findings] | None = None
        self._lock = threading.Lock()

    def check(self, name: str) -> Findings:
        """Check a file as it is on disk. This blocks, so call it from a thread."""
        with self._lock:
            if self._process is None:
                self._process = ChildProcess(__name__)
            process = self._process
            deadline = threading.Timer(_TIMEOUT, process.kill)
            deadline.daemon = True
            deadline.start()
            try:
                process.send(_Request(self._space.folder, name))
                return process.receive()
            except ChannelClosedError:
                self._process = None
                process.kill()
                process.close()
                process.wait()
                return Findings(note="The check crashed, or took over a minute.", is_checked=False)
            finally:
                deadline.cancel()

    def stop(self) -> None:
        """Kill the process, even in the middle of a check."""
        if process := self._process:
            process.kill()


def check_file(space: Workspace, name: str) -> Findings:
    """Check a file in this process, without running a user's driver."""
    try:
        path = space.path(name)
        text = space.read(name)
    except InputError as error:
        return Findings(problems=((None, space.error_text(error)),))
    note = ""
    if _names_users_driver(text):
        note = _DRIVER_LEFT_OUT
        text = _without_driver_section(text)
        if _names_users_driver(text):
            return Findings(note=note, is_checked=False)
    with InputFiles().recording():
        record_content(path, text.encode())  # The file is read as this text.
        errors = find_problems(path)
    problems = [
        (error.line if error.file == str(path) else None, space.error_text(error))
        for error in errors
    ]
    return Findings(tuple(problems), note)


def _without_driver_section(text: str) -> str:
    """Empty the lines of the `driver` section, so that the other lines keep their numbers."""
    return _DRIVER_SECTION.sub(lambda section: "\n" * section[0].count("\n"), text)


def _names_users_driver(text: str) -> bool:
    with contextlib.suppress(InputError):
        return ":" in parse_yaml(text, "").child("driver").child("type").text()
    return False


def main() -> None:
    """Answer each request of a `FileChecker`, until the app ends."""
    app: Channel[Findings, _Request] = connect_to_parent()
    lower_priority()
    for folder, name in app.messages():
        confine_reading(folder)
        try:
            findings = check_file(Workspace(folder), name)
        except Exception as error:
            problem, fix = explain_crash(error)
            findings = Findings(note=f"The check failed: {problem}. {fix}", is_checked=False)
        app.send(findings)
