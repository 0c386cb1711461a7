"""Loading a class from a user's Python file."""

from __future__ import annotations

import contextlib
import itertools
import sys
import types
from collections.abc import Iterator
from pathlib import Path

from armwright.controllers import as_input_error
from armwright.parsing import (
    MEGABYTE,
    Entry,
    Place,
    is_file,
    missing_file,
    quoted,
    read_bytes,
    suggest,
)

_numbers = itertools.count()


def load_class(path: Path, kind: Entry) -> type:
    """Run the file afresh, so that no case sees what another left in its globals."""
    if not is_file(path):
        raise missing_file(path, kind.place)
    source = read_bytes(path, MEGABYTE)
    module = types.ModuleType(f"_law_{next(_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up by name.
    try:
        with _importing_from(path.parent):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise as_input_error(error, Place(str(path))) from error
    name = kind.text().rpartition(":")[2].strip()
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        raise kind.error(f"{path.name} has no class {quoted(name)}", suggest(name, classes))
    return classes[name]


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a law import its neighbours, and forget them afterwards, to be read afresh too."""
    folder, before = folder.resolve(), set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]
