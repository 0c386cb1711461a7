"""Recording the files that a user's imports depend on, for the rest of this process's life."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from armwright.files.input_record import record_file
from armwright.files.installed import is_installed
from armwright.files.reading import is_file


class _Import(NamedTuple):
    """A module that Python is about to look for. `file` is None if it will find none."""

    name: str
    search_path: Sequence[str]
    file: str | None


class _ImportWatcher:
    """An import finder that finds nothing. It reports each import, unless it is a library's."""

    def __init__(self, report: Callable[[_Import], None]) -> None:
        self._report = report

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        spec = PathFinder.find_spec(name, path)
        file = spec.origin if spec else None
        if file and is_installed(file):
            return  # A library has priority over any file of the user's.
        self._report(_Import(name, sys.path if path is None else path, file))


def record_imported_files() -> None:
    """From now on, record the file of each module of the user's that is imported."""

    def record(wanted: _Import) -> None:
        if wanted.file:
            record_file(Path(wanted.file))

    _ImportWatcher(record).install()


def record_missing_modules(folder: Path) -> None:
    """From now on, record each path within a folder where Python fails to find a module."""

    def record(wanted: _Import) -> None:
        last_name = wanted.name.rpartition(".")[2]
        for entry in wanted.search_path:
            module = Path(entry, last_name).absolute()
            if not module.is_relative_to(folder):
                continue
            # `is_file` records each file that is missing.
            if is_file(module / "__init__.py") or is_file(Path(f"{module}.py")):
                return

    _ImportWatcher(record).install()
