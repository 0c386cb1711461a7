"""The set-up that a program carries in its header comment, in place of a `lab.yaml`.

Example:
    // setup: {version: 1, arm: slider-painter,
    //         canvas: {shape: cylinder, radius: 12}}
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from armwright.errors import InputError, Place, match
from armwright.files.input_record import is_same_file, records_inputs
from armwright.lab.setup import KEYS, VERSION, LabSetup, arm_file, differences, read_setup
from armwright.mechanics.parts import description_of
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.changes import given_changes

MAX_SETUP = 10_000
"""The most characters that a program's set-up may have."""
_MOST_OPENINGS = 10  # Later comments that open like a set-up get a notice, and are not read.
_WIDTH = 76  # The columns that the app's editor shows.

# Blank space, line comments, block comments and docstrings.
_HEADER_PART = re.compile(
    r"""[\s\ufeff]+ | (?://|\#)[^\n]* | (?P<block> /\*.*?\*/ | [rR]?(\"{3}|'{3}).*?\2 )""",
    re.VERBOSE | re.DOTALL,
)
_HEADER = re.compile(f"(?:{_HEADER_PART.pattern})*+", _HEADER_PART.flags)
_LABEL = r"set-?up[ \t]*:[ \t]*"
_OPENING = re.compile(rf"^\ufeff?[ \t]*(?://|#)[ \t]*{_LABEL}(?=\{{)", re.MULTILINE | re.IGNORECASE)
_COMMENT_LINES = re.compile(r"[^\r\n]*(?:\r?\n[ \t]*(?://|#)[^\r\n]*)*+")
_COMMENT_MARK = re.compile(r"(?<=\n)[ \t]*(?://|#)")
# Braces, quoted text and notes after a #. A brace in either of the others is passed over.
_TOKEN = re.compile(
    r"""[{}] | "(?:[^"\\\n]|\\.)*+" | (?<!\w)'[^'\n]*' | (?<=[\s,{}\[\]])(?P<note>\#[^\r\n]*)""",
    re.VERBOSE,
)
_KEY = f"(?:{'|'.join(KEYS)})"
_IS_SETUP = re.compile(rf"""[{{,]\s*+["']?{_KEY}(\.\w+)?["']?\s*+:|^\{{\s*\}}""", re.IGNORECASE)
_LOOKALIKE = re.compile(rf"^[^\w\n]*+{_LABEL}(?:\{{|{_KEY} *[:=])", re.MULTILINE | re.IGNORECASE)


class _Span(NamedTuple):
    """Where in the source a set-up's comment begins, and its braces open and close."""

    comment: int
    start: int
    end: int


class _Note(NamedTuple):
    text: str
    has_own_line: bool


def header_of(source: str) -> str:
    """Return the comments, and any docstring, that come before a program's code."""
    return _matched(_HEADER, source)


def own_setup_text(source: str) -> str | None:
    """Return a program's own set-up as YAML, or None if it carries none."""
    spans = _spans(source)
    return _yaml_of(source, spans[0]) if spans else None


@records_inputs
def load_own_setup(
    source: str, path: Path, changes: Mapping[str, Any] | None = None
) -> LabSetup | None:
    """Read a program's own set-up, or return None if it carries none.

    Args:
        source: The program's text.
        path: The program's file, which errors name. An arm's file is looked for beside it.
        changes: Values by dotted key, which are applied on top. An arm's file that they name is
            looked for in the working folder.

    Raises:
        InputError: The set-up is wrong. The error has the line in the program.
    """
    document = _document(source, path)
    if document is None:
        return None
    changes = changes or {}
    folder = Path() if match("arm", changes) else path.parent
    return read_setup(document.changed(given_changes(changes)), folder)


def with_setup(source: str, path: Path, changes: Mapping[str, Any], base: str | None = None) -> str:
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
    document = _document(source, path) if base is None else parse_yaml(base, "the set-up")
    document = _versioned(document or Entry({}, Place(str(path))))
    notes = _notes(source, document) if base is None else {}
    document = document.changed(given_changes(changes))
    mark = "#" if path.suffix.lower() == ".py" else "//"
    newline = "\r\n" if "\r\n" in source else "\n"
    text = f"{newline}{mark}         ".join(_lines(document, notes))
    if spans := _spans(source):
        return source[: spans[0].start] + text + source[spans[0].end :]
    header = header_of(source)
    # It goes on the line below the header's last, so a #! line or a docstring stays first.
    at = header.find("\n", len(header.rstrip())) + 1 if header.strip("\ufeff \t\r\n") else 0
    at = max(at, len(source) - len(source.removeprefix("\ufeff")))
    return f"{source[:at]}{mark} setup: {text}{newline}{source[at:]}"


def without_setup(source: str) -> str:
    """Return the source without its own set-up. A note after its closing brace stays."""
    for span in reversed(_spans(source)):
        note, _, below = source[span.end :].partition("\n")
        if note.strip():
            mark = re.sub(_LABEL, "", source[span.comment : span.start], flags=re.IGNORECASE)
            source = source[: span.comment] + mark + source[span.end :].lstrip(" \t")
        else:
            source = source[: span.comment] + below
    return source


def setup_notices(source: str) -> list[str]:
    """Return a notice if a comment looks like a set-up, but is not read as one."""
    spans = _spans(source)
    for found in _LOOKALIKE.finditer(_plain(source)):
        if not any(span.comment < found.end() <= span.end for span in spans):
            return [
                f"line {_line_at(source, found.end())} is taken as a plain comment; a set-up is "
                "a line comment above the code, such as `setup: {arm: painter}`"
            ]
    return []


def overruled_notices(source: str, path: Path, setup: LabSetup) -> list[str]:
    """Return a notice if a program that runs with `setup` asks for another.

    The program may be a stranger's, so no file that it names is read.
    """
    try:
        document = _document(source, path)
        if document is None:
            return []
        keys = ["arm"]
        if is_same_file(arm_file(document, path.parent), description_of(setup.arm).files[0]):
            keys = differences(read_setup(document, path.parent, setup.arm), setup)
    except InputError as error:
        return [f"the program's own set-up was not used, and has a mistake on line {error.line}"]
    if not keys:
        return []
    return [f"the program's own set-up was not used, and differs in {', '.join(keys)}"]


def _spans(source: str) -> list[_Span]:
    """Find the set-ups. Braces that hold words but no key of a set-up are a plain comment."""
    spans = []
    header = _HEADER_PART.sub(_hidden_if_block, _plain(header_of(source)))
    for opening in itertools.islice(_OPENING.finditer(header), _MOST_OPENINGS):
        start = opening.end()
        text = _to_closing_brace(_unmarked(_matched(_COMMENT_LINES, header, start)))
        without_notes = _TOKEN.sub(lambda token: "" if token["note"] else token[0], text)
        if _IS_SETUP.search(without_notes):
            comment = opening.start() + opening[0].count("\ufeff")
            spans.append(_Span(comment, start, start + len(text)))
    return spans


def _hidden_if_block(part: re.Match[str]) -> str:
    """A block comment or a docstring holds no line comments. Its length is kept."""
    return "." * len(part[0]) if part["block"] else part[0]


def _plain(text: str) -> str:
    """Text that was pasted from a web page may have no-break spaces."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _yaml_of(source: str, span: _Span) -> str:
    return _COMMENT_MARK.sub("", _plain(source[span.start : span.end]))


def _unmarked(text: str) -> str:
    """Put spaces for the marks that begin comment lines, so that any # that is left is YAML's."""
    return _COMMENT_MARK.sub(lambda mark: " " * len(mark[0]), text)


def _to_closing_brace(text: str) -> str:
    depth = 0
    for token in _TOKEN.finditer(text, 0, MAX_SETUP):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[: token.end()]
    return text


def _document(source: str, path: Path) -> Entry | None:
    spans = _spans(source)
    if not spans:
        return None
    if len(spans) > 1:
        raise Place(str(path), _line_at(source, spans[1].start)).error(
            "the program has a second set-up", "Put all keys in the first."
        )
    _, start, end = spans[0]
    line = _line_at(source, start)
    place = Place(str(path), line)
    if end - start > MAX_SETUP:
        raise place.error(
            f"the set-up is over {MAX_SETUP:,} characters long", "Close it with a `}` before that."
        )
    if re.match(r"[ \t]*[,}]", source[end:]):
        raise Place(str(path), _line_at(source, end)).error(
            "the set-up goes on after its closing `}`", "Remove the `}` that closes it too early."
        )
    # The blank lines give each key the line that it has in the program.
    text = "\n" * (line - 1) + _yaml_of(source, spans[0])
    return _versioned(parse_yaml(text, str(path)))


def _versioned(document: Entry) -> Entry:
    """A set-up that gives no version has the first."""
    if document.child("version"):
        return document
    return Entry(
        {"version": Entry(str(VERSION), document.place)} | document.mapping(), document.place
    )


def _notes(source: str, document: Entry) -> dict[str, list[_Note]]:
    """For each key in order, the notes that follow it. Those before any key are under ''."""
    notes: dict[str, list[_Note]] = {key: [] for key in ("", *document.mapping())}
    entries = document.mapping().items()
    for _, start, end in _spans(source):
        lines = _unmarked(_plain(source[start:end])).split("\n")
        for number, line in enumerate(lines, _line_at(source, start)):
            for token in _TOKEN.finditer(line):
                if token["note"]:
                    keys = [key for key, entry in entries if (entry.place.line or 0) <= number]
                    note = _Note(token["note"].rstrip(), line.lstrip().startswith("#"))
                    notes[keys[-1] if keys else ""].append(note)
    return notes


def _lines(document: Entry, notes: Mapping[str, list[_Note]]) -> list[str]:
    """Write a set-up as YAML in braces, with as many of its keys on a line as fit."""
    lines = ["{"]
    values = {key: _flow(entry) for key, entry in document.mapping().items()}
    for key in dict.fromkeys([*notes, *values]):  # The notes of a key that is gone stay in place.
        is_kept = values.get(key) not in (None, "null", "{}")
        if is_kept:
            item = f"{_scalar(key)}: {values[key]}, "
            line = lines[-1].removeprefix("{")
            if line and len(f"// setup: {line}{item}") > _WIDTH:
                lines.append("")
            lines[-1] += item
        for note in notes.get(key, []):
            if lines[-1] and (note.has_own_line or (key and not is_kept)):
                lines.append("")
            lines[-1] = f"{lines[-1].rstrip()}  {note.text}".lstrip()
            lines.append("")
    lines[-1] = lines[-1].removesuffix(", ") + "}"
    return [line.rstrip() for line in lines]


def _flow(entry: Entry) -> str:
    if isinstance(entry.value, dict):
        items = (f"{_scalar(key)}: {_flow(item)}" for key, item in entry.value.items() if item)
        return f"{{{', '.join(items)}}}"
    if isinstance(entry.value, list):
        return f"[{', '.join(map(_flow, entry.value))}]"
    return "null" if entry.value is None else _scalar(entry.value)


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"-?[\w.][\w./+-]*( [\w./^]+)?", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text)


def _matched(pattern: re.Pattern[str], text: str, start: int = 0) -> str:
    found = pattern.match(text, start)
    return found[0] if found else ""


def _line_at(source: str, index: int) -> int:
    return source.count("\n", 0, index) + 1
