"""The record of the files that a piece of work has read, so that none is lost or goes unlisted."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, ParamSpec, TypeVar  # noqa: TID251  (Python's audit events have no types.)

from armwright.errors import Place
from armwright.files.installed import is_installed

_P = ParamSpec("_P")
_R = TypeVar("_R")
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")
_active: ContextVar[tuple[InputFiles, ...]] = ContextVar("active records", default=())
_active_in_all_threads: list[InputFiles] = []


class InputFiles:
    """The files that were read for one result. No output of that result may replace them.

    Within `recording`, it learns of each file that `read_bytes` gives, and of each that a user's
    code or xacro opens. `read_bytes` keeps giving the bytes that it first found in a file, so that
    one study never mixes two versions of it.

    Example:
        inputs = InputFiles()
        with inputs.recording():
            content = read_bytes(source, MEGABYTE)
        write_output(target, content.upper(), inputs=inputs)
    """

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self.digests: dict[Path, str] = {}
        """The SHA-256 of each file when it was first read, by the path that it was named with."""
        self.sightings: dict[Path, str] = {}
        """The same checksums, by every absolute path that led to the file. A file that was looked
        for and not found has an empty one. A file that the work wrote first is left out."""
        self._paths = {path.absolute() for path in paths}
        # These three know a file by its real path, with every link followed.
        self._digested: dict[str, str] = {}
        self._written: set[str] = set()
        self._contents: dict[str, bytes] = {}

    def __iter__(self) -> Iterator[Path]:
        """Iterate over the paths. They are absolute, so they outlast a change of directory."""
        return iter(sorted(self._paths))

    def __reduce__(self) -> tuple[type[InputFiles], tuple[list[Path]]]:
        """Pickle the paths alone, which is all that another process needs."""
        return InputFiles, (list(self),)

    @contextlib.contextmanager
    def recording(self) -> Iterator[InputFiles]:
        """Record what this thread reads. Any enclosing records keep recording too."""
        _watch_open_files()
        token = _active.set((*_active.get(), self))
        try:
            yield self
        finally:
            _active.reset(token)

    @contextlib.contextmanager
    def recording_all_threads(self) -> Iterator[InputFiles]:
        """Record what any thread reads. Use this in a process that does only this piece of work."""
        _watch_open_files()
        _active_in_all_threads.append(self)
        try:
            yield self
        finally:
            _active_in_all_threads.remove(self)

    def add(self, path: Path, content: bytes | None = None) -> None:
        """Record a file. If no content is given, the file is read for its checksum, if readable."""
        real = os.path.realpath(path)
        self._paths.add(path.absolute())
        if real not in self._digested:
            try:
                digest = digest_of(path) if content is None else hashlib.sha256(content).hexdigest()
            except OSError:
                return  # The code that needs the file will report the error.
            self._digested[real] = digest
            self.digests[path] = digest
        if real not in self._written:
            self.sightings.setdefault(path.absolute(), self._digested[real])

    def keep_content(self, path: Path, content: bytes) -> None:
        """Record a file, and keep its content for `kept_content` to give."""
        self.add(path, content)
        self._contents[os.path.realpath(path)] = content

    def kept_content(self, path: Path) -> bytes | None:
        """Return the content that is kept for a file, or None."""
        if not self._contents or "\0" in str(path):
            return None
        return self._contents.get(os.path.realpath(path))

    def note_written(self, file: str) -> None:
        """Note that the work itself has written a file, which keeps it out of `sightings`."""
        self._written.add(os.path.realpath(file))

    def read(self, path: Path) -> bytes:
        """Record a file, and return the bytes that it had when it was first read."""
        with self.recording():
            content = recorded_content(path)
            if content is None:
                content = path.read_bytes()
            record_content(path, content)
        return content

    def check_output(
        self, path: Path, problem: str = "is a file that the input is read from"
    ) -> None:
        """Refuse a path that leads to one of the files, by any spelling or link."""
        if not os.path.exists(os.path.realpath(path)):  # noqa: PTH110
            return
        for known in self:
            if is_same_file(path, known):
                raise Place(str(path)).error(problem, "Write to another, so that it is not lost.")


def is_same_file(first: Path, second: Path) -> bool:
    """Return whether two paths lead to one file, or would if it were there."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
    except ValueError:  # No file can have this name.
        return False


def current_inputs() -> InputFiles:
    """Return the innermost record that is recording, or else a new one."""
    records = _active.get()
    return records[-1] if records else InputFiles()


def records_inputs(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Give each call a record of its own. An arm that the call makes keeps that record."""

    @functools.wraps(function)
    def recorded(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        with InputFiles().recording():
            return function(*arguments, **keywords)

    return recorded


def _records() -> tuple[InputFiles, ...]:
    """Return every record that is recording what this thread reads."""
    return (*_active_in_all_threads, *_active.get())


def record_missing(path: Path) -> None:
    """Record a missing file or folder that would have been used if it existed."""
    for record in _records():
        if "\0" not in str(path) and not os.path.exists(path):  # noqa: PTH110
            record.sightings.setdefault(path.absolute(), "")


def record_file(path: Path) -> None:
    """Record a file that something other than `read_bytes` reads."""
    for record in _records():
        record.add(path)


def record_content(path: Path, content: bytes) -> None:
    """Record a file with its content, which later reads in the current work will get."""
    for record in _records():
        record.keep_content(path, content)


def recorded_content(path: Path) -> bytes | None:
    """Return the bytes that a file had when the current work first read it, if it has."""
    for record in _records():
        content = record.kept_content(path)
        if content is not None:
            return content
    return None


@functools.cache
def _watch_open_files() -> None:
    """Add the audit hook that sees every file that is opened. One hook serves all records."""
    sys.addaudithook(_on_audit_event)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _records():
        return
    file, _, flags = arguments
    opener = sys._getframe().f_back  # noqa: SLF001  (Python documents it.)
    if isinstance(file, int) or not _is_for_the_user(opener):
        return
    name = os.fsdecode(file)
    if name.startswith(_SYSTEM_FOLDERS):
        return
    if flags & (os.O_TRUNC | os.O_EXCL):
        for record in _records():
            record.note_written(name)
    elif flags & os.O_WRONLY:
        return
    elif os.path.isfile(name):  # noqa: PTH113
        record_file(Path(name))
    else:
        record_missing(Path(name))


def _is_for_the_user(frame: FrameType | None) -> bool:
    """Return whether a user's code or xacro opens a file, itself or through a library."""
    if frame and frame.f_back and frame.f_back.f_globals.get("__name__") == "pkgutil":
        frame = frame.f_back  # pkgutil reads data through importlib, which is not an import.
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in ("armwright", "importlib", "_frozen_importlib", "linecache"):
            return False
        file = frame.f_globals.get("__file__")
        if package == "xacro" or (isinstance(file, str) and not is_installed(file)):
            return True
        frame = frame.f_back
    return False


def digest_of(path: Path) -> str:
    """Return a file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
