"""The warnings for the caveats that still hold once every arm file has made its changes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from armwright.description.caveats import Omission, OtherLimit
from armwright.description.drivetrain import Command, TorqueDrive
from armwright.description.model import Description, Joint
from armwright.description.torque_limits import torque_limit

_ROUNDING = 1e-6


def caveat_warnings(arm: Description, command: Command = "torque") -> Iterator[str]:
    """Yield the warnings for flaws, for omissions, and for other limits that are narrower."""
    yield from _flaws(arm)
    yield from _omissions(arm, command)
    yield from _narrower_limits(arm)


def _flaws(arm: Description) -> Iterator[str]:
    for flaw in arm.flaws:
        outcome = ", so dynamics are refused" if arm.spoils_dynamics(flaw) else ""
        yield f"{flaw.place}: {flaw.problem}{outcome}. {flaw.fix.removesuffix('.')}"


def _omissions(arm: Description, command: Command) -> Iterator[str]:
    """Yield one warning for each cause, with all the moving joints that it acts on."""
    by_cause: dict[tuple[str, str], list[Omission]] = defaultdict(list)
    driven = {name for name, joint in arm.joints.items() if _has_drive(joint, command)}
    for omission in arm.omissions:
        if omission.is_position_servo and driven.issuperset(omission.joints or ()):
            continue
        if omission.joints is None or any(name in arm.joints for name in omission.joints):
            by_cause[omission.what, omission.effect].append(omission)
    for (what, effect), omissions in by_cause.items():
        affected = {name for omission in omissions for name in omission.joints or ()}
        names = ", ".join(repr(name) for name in arm.joints if name in affected)
        where = f" on {names}" if names else ""
        place = replace(omissions[0].place, key=None)
        yield f"{place}: the model leaves out {what}{where}; {effect}"


def _has_drive(joint: Joint, command: Command) -> bool:
    """Return whether anything but an ideal source of torque drives a joint."""
    if joint.drive is None:
        return command == "position" and joint.position_actuator is not None
    return not isinstance(joint.drive, TorqueDrive)


def _narrower_limits(arm: Description) -> Iterator[str]:
    """Yield one warning for each source and kind of limit that is narrower than the model's."""
    by_source: dict[tuple[str, str], list[OtherLimit]] = defaultdict(list)
    for limit in arm.other_limits:
        if limit.joint in arm.joints and _is_narrower(arm, limit):
            by_source[limit.source, limit.key].append(limit)
    for (source, key), limits in by_source.items():
        figures = "; ".join(_comparison(arm, limit) for limit in limits)
        yield (
            f"{replace(limits[0].place, key=None)}: {source} sets narrower limits than those in "
            f"use ({figures}); to verify against them, give `{key}` in an arm file"
        )


def _is_narrower(arm: Description, limit: OtherLimit) -> bool:
    lower, upper = _limits_in_use(arm, limit)
    return limit.lower > lower + _ROUNDING or limit.upper < upper - _ROUNDING


def _comparison(arm: Description, limit: OtherLimit) -> str:
    lower, upper = _limits_in_use(arm, limit)
    in_use = "no limit" if math.isinf(upper) else f"{lower:g} to {upper:g}"
    return f"'{limit.joint}': {limit.lower:g} to {limit.upper:g} against {in_use}"


def _limits_in_use(arm: Description, limit: OtherLimit) -> tuple[float, float]:
    """Return the limits that the model applies to a joint. A follower's come from its leader."""
    joint = arm.joints[limit.joint]
    tie = arm.leader(joint)
    leader = next(free for free in arm.free_joints if free.name == tie.joint)
    if tie.ratio == 0:
        resting = tie.offset if limit.key == "range" else 0.0
        return resting, resting
    if limit.key == "range":
        lower, upper = sorted(tie.ratio * end + tie.offset for end in leader.range)
        return lower, upper
    if limit.key == "max_torque":
        size = float(torque_limit(leader)) / abs(tie.ratio)
    else:
        size = getattr(leader, limit.key) * abs(tie.ratio)
    return -size, size
