"""Which files of a folder look like an arm, a study, a teleoperation file or a program."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath

KINDS = ("arm", "study", "teleop", "program")
YAML_SUFFIXES = (".yaml", ".yml")
ARM_SUFFIXES = (*YAML_SUFFIXES, ".urdf", ".xacro", ".xml", ".mjcf")
SUFFIXES = (*ARM_SUFFIXES, ".mc", ".py")

_TOP_KEYS = {"arm": "joints|from|convention", "study": "move|job|controller", "teleop": "safety"}
_PACKAGING = re.compile(r"(setup|__init__|conftest|.*\.launch)\.py")
_LAW = re.compile(r"^\s+def initial_state\(self", re.MULTILINE)
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")  # Python decodes a non-UTF-8 name to these.
_LIBRARY_IMPORT = re.compile(r"^\s*(import|from) armwright\b", re.MULTILINE)
_LAB_IMPORT = re.compile(r"armwright\.lab|^\s*from armwright import .*\blab\b", re.MULTILINE)
_SKIPPED_FOLDERS = (".", "__", "node_modules")  # How their names start.
_MAX_DEPTH = 6
_MAX_FILES = 3000
_HEAD_SIZE = 20_000  # The bytes of a file that are looked at.


def visible_files(root: Path) -> list[str]:
    """Return the files in and below a folder, except hidden ones and installed packages.

    A name that is not UTF-8 is left out too, since no page can hold it.
    """
    names: list[str] = []
    for folder, subfolders, files in os.walk(root):
        relative = Path(folder).relative_to(root)
        is_virtual_environment = "pyvenv.cfg" in files
        if len(relative.parts) >= _MAX_DEPTH or len(names) >= _MAX_FILES or is_virtual_environment:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith(_SKIPPED_FOLDERS)]
        for name in files[:_MAX_FILES]:
            if not name.startswith("."):
                names.append((relative / name).as_posix())
    return [name for name in names if not _NOT_UTF8.search(name)]


def _has_top_key(head: str, kind: str) -> bool:
    return bool(re.search(rf"^({_TOP_KEYS[kind]}):", head, re.M | re.I))


def looks_like(kind: str, path: Path) -> bool:
    """Return whether a file is of one of the `KINDS`, going by its name and by how it starts."""
    suffix = path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        if kind not in _TOP_KEYS:
            return False
        head = _head_of(path)
        if kind == "arm" and _has_top_key(head, "study"):  # A study may have `joints` too.
            return False
        return _has_top_key(head, kind)
    if kind == "program":
        return suffix == ".mc" or (suffix == ".py" and _is_python_program(path))
    if kind == "arm" and suffix == ".xml":
        return bool(re.search("<mujoco|<robot", _head_of(path)))
    return kind == "arm" and suffix in ARM_SUFFIXES


def is_arm_to_open(path: PurePath, text: str) -> bool:
    """Return whether an uploaded file, which has one of the `ARM_SUFFIXES`, is an arm.

    This is stricter than `looks_like`. A list should offer an arm file that is half written, but
    a ROS package has other YAML files with a `joints` key, which must not be opened as arms.
    """
    suffix = path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        return bool(re.search(r"^\W?(convention|from):", text, re.MULTILINE | re.IGNORECASE))
    if suffix == ".xml":
        return bool(re.search(r"<(robot|mujoco)[\s>]", text))
    return True


def _is_python_program(path: Path) -> bool:
    """Return whether a Python file is a painting program.

    A program need import nothing, so a file is one unless it is plainly something else.
    """
    start = _head_of(path)
    if _LAB_IMPORT.search(start):
        return True
    if _LIBRARY_IMPORT.search(start):  # It is a script for another part of Armwright.
        return False
    return not _PACKAGING.fullmatch(path.name) and not _LAW.search(start)


def _head_of(path: Path) -> str:
    """Return the start of a file as text, which is empty if the file can't be read."""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_SIZE).decode("utf-8-sig", errors="replace")
    except OSError:
        return ""
