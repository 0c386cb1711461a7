"""Notices of keys that a study may hold, and that can't change the arm that it simulates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from armwright.controllers import Setpoint
from armwright.errors import folded
from armwright.mechanics.arm import description_of
from armwright.parsing.entry import Entry
from armwright.settings.joint_rows import split_at_joint
from armwright.simulation.setup_keys import JOINTS
from armwright.verification.case import Case

_SENSOR_KEYS = ("encoder", "noise", "velocity_filter")
_ARMATURE_PATHS = ("armature", "rotor_inertia")
_DIRECTIONS = ("friction.positive", "friction.negative")


def notices(document: Entry, cases: Sequence[Case], changes: Mapping[str, Entry]) -> list[str]:
    """Return a notice for each key that is set, varied or tuned, and that no case's arm feels."""
    explored = [*_keys(document.child("vary")), *_keys(document.child("tune"))]
    found = list(_of_sensors(cases, explored))
    for key in (*changes, *explored):
        found += _of_a_joint(key, cases)
    for case in cases:
        for key in case.changes:
            found += _of_a_joint(key, [case])
    return list(dict.fromkeys(found))


def _keys(section: Entry, prefix: str = "") -> Iterator[str]:
    """Yield the dotted keys under `vary` or `tune`, which have not been checked yet."""
    for name, entry in section.value.items() if isinstance(section.value, dict) else ():
        if isinstance(entry.value, dict) and not entry.child("from"):
            yield from _keys(entry, f"{prefix}{name}.")
        else:
            yield prefix + name


def _of_sensors(cases: Sequence[Case], explored: Sequence[str]) -> Iterator[str]:
    explored = [folded(key) for key in explored]
    if "controller.type" in explored:
        return
    if any(case.setup.controller.law is not Setpoint for case in cases):
        return
    for name in _SENSOR_KEYS:
        is_given = any(case.document.child("loop").child(name) for case in cases)
        if is_given or f"loop.{name}" in explored:
            yield (
                f"loop.{name} has no effect on the motion, since `setpoint` uses no measurement "
                "and each drive reads its own encoder"
            )


def _of_a_joint(key: str, cases: Sequence[Case]) -> list[str]:
    """Return the notice for a key under `joints` that the plant overrides in all these cases."""
    if not folded(key).startswith(JOINTS):
        return []
    winners = [_overriding_key(key, case) for case in cases]
    if not all(winners):
        return []
    return [f"{key} does not change the true arm, since {winners[0]} gives that value"]


def _overriding_key(key: str, case: Case) -> str | None:
    plant = case.setup.plant
    found = split_at_joint(key[len(JOINTS) :], tuple(description_of(case.setup.arm).joints))
    if found is None:
        return None
    name, path = found
    path = folded(path)
    prefix = f"{name}."
    true_paths = {
        folded(each.removeprefix(prefix)) for each in plant.joints if each.startswith(prefix)
    }
    if true_paths.issuperset(_DIRECTIONS):
        true_paths.add("friction")
    if not true_paths.isdisjoint(_ARMATURE_PATHS):
        true_paths.update(_ARMATURE_PATHS)
    if path in true_paths:
        return f"plant.joints.{name}"
    return "plant.armature" if path in _ARMATURE_PATHS and plant.armature is not None else None
