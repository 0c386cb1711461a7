"""Writing files atomically, and never over a file that the work has read."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from armwright.errors import Place
from armwright.files.input_record import InputFiles, is_same_file


def path_from(folder: Path, file: Path) -> Path:
    """Return how a file in `folder` should name `file`: by a relative path, if there is one."""
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return file.resolve()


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
    with contextlib.ExitStack() as remove_folders, contextlib.ExitStack() as scratch_files:
        drafts: dict[Path, Path] = {}
        for path, content in contents.items():
            with _reporting_failure(path):
                if make_folder and not path.parent.is_dir():
                    path.parent.mkdir(exist_ok=True)
                    remove_folders.callback(_remove_if_empty, path.parent)
                check_output(path, inputs=inputs)
                _refuse_same_file(path, list(drafts))
                if not _is_special(path):
                    drafts[path] = scratch_files.enter_context(_scratch_file(path))
                    _write_draft(drafts[path], content, path)
        _put_in_place(contents, drafts, scratch_files)
        remove_folders.pop_all()  # All went well, so the new folders stay.


def _put_in_place(
    contents: Mapping[Path, bytes], drafts: Mapping[Path, Path], scratch_files: contextlib.ExitStack
) -> None:
    """Replace each file by its draft. If one fails, restore those that were replaced before it."""
    with contextlib.ExitStack() as restore:
        for path, content in contents.items():
            with _reporting_failure(path):
                if path not in drafts:  # It is a device or a pipe.
                    path.write_bytes(content)
                elif len(contents) == 1:
                    drafts[path].replace(os.path.realpath(path))
                else:
                    backup = scratch_files.enter_context(_scratch_file(path))
                    _replace_reversibly(path, drafts[path], backup, restore)
        restore.pop_all()  # All went well, so nothing is restored.


def _replace_reversibly(
    path: Path, draft: Path, backup: Path, restore: contextlib.ExitStack
) -> None:
    """Replace a file by its draft. Keep what it held at `backup`, for `restore` to put back."""
    target = Path(os.path.realpath(path))
    if target.exists():
        try:
            backup.hardlink_to(target)
        except OSError:  # Not every file system has hard links.
            shutil.copy2(target, backup)
        draft.replace(target)
        restore.callback(backup.replace, target)
    else:
        draft.replace(target)
        restore.callback(target.unlink)


def _refuse_same_file(path: Path, others: list[Path]) -> None:
    for other in others:
        if is_same_file(path, other):
            raise Place(str(path)).error(
                f"is the same file as '{other}', which is written too", "Remove the link."
            )


@contextlib.contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    """Turn an OSError into an InputError that says that this file can't be written."""
    try:
        yield
    except OSError as error:
        raise Place(str(path)).error(
            f"can't be written ({error.strerror})", "Choose another place, or make room."
        ) from None


@contextlib.contextmanager
def _scratch_file(path: Path) -> Iterator[Path]:
    """Yield an unused name beside a path's target, and remove any file of that name afterwards."""
    scratch = Path(os.path.realpath(path)).with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _write_draft(draft: Path, content: bytes, target: Path) -> None:
    """Write and sync a draft, with the permissions of the file that it will replace.

    The owner always gets write permission, since Windows can't remove a read-only draft. The
    set-user-ID and set-group-ID bits are dropped, since the draft may have another owner.
    """
    with draft.open("xb") as file:
        with contextlib.suppress(OSError):  # The target may be new, or its disk may have no modes.
            draft.chmod((target.stat().st_mode & 0o777) | stat.S_IWUSR)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _is_special(path: Path) -> bool:
    """Return whether a path is a device or a pipe, which is written to and never replaced."""
    return path.exists() and not path.is_file()


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
