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

_FORBIDDEN = re.compile(r'[/\\:*?"<>|\x00-\x1f]')  # On one system or another.
_LONGEST_NAME = 200  # bytes


def rename(space: Workspace, name: str, typed: str) -> str:
    """Rename a file within its folder, with its earlier versions, and give its new name."""
    new_name = _name_beside(name, typed)
    if new_name == name:
        return name
    old_key = space.real_name(name)
    source = space.folder / name
    target = space.folder / new_name
    # Windows and macOS find the file itself under a name that differs only in letter case.
    is_itself = new_name.casefold() == name.casefold() and _is_same(space, name, new_name)
    if not is_itself:
        _refuse_taken(space, new_name)
    try:
        source.rename(target)
    except OSError as error:
        raise Place(name).error(f"can't be renamed ({error.strerror})", "Check the file.") from None
    if space.real_name(new_name) != old_key:
        space.versions.rename(old_key, space.real_name(new_name))
    return new_name


def copy(space: Workspace, name: str, typed: str) -> str:
    """Copy a file within its folder, and give the copy's name."""
    new_name = _name_beside(name, typed)
    _refuse_taken(space, new_name)
    return space.add(new_name, space.read_bytes(name))


def delete(space: Workspace, name: str) -> None:
    """Delete a file, once what it holds is safe as an earlier version."""
    space.keep_version(name)
    real_name = space.real_name(name)
    try:
        (space.folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise Place(name).error(f"can't be deleted ({error.strerror})", "Check the file.") from None
    if not space.has(real_name):  # The file that a link leads to stays.
        space.versions.mark_deleted(real_name)


def deleted_files(space: Workspace) -> dict[str, Version]:
    """What each deleted file last held, even if another file has its name now."""
    found = {}
    for name in space.versions.names():
        if not space.has(name):
            found[name] = space.versions.of(name)[-1]
        elif version := space.versions.deleted(name):
            found[name] = version
    return found


def restore(space: Workspace, name: str, content: bytes) -> None:
    """Give a file this content. What it holds now becomes an earlier version."""
    space.replace(name, content)
    deleted = space.versions.deleted(space.real_name(name))
    if deleted and deleted.read() == content:
        space.versions.mark_restored(space.real_name(name))


def name_for_copy(space: Workspace, name: str) -> str:
    """A free name beside a file, without the folder."""
    path = PurePosixPath(name)
    free = space.free_name(f"{path.with_suffix('')}-copy", path.suffix)
    return PurePosixPath(free).name


def files_naming(space: Workspace, name: str) -> list[str]:
    """The other files whose text names this one, as a study names its arm."""
    pattern = re.compile(rf"(?<![\w.-]){re.escape(PurePosixPath(name).name)}(?![\w-])")
    found = []
    for other in file_kinds.visible_files(space.folder):
        if other != name and other.lower().endswith(file_kinds.SUFFIXES):
            with contextlib.suppress(InputError):
                if pattern.search(space.read(other)):
                    found.append(other)
    return sorted(found)


def _name_beside(name: str, typed: str) -> str:
    """The ending says what a file is, so the new name keeps it."""
    path = PurePosixPath(name)
    typed = typed.strip()
    if not typed or typed.startswith("."):
        raise InputError("A name can't be empty, or start with a dot", "Type another.")
    if found := _FORBIDDEN.search(typed):
        raise InputError(f"A name can't have {found[0]!r} in it", "Type another.")
    if len(typed.encode(errors="replace")) > _LONGEST_NAME:
        raise InputError(f"A name can't be longer than {_LONGEST_NAME} bytes", "Shorten it.")
    suffix = PurePosixPath(typed).suffix.lower()
    if suffix == path.suffix.lower():
        return path.with_name(typed).as_posix()
    if suffix in file_kinds.SUFFIXES:
        raise InputError("The ending says what kind of file this is", f"Keep {path.suffix}.")
    return path.with_name(typed + path.suffix).as_posix()


def _refuse_taken(space: Workspace, name: str) -> None:
    if os.path.lexists(space.folder / name):
        raise InputError(f"There is a file named {name} already", "Type another name.")


def _is_same(space: Workspace, name: str, other: str) -> bool:
    return space.has(name) and space.has(other) and space.path(name).samefile(space.path(other))
