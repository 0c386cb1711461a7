"""Earlier versions of the working folder's files, as plain copies that any editor can open.

Those of `arms/ur5.yaml` are `versions/arms/ur5.yaml/TIME.yaml`, with the time in UTC. If
the file was deleted, `deleted` beside them names the version that it held then.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from armwright.errors import InputError
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.files.writing import write_output

VERSION = 1
MAX_VERSIONS = 100
"""Of one file. Past this, those that are closest together in time are thinned out."""

MAX_FILE_SIZE = 50 * MEGABYTE
"""The size of the largest file of which a version is kept."""

_ALWAYS_KEPT = 20  # The latest versions are never thinned out, and neither is the first.
_TYPING_INTERVAL = timedelta(minutes=1)  # Typing keeps one version per interval.
_LARGE_CUT = 40  # A change that removes this many bytes always keeps a version.
_DELETED_MARKER = "deleted"
_TIME_FORMAT = "%Y-%m-%dT%H-%M-%S-%fZ"


@dataclass(frozen=True)
class Version:
    """What a file held until `time`."""

    time: datetime
    path: Path

    def read(self) -> bytes:
        return read_bytes(self.path, MAX_FILE_SIZE)


class Versions:
    """The earlier versions of every file in the working folder.

    Args:
        locate: Returns the path of a name in the app's hidden folder.
        make_store: Creates that folder.
    """

    def __init__(self, locate: Callable[[str], Path], make_store: Callable[[], None]) -> None:
        self._locate = locate
        self._make_store = make_store
        self._last_written_hashes: dict[str, int] = {}

    def of(self, name: str) -> list[Version]:
        """Return a file's versions, with the oldest first."""
        versions = []
        for path in sorted(self._folder_of(name).glob("*Z*")):
            with contextlib.suppress(ValueError):
                time = datetime.strptime(path.stem, _TIME_FORMAT).replace(tzinfo=UTC)
                versions.append(Version(time, path))
        return versions

    def names(self) -> list[str]:
        """Return the files that have versions, whether or not they still exist."""
        root = self._locate("versions")
        folders = [Path(folder) for folder, _, files in os.walk(root) if files]
        names = [folder.relative_to(root).as_posix() for folder in folders]
        return sorted(name for name in names if self.of(name))

    def keep(self, name: str, content: bytes) -> None:
        """Add a version, unless the latest one is the same."""
        versions = self.of(name)
        time = datetime.now(UTC)
        if versions:
            if versions[-1].read() == content:
                return
            # The clock may step back.
            time = max(time, versions[-1].time + timedelta(microseconds=1))
        self._make_store()
        if not self._locate("versions.json").exists():
            write_output(self._locate("versions.json"), json.dumps({"version": VERSION}).encode())
        path = self._folder_of(name) / (time.strftime(_TIME_FORMAT) + PurePosixPath(name).suffix)
        with contextlib.suppress(OSError):  # Writing the file reports the error.
            path.parent.mkdir(parents=True, exist_ok=True)
        write_output(path, content)
        self._thin_out(name)

    def before_change(self, name: str, old: bytes, new: bytes) -> None:
        """Keep `old`, unless it is only a step in typing that has a recent version already."""
        is_own = self._last_written_hashes.get(name) == hash(old)
        self._last_written_hashes[name] = hash(new)
        versions = self.of(name)
        is_recent = bool(versions) and datetime.now(UTC) - versions[-1].time < _TYPING_INTERVAL
        if not is_own or not is_recent or _bytes_cut(old, new) >= _LARGE_CUT:
            self.keep(name, old)

    def mark_deleted(self, name: str) -> None:
        """Note that the latest version is a deleted file, since another may take its name."""
        if versions := self.of(name):
            marked = os.fsencode(versions[-1].path.name)
            with contextlib.suppress(InputError):  # The version is kept even without its mark.
                write_output(self._folder_of(name) / _DELETED_MARKER, marked)

    def mark_restored(self, name: str) -> None:
        """Remove the mark that `mark_deleted` made."""
        with contextlib.suppress(OSError):
            (self._folder_of(name) / _DELETED_MARKER).unlink()

    def deleted(self, name: str) -> Version | None:
        """Return what a file of this name held when it was deleted, unless it was restored."""
        with contextlib.suppress(InputError):
            marked = os.fsdecode(read_bytes(self._folder_of(name) / _DELETED_MARKER, MAX_FILE_SIZE))
            return next((each for each in self.of(name) if each.path.name == marked), None)
        return None

    def rename(self, old_name: str, new_name: str) -> None:
        """Let a file's versions follow it to its new name."""
        folder = self._folder_of(new_name)
        with contextlib.suppress(OSError):  # They then stay under the old name.
            for path in list(self._folder_of(old_name).iterdir()):
                folder.mkdir(parents=True, exist_ok=True)
                path.replace(folder / path.name)
            self._folder_of(old_name).rmdir()

    def _folder_of(self, name: str) -> Path:
        return self._locate(f"versions/{name}")

    def _thin_out(self, name: str) -> None:
        """Remove versions of a file until `MAX_VERSIONS` are left."""
        versions = self.of(name)
        deleted = self.deleted(name)
        while len(versions) > MAX_VERSIONS:
            older = range(1, len(versions) - _ALWAYS_KEPT)
            candidates = [i for i in older if versions[i] != deleted]
            # The shortest-lived version is the least likely to be needed.
            briefest = min(candidates, key=lambda i: versions[i].time - versions[i - 1].time)
            with contextlib.suppress(OSError):
                versions.pop(briefest).path.unlink()


def _bytes_cut(old: bytes, new: bytes) -> int:
    """Return the length of the part of `old` that `new` removes or replaces."""
    start = _common_prefix_length(old, new)
    end = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    return len(old) - start - end


def _common_prefix_length(first: bytes, second: bytes) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071  These are not paths.
