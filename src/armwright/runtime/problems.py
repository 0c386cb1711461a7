"""Continuing to parse after an error, so that all of a file's errors are reported at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from armwright.errors import InputError, example_of, nearest
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml

_MOST_ATTEMPTS = 40  # For one section.
_ALIKE = 0.7  # A key at least this similar to another counts as a misspelling of it.
Value = TypeVar("Value")


class Problems:
    """Collects the errors of a file's sections in `found`."""

    def __init__(self) -> None:
        self.found: list[InputError] = []

    def read(
        self, section: Entry, reader: Callable[[Entry], Value], *, decided_by: str = ""
    ) -> Value | None:
        """Read a section, with a default or an example in place of each wrong value.

        Return None if the section still can't be read, or if the key `decided_by` is wrong, since
        the meaning of the other keys depends on that one.
        """
        replaced: list[str] = []
        filled: set[str] = set()
        for _ in range(_MOST_ATTEMPTS):
            try:
                return reader(section)
            except InputError as error:
                key = error.key or ""
                if not _follows_from(error, replaced):
                    self.found.append(error)
                if key in filled or (decided_by and is_meant_for(key, decided_by)):
                    break
                example = example_of(error)
                if example is None:
                    mended = _without(section, key)
                else:
                    mended = _with_example(section, key, example)
                    filled.add(key)
                if mended is None:
                    break
                section = mended
                replaced.append(key)
        return None


def is_meant_for(written: str, key: str) -> bool:
    """Return whether a written dotted key is `key`, or has a misspelling of its last part."""
    written_parent, _, written_name = written.rpartition(".")
    parent, _, name = key.rpartition(".")
    return written_parent == parent and nearest(written_name, [name], _ALIKE) is not None


def _follows_from(error: InputError, replaced: list[str]) -> bool:
    """Return whether an error is only a consequence of the keys that have been replaced."""
    key = error.key or ""
    if example_of(error) is not None and any(is_meant_for(other, key) for other in replaced):
        return True
    return any(_is_within(key, other) or _is_within(other, key) for other in replaced)


def _is_within(key: str, outer: str) -> bool:
    """Return whether a key is `outer`, a key inside it, or its form for one joint."""
    return key == outer or key.startswith((f"{outer}.", f"{outer}[", f"{outer},"))


def _with_example(section: Entry, key: str, example: str) -> Entry | None:
    """Return the section with an example as a dotted key's value, or None if that fails."""
    prefix = f"{section.place.key}." if section.place.key else ""
    if not key.startswith(prefix):
        return None
    try:
        value = parse_yaml(f"value: {example}", "an example").child("value")
        return section.changed({key.removeprefix(prefix): value})
    except InputError:
        return None


def _without(section: Entry, key: str) -> Entry | None:
    """Return the section without a dotted key or its list, or None if the key is absent."""
    if not isinstance(section.value, dict):
        return None
    children = dict(section.value)
    for name, child in section.value.items():
        own_key = child.place.key or ""
        if key == own_key or (_is_within(key, own_key) and not isinstance(child.value, dict)):
            del children[name]
            return replace(section, value=children)
        rest = _without(child, key) if _is_within(key, own_key) else None
        if rest is not None:
            children[name] = rest
            return replace(section, value=children)
    return None
