"""Finding the packages and meshes that a description names, with or without ROS."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from armwright.files.input_record import record_file, record_missing
from armwright.files.reading import is_file

_SEARCH_DEPTH = 3  # How far below a ROS path a package is looked for.
_MOST_PATH_PARTS = 12  # The longest suffix of a mesh's path that is tried near the description.


class PathFinder:
    """Finds packages and meshes for one description, starting from the folder of its file."""

    def __init__(self, file: Path) -> None:
        self._folder = file.resolve().parent
        self.package = functools.cache(self._find_package)

    def _find_package(self, name: str) -> Path | None:
        """Return a package's folder, or None. `package` is the same with a cache.

        The package is the file's own, one beside it or a folder above it, or one on the ROS paths.
        """
        above = [self._folder, *self._folder.parents]
        ros_roots = [*_environment_paths("ROS_PACKAGE_PATH"), *self._workspace()]
        candidates = itertools.chain(
            (folder for folder in above if name in (_package_name(folder), folder.name)),
            (folder / name for folder in above),
            (prefix / "share" / name for prefix in _environment_paths("AMENT_PREFIX_PATH")),
            _packages_below(ros_roots, name),
        )
        for folder in candidates:
            if os.path.isdir(folder):  # noqa: PTH112
                if _package_name(folder) == name:
                    record_file(folder / "package.xml")
                return folder
            record_missing(folder)
        return None

    def mesh(self, reference: str) -> Path | None:
        """Return the file that a mesh's reference leads to, or None if it is missing."""
        return next(filter(is_file, self._candidates(reference)), None)

    def free_place(self, reference: str, home: Path) -> Path | None:
        """Return the first free path inside `home` at which a missing mesh would be found."""
        if self.mesh(reference):
            return None
        for candidate in self._candidates(reference):
            path = Path(os.path.realpath(candidate))
            if path.is_relative_to(home) and not os.path.lexists(path):
                return path
        return None

    def is_foreign(self, reference: str) -> bool:
        """Return whether a reference names an absent package, from within another package."""
        named = re.match(r"package://([^/]+)", reference)
        return named is not None and bool(self._workspace()) and not self.package(named[1])

    def _candidates(self, reference: str) -> Iterator[Path]:
        """Yield the paths that a mesh's reference may stand for, the likeliest first."""
        scheme, _, written = reference.replace("\\", "/").rpartition("://")
        for text in dict.fromkeys((written, unquote(written))):
            parts = [part for part in text.split("/") if part]
            if scheme not in ("package", "model"):
                yield self._folder / text
            elif parts and (package := self.package(parts[0])):
                yield package.joinpath(*parts[1:])
            # A path from another machine: try ever shorter suffixes of it, near the file.
            near = (self._folder, self._folder.parent, self._folder / "meshes")
            for start in range(max(0, len(parts) - _MOST_PATH_PARTS), len(parts)):
                yield from (folder.joinpath(*parts[start:]) for folder in near)

    def _workspace(self) -> list[Path]:
        """Return the folder that holds the file's own package, in a list that may be empty."""
        for folder in (self._folder, *self._folder.parents):
            if _package_name(folder):
                return [folder.parent]
        return []


def _packages_below(roots: list[Path], name: str) -> Iterator[Path]:
    """Yield the packages of this name below each root, the shallowest first."""
    for root in roots:
        for depth in range(_SEARCH_DEPTH + 1):
            for manifest in sorted(root.glob("*/" * depth + "package.xml")):
                if _package_name(manifest.parent) == name:
                    yield manifest.parent


def _environment_paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _package_name(folder: Path) -> str | None:
    """Return the name in a folder's package.xml, or None if it is not a package."""
    try:
        manifest = (folder / "package.xml").read_text("utf-8", "replace")
    except OSError:
        return None
    found = re.search(r"<name>\s*(.*?)\s*</name>", manifest)
    return found[1] if found else None
