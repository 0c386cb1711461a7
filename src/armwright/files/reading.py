"""Reading files within a size limit and, in the app, only from the working folder."""

from __future__ import annotations

import os
from pathlib import Path

from armwright.errors import InputError, Place, nearest
from armwright.files.input_record import record_content, record_missing, recorded_content

MEGABYTE = 2**20
_readable_folders: list[Path] = []
"""The folders that this process may read from. While it is empty, it may read from any."""


def confine_reading(folder: Path) -> None:
    """From now on, let this process read only that folder's files, and Armwright's own."""
    own_folder = Path(__file__).resolve().parents[1]
    _readable_folders[:] = [folder.resolve(), own_folder]


def outside_folder_error(path: Path, place: Place) -> InputError | None:
    """Return the error for a path that `confine_reading` forbids, or None if it is allowed."""
    if not _readable_folders:
        return None
    if "\0" in str(path):
        return None  # No file can have this name, so it is reported as missing.
    real_path = Path(os.path.realpath(path))
    if any(real_path.is_relative_to(folder) for folder in _readable_folders):
        return None
    return place.error(
        f"'{path}' is outside the working folder", "Copy it in, or start the app there."
    )


def missing_file(path: Path, place: Place) -> InputError:
    """Return the error for a file that isn't there. It suggests a neighbour of a similar name."""
    if error := outside_folder_error(path, place):
        return error
    try:
        neighbours = sorted(
            other.name for other in path.parent.iterdir() if other.suffix == path.suffix
        )
    except (OSError, ValueError):
        neighbours = []
    near = nearest(path.name, neighbours, likeness=0.75)
    hint = f"Did you mean '{near}'? " if near else ""
    problem = "is a folder, not a file" if os.path.isdir(path) else "does not exist"  # noqa: PTH112
    return place.error(
        f"'{path}' {problem}",
        f"{hint}Check the path; one inside a file is relative to that file's folder.",
    )


def is_file(path: Path) -> bool:
    """Return whether a path leads to a file that this process is allowed to read.

    A name that no file could have gives False, and raises nothing.
    An `InputFiles` that is recording learns of a file that is not there.
    """
    if not os.path.isfile(path):  # noqa: PTH113
        record_missing(path)
        return False
    return not outside_folder_error(path, Place())


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content, and refuse a file of more than `limit` bytes.

    While an `InputFiles` is recording, each file is read from the disk only once.
    """
    content = recorded_content(path)
    if content is None:
        content = _read_from_disk(path, limit)
    record_content(path, content)
    return content


def _read_from_disk(path: Path, limit: int) -> bytes:
    if not is_file(path):
        raise missing_file(path, Place())
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise Place(str(path)).error(
            f"can't be read ({error.strerror})", "Check its permissions."
        ) from None
    if len(content) > limit:
        raise Place(str(path)).error(
            f"is larger than the limit of {limit // MEGABYTE} MB for this kind of file",
            "Check that it is the file you meant.",
        )
    return content
