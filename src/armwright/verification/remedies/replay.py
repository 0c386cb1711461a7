"""A remedy's edits: the case that they make, and the `--set` values that replay it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from armwright.errors import Place, folded, match
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml, unquoted_entry
from armwright.verification.campaign.results import shell_options
from armwright.verification.case import Case, variant
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.changes import section_of, study_changes
from armwright.verification.judged_study import JudgedStudy, study_of
from armwright.verification.list_changes import STEPS, one_spelling, single_changes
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
        edited = variant(as_written, _merged(study, case.changes, edits), study.folder)
    else:  # It is one of the campaign's worst runs.
        edited = variant(case, _entries(edits), study.folder)
    # A kind of fault that the case expects is not waived, and must not become so here.
    return replace(edited, waived=case.waived)


def changes_to_replay(result: JudgedStudy, case: CaseResult, edits: Edits) -> Changes:
    """Return what to add to the study's own `--set` values, so that this case gets these edits.

    A case's `set` wins over `--set`. So if the case and the edits change the same section, the
    replay redefines the case, and runs it alone.
    """
    study = study_of(result)
    if result.campaign:
        for worst in result.campaign.worst.values():
            if worst.result is case:
                return as_changes(_merged(study, study_changes(worst.set), edits))
    own = case_of(case).changes
    own_sections = [section_of(key) for key in own]
    if not any(match(section_of(key), own_sections) for key in edits):
        return as_changes(_spelt_as(study, study.changes, edits))
    name = Entry(case.name, Place(), is_quoted=True)
    return as_changes({"cases": [{"name": name, "set": _merged(study, own, edits)}]})


def as_options(study: Study, changes: Changes) -> str:
    """Return the study's own `--set` values and these, as they are typed in a shell."""
    return shell_options({**as_changes(study.changes), **changes})


def renames_steps(study: Study, case: Case) -> bool:
    """Return whether a change removes or renames a step, so that a key could mean another one."""
    for key, entry in (*study.changes.items(), *case.changes.items()):
        names_an_item = re.fullmatch(r"job\.steps(\.[^.]+|\[\d+\])(\.name)?", folded(key))
        if names_an_item and (not isinstance(entry.value, dict) or entry.child("name")):
            return True
        if match(key, [STEPS]) and isinstance(entry.value, dict):
            return any(not item or item.child("name") for item in entry.value.values())
    return False


def _entries(edits: Mapping[str, Edit]) -> dict[str, Entry]:
    return {key: unquoted_entry(key, edit) for key, edit in edits.items()}


def _merged(study: Study, earlier: Mapping[str, Entry], edits: Edits) -> dict[str, Entry]:
    """Return both, with the edits last, so that they win over any key that overlaps theirs."""
    later = _spelt_as(study, earlier, edits)
    return {key: entry for key, entry in earlier.items() if not match(key, later)} | later


def _spelt_as(study: Study, earlier: Mapping[str, Entry], edits: Edits) -> dict[str, Entry]:
    """Return the edits under the earlier changes' keys, where both change the same of a job.

    A step has a name and a number, and its keys may be in a mapping. No key may be set twice.
    """
    document = study.document
    owners = {
        folded(one_spelling(document, single)): (key, single)
        for key, entry in earlier.items()
        if match(section_of(key), ["job"])
        for single in single_changes(document, {key: entry})
    }
    spelt: dict[str, Entry] = {}
    for key, entry in _entries(edits).items():
        owner, single = owners.get(folded(one_spelling(document, key)), (key, key))
        if owner == single:
            spelt[owner] = entry
        else:
            mapping = spelt.get(owner, earlier[owner])
            spelt[owner] = mapping.changed({single.removeprefix(f"{owner}."): entry})
    return spelt
