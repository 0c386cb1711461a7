"""One study, read again for each design with that design's arm file in place of its arm."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from armwright.description.model import Description
from armwright.description.reader import locate, read_description
from armwright.errors import match
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.settings.changes import given_changes
from armwright.verification.changes import SECTIONS, apply_changes
from armwright.verification.sizing.arm_text import arm_text
from armwright.verification.sizing.design import Design
from armwright.verification.study import Study, read_study

_ANY_SPEED = 2.0**30  # In rad/s. A round number would be warned of, as likely rpm.


class Studies:
    """Gives the study of any design, exactly as `verify --set arm=...` would read it.

    The study's own arm is read alone, since a study may require what only a motor gives.

    Args:
        path: The study's file.
        values: Its `--set` values.
        scratch: An empty folder for the designs' arm files.

    Attributes:
        document: The study's content, with those values.
        original: The arm that it names.
    """

    def __init__(self, path: Path, values: Mapping[str, object], scratch: Path) -> None:
        self._path = path
        self._values = {key: value for key, value in values.items() if not match(key, ["arm"])}
        self._scratch = scratch
        self._file_numbers = itertools.count(1)
        self.document = _read_document(path, values)
        arm = self.document.child("arm")
        self.original: Description = read_description(locate(arm.text(), path.parent, arm.place))

    def of(self, design: Design) -> Study:
        """Return the study with this design's arm."""
        file = self._scratch / f"sized-{next(self._file_numbers)}.yaml"
        file.write_text(arm_text(self.original, design, path=None), "utf-8")
        return read_study(self._path, {**self._values, "arm": file})

    def unloaded(self, design: Design) -> Study:
        """Return the study with this design's motors, which have no mass and no top speed."""
        choices = [
            replace(choice, row=replace(choice.row, mass=0.0, max_speed=_ANY_SPEED))
            for choice in design
        ]
        return self.of(tuple(choices))


def _read_document(path: Path, values: Mapping[str, object]) -> Entry:
    text = decode(read_bytes(path, MEGABYTE), str(path))
    if not text.lstrip().startswith("<"):
        document = parse_yaml(text, str(path))
        if isinstance(document.value, dict):
            document = apply_changes(document, given_changes(values, SECTIONS))
            if document.child("arm"):
                return document
    return read_study(path, values).document  # It names no arm, so this says what is wrong.
