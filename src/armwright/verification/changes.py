"""Changes to a study by dotted key: a case's `set`, and `--set`."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from armwright.parsing import Entry, Place, match, parse_yaml

SECTIONS = ("move", "controller", "loop", "plant", "simulation", "requirements")
_RIVALS = {"move.to": "move.by", "move.by": "move.to"}


def given_changes(values: Mapping[str, Any]) -> dict[str, Entry]:
    """Changes from outside the file. Text is read as YAML, as it would be in the file."""
    changes = {}
    for key, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value, default=_plain)
        changes[key] = parse_yaml(text, f"--set {key}={text[:60]}", numbered=False)
    return changes


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def apply_changes(document: Entry, changes: Mapping[str, Entry]) -> Entry:
    """A mapping given for a whole section changes the keys that it names, and keeps the rest."""
    flat: dict[str, Entry] = {}
    for key, entry in changes.items():
        if not all(key.split(".")) or key.count(".") > 10:
            raise entry.error(f"{key[:60]!r} is not a key", "Write one such as plant.payload.")
        if match(key, SECTIONS) and isinstance(entry.value, dict):
            flat |= {f"{key}.{name}": child for name, child in entry.value.items()}
        else:
            flat[key] = entry
    for key, rival in _RIVALS.items():
        section, name = rival.split(".")
        if match(key, flat) and not match(rival, flat) and document.child(section).child(name):
            flat[rival] = Entry(None, Place(key=rival))
    return document.changed(flat)
