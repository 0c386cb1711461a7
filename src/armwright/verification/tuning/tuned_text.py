"""The text of a study with the values that tuning has chosen."""

from __future__ import annotations

from collections.abc import Mapping

from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.changes import as_yaml
from armwright.simulation.joint_columns import SCALES
from armwright.type_aliases import Json
from armwright.verification.case import joint_names_in
from armwright.verification.changes import SECTIONS, apply_changes, study_changes
from armwright.verification.joint_changes import (
    JOINT_SECTIONS,
    PAYLOADS,
    entry_at,
    leaves_of,
    with_nested_joints,
)
from armwright.verification.study import Study
from armwright.verification.tuning.study_text import with_values


def tuned_text(study: Study, values: Mapping[str, Json]) -> str:
    """Return the study's text with the values, less the keys that they displace or remove."""
    joint_names = joint_names_in(study.folder, study.base.arms)
    changed = apply_changes(study.document, study_changes(values), joint_names)
    edits = {key: value for key, value in values.items() if value != "null"}
    for section in SECTIONS:
        for key in study.document.child(section).mapping() if section != "joints" else ():
            if not changed.child(section).child(key):
                edits[f"{section}.{key}"] = None
    text = with_values(study.text, edits)
    # Where a change does more than replace one value, all of its part of the study is written.
    written = with_nested_joints(parse_yaml(text, str(study.path)))
    for key in (*JOINT_SECTIONS, *PAYLOADS, *SCALES):
        wanted = entry_at(changed, key)
        if wanted and leaves_of(entry_at(written, key)) != leaves_of(wanted):
            text = with_values(text, {key: as_yaml(wanted)})
    return text
