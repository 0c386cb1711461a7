"""Notices of keys that a study may hold, and that can't change the arm that it simulates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from armwright.controllers import Admittance, Setpoint
from armwright.controllers.settings import is_built_in
from armwright.errors import folded
from armwright.mechanics.arm import description_of
from armwright.parsing.entry import Entry
from armwright.settings.joint_rows import split_at_joint
from armwright.simulation.setup_keys import JOINTS
from armwright.verification.case import Case

_SENSOR_KEYS = ("encoder", "noise", "velocity_filter")
_FORCE_SENSOR_KEYS = ("force_noise", "force_filter")
_THRESHOLD = "controller.collision_threshold"
_ARMATURE_PATHS = ("armature", "rotor_inertia")
_DIRECTIONS = ("friction.positive", "friction.negative")


def notices(document: Entry, cases: Sequence[Case], changes: Mapping[str, Entry]) -> list[str]:
    """Return a notice for each key that is set, varied or tuned, and that no case's arm feels."""
    explored = [*_keys(document.child("vary")), *_keys(document.child("tune"))]
    found = [*_of_sensors(cases, explored), *_of_the_threshold(cases, explored)]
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


def _is_given(key: str, cases: Sequence[Case], explored: Sequence[str]) -> bool:
    """Return whether a key of a section is varied or tuned, or any case has it."""
    section, name = key.split(".")
    is_written = any(case.document.child(section).child(name) for case in cases)
    return is_written or key in map(folded, explored)


def _of_sensors(cases: Sequence[Case], explored: Sequence[str]) -> Iterator[str]:
    if "controller.type" in map(folded, explored):
        return
    laws = {case.setup.controller.law for case in cases}
    reasons: dict[str, str] = {}
    if laws <= {Setpoint, Admittance}:
        reads = "`setpoint` uses no measurement"
        if Admittance in laws:
            reads = "`admittance` measures only the force,"
        reasons |= dict.fromkeys(_SENSOR_KEYS, f"{reads} and each drive reads its own encoder")
    if Admittance not in laws and all(map(is_built_in, laws)):
        reason = "of the built-in laws only `admittance` reads the force sensor"
        reasons |= dict.fromkeys(_FORCE_SENSOR_KEYS, reason)
    for name, reason in reasons.items():
        if _is_given(f"loop.{name}", cases, explored):
            yield f"loop.{name} has no effect on the motion, since {reason}"


def _of_the_threshold(cases: Sequence[Case], explored: Sequence[str]) -> Iterator[str]:
    is_judged = any("detection_time" in case.limits for case in cases)
    if not is_judged and _is_given(_THRESHOLD, cases, explored):
        yield (
            f"{_THRESHOLD} has no effect on the verdict, since it stops nothing and no case "
            "requires detection_time"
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
