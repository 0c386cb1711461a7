"""A command, checked and put in the arm's own terms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.errors import quoted
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.runtime.commands import Jog, JointGoal, Motion, PoseGoal, Twist
from armwright.runtime.config import Config
from armwright.runtime.limits import amount, by_type
from armwright.runtime.supervisor.limiter import Limiter
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

NEAR = (0.01, math.radians(2))
"""How close to the tool a goal is neutral, in m and rad."""
_REACHED = (1e-3, math.radians(0.1))
_LARGEST = 1e6
_REAL = (float, int, np.floating, np.integer)


class Rejected(Exception):
    """Says why."""


class Aim(NamedTuple):
    """Each joint has a `velocity`, or else a `goal` that is not NaN. The tool has a `twist`, or a
    `pose`, or neither. `key` is equal for commands that are the same."""

    mode: str
    key: tuple[Any, ...]
    velocity: Array
    goal: Array
    twist: tuple[float, ...] | None = None
    pose: Array | None = None
    in_tool_frame: bool = False
    has_rotation: bool = True
    has_grip: bool = False
    anchor: Array | None = None
    """The tool's pose when a run of goals in its frame began."""
    speed: float = 1.0
    """The share of the velocity limits at which the joints go to their goal."""


class Aims:
    def __init__(self, config: Config, limiter: Limiter) -> None:
        self._config, self._arm, self._limiter = config, config.arm, limiter
        self._names, self._is_gripper = config.arm.joint_names, config._is_gripper
        self._index = {name: j for j, name in enumerate(self._names)}
        self._zeros, self._none = np.zeros(len(self._names)), np.full(len(self._names), math.nan)
        self._moves_tool, self._freedom = config._moves_tool, int(config._moves_tool.sum())
        self._near = by_type(self._arm, NEAR[1], 0.002)
        description = description_of(self._arm)
        soft = dict(zip(self._names, map(tuple, config.limits.range.tolist()), strict=True))
        narrowed = [
            replace(link, joint=replace(link.joint, range=soft[link.joint.name]))
            for link in description.links
            if link.joint and link.joint.name in soft
        ]
        self._within_limits = Arm(description.with_links(*narrowed))
        if "end_effector" in config.modes.enabled:  # Compile now, and not while the arm moves.
            for target in (transforms.translation((1e3, 0, 0)), np.full(3, 1e3)):
                self._within_limits.inverse_kinematics(target, guess=self._zeros)
        self._arm.pose(self._zeros)

    def read(self, command: Motion, before: Aim | None, q: Array) -> Aim:
        """Gives `before` itself if the command is the same. Raises `Rejected`."""
        mode = "joint" if isinstance(command, Jog | JointGoal) else "end_effector"
        if mode not in self._config.modes.enabled:
            raise Rejected(f"the {mode} mode is not enabled")
        if isinstance(command, Jog):
            given = {} if command.velocity is None else command.velocity
            velocity = self._by_joint("velocity", given, self._zeros)
            return Aim(mode, (), velocity, self._none, anchor=self._kept(before, velocity != 0))
        if isinstance(command, JointGoal):
            if isinstance(command.position, str):
                goal = self._stored_pose(command.position)
            else:
                goal = self._by_joint("position", command.position, self._none)
            (speed,) = _numbers("speed", [command.speed], 1)
            if not 0 < speed <= 1:
                raise Rejected(f"the speed is {speed:g}: give a share over 0, and up to 1")
            anchor = self._kept(before, ~np.isnan(goal))
            aim = Aim(mode, (goal.tobytes(), speed), self._zeros, goal, anchor=anchor, speed=speed)
            return before if before and before.key == aim.key else aim
        if not isinstance(command.frame, str) or command.frame not in ("base", "tool"):
            raise Rejected(f"there is no frame {quoted(str(command.frame))}: use base or tool")
        in_tool = command.frame == "tool"
        if isinstance(command, Twist):
            twist = _numbers("linear", command.linear, 3) + _numbers("angular", command.angular, 3)
            velocity = self._of_gripper(command.gripper, self._zeros)
            return Aim(mode, (), velocity, self._none, twist, None, in_tool)
        return self._pose_goal(command, before, q)

    def _stored_pose(self, name: str) -> Array:
        poses = self._arm.poses
        if name not in poses:
            known = ", ".join(poses) or "none"
            raise Rejected(f"there is no stored pose {quoted(name)}: the arm has {known}")
        return np.array(poses[name], dtype=np.float64)

    def _kept(self, before: Aim | None, is_named: Array) -> Array | None:
        """A command for the fingers alone does not end a run of goals in the tool's frame."""
        if before is None or before.anchor is None or not is_named.any():
            return None
        return None if (is_named & self._moves_tool).any() else before.anchor

    def _pose_goal(self, command: PoseGoal, before: Aim | None, q: Array) -> Aim:
        position = _numbers("position", command.position, 3)
        wxyz = None if command.wxyz is None else _numbers("the quaternion", command.wxyz, 4)
        goal = self._of_gripper(command.gripper, self._none)
        key, has_grip = (command.frame, position, wxyz), goal is not self._none
        if before and before.key == key:
            return (
                before
                if goal.tobytes() == before.goal.tobytes()
                else before._replace(goal=goal, has_grip=has_grip)
            )
        if wxyz is None:
            pose = transforms.translation(position)
        elif abs((norm := math.hypot(*wxyz)) - 1) > 0.01:
            raise Rejected(f"the quaternion has the length {norm:.3g}, not 1")
        else:
            pose = _pose(position, [x / norm for x in wxyz])
        anchor = None
        if command.frame == "tool":
            anchor = self._arm.pose(q) if before is None or before.anchor is None else before.anchor
            pose = anchor @ pose
        return Aim(
            "end_effector",
            key,
            self._zeros,
            goal,
            None,
            pose,
            False,
            wxyz is not None,
            has_grip,
            anchor,
        )

    def is_neutral(self, aim: Aim, *poses: Array) -> bool:
        """Whether it asks for no velocity, and for a goal only at one of these poses."""
        if aim.velocity.any() or (aim.twist and any(aim.twist)):
            return False
        if np.all([abs(aim.goal - q) > self._near for q in poses], axis=0).any():
            return False
        if aim.pose is None:
            return True
        errors = (pose_error(aim.pose, self._arm.pose(q)) for q in poses)
        return any(
            math.hypot(*e[:3]) <= NEAR[0] and math.hypot(*e[3:]) * aim.has_rotation <= NEAR[1]
            for e in errors
        )

    def still(self, mode: str) -> Aim:
        return Aim(mode, (), self._zeros, self._none)

    def check_reachable(self, aim: Aim, q: Array) -> None:
        """Raises `Rejected`. A joint outside its range may stay where it is."""
        if not aim.key:
            return
        if aim.pose is None or aim.has_grip:
            self._check_range(aim.goal, q)
        if aim.pose is not None:
            q = self._solved(aim.pose if aim.has_rotation else aim.pose[:3, 3], q)
            if self._freedom > (6 if aim.has_rotation else 3):
                return  # Other joint values reach it too, and the limiter guards the way.
        elif np.isnan(aim.goal).all():
            return
        distance, links = self._limiter.clearance(np.where(np.isnan(aim.goal), q, aim.goal))
        if links and distance < 0:
            raise Rejected(
                f"at that goal '{links[0]}' and '{links[1]}' overlap by {-1000 * distance:.3g} mm"
            )

    def _check_range(self, goal: Array, q: Array) -> None:
        lower, upper = self._config.limits.range.T
        beyond = np.fmax(np.minimum(lower, q) - goal, goal - np.maximum(upper, q))
        if (outside := np.flatnonzero(beyond > 1e-4)).size:
            j = int(outside[0])
            raise Rejected(
                f"the goal of '{self._names[j]}' is {amount(self._arm, j, beyond[j])} outside its "
                f"range of {amount(self._arm, j, lower[j])} to {amount(self._arm, j, upper[j])}"
            )

    def _solved(self, target: Array, q: Array) -> Array:
        found = self._within_limits.inverse_kinematics(
            target, guess=q, position_tolerance=_REACHED[0], orientation_tolerance=_REACHED[1]
        )
        if not found.solved:
            turn = math.degrees(found.orientation_error)
            raise Rejected(
                f"the pose is out of reach by {1000 * found.position_error:.1f} mm"
                + (f" and {turn:.1f} deg" if target.ndim == 2 else "")
            )
        return found.q

    def _by_joint(self, what: str, values: Any, default: Array) -> Array:
        if not isinstance(values, Mapping):
            return np.array(_numbers(what, values, len(self._names)))
        if unknown := [name for name in values if name not in self._index]:
            raise Rejected(
                f"there is no joint {quoted(str(unknown[0]))}: the arm has {', '.join(self._names)}"
            )
        result = default.copy()
        result[[self._index[name] for name in values]] = _numbers(
            what, list(values.values()), len(values)
        )
        return result

    def _of_gripper(self, value: Any, default: Array) -> Array:
        if value is None or (number := _numbers("gripper", [value], 1)[0]) == default[0]:
            return default
        if self._config.gripper is None:
            raise Rejected("the arm has no gripper")
        result = default.copy()
        result[self._index[self._config.gripper]] = number
        return result


def _numbers(what: str, values: Any, count: int) -> tuple[float, ...]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list | tuple) or not all(isinstance(x, _REAL) for x in values):
        raise Rejected(f"{what} is not a list of numbers")
    if len(values) != count:
        raise Rejected(f"{what} has {len(values)} values, not {count}")
    if not all(abs(x) < _LARGEST for x in values):
        raise Rejected(f"{what} holds a value that is not finite, or is over a million")
    return tuple(map(float, values))


def _pose(position: tuple[float, ...], wxyz: list[float]) -> Array:
    (w, x, y, z), (px, py, pz) = wxyz, position
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), px],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), py],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), pz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
