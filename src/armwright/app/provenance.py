"""The inputs of a result, so that the app can tell when the result is out of date.

A file in the working folder is identified by the SHA-256 of its content. Only a user's code can
open a file outside, so the app identifies that by its size and modification time.
"""

from __future__ import annotations

import functools
import hashlib
import os
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import armwright
from armwright.app.workspace import Workspace
from armwright.files.input_record import InputFiles, digest_of
from armwright.files.installed import is_installed

MAX_INPUTS = 5000
"""How many files of one run are tracked, including missing ones that the run looked for."""
_MAX_NAMED = 3
_CLOCK_STEP = 2.0  # In seconds. No common file system has coarser timestamps.
_MISSING = ""


@dataclass(frozen=True)
class Provenance:
    """The inputs of one run.

    Attributes:
        digests: Each input's checksum, by its path from the folder of the file that was run. It
            is empty for a file that the run looked for and did not find.
        release: Armwright's version.
        build: The checksum of Armwright's code, which can change within a version.
        doubt: Why the result can never count as up to date, if it can't.
    """

    digests: Mapping[str, str]
    release: str
    build: str = ""
    doubt: str = ""

    def change(self, workspace: Workspace, name: str) -> str:
        """Return why the run of the file `name` is out of date, or "" if it is not.

        This may read large files.
        """
        if self.doubt:
            return self.doubt
        if changes := changed_inputs(workspace, name, self.digests):
            phrases = [f"{file} {change}" for file, change in changes.items()]
            if len(phrases) > _MAX_NAMED + 1:
                phrases[_MAX_NAMED:] = [f"{len(phrases) - _MAX_NAMED} other files have changed"]
            return f"{', and '.join(phrases)} since this run"
        if self.release != armwright.__version__:
            return f"this run was made by Armwright {self.release}"
        if self.build and self.build != _build():
            return f"this run was made by another build of Armwright {self.release}"
        return ""


def provenance_of(
    workspace: Workspace,
    name: str,
    inputs: InputFiles,
    started: float,
    loaded: InputFiles | None = None,
) -> Provenance:
    """Return the provenance of a run of the file `name` that ends now.

    Args:
        workspace: The working folder.
        name: The file that was run.
        inputs: What the run read.
        started: When it began, from `time.time`.
        loaded: The native code that it ran, which it may have built first.
    """
    read = checksums_of(workspace, name, inputs)
    digests = checksums_of(workspace, name, loaded or InputFiles()) | read
    if len(digests) > MAX_INPUTS:
        doubt = f"this run used over {MAX_INPUTS:,} files, which are too many to follow"
        return Provenance({}, armwright.__version__, _build(), doubt)
    doubt = ""
    for file in read:
        # Even if it has been changed back, a part of the run may have read the other version.
        if _has_changed_since(_folder_of(workspace, name) / file, started):
            doubt = f"{file} was changed during this run"
            break
    return Provenance(digests, armwright.__version__, _build(), doubt)


def checksums_of(workspace: Workspace, name: str, inputs: InputFiles) -> dict[str, str]:
    """Return the checksum of each input, by its path from the folder of the file `name`."""
    folder = _folder_of(workspace, name).resolve()
    digests = {}
    if name:  # Also under its own name, in case that is a link whose target changes.
        digests[PurePosixPath(name).name] = inputs.sightings.get(workspace.path(name), _MISSING)
    for path, digest in dict(inputs.sightings).items():
        if _is_inside(workspace, path):
            digests[_path_from(folder, path)] = digest
        elif not is_installed(str(path)):
            was_found = digest != _MISSING
            digests[path.as_posix()] = _checksum(workspace, path) if was_found else _MISSING
    return digests


def changed_inputs(workspace: Workspace, name: str, digests: Mapping[str, str]) -> dict[str, str]:
    """Return what has happened to each input of the file `name` that differs now.

    This may read large files.
    """
    folder = _folder_of(workspace, name)
    changes = {}
    for file, digest in digests.items():
        present = _checksum(workspace, folder / file)
        if present == digest:
            continue
        if present == _MISSING:
            changes[file] = "has been deleted or renamed"
        elif digest == _MISSING:
            changes[file] = "has been added"
        else:
            changes[file] = "has changed"
    return changes


def content_key(path: Path) -> tuple[int, ...]:
    """Return a key under which what was read from a file may be cached, or raise `OSError`."""
    stats = path.stat()
    # A second write within the timestamp resolution leaves the times unchanged. So the key changes
    # once more when that interval is over.
    is_settled = time.time() - stats.st_mtime > _CLOCK_STEP
    return stats.st_mtime_ns, stats.st_ctime_ns, stats.st_size, stats.st_ino, is_settled


def _folder_of(workspace: Workspace, name: str) -> Path:
    return workspace.folder / PurePosixPath(name).parent


def _is_inside(workspace: Workspace, path: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(workspace.folder)


def _path_from(folder: Path, path: Path) -> str:
    """Return a path relative to a folder.

    Symbolic links are not resolved, since a link's target may change.
    """
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _has_changed_since(path: Path, moment: float) -> bool:
    try:
        stats = path.stat()
    except OSError:
        return False
    return any(moment <= changed <= time.time() for changed in (stats.st_mtime, stats.st_ctime))


def _checksum(workspace: Workspace, path: Path) -> str:
    """Return a text that changes when a file does, or `_MISSING` if there is no such file."""
    try:
        stats = path.stat()
        if not stat.S_ISREG(stats.st_mode):
            return "not a file"
        if not _is_inside(workspace, path):
            return f"{stats.st_size} bytes, changed at {stats.st_mtime_ns}"
        return _digest(path, content_key(path))
    except PermissionError:
        return "unreadable"
    except (OSError, ValueError):
        return _MISSING


@functools.lru_cache(maxsize=2 * MAX_INPUTS)
def _digest(path: Path, key: object) -> str:
    """Return a file's SHA-256. The cache reads the file again only when `key` changes."""
    return digest_of(path)


@functools.cache
def _build() -> str:
    """Return one checksum of Armwright's code and bundled arms."""
    package = Path(armwright.__file__).parent
    files = [*package.rglob("*.py"), *package.glob("description/arms/*.*")]
    return hashlib.sha256("".join(sorted(map(digest_of, files))).encode()).hexdigest()
