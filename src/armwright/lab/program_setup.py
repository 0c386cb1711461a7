"""Reading the set-up that a program carries in its header comment, in place of a `lab.yaml`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from armwright.errors import InputError, Place, match
from armwright.files.input_record import is_same_file, records_inputs
from armwright.lab.setup import VERSION, LabSetup, arm_file, differing_keys, read_setup
from armwright.lab.setup_comment import MAX_SETUP, find_setups, line_at, line_of_lookalike, yaml_of
from armwright.mechanics.arm import description_of
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.changes import given_changes


def own_setup_text(source: str) -> str | None:
    """Return a program's own set-up as YAML, or None if it carries none."""
    spans = find_setups(source)
    return yaml_of(source, spans[0]) if spans else None


@records_inputs
def load_own_setup(
    source: str, path: Path, changes: Mapping[str, object] | None = None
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
    document = parse_own_setup(source, path)
    if document is None:
        return None
    changes = changes or {}
    folder = Path() if match("arm", changes) else path.parent
    return read_setup(document.changed(given_changes(changes)), folder)


def setup_notices(source: str) -> list[str]:
    """Return a notice if a comment looks like a set-up, but is not read as one."""
    line = line_of_lookalike(source)
    if line is None:
        return []
    return [
        f"line {line} is taken as a plain comment; a set-up is a line comment above the code, "
        "such as `setup: {arm: painter}`"
    ]


def overruled_notices(source: str, path: Path, setup: LabSetup) -> list[str]:
    """Return a notice if a program that runs with `setup` asks for another.

    The program may be a stranger's, so no file that it names is read.
    """
    try:
        document = parse_own_setup(source, path)
        if document is None:
            return []
        keys = ["arm"]
        if is_same_file(arm_file(document, path.parent), description_of(setup.arm).files[0]):
            keys = differing_keys(read_setup(document, path.parent, setup.arm), setup)
    except InputError as error:
        return [f"the program's own set-up was not used, and has a mistake on line {error.line}"]
    if not keys:
        return []
    return [f"the program's own set-up was not used, and differs in {', '.join(keys)}"]


def parse_own_setup(source: str, path: Path) -> Entry | None:
    """Parse a program's own set-up without checking its keys, or return None if it has none."""
    spans = find_setups(source)
    if not spans:
        return None
    if len(spans) > 1:
        raise Place(str(path), line_at(source, spans[1].start)).error(
            "the program has a second set-up", "Put all keys in the first."
        )
    span = spans[0]
    line = line_at(source, span.start)
    if span.end - span.start > MAX_SETUP:
        raise Place(str(path), line).error(
            f"the set-up is over {MAX_SETUP:,} characters long", "Close it with a `}` before that."
        )
    if re.match(r"[ \t]*[,}]", source[span.end :]):
        raise Place(str(path), line_at(source, span.end)).error(
            "the set-up goes on after its closing `}`", "Remove the `}` that closes it too early."
        )
    # The blank lines give each key the line that it has in the program.
    text = "\n" * (line - 1) + yaml_of(source, span)
    return with_version(parse_yaml(text, str(path)))


def with_version(document: Entry) -> Entry:
    """Give the first version to a set-up that states none."""
    if document.child("version"):
        return document
    version = Entry(str(VERSION), document.place)
    return Entry({"version": version} | document.mapping(), document.place)
