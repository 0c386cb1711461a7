"""Which files of a folder look like an arm, a study, a teleoperation file or a program."""

from __future__ import annotations

import os
import re
from pathlib import Path

KINDS = ("arm", "study", "teleop", "program")
YAML_SUFFIXES = (".yaml", ".yml")
ARM_SUFFIXES = (*YAML_SUFFIXES, ".urdf", ".xacro", ".xml", ".mjcf")
SUFFIXES = (*ARM_SUFFIXES, ".mc", ".py")

_TOP_KEYS = {"arm": "joints|from|convention", "study": "move|controller", "teleop": "safety"}
_PACKAGING = re.compile(r"(setup|__init__|conftest|.*\.launch)\.py")
_LAW = re.compile(r"^\s+def initial_state\(self", re.MULTILINE)
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")  # What Python makes of such a name's bytes.
_LIBRARY_IMPORT = re.compile(r"^\s*(import|from) armwright\b", re.MULTILINE)
_LAB_IMPORT = re.compile(r"armwright\.lab|^\s*from armwright import .*\blab\b", re.MULTILINE)
_MAX_DEPTH = 6
_MAX_FILES = 3000
_HEAD_SIZE = 20_000  # The bytes of a file that are looked at.


def visible_files(root: Path) -> list[str]:
    """The names of the files in and below a folder, but for hidden ones and installed packages.

    A name that is not UTF-8 is left out too, since no page can hold it.
    """
    names: list[str] = []
    for folder, subfolders, files in os.walk(root):
        inner = Path(folder).relative_to(root)
        if len(inner.parts) >= _MAX_DEPTH or len(names) >= _MAX_FILES or "pyvenv.cfg" in files:
            subfolders.clear()
            continue
        subfolders[:] = [x for x in subfolders if not x.startswith((".", "__", "node_modules"))]
        names += [(inner / x).as_posix() for x in files[:_MAX_FILES] if not x.startswith(".")]
    return [name for name in names if not _NOT_UTF8.search(name)]


def looks_like(kind: str, path: Path) -> bool:
    """Whether a file is of one of the `KINDS`, going by its name and by how it starts."""
    suffix = path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        if kind not in _TOP_KEYS:
            return False
        return bool(re.search(rf"^({_TOP_KEYS[kind]}):", _head_of(path), re.M | re.I))
    if kind == "program":
        return suffix == ".mc" or (suffix == ".py" and _is_python_program(path))
    if kind == "arm" and suffix == ".xml":
        return bool(re.search("<mujoco|<robot", _head_of(path)))
    return kind == "arm" and suffix in ARM_SUFFIXES


def _is_python_program(path: Path) -> bool:
    """A program need import nothing, so a file is one unless it is plainly something else."""
    start = _head_of(path)
    if _LAB_IMPORT.search(start):
        return True
    if _LIBRARY_IMPORT.search(start):  # It is a script for another part of Armwright.
        return False
    return not _PACKAGING.fullmatch(path.name) and not _LAW.search(start)


def _head_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_SIZE).decode("utf-8-sig", errors="replace")
    except OSError:
        return ""
