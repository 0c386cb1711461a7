"""Two texts side by side, with their differences marked."""

from __future__ import annotations

import difflib
import html
import itertools
import re

from nicegui import ui

MAX_LINES = 2000
"""How many lines of each text are compared and shown."""
_MAX_WORDS = 200  # A longer line is marked as a whole.

Line = tuple[int, str]


def code_difference(left: str, right: str) -> None:
    """Show both texts with their line numbers, and with matching lines level with each other."""
    left_lines = left.splitlines()
    right_lines = right.splitlines()
    rows = _rows(left_lines[:MAX_LINES], right_lines[:MAX_LINES])
    ui.html("".join(rows), sanitize=False).classes("difference")  # `_rows` escapes the text.
    if max(len(left_lines), len(right_lines)) > MAX_LINES:
        ui.label(f"Only the first {MAX_LINES:,} lines are shown.").classes("soft")


def _rows(left: list[str], right: list[str]) -> list[str]:
    numbered_left = list(enumerate(left, 1))
    numbered_right = list(enumerate(right, 1))
    rows = []
    for kind, i1, i2, j1, j2 in difflib.SequenceMatcher(None, left, right).get_opcodes():
        for old, new in itertools.zip_longest(numbered_left[i1:i2], numbered_right[j1:j2]):
            if kind == "equal":
                rows.append(_cell(old, None, "same") + _cell(new, None, "same"))
            else:
                rows.append(_cell(old, new, "old") + _cell(new, old, "new"))
    return rows


def _cell(line: Line | None, other: Line | None, kind: str) -> str:
    """One side of a row. The words that the `other` side lacks are marked."""
    if line is None:
        return '<span class="number"></span><code class="absent"></code>'
    number, text = line
    markup = _marked(text, other[1]) if other else html.escape(text)
    return f'<span class="number">{number}</span><code class="{kind}">{markup}</code>'


def _marked(text: str, other: str) -> str:
    words = _words(text)
    other_words = _words(other)
    if max(len(words), len(other_words)) > _MAX_WORDS:
        return html.escape(text)
    pieces = []
    for kind, first, last, _, _ in difflib.SequenceMatcher(None, words, other_words).get_opcodes():
        piece = html.escape("".join(words[first:last]))
        is_changed = piece and kind != "equal"
        pieces.append(f"<mark>{piece}</mark>" if is_changed else piece)
    return "".join(pieces)


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.]+\s*|\S\s*|\s+", text)
