"""The text of a study with the values that tuning has chosen."""

from __future__ import annotations

from collections.abc import Mapping

from armwright.errors import Place
from armwright.parsing.entry import Entry
from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.changes import as_yaml
from armwright.simulation.joint_columns import SCALES
from armwright.type_aliases import Json
from armwright.verification.case import joint_names_in
from armwright.verification.changes import SECTIONS, apply_changes, section_of, study_changes
from armwright.verification.joint_changes import (
    JOINT_SECTIONS,
    PAYLOADS,
    entry_at,
    leaves_of,
    with_nested_joints,
)
from armwright.verification.list_changes import OBSTACLES, STEPS, is_inside_a_list, items_of
from armwright.verification.study import Study
from armwright.verification.tuning.aliases import without_aliases
from armwright.verification.tuning.study_text import with_item, with_values


def tuned_text(study: Study, values: Mapping[str, Json]) -> str:
    """Return the study's text with the values, less the keys that they displace or remove."""
    joint_names = joint_names_in(study.folder, study.base.arms)
    changed = apply_changes(study.document, study_changes(values), joint_names)
    outer = {key: value for key, value in values.items() if not is_inside_a_list(key)}
    edits = {key: value for key, value in outer.items() if value != "null"}
    for section in SECTIONS:
        is_a_list = section in ("joints", OBSTACLES)
        for key in () if is_a_list else study.document.child(section).mapping():
            if not changed.child(section).child(key):
                edits[f"{section}.{key}"] = None
    text = study.text
    if any(section_of(key) in ("job", OBSTACLES) for key in values):
        text = without_aliases(text)
    text = with_values(text, edits)
    for section in (STEPS, OBSTACLES):
        text = _with_items(text, study, section, items_of(changed, section))
    # Where a change does more than replace one value, all of its part of the study is written.
    written = with_nested_joints(parse_yaml(text, str(study.path)))
    for key in (*JOINT_SECTIONS, *PAYLOADS, *SCALES, "job.parts"):
        wanted = entry_at(changed, key)
        if wanted and leaves_of(entry_at(written, key)) != leaves_of(wanted):
            text = with_values(text, {key: as_yaml(wanted)})
    return text


def _with_items(text: str, study: Study, section: str, wanted: list[Entry]) -> str:
    """Return the text with these steps or obstacles. Only the keys that differ are written."""

    def differing(text: str) -> list[tuple[str, Entry, Entry]]:
        pairs = enumerate(zip(written(text), wanted, strict=True))
        items = [(f"{section}.[{index}]", old, new) for index, (old, new) in pairs]
        return [item for item in items if _item_edits(*item)]

    def written(text: str) -> list[Entry]:
        return items_of(parse_yaml(text, str(study.path)), section)

    if len(written(text)) != len(wanted):
        return with_values(text, {section: as_yaml(Entry(wanted, Place()))})
    for item, old, new in differing(text):
        text = with_values(text, _item_edits(item, old, new))
    for item, _, new in differing(text):  # A key that is merged in with `<<` can't be removed.
        text = with_item(text, item, as_yaml(new))
    return text


def _item_edits(item: str, old: Entry, new: Entry) -> dict[str, Json]:
    """Return the edits that make one item into another, with the removals last."""
    edits: dict[str, Json] = {}
    for key, entry in new.mapping().items():
        if entry and as_yaml(entry) != as_yaml(old.child(key)):
            edits[f"{item}.{key}"] = as_yaml(entry)
    for key, entry in old.mapping().items():
        if entry and not new.child(key):
            edits[f"{item}.{key}"] = None
    return edits
