"""The `gate` of `arm.yaml`: the poses to visit, and the limits to judge by."""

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
_LIMITS = {
    "position_error": (units.LENGTH, 0.05),
    "orientation_error": (units.ANGLE, math.radians(5)),
    "watchdog": (units.TIME, WATCHDOG),
    "latency": (units.TIME, 1.0),
}


@dataclass(frozen=True, eq=False)
class GateSettings:
    """A pose, by its name, is joint values, or the tool's 4x4 pose, or a 3x1 position."""

    poses: tuple[tuple[str, Array], ...]
    limits: dict[str, float]

    @property
    def start(self) -> Array:
        return self.poses[0][1]


def read_gate(section: Entry, arm: Arm) -> GateSettings:
    keys = section.fields(("poses", *_LIMITS))
    limits = {name: keys[name].size(*usual, zero=False) for name, usual in _LIMITS.items()}
    listed = keys["poses"].items()
    if keys["poses"] and not 2 <= len(listed) <= MAX_POSES:
        raise keys["poses"].error(f"lists {len(listed)}", f"Give from 2 to {MAX_POSES} poses.")
    poses = [
        (item.value if isinstance(item.value, str) else f"pose {i}", _pose(item, arm))
        for i, item in enumerate(listed, 1)
    ]
    if poses and poses[0][1].ndim > 1:
        raise listed[0].error("is where the arm starts", "Give joint values, or a pose's name.")
    return GateSettings(tuple(poses or _usual_poses(arm)), limits)


def _pose(entry: Entry, arm: Arm) -> Array:
    if not entry.child("xyz"):
        return read_pose(entry, arm, None)
    xyz, rpy = entry.fields(("xyz", "rpy")).values()
    position = xyz.vector(units.LENGTH, 3)
    if not rpy:
        return np.array(position)[:, None]
    return transforms.from_xyz_rpy(position, rpy.vector(units.ANGLE, 3))


def _usual_poses(arm: Arm) -> list[tuple[str, Array]]:
    """The arm's own, home first. If it has under two, some near where it starts."""
    poses = sorted(arm.poses.items(), key=lambda pose: pose[0] != "home")
    ends = np.where(np.isfinite(arm.range), arm.range, [-math.pi, math.pi])
    poses = poses or [("the middle of each range", ends.mean(axis=1))]
    if len(poses) < 2:
        step = np.minimum(0.3, 0.1 * (ends[:, 1] - ends[:, 0]))
        for name, sign in (("a step up", 1), ("a step down", -1)):
            poses.append(
                (name, (poses[0][1] + sign * step).clip(ends[:, 0] + step, ends[:, 1] - step))
            )
    return [*poses, poses[0]]
