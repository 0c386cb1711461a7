"""The files that a study names anywhere, whether or not a run gets to them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from armwright.errors import folded
from armwright.files.reading import is_file
from armwright.parsing.entry import Entry
from armwright.user_code.loader import class_file

_IN_A_LIST = re.compile(r"\.(job\.steps|obstacles)(\[[0-9]+\]|\..+)?\.file$")
"""The key of a step's recorded path, or of an obstacle's mesh."""


def named_files(entry: Entry, folder: Path, key: str = "") -> Iterator[Path]:
    """Yield each arm, actuator, recorded path, mesh and class under an entry, even under `tune`.

    `key` is the entry's own dotted key, with a dot in front.
    """
    if isinstance(entry.value, dict):
        for name, child in entry.value.items():
            yield from named_files(child, folder, f"{key}.{folded(name)}")
    elif isinstance(entry.value, list):
        for child in entry.value:
            yield from named_files(child, folder, key)
    elif entry.value:
        path = None
        if key == ".arm" or key.endswith((".move.file", ".actuator")) or _IN_A_LIST.search(key):
            path = folder / entry.value
        elif key.endswith((".controller.type", ".drive.type")) or key.startswith(".metrics."):
            path = class_file(entry, folder)
        if path and is_file(path):
            yield path
