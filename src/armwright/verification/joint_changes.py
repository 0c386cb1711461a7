"""What a change means under `joints` and `plant.joints`, and for a value with two forms."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from armwright.description.motor_keys import DC_KEYS
from armwright.errors import folded, match
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml
from armwright.settings.joint_rows import by_name
from armwright.simulation.joint_columns import SCALES
from armwright.verification.list_changes import find_item, items_of

JOINT_SECTIONS = ("joints", "plant.joints")
PAYLOADS = ("plant.payload", "controller.payload")

JointNames = Callable[[Entry], Sequence[str]]
"""Gives the names of the free joints of a study's arm. It reads the arm, so it is called late."""

_EXCLUDED_BY = {
    ".armature": (".rotor_inertia",),
    ".rotor_inertia": (".armature",),
    ".drive.stiffness": (".drive.gain",),
    ".drive.gain": (".drive.stiffness",),
    ".motor.speed_torque": tuple(f".motor.{key}" for key in DC_KEYS),
    **{f".motor.{key}": (".motor.speed_torque",) for key in DC_KEYS},
}
"""The keys of the same joint that a change removes from a study, by how the keys end."""
_INDEXED = re.compile(r"(?P<name>.+)\[(?P<index>[0-9]{1,9})\]")
_SET_AS_A_WHOLE = re.compile(r"(plant\.)?joints\..+\.(friction|follows|collision|settings\..+)")


def is_under_joints(key: str) -> bool:
    """Return whether a key, as a user spells it, is one of `JOINT_SECTIONS` or is inside one."""
    return f"{folded(key)}.".startswith(tuple(f"{section}." for section in JOINT_SECTIONS))


def single_values(key: str, entry: Entry) -> Iterator[tuple[str, Entry]]:
    """Yield a change to joints as one for each value in it, since it keeps the joints' others."""
    if match(key, JOINT_SECTIONS):
        entry = by_name(entry)
    is_divisible = is_under_joints(key) and not _SET_AS_A_WHOLE.fullmatch(folded(key))
    if not (is_divisible and isinstance(entry.value, dict) and entry.value):
        yield key, entry
        return
    for name, child in entry.value.items():
        yield from single_values(f"{key}.{name}", child)


def entry_at(document: Entry, key: str) -> Entry:
    """Return the entry at a dotted key, in which "steps[0]" is the first item of `steps`.

    A key in the document may itself hold dots. An entry that is absent has the line of the nearest
    one around it. A step and an obstacle may go by their names too.
    """
    if found := find_item(document, key):
        item = items_of(document, found.section)[found.position]
        return entry_at(item, found.inner) if found.inner else item
    parts = key.split(".")
    children = document.value if isinstance(document.value, dict) else {}
    lengths = range(len(parts), 0, -1)
    length = next((each for each in lengths if match(".".join(parts[:each]), children)), 1)
    name = ".".join(parts[:length])
    child = document.child(name)
    if not child and (indexed := _INDEXED.fullmatch(name)):
        items = document.child(indexed["name"]).value
        if isinstance(items, list) and int(indexed["index"]) < len(items):
            child = items[int(indexed["index"])]
    return entry_at(child, ".".join(parts[length:])) if parts[length:] else child


def displaced_joint_keys(document: Entry, key: str, entry: Entry) -> list[str]:
    """Return the study's keys of the same joint that conflict with a change."""
    owner, _, name = key.rpartition(".")
    if folded(key).endswith(".drive.type"):
        old_type = entry_at(document, key)
        if not old_type or folded(old_type.text()) == folded(entry.text()):
            return []
        others = [
            other for other in entry_at(document, owner).mapping() if not match(other, [name])
        ]
        return [f"{owner}.{other}" for other in others]
    for ending, excluded in _EXCLUDED_BY.items():
        if folded(key).endswith(ending):
            joint = key.rsplit(".", ending.count("."))[0]
            return [joint + other for other in excluded if entry_at(document, joint + other)]
    return []


def with_nested_joints(document: Entry) -> Entry:
    """Return the study with its joints as mappings by name, in which a change can find its key."""
    forms = {}
    for key in JOINT_SECTIONS:
        section = entry_at(document, key)
        if isinstance(section.value, list | dict):
            forms[key] = _as_nested(by_name(section))
    return document.changed(forms)


def with_change(document: Entry, key: str, entry: Entry, joint_names: JointNames | None) -> Entry:
    """Return the study with one change. A part of a payload or of a scale leaves the rest alone."""
    is_a_mass = match(key, PAYLOADS) and entry.unit is not None
    if is_a_mass and isinstance(entry_at(document, key).value, dict):
        key = f"{key}.mass"
    for whole in (*PAYLOADS, *SCALES):
        if not folded(key).startswith(f"{whole}."):
            continue
        old = entry_at(document, whole)
        if isinstance(old.value, str):
            names = ["mass"] if whole in PAYLOADS else units.JOINT_KINDS
            document = document.changed({whole: replace(old, value=dict.fromkeys(names, old))})
        elif isinstance(old.value, list) and whole in SCALES and joint_names is not None:
            joints = joint_names(document)
            items = old.per_joint(joints)
            by_joint = dict(zip(joints, items, strict=True))
            document = document.changed({whole: replace(old, value=by_joint)})
    return document.changed({key: entry})


def _as_nested(section: Entry) -> Entry:
    """Return a mapping whose dotted keys are nested, so that a change finds each in one place."""
    values = list(_leaves(section, ""))
    keys = {folded(key) for key, _ in values}
    is_dotted = any("." in name for name in _names(section))
    if not is_dotted or len(keys) < len(values):  # The reader reports a key that is repeated.
        return section
    return replace(section, value={}).changed(dict(values))


def leaves_of(entry: Entry) -> dict[str, str]:
    """Return the values in an entry as YAML by dotted key, to compare it with another."""
    return {
        folded(key): as_yaml(leaf) for key, leaf in _leaves(Entry({"": entry}, entry.place), "")
    }


def written_joint_keys(document: Entry) -> dict[str, str]:
    """Return each value under a study's `joints` and `plant.joints` as it is written, by key."""
    return {
        key: str(entry)
        for section in JOINT_SECTIONS
        for key, entry in _leaves(by_name(entry_at(document, section)), f"{section}.")
    }


def _leaves(entry: Entry, prefix: str) -> Iterator[tuple[str, Entry]]:
    for name, child in entry.mapping().items():
        if isinstance(child.value, dict) and child.value:
            yield from _leaves(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _names(entry: Entry) -> Iterator[str]:
    if isinstance(entry.value, dict):
        for name, child in entry.value.items():
            yield name
            yield from _names(child)
