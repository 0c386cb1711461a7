"""Reading files within a size limit, and writing them whole or not at all."""

from __future__ import annotations

import os
import secrets
from pathlib import Path

from armwright.parsing.errors import InputError, Place, nearest

MEGABYTE = 2**20
MAX_DEPTH = 100
"""How deep YAML and XML may nest."""
_readable: list[Path] = []


def confine_reading(folder: Path) -> None:
    """From now on this process reads only that folder's files, and Armwright's own."""
    _readable[:] = folder.resolve(), Path(__file__).resolve().parents[1]


def outside(path: Path, place: Place) -> InputError | None:
    if (
        not _readable
        or "\0" in str(path)
        or any(Path(os.path.realpath(path)).is_relative_to(root) for root in _readable)
    ):
        return None
    return place.error(
        f"'{path}' is outside the working folder", "Copy it in, or start the app there."
    )


def missing_file(path: Path, place: Place) -> InputError:
    """The error for a file that isn't there, naming a neighbour of a similar name."""
    if error := outside(path, place):
        return error
    try:
        neighbours = sorted(p.name for p in path.parent.iterdir() if p.suffix == path.suffix)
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
    """Like `Path.is_file`, and false too for a name that no file could have, or may be read."""
    return os.path.isfile(path) and not outside(path, Place())  # noqa: PTH113


def read_bytes(path: Path, limit: int) -> bytes:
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


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step: a reader, or a crash, finds the old one or the new one."""
    path = path.resolve()
    if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        path.write_bytes(content)
        return
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: Path, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse, before any work is done, a path that a result can't be written to."""
    if os.path.isdir(path):  # noqa: PTH112
        raise Place(str(path)).error("is a folder", "Give the name of a file.")
    if not os.path.isdir(path.parent):  # noqa: PTH112
        raise Place(str(path)).error(f"there is no folder '{path.parent}'", "Create it first.")
    if suffixes and path.suffix.casefold() not in suffixes:
        raise Place(str(path)).error(
            "has the wrong ending for this kind of file",
            f"End its name in {' or '.join(suffixes)}.",
        )


def write_output(path: Path, content: bytes, *, make_folder: bool = False) -> None:
    """Write a file that the user asked for. If that fails, what was there stays."""
    try:
        if make_folder:
            path.parent.mkdir(exist_ok=True)
        check_output(path)
        write_atomically(path, content)
    except OSError as error:
        raise Place(str(path)).error(
            f"can't be written ({error.strerror})", "Choose another place, or make room."
        ) from None
