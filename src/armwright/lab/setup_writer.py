"""Adding, changing and removing the set-up in a program's header comment."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from armwright.errors import Place
from armwright.lab.program_setup import parse_own_setup, with_version
from armwright.lab.setup_comment import (
    BYTE_ORDER_MARK,
    LABEL,
    YAML_TOKEN,
    find_setups,
    header_of,
    line_at,
    yaml_of,
)
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.changes import given_changes

_WIDTH = 76  # The columns that the app's editor shows.
_INDENT = " " * len(" setup: {")  # Later lines start under the first key.
_BEFORE_ANY_KEY = ""  # The key under which the notes at the top are kept.
_NEEDS_NO_QUOTES = re.compile(r"-?[\w.][\w./+-]*( [\w./^]+)?")  # A word, and perhaps a unit.


class _Note(NamedTuple):
    """A YAML comment within a set-up's braces."""

    text: str
    has_own_line: bool


def with_setup(
    source: str, path: Path, changes: Mapping[str, object], base: str | None = None
) -> str:
    """Return the source with its set-up changed or added. All other text stays as it is.

    A note after a # within the braces stays with its key, unless `base` replaces the set-up.

    Args:
        source: The program's text.
        path: The program's file, whose suffix gives its language.
        changes: Values by dotted key. None removes a key. `load_own_setup` checks them.
        base: A set-up as YAML, to start from in place of the program's own.

    Example:
        with_setup(source, Path("rows.mc"), {"canvas.shape": "dome", "canvas.radius": 30})
    """
    document = parse_own_setup(source, path) if base is None else parse_yaml(base, "the set-up")
    document = with_version(document or Entry({}, Place(str(path))))
    notes = _notes_by_key(source, document) if base is None else {}
    document = document.changed(given_changes(changes))
    mark = "#" if path.suffix.lower() == ".py" else "//"
    newline = "\r\n" if "\r\n" in source else "\n"
    text = f"{newline}{mark}{_INDENT}".join(_yaml_lines(document, notes))
    spans = find_setups(source)
    if spans:
        return source[: spans[0].start] + text + source[spans[0].end :]
    index = _insertion_index(source)
    return f"{source[:index]}{mark} setup: {text}{newline}{source[index:]}"


def without_setup(source: str) -> str:
    """Return the source without its own set-up. A note after its closing brace stays."""
    for span in reversed(find_setups(source)):
        above = source[: span.comment]
        after = source[span.end :]
        note, _, below = after.partition("\n")
        if note.strip():
            mark = re.sub(LABEL, "", source[span.comment : span.start], flags=re.IGNORECASE)
            source = above + mark + after.lstrip(" \t")
        else:
            source = above + below
    return source


def _insertion_index(source: str) -> int:
    """Return where a new set-up goes: below the header, so a #! line or a docstring stays first."""
    header = header_of(source)
    index = 0
    if header.strip(f"{BYTE_ORDER_MARK} \t\r\n"):
        index = header.find("\n", len(header.rstrip())) + 1
    if source.startswith(BYTE_ORDER_MARK):
        return max(index, len(BYTE_ORDER_MARK))
    return index


def _notes_by_key(source: str, document: Entry) -> dict[str, list[_Note]]:
    """Return, for each key in order, the notes that follow it."""
    notes: dict[str, list[_Note]] = {key: [] for key in (_BEFORE_ANY_KEY, *document.mapping())}
    for span in find_setups(source):
        # The space stands for the comment's mark, after which a # begins a note.
        lines = yaml_of(source, span).replace("\n", "\n ").split("\n")
        for number, line in enumerate(lines, line_at(source, span.start)):
            for token in YAML_TOKEN.finditer(line):
                if token["note"]:
                    note = _Note(token["note"].rstrip(), line.lstrip().startswith("#"))
                    notes[_last_key_up_to(number, document)].append(note)
    return notes


def _last_key_up_to(line: int, document: Entry) -> str:
    keys = [key for key, entry in document.mapping().items() if (entry.place.line or 0) <= line]
    return keys[-1] if keys else _BEFORE_ANY_KEY


def _yaml_lines(document: Entry, notes: Mapping[str, list[_Note]]) -> list[str]:
    """Write a set-up as YAML in braces, with as many of its keys on a line as fit."""
    lines = ["{"]
    values = {key: _inline_yaml(entry) for key, entry in document.mapping().items()}
    for key in dict.fromkeys([*notes, *values]):  # The notes of a key that is gone stay in place.
        is_written = values.get(key) not in (None, "null", "{}")
        if is_written:
            item = f"{_yaml_scalar(key)}: {values[key]}, "
            line = lines[-1].removeprefix("{")
            if line and len(f"// setup: {line}{item}") > _WIDTH:
                lines.append("")
            lines[-1] += item
        is_gone = key != _BEFORE_ANY_KEY and not is_written
        for note in notes.get(key, []):
            if lines[-1] and (note.has_own_line or is_gone):
                lines.append("")
            lines[-1] = f"{lines[-1].rstrip()}  {note.text}".lstrip()
            lines.append("")
    lines[-1] = lines[-1].removesuffix(", ") + "}"
    return [line.rstrip() for line in lines]


def _inline_yaml(entry: Entry) -> str:
    """Write a value on one line, and leave out the keys that have no value."""
    if isinstance(entry.value, dict):
        items = [
            f"{_yaml_scalar(key)}: {_inline_yaml(item)}"
            for key, item in entry.value.items()
            if item
        ]
        return "{" + ", ".join(items) + "}"
    if isinstance(entry.value, list):
        return "[" + ", ".join(map(_inline_yaml, entry.value)) + "]"
    return "null" if entry.value is None else _yaml_scalar(entry.value)


def _yaml_scalar(text: str) -> str:
    is_plain = _NEEDS_NO_QUOTES.fullmatch(text) and text.lower() != "null"
    return text if is_plain else json.dumps(text)
