"""A study's `joints`, which amend its arm as an arm file with `from` would."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from armwright.cache import Cache
from armwright.description.arm_file import with_amended_joint
from armwright.description.assembly import assemble
from armwright.description.joint_keys import NULLABLE_KEYS
from armwright.description.model import Description
from armwright.mechanics.arm import Arm, description_of
from armwright.mechanics.variants import redescribed
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml
from armwright.settings.joint_rows import ROW_KEYS, joint_rows

_KEYS_OF_THE_GEOMETRY = ("range", "follows", "collision")
"""An arm that differs in one of these needs solvers and a collider of its own."""

_arms: Cache[Arm] = Cache(capacity=512)


def amended_arm(arm: Arm, section: Entry, folder: Path) -> Arm:
    """Return the arm with a study's amendments. Equal ones give the same object."""
    rows = joint_rows(section, tuple(description_of(arm).joints))
    if not rows:
        return arm

    def amend() -> Arm:
        description = _with_rows(description_of(arm), rows, folder)
        if any(row.child(key) for row in rows.values() for key in _KEYS_OF_THE_GEOMETRY):
            return Arm(description)
        return redescribed(arm, description)

    as_written = frozenset((name, as_yaml(row)) for name, row in rows.items())
    return _arms.get((arm, as_written), amend)


def _with_rows(original: Description, rows: Mapping[str, Entry], folder: Path) -> Description:
    description = original
    for name, row in rows.items():
        keys = row.fields(ROW_KEYS, nullable=NULLABLE_KEYS)
        description = with_amended_joint(description, name, keys, folder=folder, place=row.place)
    if original.payload:  # It is a link by now, and `whole_body` must not replace it.
        description = description.with_links(original.link(f"{original.tool}/payload"))
    lasting = [text for text in original.warnings if text not in original.revisable_warnings]
    checked = assemble(replace(description, payload=0.0, warnings=tuple(lasting)))
    return replace(checked, payload=original.payload)
