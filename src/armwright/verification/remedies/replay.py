"""The `--set` values that give one case a remedy's changes."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from armwright.errors import match
from armwright.parsing.entry import Entry
from armwright.settings.changes import given_changes
from armwright.verification.changes import SECTIONS
from armwright.verification.results import CaseResult, StudyResult
from armwright.verification.study import Case, Study, variant

Changes = dict[str, str]
"""Values by dotted key, as they are written after `--set`."""

_NEEDS_NO_QUOTES = re.compile(r"-?[\w.][\w./%^+-]*( [\w./%^+-]+)*")


def edited_case(study: Study, case: Case, edits: Changes) -> Case:
    """The case with these edits, read in the way that its replay will be."""
    if case in study.cases:
        as_written = replace(case, document=study.document)
        edited = variant(as_written, _merged(case.changes, edits), study.folder)
    else:
        edited = variant(case, edits, study.folder)
    # A kind of fault that the case expects is not waived, and must not become so here.
    return replace(edited, waived=case.waived)


def replaying(result: StudyResult, case: CaseResult, edits: Changes) -> Changes:
    """What to add to the study's own `--set` values, so that this case gets these edits.

    A case's `set` wins over `--set`. So if it changes a section that the edits change too, the
    replay gives the case anew, and runs it alone.
    """
    worst_runs = result.campaign.worst.values() if result.campaign else ()
    for worst in worst_runs:
        if worst.result is case:
            return _written(_merged(given_changes(worst.set, SECTIONS), edits))
    own = case._case.changes
    own_sections = [key.partition(".")[0] for key in own]
    if not any(match(key.partition(".")[0], own_sections) for key in edits):
        return edits
    changes = as_mapping(_written(_merged(own, edits)))
    return {"cases": f"[{{name: {json.dumps(case.name, ensure_ascii=False)}, set: {changes}}}]"}


def as_options(study: Study, changes: Changes) -> str:
    """The study's own `--set` values and these, as they are typed in a shell."""
    values = _written(study.changes) | changes
    pairs = [f"{key}={value}" for key, value in values.items()]
    return " ".join(f"--set {shlex.quote(pair)}" for pair in pairs)


def as_yaml(entry: Entry) -> str:
    """One line of YAML that reads back as the entry."""
    if entry.value is None:
        return "null"
    if isinstance(entry.value, dict):
        return as_mapping(_written(entry.value))
    if isinstance(entry.value, list):
        return f"[{', '.join(map(as_yaml, entry.value))}]"
    return json.dumps(entry.value, ensure_ascii=False) if entry.is_quoted else _text(entry.value)


def as_mapping(values: Mapping[str, str]) -> str:
    """A YAML mapping on one line, from values that are YAML already."""
    pairs = [f"{_text(key)}: {value}" for key, value in values.items()]
    return f"{{{', '.join(pairs)}}}"


def _text(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _written(entries: Mapping[str, Entry]) -> Changes:
    return {key: as_yaml(entry) for key, entry in entries.items()}


def _merged(earlier: Mapping[str, Entry], edits: Mapping[str, Any]) -> dict[str, Entry]:
    """The edits come last, so that they win over any key that overlaps theirs."""
    kept = {key: entry for key, entry in earlier.items() if not match(key, edits)}
    return kept | given_changes(edits, SECTIONS)
