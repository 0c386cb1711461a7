"""Two texts side by side, with their differences marked."""

from __future__ import annotations

import difflib
import html
import itertools
import re
from typing import NamedTuple

from nicegui import ui

MAX_LINES = 2000
"""How many lines of each text are compared and shown."""
_MAX_WORDS = 200  # A longer line is marked as a whole.


class _Line(NamedTuple):
    """A line of text, with its number from 1."""

    number: int
    text: str


def code_difference(left: str, right: str) -> None:
    """Show both texts with their line numbers, and with matching lines level with each other."""
    left_lines = left.splitlines()
    right_lines = right.splitlines()
    rows = _rows(left_lines[:MAX_LINES], right_lines[:MAX_LINES])
    ui.html("".join(rows), sanitize=False).classes("difference")  # `_rows` escapes the text.
    if max(len(left_lines), len(right_lines)) > MAX_LINES:
        ui.label(f"Only the first {MAX_LINES:,} lines are shown.").classes("soft")


def _rows(left: list[str], right: list[str]) -> list[str]:
    """Return the HTML of each row, which has a line of each text."""
    left_lines = [_Line(number, text) for number, text in enumerate(left, 1)]
    right_lines = [_Line(number, text) for number, text in enumerate(right, 1)]
    rows = []
    blocks = difflib.SequenceMatcher(None, left, right).get_opcodes()
    for kind, left_start, left_end, right_start, right_end in blocks:
        old_lines = left_lines[left_start:left_end]
        new_lines = right_lines[right_start:right_end]
        for old, new in itertools.zip_longest(old_lines, new_lines):
            if kind == "equal":
                rows.append(_cell(old, None, "same") + _cell(new, None, "same"))
            else:
                rows.append(_cell(old, new, "old") + _cell(new, old, "new"))
    return rows


def _cell(line: _Line | None, other: _Line | None, kind: str) -> str:
    """Return the HTML of one side of a row. The words that the `other` side lacks are marked."""
    if line is None:
        return '<span class="number"></span><code class="absent"></code>'
    markup = _marked(line.text, other.text) if other else html.escape(line.text)
    return f'<span class="number">{line.number}</span><code class="{kind}">{markup}</code>'


def _marked(text: str, other: str) -> str:
    words = _words(text)
    other_words = _words(other)
    if max(len(words), len(other_words)) > _MAX_WORDS:
        return html.escape(text)
    pieces = []
    for kind, first, last, _, _ in difflib.SequenceMatcher(None, words, other_words).get_opcodes():
        piece = html.escape("".join(words[first:last]))
        is_changed = piece != "" and kind != "equal"
        pieces.append(f"<mark>{piece}</mark>" if is_changed else piece)
    return "".join(pieces)


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.]+\s*|\S\s*|\s+", text)
