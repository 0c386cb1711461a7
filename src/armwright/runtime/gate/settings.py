"""The `gate` section of a teleoperation file: the poses to visit, and the pass limits."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from armwright.description import transforms
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.safety import WATCHDOG
from armwright.settings.joint_values import read_pose
from armwright.type_aliases import Array

MAX_POSES = 100
_DEFAULT_LIMITS = {
    "position_error": (units.LENGTH, 0.05),
    "orientation_error": (units.ANGLE, math.radians(5)),
    "watchdog": (units.TIME, WATCHDOG),
    "latency": (units.TIME, 1.0),
}

USUAL_SHARES = {
    "joint_range": 1.0,
    "velocity": 1.02,
    "acceleration": 1.10,
    "dropout_velocity": 1.05,
    "dropout_acceleration": 1.5,
    "out_of_limit": 1.1,
}
"""The limits of the checks that measure overshoot, unless the file gives others."""


@dataclass(frozen=True, eq=False)
class GateSettings:
    """The `gate` section of a teleoperation file.

    Attributes:
        poses: The script, as pairs of a name and a pose. A pose is joint values with shape (n,),
            the tool's 4 x 4 pose, or its position with shape (3, 1).
        limits: The limits on `position_error`, `orientation_error`, `watchdog` and `latency`.
            It has those on the checks of overshoot, such as `velocity`, if the file gives them.
            Units are SI.
    """

    poses: tuple[tuple[str, Array], ...]
    limits: dict[str, float]

    @property
    def loosened(self) -> tuple[str, ...]:
        """The checks of overshoot whose limit is wider than the usual one."""
        given = USUAL_SHARES | self.limits
        return tuple(name for name, usual in USUAL_SHARES.items() if given[name] > usual + 1e-9)

    @property
    def start(self) -> Array:
        """The joint values of the first pose, where the simulated arm starts."""
        _, q = self.poses[0]
        return q


def is_joint_values(pose: Array) -> bool:
    """Return whether a pose of the script is given by joints, and not by the tool."""
    return pose.ndim == 1


def is_position(pose: Array) -> bool:
    """Return whether a pose of the script is the tool's position, with its orientation free."""
    return pose.shape == (3, 1)


def read_gate(section: Entry, arm: Arm) -> GateSettings:
    """Read the section. Without `poses`, the script goes through the arm's stored poses."""
    keys = section.fields(("poses", *_DEFAULT_LIMITS, *USUAL_SHARES))
    limits = {
        name: keys[name].positive(kind, default)
        for name, (kind, default) in _DEFAULT_LIMITS.items()
    }
    limits |= {name: _read_share(keys[name]) for name in USUAL_SHARES if keys[name]}
    listed = keys["poses"].items()
    if keys["poses"] and not 2 <= len(listed) <= MAX_POSES:
        raise keys["poses"].error(f"lists {len(listed)}", f"Give from 2 to {MAX_POSES} poses.")
    poses = []
    for number, item in enumerate(listed, 1):
        name = item.value if isinstance(item.value, str) else f"pose {number}"
        poses.append((name, _read_script_pose(item, arm)))
    settings = GateSettings(tuple(poses or _default_poses(arm)), limits)
    if not is_joint_values(settings.start):
        raise listed[0].error("is where the arm starts", "Give joint values, or a pose's name.")
    return settings


def _read_share(entry: Entry) -> float:
    if entry.unit not in ("%", "percent"):
        raise entry.error(f"is {entry}", "Give a percentage, as the gate shows it, such as 120 %.")
    return entry.positive(units.NUMBER)


def _read_script_pose(entry: Entry, arm: Arm) -> Array:
    if not entry.child("xyz"):
        return read_pose(entry, arm, None)
    xyz, rpy = entry.fields(("xyz", "rpy")).values()
    position = xyz.vector(units.LENGTH, 3)
    if not rpy:
        return np.array(position)[:, None]
    return transforms.from_xyz_rpy(position, rpy.vector(units.ANGLE, 3))


def finite_range(arm: Arm) -> Array:
    """Return each joint's range, with half a turn in the place of an end that is infinite."""
    return np.where(np.isfinite(arm.range), arm.range, [-math.pi, math.pi])


def _default_poses(arm: Arm) -> list[tuple[str, Array]]:
    """Return a round trip through the arm's stored poses, from "home".

    For an arm with fewer than two stored poses, poses near its start are generated.
    """
    ends = finite_range(arm)
    names = sorted(arm.poses, key=lambda name: name != "home")
    poses = [(name, arm.poses[name]) for name in names]
    if not poses:
        poses = [("the middle of each range", ends.mean(axis=1))]
    if len(poses) < 2:
        _, start = poses[0]
        lower, upper = ends.T
        step = np.minimum(0.3, 0.1 * (upper - lower))
        for name, sign in (("a step up", 1), ("a step down", -1)):
            poses.append((name, (start + sign * step).clip(lower + step, upper - step)))
    return [*poses, poses[0]]
