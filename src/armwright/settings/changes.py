"""Changes to a file by dotted key, as `--set` gives them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from armwright.errors import Place, match, quoted
from armwright.parsing.entry import Entry, join
from armwright.parsing.limits import MAX_DEPTH, MAX_VALUES
from armwright.parsing.yaml_file import parse_yaml

_MAX_DOTS = 10
_SHOWN_CHARACTERS = 60
_NEEDS_NO_QUOTES = re.compile(r"-?[\w.][\w./%^+-]*( [\w./%^+-]+)*")


def given_changes(values: Mapping[str, object], sections: Sequence[str] = ()) -> dict[str, Entry]:
    """Return an entry for each change that comes from outside the file, by its dotted key.

    Text is read as YAML, as it would be in the file. Text inside a list or a dict is not.
    See `by_key` for `sections`.
    """
    changes = {}
    for key, value in values.items():
        if isinstance(value, Entry):
            changes[key] = value
        elif isinstance(value, str):
            changes[key] = parse_yaml(value, _option(key, value), numbered=False)
        else:
            place = Place(_option(key, json.dumps(value, default=_json_equivalent)))
            changes[key] = python_entry(value, place)
    return by_key(changes, sections)


def python_entry(value: object, place: Place) -> Entry:
    """Return a Python value as the entry that a file with that value would give."""
    return _ValueReader().entry(value, place, depth=1)


def by_key(changes: Mapping[str, Entry], sections: Sequence[str]) -> dict[str, Entry]:
    """Check the changes, and split a mapping that is given for one of `sections` into its keys.

    Such a mapping thus changes the keys that it names, and keeps the rest of its section.
    """
    flat: dict[str, Entry] = {}
    for written, value in changes.items():
        if not all(written.split(".")) or written.count(".") > _MAX_DOTS:
            raise value.error(
                f"{written[:_SHOWN_CHARACTERS]!r} is not a key", "Write one such as plant.payload."
            )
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


def unquoted_entry(key: str, value: object) -> Entry:
    """Return the change to a key that a user would make by typing these texts without quotes.

    The value is a text such as "30 rad/s", None for `null`, or a list or a dict of such values.
    Nothing is parsed. An entry among them is taken as it is.
    """

    def entry_at(place: Place, item: object) -> Entry:
        if isinstance(item, Entry):
            return item
        if isinstance(item, list):
            return Entry([entry_at(place, child) for child in item], place)
        if isinstance(item, dict):
            return Entry({name: entry_at(place, child) for name, child in item.items()}, place)
        return Entry(None, place, is_null=True) if item is None else Entry(str(item), place)

    as_typed = as_yaml(entry_at(Place(), value))
    return entry_at(Place(_option(key, as_typed)), value)


def as_yaml(entry: Entry) -> str:
    """Return one line of YAML that reads back as the entry, for a user to give to `--set`."""
    if entry.value is None:
        return "null"
    if isinstance(entry.value, dict):
        pairs = [f"{_yaml_text(key)}: {as_yaml(child)}" for key, child in entry.value.items()]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(entry.value, list):
        return f"[{', '.join(map(as_yaml, entry.value))}]"
    if entry.is_quoted:
        return json.dumps(entry.value, ensure_ascii=False)
    return _yaml_text(entry.value)


def _yaml_text(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _option(key: str, text: str) -> str:
    """Return how a message names a change, where it would otherwise name a file."""
    return f"--set {key}={text[:_SHOWN_CHARACTERS]}"


def _json_equivalent(value: object) -> object:
    """Return what stands for a value that JSON has no type for."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


class _ValueReader:
    """Makes the entries of one Python value, within the limits that hold for a file."""

    def __init__(self) -> None:
        self._count = 0

    def entry(self, value: object, place: Place, depth: int) -> Entry:
        if not isinstance(value, str | int | float | list | tuple | dict | None):
            return self.entry(_json_equivalent(value), place, depth)
        self._check_size(place, depth)
        if value is None:
            return Entry(None, place, is_null=True)
        if isinstance(value, str):
            return Entry(_valid_text(value, place), place, is_quoted=True)
        if isinstance(value, dict):
            return self._mapping(value, place, depth)
        if isinstance(value, list | tuple):
            items = [
                self.entry(item, replace(place, key=f"{place.key or ''}[{i}]"), depth + 1)
                for i, item in enumerate(value)
            ]
            return Entry(items, place)
        # An entry holds a number or a truth value as text, until a reader says what it expects.
        return Entry(json.dumps(value), place)

    def _mapping(self, values: Mapping[object, object], place: Place, depth: int) -> Entry:
        children: dict[str, Entry] = {}
        for name, value in values.items():
            key = self.entry(name, place, depth + 1).text("null")
            child_place = replace(place, key=join(place.key, key))
            if key in children:
                raise child_place.error(f"{quoted(key)} is given twice", "Remove one of the two.")
            children[key] = self.entry(value, child_place, depth + 1)
        return Entry(children, place)

    def _check_size(self, place: Place, depth: int) -> None:
        self._count += 1
        if depth > MAX_DEPTH:
            problem = f"nests deeper than {MAX_DEPTH} levels"
        elif self._count > MAX_VALUES:
            problem = f"holds more than {MAX_VALUES} values, with its aliases expanded"
        else:
            return
        raise replace(place, key=None).error(problem, "Write it more simply.")


def _valid_text(text: str, place: Place) -> str:
    """Return the text with its pairs of surrogates joined, and refuse one that stands alone."""
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise place.error("an escape is not a character", "Type the character itself.") from None
