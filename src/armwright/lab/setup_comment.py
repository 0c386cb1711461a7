"""Finding the comment that holds a set-up, in the header of a program in either language.

Example:
    // setup: {version: 1, arm: slider-painter,
    //         canvas: {shape: cylinder, radius: 12}}
"""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from armwright.lab.setup import KEYS

MAX_SETUP = 10_000
"""The most characters that a program's set-up may have."""
BYTE_ORDER_MARK = "\ufeff"
LABEL = r"set-?up[ \t]*:[ \t]*"
"""A pattern for the word that comes before a set-up's opening brace."""
_MAX_OPENINGS = 10  # Later comments that open like a set-up get a notice, and are not read.

# Blank space, line comments, block comments and docstrings.
_HEADER_PART = re.compile(
    r"""[\s\ufeff]+ | (?://|\#)[^\n]* | (?P<block> /\*.*?\*/ | [rR]?(\"{3}|'{3}).*?\2 )""",
    re.VERBOSE | re.DOTALL,
)
_HEADER = re.compile(f"(?:{_HEADER_PART.pattern})*+", _HEADER_PART.flags)
# A line comment, from its start up to the brace that follows the label.
_OPENING = re.compile(rf"^\ufeff?[ \t]*(?://|#)[ \t]*{LABEL}(?=\{{)", re.MULTILINE | re.IGNORECASE)
# The rest of a line, and the line comments directly below it.
_COMMENT_LINES = re.compile(r"[^\r\n]*(?:\r?\n[ \t]*(?://|#)[^\r\n]*)*+")
# The // or # that begins each of those lines.
_COMMENT_MARK = re.compile(r"(?<=\n)[ \t]*(?://|#)")
# Braces, quoted text and notes after a #. A brace in either of the others is ignored.
YAML_TOKEN = re.compile(
    r"""[{}] | "(?:[^"\\\n]|\\.)*+" | (?<!\w)'[^'\n]*' | (?<=[\s,{}\[\]])(?P<note>\#[^\r\n]*)""",
    re.VERBOSE,
)
_KEY = f"(?:{'|'.join(KEYS)})"
# Braces that hold a key of a set-up, or nothing at all.
_IS_SETUP = re.compile(rf"""[{{,]\s*+["']?{_KEY}(\.\w+)?["']?\s*+:|^\{{\s*\}}""", re.IGNORECASE)
# A line anywhere, in any kind of comment, that its author may have meant as a set-up.
_LOOKALIKE = re.compile(rf"^[^\w\n]*+{LABEL}(?:\{{|{_KEY} *[:=])", re.MULTILINE | re.IGNORECASE)


class SetupSpan(NamedTuple):
    """Where a set-up is, as indices into the program's source.

    Attributes:
        comment: The start of the comment's first line.
        start: The opening brace.
        end: Just after the closing brace, or the comment's end if it has none.
    """

    comment: int
    start: int
    end: int


def header_of(source: str) -> str:
    """Return the comments, and any docstring, that come before a program's code."""
    return _matched_text(_HEADER, source)


def find_setups(source: str) -> list[SetupSpan]:
    """Find the set-ups. Braces that hold words but no key of a set-up are a plain comment."""
    spans = []
    header = _HEADER_PART.sub(_hidden_if_block, _with_plain_spaces(header_of(source)))
    for opening in itertools.islice(_OPENING.finditer(header), _MAX_OPENINGS):
        start = opening.end()
        comment_lines = _matched_text(_COMMENT_LINES, header, start)
        text = _up_to_closing_brace(_blank_comment_marks(comment_lines))
        without_notes = YAML_TOKEN.sub(lambda token: "" if token["note"] else token[0], text)
        if _IS_SETUP.search(without_notes):
            comment = opening.start() + opening[0].count(BYTE_ORDER_MARK)
            spans.append(SetupSpan(comment, start, start + len(text)))
    return spans


def line_of_lookalike(source: str) -> int | None:
    """Return the first line that looks like a set-up but is not read as one, or None."""
    spans = find_setups(source)
    for found in _LOOKALIKE.finditer(_with_plain_spaces(source)):
        if not any(span.comment < found.end() <= span.end for span in spans):
            return line_at(source, found.end())
    return None


def yaml_of(source: str, span: SetupSpan) -> str:
    """Return a set-up's YAML, without the marks that begin its comment lines."""
    return _COMMENT_MARK.sub("", _with_plain_spaces(source[span.start : span.end]))


def line_at(source: str, index: int) -> int:
    """Return the number of the line, counted from 1, that holds this index."""
    return source.count("\n", 0, index) + 1


def _hidden_if_block(part: re.Match[str]) -> str:
    """Replace a block comment or a docstring with dots, since it holds no line comments."""
    return "." * len(part[0]) if part["block"] else part[0]


def _with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces that text from a web page may have."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _blank_comment_marks(text: str) -> str:
    """Replace the marks that begin comment lines with spaces, so that any # left is YAML's."""
    return _COMMENT_MARK.sub(lambda mark: " " * len(mark[0]), text)


def _up_to_closing_brace(text: str) -> str:
    """Cut text that starts with a brace after its partner. With no partner, keep it all."""
    depth = 0
    for token in YAML_TOKEN.finditer(text, 0, MAX_SETUP):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0:
            return text[: token.end()]
    return text


def _matched_text(pattern: re.Pattern[str], text: str, start: int = 0) -> str:
    found = pattern.match(text, start)
    return found[0] if found else ""
