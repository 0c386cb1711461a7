"""A URDF <joint>: its type, axis, dynamics, limits and leader."""

from __future__ import annotations

import math
from dataclasses import replace

from armwright.description import transforms
from armwright.description.model import RANGE_SLACK, Follows, Joint
from armwright.description.urdf_notes import Notes, read_direction
from armwright.errors import InputError, match, quoted, suggest
from armwright.parsing.xml_file import Element

_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
_NOT_GIVEN = (0, -1)  # Exporters write these for a limit that they don't know.
_OPEN_RANGE = 1000.0  # The length given to a range that has only one end, in rad or m.


def read_joint(element: Element, notes: Notes) -> Joint | None:
    """Return the joint, or None if it is fixed."""
    name = element.text("name")
    written = element.text("type")
    kind = match(written, _TYPES)
    if kind is None:
        raise element.error(f"unknown joint type {quoted(written)}", suggest(written, _TYPES))
    if kind in ("floating", "planar"):
        return Joint(name, kind, transforms.Z, element.place)
    if kind == "fixed":
        return None
    joint_type = "prismatic" if kind == "prismatic" else "revolute"
    joint = Joint(name, joint_type, _read_axis(element, notes), element.place)
    if dynamics := notes.first(element, "dynamics"):
        damping = _read_resistance(dynamics, "damping", notes)
        friction = _read_resistance(dynamics, "friction", notes)
        joint = replace(joint, damping=damping, friction=(friction, friction))
    if mimic := notes.first(element, "mimic"):
        ratio = mimic.number("multiplier", 1.0)
        offset = mimic.number("offset", 0.0)
        joint = replace(joint, follows=Follows(mimic.text("joint"), ratio, offset))
    limit = notes.first(element, "limit") or Element("limit", {}, element.place)
    joint = replace(
        joint,
        max_torque=_read_limit(limit, "effort", notes),
        max_velocity=_read_limit(limit, "velocity", notes),
        max_acceleration=_read_limit(limit, "acceleration", notes),
        expected_limits=("max_torque", "max_velocity"),
    )
    if kind != "continuous":
        return replace(
            joint,
            range=_read_range(limit, notes),
            expected_limits=("range", *joint.expected_limits),
        )
    if "lower" in limit.attributes or "upper" in limit.attributes:
        notes.left_out.append("lower and upper of a continuous joint")
    return joint


def _read_limit(limit: Element, attribute: str, notes: Notes) -> float:
    """Read a limit that holds both ways. It is infinite if it is not given."""
    size = limit.number(attribute, 0.0, unbounded=True)
    if size in _NOT_GIVEN:
        return math.inf
    if size < 0:
        notes.warn(limit, f"{attribute}={size:g} is negative, so {-size:g} is used")
    return abs(size)


def without_false_mimics(joints: dict[str, Joint], notes: Notes) -> dict[str, Joint]:
    """Return the joints by name. A mimic joint with no valid leader becomes a free joint."""
    joints = dict(joints)
    for name, joint in joints.items():
        if joint.follows is None:
            continue
        if joint.follows.joint not in joints:
            problem = f"it mimics {quoted(joint.follows.joint)}, which is not a moving joint"
        elif _follows_itself(joint, joints):
            problem = "its <mimic> leads in a circle back to it"
        else:
            continue
        notes.warnings.append(f"{joint.place}: {problem}, so it moves freely")
        notes.left_out.append("<mimic> with no leader")
        joints[name] = replace(joint, follows=None)
    return joints


def _follows_itself(joint: Joint, joints: dict[str, Joint]) -> bool:
    """Return whether a joint's chain of leaders comes back to it."""
    leader = joint
    for _ in joints:
        if leader.follows is None or leader.follows.joint not in joints:
            return False
        leader = joints[leader.follows.joint]
        if leader.name == joint.name:
            return True
    return False


def _read_axis(joint: Element, notes: Notes) -> tuple[float, ...]:
    axis = notes.first(joint, "axis")
    if axis is None:
        return transforms.X
    if not axis.attributes:
        notes.warn(axis, "it has no xyz, so URDF's default axis, x, is used")
        return transforms.X
    try:
        return tuple(read_direction(axis, "xyz", 3).tolist())
    except InputError as error:
        notes.add_flaw(axis.error(f"{error.problem}, and x stands in for the axis", error.fix))
        return transforms.X


def _read_resistance(dynamics: Element, attribute: str, notes: Notes) -> float:
    """Read a damping or a friction, which can't be negative."""
    value = dynamics.number(attribute, 0.0)
    if value < 0:
        notes.warn(dynamics, f"{attribute}={value:g} is negative, so 0 is used")
    return max(value, 0.0)


def _read_range(limit: Element, notes: Notes) -> tuple[float, float]:
    """Read a range. One that can't be used as written is never replaced by a wider one."""
    lower = limit.number("lower", 0.0, unbounded=True)
    upper = limit.number("upper", 0.0, unbounded=True)
    is_not_given = lower >= upper and lower in _NOT_GIVEN and upper in _NOT_GIVEN
    if is_not_given or (math.isinf(lower) and math.isinf(upper)):
        return -math.inf, math.inf
    if lower > upper:
        notes.warn(limit, f"lower={lower:g} is above upper={upper:g}, so the two are swapped")
        lower, upper = upper, lower
    if lower == upper:
        notes.warn(limit, f"lower and upper are both {lower:g}, so the joint has no room to move")
        return lower - RANGE_SLACK, upper + RANGE_SLACK
    if math.isinf(lower) or math.isinf(upper):
        lower = max(lower, upper - _OPEN_RANGE) if math.isfinite(upper) else lower
        upper = min(upper, lower + _OPEN_RANGE)
        notes.warn(limit, f"the range has only one end, so {lower:g} to {upper:g} is used")
    return lower, upper
