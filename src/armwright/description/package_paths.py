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


class Finder:
    """Looks on behalf of one description."""

    def __init__(self, file: Path) -> None:
        self._folder = file.resolve().parent
        self.package = functools.cache(self._package)

    def _package(self, name: str) -> Path | None:
        """The file's own package, one beside it or a folder above it, or one on the ROS paths."""
        above = [self._folder, *self._folder.parents]
        candidates = itertools.chain(
            (folder for folder in above if name in (_package_name(folder), folder.name)),
            (folder / name for folder in above),
            (prefix / "share" / name for prefix in _paths("AMENT_PREFIX_PATH")),
            (
                manifest.parent
                for root in [*_paths("ROS_PACKAGE_PATH"), *self._workspace()]
                for depth in range(_SEARCH_DEPTH + 1)
                for manifest in sorted(root.glob("*/" * depth + "package.xml"))
                if _package_name(manifest.parent) == name
            ),
        )
        for folder in candidates:
            if os.path.isdir(folder):  # noqa: PTH112
                if _package_name(folder) == name:
                    record_file(folder / "package.xml")
                return folder
            record_missing(folder)
        return None

    def mesh(self, reference: str) -> Path | None:
        return next(filter(is_file, self._candidates(reference)), None)

    def free_place(self, reference: str, home: Path) -> Path | None:
        """For a missing mesh, the first free path inside `home` at which it would be found."""
        if self.mesh(reference):
            return None
        for candidate in self._candidates(reference):
            path = Path(os.path.realpath(candidate))
            if path.is_relative_to(home) and not os.path.lexists(path):
                return path
        return None

    def is_foreign(self, reference: str) -> bool:
        """Whether a reference names a package that is absent, from within another package."""
        named = re.match(r"package://([^/]+)", reference)
        return named is not None and bool(self._workspace()) and not self.package(named[1])

    def _candidates(self, reference: str) -> Iterator[Path]:
        scheme, _, written = reference.replace("\\", "/").rpartition("://")
        for text in dict.fromkeys((written, unquote(written))):
            parts = [part for part in text.split("/") if part]
            if scheme not in ("package", "model"):
                yield self._folder / text
            elif parts and (package := self.package(parts[0])):
                yield package.joinpath(*parts[1:])
            # A path from another machine: try ever shorter ends of it, near the file.
            near = (self._folder, self._folder.parent, self._folder / "meshes")
            for start in range(max(0, len(parts) - 12), len(parts)):
                yield from (folder.joinpath(*parts[start:]) for folder in near)

    def _workspace(self) -> list[Path]:
        """The folder that holds the file's own package."""
        return [f.parent for f in (self._folder, *self._folder.parents) if _package_name(f)][:1]


def _paths(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _package_name(folder: Path) -> str | None:
    try:
        manifest = (folder / "package.xml").read_text("utf-8", "replace")
    except OSError:
        return None
    found = re.search(r"<name>\s*(.*?)\s*</name>", manifest)
    return found[1] if found else None
