"""Copying an opened package into the working folder, and choosing which of its arms to show."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from armwright.app.arm.uploads import Upload
from armwright.app.file_kinds import YAML_SUFFIXES, is_arm_to_open
from armwright.app.workspace import Workspace, numbered
from armwright.description.reader import read_description
from armwright.errors import InputError
from armwright.files.reading import MEGABYTE, is_file

_SUFFIXES_BY_PREFERENCE = (*YAML_SUFFIXES, ".urdf", ".mjcf", ".xml", ".xacro")
_MAX_ARMS_TRIED = 12
"""How many of a package's arm files are loaded to find the best."""


class _Rank(NamedTuple):
    """How good a choice an arm is. Ranks compare field by field, and the highest is best."""

    loads: bool
    is_arm_file: bool = False
    has_meshes: bool = False
    joint_count: int = 0


def arm_files(upload: Upload) -> list[PurePosixPath]:
    """Return the files that look like an arm, with the likeliest first."""
    texts = {}
    for path in upload.paths:
        if path.suffix.lower() in _SUFFIXES_BY_PREFERENCE:
            with (upload.folder / path).open("rb") as file:
                text = file.read(MEGABYTE).decode(errors="replace")
            if is_arm_to_open(path, text):
                texts[path] = text
    included = set()
    for text in texts.values():
        for name in re.findall(r"""include\s+filename\s*=\s*["']([^"']*)""", text):
            included.add(PurePosixPath(name).name)

    def sort_key(path: PurePosixPath) -> tuple[object, ...]:
        is_a_part = path.name in included or not re.search("joint|include|from", texts[path])
        is_a_test = bool({"test", "tests"} & set(path.parts))
        kind = _SUFFIXES_BY_PREFERENCE.index(path.suffix.lower())
        return is_a_part, is_a_test, kind, "scene" in path.name, len(path.name), path

    return sorted(texts, key=sort_key)


def add_package(workspace: Workspace, upload: Upload, arms: list[PurePosixPath]) -> list[str]:
    """Copy the files in with their layout, and return the arms' names in the working folder.

    The files get a folder of their own. An existing folder is reused only if none of its files
    would change.
    """
    top_names = {path.parts[0] for path in upload.paths}
    folders: Iterator[str]
    if len(top_names) == 1 and len(upload.paths[0].parts) > 1:
        # The folder keeps its name, which may be the only thing that identifies the package.
        name = top_names.pop()
        folders = ("" if free == name else free for free in numbered(name))
    else:
        file_name = upload.zip_name or arms[0].name
        stem = file_name.lstrip(".").partition(".")[0]
        folders = numbered(stem or "arm")
    folder = next(folder for folder in folders if _can_copy_into(workspace.folder / folder, upload))
    for path in upload.paths:
        workspace.add(str(PurePosixPath(folder, path)), (upload.folder / path).read_bytes())
    return [str(PurePosixPath(folder, arm)) for arm in arms]


def best_arm(workspace: Workspace, names: list[str]) -> str:
    """Return the arm that loads, has its meshes and has the most joints, or else the first.

    An arm file that loads has priority over all of those, since it was written for Armwright.
    """
    if len(names) == 1:
        return names[0]
    return max(names[:_MAX_ARMS_TRIED], key=lambda name: _rank(workspace, name))


def _rank(workspace: Workspace, name: str) -> _Rank:
    try:
        arm = read_description(workspace.path(name))
    except InputError:
        return _Rank(loads=False)
    shapes = [shape for link in arm.links for shape in (*link.visual, *(link.collision or ()))]
    return _Rank(
        loads=True,
        is_arm_file=name.lower().endswith(YAML_SUFFIXES),
        has_meshes=not any(shape.is_missing for shape in shapes),
        joint_count=len(arm.free_joints),
    )


def _can_copy_into(folder: Path, upload: Upload) -> bool:
    """Return whether each file is absent from a folder, or is there with the same bytes."""
    for path in upload.paths:
        target = folder / path
        above = [folder / parent for parent in path.parents]
        if any(each.is_symlink() or each.is_file() for each in above):
            return False
        if os.path.lexists(target) and not is_copy(target, upload.folder / path):
            return False
    return True


def is_copy(first: Path, second: Path) -> bool:
    """Return whether two paths are files with the same bytes."""
    return is_file(first) and filecmp.cmp(first, second, shallow=False)
