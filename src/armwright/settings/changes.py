"""Changes to a file by dotted key, as `--set` gives them."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from armwright.errors import match
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml


def given_changes(values: Mapping[str, Any], sections: Sequence[str] = ()) -> dict[str, Entry]:
    """Changes from outside the file. Text is read as YAML, as it would be in the file."""
    changes = {}
    for key, value in values.items():
        if isinstance(value, Entry):
            changes[key] = value
            continue
        text = value if isinstance(value, str) else json.dumps(value, default=_plain)
        changes[key] = parse_yaml(text, f"--set {key}={text[:60]}", numbered=False)
    return by_key(changes, sections)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def by_key(changes: Mapping[str, Entry], sections: Sequence[str]) -> dict[str, Entry]:
    """A mapping given for a whole section changes the keys that it names, and keeps the rest."""
    flat: dict[str, Entry] = {}
    for written, value in changes.items():
        if not all(written.split(".")) or written.count(".") > 10:
            raise value.error(f"{written[:60]!r} is not a key", "Write one such as plant.payload.")
        parts = {written: value}
        if match(written, sections) and isinstance(value.value, dict):
            parts = {f"{written}.{name}": child for name, child in value.value.items()}
        for key, entry in parts.items():
            if not entry and not entry.is_null:
                raise entry.error("has no value", "Give it one, or write null to remove the key.")
            if match(key, flat):
                raise entry.error(f"{key} is set twice", "Remove one of the two.")
            flat[key] = entry
    return flat
