"""`plant.joints`: keys of an arm file that hold for the true arm, and not for the law's model."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from armwright.description.actuator_file import ACTUATOR_KEYS
from armwright.description.drive_keys import WIDEST_BARE_WIDTH
from armwright.description.joint_keys import NULLABLE_KEYS, with_joint_keys, with_mass_keys
from armwright.description.model import Link
from armwright.errors import InputError, Place, folded
from armwright.mechanics.arm import Arm, description_of
from armwright.mechanics.joint_numbers import (
    DRIVE_SETTING,
    joint_links,
    joint_of,
    value_at,
    values_of,
)
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.changes import python_entry
from armwright.settings.joint_rows import ROW_KEYS, joint_rows
from armwright.signature import signature

_LIMITS = ("range", "max_velocity", "max_acceleration")
_SAME_AS_DESCRIBED = (*_LIMITS, "follows", "collision", "whole_body")
_FREQUENCIES = ("motor.current_bandwidth", "drive.notch.frequency", "drive.notch.width")
_ALSO_GIVEN_BY = {
    "friction": ("friction.positive", "friction.negative"),
    "drive.notch.width": ("drive.notch.relative_width",),
    "drive.stiffness": ("drive.gain",),
    "drive.gain": ("drive.stiffness",),
}
"""The further values that a key decides."""


class TrueValues(UserDict[str, object]):
    """`Plant.joints` once it is read: checked values in SI, by keys such as "elbow.mass"."""


def read_true_joints(section: Entry, arm: Arm, folder: Path) -> TrueValues:
    """Read a study's `plant.joints`. Paths in it start at the folder."""
    return _read_rows(joint_rows(section, tuple(description_of(arm).joints)), arm, folder)


def true_joints_from_python(given: object, arm: Arm) -> TrueValues:
    """Check the `joints` that a `Plant` is given in Python, where frequencies are in rad/s."""
    if isinstance(given, TrueValues):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"is {given!r}", "Give a dict by joint.", key="plant.joints")
    section = python_entry(_as_dicts(given), Place(key="plant.joints"))
    rows = joint_rows(section, tuple(description_of(arm).joints))
    return _read_rows({name: _in_radians(row) for name, row in rows.items()}, arm, Path())


def _as_dicts(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _as_dicts(item) for key, item in value.items()}
    return value


def _in_radians(row: Entry) -> Entry:
    """Return a row whose bare frequencies have the unit that a file has to give."""
    bare = {path: entry for path, entry in _leaves(row) if entry.unit == ""}
    frequencies = {path: entry for path, entry in bare.items() if path in _FREQUENCIES}
    if "drive.notch.width" in bare:
        _refuse_relative_width(bare["drive.notch.width"])
    return row.changed(
        {path: replace(entry, value=f"{entry.value} rad/s") for path, entry in frequencies.items()}
    )


def _refuse_relative_width(entry: Entry) -> None:
    """Refuse a notch's width that a file would take as a share of its frequency."""
    if entry.quantity(units.NUMBER) <= WIDEST_BARE_WIDTH:
        raise entry.error(
            f"{entry} would be in rad/s here, though in a file it is a share of the frequency",
            f'Write "{100 * entry.quantity(units.NUMBER):g} %" or "{entry} rad/s".',
        )


def _read_rows(rows: Mapping[str, Entry], arm: Arm, folder: Path) -> TrueValues:
    links = joint_links(description_of(arm))
    values = TrueValues()
    for name, row in rows.items():
        described = links[name]
        true = _read_row(row, described, folder)
        for path, value in _values_to_keep(described, true, row).items():
            values[f"{name}.{path}"] = value
    return values


def _read_row(row: Entry, described: Link, folder: Path) -> Link:
    keys = row.fields(ROW_KEYS, nullable=NULLABLE_KEYS)
    old = joint_of(described)
    for key in _SAME_AS_DESCRIBED:
        if keys[key]:
            raise keys[key].error(
                "can't differ between the true arm and the law's model",
                f"Move it to `joints.{old.name}.{key}`, which amends both.",
            )
    joint = with_joint_keys(old, keys, folder=folder)
    for key in _LIMITS:
        if getattr(joint, key) != getattr(old, key):
            raise keys["actuator"].error(
                f"has a {key} of its own, which can't differ from that of the law's model",
                f"Give its value as `joints.{old.name}.{key}`, or move the actuator to `joints`.",
            )
    inertia = with_mass_keys(described.inertia, keys)
    is_weightless = inertia is not None and inertia.mass == 0
    if described.gravity_compensation and (keys["com"] or (keys["mass"] and is_weightless)):
        raise (keys["com"] or keys["mass"]).error(
            "a link with a counterbalance keeps its centre of mass, and some mass, in the true arm",
            f"Move it to `joints.{old.name}`, which amends the counterbalance too.",
        )
    return replace(described, joint=joint, inertia=inertia)


def _values_to_keep(described: Link, true: Link, row: Entry) -> dict[str, object]:
    """Return the true link's values that must not follow the described ones, when those vary.

    These are the values that the row gives, or changes by the way. A part comes before its fields.
    """
    given = {path for path, _ in _leaves(row)}
    given |= {other for path in given for other in _ALSO_GIVEN_BY.get(path, ())}
    replaced: set[str] = set()
    if row.child("actuator"):
        replaced = {key for key in ACTUATOR_KEYS if not key.startswith("max_")}
    is_another_class = value_at(true, "drive.code") != value_at(described, "drive.code")
    if type(joint_of(true).drive) is not type(joint_of(described).drive) or is_another_class:
        replaced.add("drive")
    kept = {}
    values = values_of(true)
    removed = [path for path in values_of(described) if path not in values]
    values |= {path: None for path in removed if path.startswith(DRIVE_SETTING)}
    for path, value in values.items():
        if path.partition(".")[0] in replaced:
            kept[path] = value
        elif isinstance(value, type):  # Its fields say what differs.
            continue
        elif folded(path) in given or signature(value) != signature(value_at(described, path)):
            kept[path] = value
    # One of these two follows from the other, or is unknown.
    kept.pop("rotor_inertia" if joint_of(true).rotor_inertia is None else "armature", None)
    return kept


def _leaves(entry: Entry, prefix: str = "") -> Iterator[tuple[str, Entry]]:
    """Yield each value in a mapping, at any depth, with its dotted path."""
    for key, child in entry.mapping().items():
        if isinstance(child.value, dict):
            yield from _leaves(child, f"{prefix}{folded(key)}.")
        else:
            yield prefix + folded(key), child
