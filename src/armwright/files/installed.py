"""Telling the files of installed libraries from a user's own."""

from __future__ import annotations

import contextlib
import functools
import os
import sysconfig
from pathlib import Path

_PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})
# These are found on import, because the first call to `sysconfig` is not thread-safe in 3.11.
_OWN_FOLDERS = (
    Path(sysconfig.get_path("stdlib")).resolve(),
    Path(sysconfig.get_path("platstdlib")).resolve(),
    Path(os.__file__).parent.with_name("DLLs").resolve(),  # The rest of Python, on Windows.
    Path(__file__).parents[1].resolve(),
)


def is_installed(path: str) -> bool:
    """Return whether a file or folder is Python's, Armwright's, or an installed library's."""
    return _is_installed(os.path.abspath(path))  # noqa: PTH100


@functools.cache
def _is_installed(absolute: str) -> bool:
    for path in (Path(absolute), Path(os.path.realpath(absolute))):
        if _PACKAGE_FOLDERS.intersection(path.parts):
            return True
        if any(path.is_relative_to(folder) for folder in _OWN_FOLDERS):
            return True
    return _is_in_a_record(Path(absolute))


def _is_in_a_record(path: Path) -> bool:
    """Return whether an installer's RECORD file lists a path.

    `pip install --target` puts a library in any folder, with such a list of its files beside it.
    """
    for folder in path.parents:
        line = f"\n{path.relative_to(folder).as_posix()},"
        with contextlib.suppress(OSError, ValueError):
            for record in folder.glob("*.dist-info/RECORD"):
                if line in "\n" + record.read_text("utf-8"):
                    return True
    return False
