"""A remedy's edits: the case that they make, and the `--set` values that replay it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from armwright.errors import Place, match
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml, unquoted_entry
from armwright.verification.campaign.results import shell_options
from armwright.verification.case import Case, variant
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.changes import section_of, study_changes
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.study import Study

Edit: TypeAlias = "str | Entry | Sequence[Edit] | Mapping[str, Edit] | None"
"""A key's new value: a word or a rounded quantity such as "30 rad/s", or a list or a dict of them.

None removes the key.
"""
Edits = dict[str, Edit]
"""New values by dotted key."""
Changes = dict[str, str]
"""Values by dotted key, as they are written after `--set`."""


def as_changes(edits: Mapping[str, Edit]) -> Changes:
    """Return edits as a user types them."""
    return {key: as_yaml(entry) for key, entry in _entries(edits).items()}


def edited_case(study: Study, case: Case, edits: Edits) -> Case:
    """Return the case with these edits, read in the way that its replay will be."""
    if case in study.cases:
        as_written = replace(case, document=study.document)
        edited = variant(as_written, _merged(case.changes, edits), study.folder)
    else:  # It is one of the campaign's worst runs.
        edited = variant(case, _entries(edits), study.folder)
    # A kind of fault that the case expects is not waived, and must not become so here.
    return replace(edited, waived=case.waived)


def changes_to_replay(result: JudgedStudy, case: CaseResult, edits: Edits) -> Changes:
    """Return what to add to the study's own `--set` values, so that this case gets these edits.

    A case's `set` wins over `--set`. So if the case and the edits change the same section, the
    replay redefines the case, and runs it alone.
    """
    if result.campaign:
        for worst in result.campaign.worst.values():
            if worst.result is case:
                return as_changes(_merged(study_changes(worst.set), edits))
    own = case_of(case).changes
    own_sections = [section_of(key) for key in own]
    if not any(match(section_of(key), own_sections) for key in edits):
        return as_changes(edits)
    name = Entry(case.name, Place(), is_quoted=True)
    return as_changes({"cases": [{"name": name, "set": _merged(own, edits)}]})


def as_options(study: Study, changes: Changes) -> str:
    """Return the study's own `--set` values and these, as they are typed in a shell."""
    return shell_options({**as_changes(study.changes), **changes})


def _entries(edits: Mapping[str, Edit]) -> dict[str, Entry]:
    return {key: unquoted_entry(key, edit) for key, edit in edits.items()}


def _merged(earlier: Mapping[str, Entry], edits: Edits) -> dict[str, Entry]:
    """Return both, with the edits last, so that they win over any key that overlaps theirs."""
    kept = {key: entry for key, entry in earlier.items() if not match(key, edits)}
    return kept | _entries(edits)
