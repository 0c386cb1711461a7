"""Reading files within a size limit, and writing them whole or not at all."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from armwright.errors import InputError, Place, nearest
from armwright.files.input_record import (
    InputFiles,
    is_same_file,
    record_content,
    record_missing,
    recorded_content,
)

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
    """Like `Path.is_file`, and false too for a name that no file could have, or may be read.

    An `InputFiles` that is recording learns of a file that is not there.
    """
    if not os.path.isfile(path):  # noqa: PTH113
        record_missing(path)
        return False
    return not outside(path, Place())


def path_from(folder: Path, file: Path) -> Path:
    """How a file in `folder` should name `file`: by a relative path, wherever there is one."""
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return file.resolve()


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content. While an `InputFiles` is recording, a file is read only once."""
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


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step: a reader, or a crash, finds the old one or the new one."""
    if _is_special(path):
        path.write_bytes(content)
        return
    path = Path(os.path.realpath(path))
    with _scratch_file(path) as draft:
        _write_draft(draft, content, path)
        draft.replace(path)


def check_output(
    path: Path, suffixes: tuple[str, ...] = (), inputs: InputFiles | None = None
) -> None:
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
    if inputs is not None:
        inputs.check_output(path)


def write_output(
    path: Path, content: bytes, *, make_folder: bool = False, inputs: InputFiles | None = None
) -> None:
    """Write a file that the user asked for, unless it is one of the `inputs`.

    If that fails, what was there stays.
    """
    write_outputs({path: content}, make_folder=make_folder, inputs=inputs)


def write_outputs(
    contents: Mapping[Path, bytes], *, make_folder: bool = False, inputs: InputFiles | None = None
) -> None:
    """Write all of these files or none. If one fails, what was there stays."""
    with contextlib.ExitStack() as undo, contextlib.ExitStack() as scratch:
        drafts: dict[Path, Path] = {}
        for path, content in contents.items():
            with _writing(path):
                if make_folder and not path.parent.is_dir():
                    path.parent.mkdir(exist_ok=True)
                    undo.callback(_remove_if_empty, path.parent)
                check_output(path, inputs=inputs)
                _refuse_twins(path, list(drafts))
                if not _is_special(path):
                    drafts[path] = scratch.enter_context(_scratch_file(path))
                    _write_draft(drafts[path], content, path)
        with contextlib.ExitStack() as put_back:
            for path, content in contents.items():
                with _writing(path):
                    if path not in drafts:
                        path.write_bytes(content)
                    elif len(contents) == 1:
                        drafts[path].replace(os.path.realpath(path))
                    else:
                        old = scratch.enter_context(_scratch_file(path))
                        _replace_reversibly(path, drafts[path], old, put_back)
            put_back.pop_all()
        undo.pop_all()


def _replace_reversibly(path: Path, draft: Path, old: Path, put_back: contextlib.ExitStack) -> None:
    """Replace a file by its draft, and keep what it held at `old`, for `put_back` to restore."""
    target = Path(os.path.realpath(path))
    if target.exists():
        try:
            old.hardlink_to(target)
        except OSError:  # Not every file system has hard links.
            shutil.copy2(target, old)
        draft.replace(target)
        put_back.callback(old.replace, target)
    else:
        draft.replace(target)
        put_back.callback(target.unlink)


def _refuse_twins(path: Path, others: list[Path]) -> None:
    for other in others:
        if is_same_file(path, other):
            raise Place(str(path)).error(
                f"is the same file as '{other}', which is written too", "Remove the link."
            )


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Place(str(path)).error(
            f"can't be written ({error.strerror})", "Choose another place, or make room."
        ) from None


@contextlib.contextmanager
def _scratch_file(path: Path) -> Iterator[Path]:
    """A free name beside the file that a path leads to. Nothing has that name afterwards."""
    scratch = Path(os.path.realpath(path)).with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _write_draft(draft: Path, content: bytes, target: Path) -> None:
    """Write through to the disk, with the permissions of the file that the draft will replace.

    The owner may always write to it, since Windows can't remove a draft that is read-only.
    It gets no set-user-ID or set-group-ID bit, since it may have another owner.
    """
    with draft.open("xb") as file:
        with contextlib.suppress(OSError):  # The target may be new, or its disk may have no modes.
            draft.chmod((target.stat().st_mode & 0o777) | stat.S_IWUSR)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _is_special(path: Path) -> bool:
    """A device or a pipe is written to, and must not be replaced."""
    return path.exists() and not path.is_file()


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
