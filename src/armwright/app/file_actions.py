"""Renaming, copying and deleting a file of the working folder. None of them loses anything."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import PurePosixPath

from armwright.app import file_kinds
from armwright.app.versions import Version
from armwright.app.workspace import Workspace
from armwright.errors import InputError, Place

_FORBIDDEN = re.compile(r'[/\\:*?"<>|\x00-\x1f]')  # Forbidden by at least one system.
_MAX_NAME_SIZE = 200  # bytes


def rename(workspace: Workspace, name: str, typed: str) -> str:
    """Rename a file within its folder, with its earlier versions, and return its new name."""
    new_name = _name_beside(name, typed)
    if new_name == name:
        return name
    old_key = workspace.real_name(name)
    source = workspace.folder / name
    target = workspace.folder / new_name
    # Windows and macOS find the file itself under a name that differs only in letter case.
    is_itself = new_name.casefold() == name.casefold() and _is_same(workspace, name, new_name)
    if not is_itself:
        _refuse_taken(workspace, new_name)
    try:
        source.rename(target)
    except OSError as error:
        raise Place(name).error(f"can't be renamed ({error.strerror})", "Check the file.") from None
    if workspace.real_name(new_name) != old_key:
        workspace.versions.rename(old_key, workspace.real_name(new_name))
    return new_name


def copy(workspace: Workspace, name: str, typed: str) -> str:
    """Copy a file within its folder, and return the copy's name."""
    new_name = _name_beside(name, typed)
    _refuse_taken(workspace, new_name)
    return workspace.add(new_name, workspace.read_bytes(name))


def delete(workspace: Workspace, name: str) -> None:
    """Delete a file, once what it holds is safe as an earlier version."""
    workspace.keep_version(name)
    real_name = workspace.real_name(name)
    try:
        (workspace.folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise Place(name).error(f"can't be deleted ({error.strerror})", "Check the file.") from None
    if not workspace.has(real_name):  # A symbolic link's target stays.
        workspace.versions.mark_deleted(real_name)


def deleted_files(workspace: Workspace) -> dict[str, Version]:
    """Return what each deleted file last held, even if another file has its name now."""
    found = {}
    for name in workspace.versions.names():
        if not workspace.has(name):
            found[name] = workspace.versions.of(name)[-1]
        elif version := workspace.versions.deleted(name):
            found[name] = version
    return found


def restore(workspace: Workspace, name: str, content: bytes) -> None:
    """Give a file this content. What it holds now becomes an earlier version."""
    workspace.replace(name, content)
    deleted = workspace.versions.deleted(workspace.real_name(name))
    if deleted and deleted.read() == content:
        workspace.versions.mark_restored(workspace.real_name(name))


def name_for_copy(workspace: Workspace, name: str) -> str:
    """Return a free name beside a file, without the folder."""
    path = PurePosixPath(name)
    free = workspace.free_name(f"{path.with_suffix('')}-copy", path.suffix)
    return PurePosixPath(free).name


def files_naming(workspace: Workspace, name: str) -> list[str]:
    """Return the other files whose text names this one, as a study names its arm."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(PurePosixPath(name).name)}(?![\w-])")
    found = []
    for other in file_kinds.visible_files(workspace.folder):
        if other != name and other.lower().endswith(file_kinds.SUFFIXES):
            with contextlib.suppress(InputError):
                if pattern.search(workspace.read(other)):
                    found.append(other)
    return sorted(found)


def _name_beside(name: str, typed: str) -> str:
    """Check a name that the user typed for a file, and return it in that file's folder.

    The ending says what kind of file it is, so the new name keeps it.
    """
    path = PurePosixPath(name)
    typed = typed.strip()
    if not typed or typed.startswith("."):
        raise InputError("A name can't be empty, or start with a dot", "Type another.")
    if found := _FORBIDDEN.search(typed):
        raise InputError(f"A name can't have {found[0]!r} in it", "Type another.")
    if len(typed.encode(errors="replace")) > _MAX_NAME_SIZE:
        raise InputError(f"A name can't be longer than {_MAX_NAME_SIZE} bytes", "Shorten it.")
    suffix = PurePosixPath(typed).suffix.lower()
    if suffix == path.suffix.lower():
        return path.with_name(typed).as_posix()
    if suffix in file_kinds.SUFFIXES:
        raise InputError("The ending says what kind of file this is", f"Keep {path.suffix}.")
    return path.with_name(typed + path.suffix).as_posix()


def _refuse_taken(workspace: Workspace, name: str) -> None:
    if os.path.lexists(workspace.folder / name):
        raise InputError(f"There is a file named {name} already", "Type another name.")


def _is_same(workspace: Workspace, name: str, other: str) -> bool:
    """Return whether two names lead to the same file."""
    return (
        workspace.has(name)
        and workspace.has(other)
        and workspace.path(name).samefile(workspace.path(other))
    )
