"""An input for scripts."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from armwright.description import transforms
from armwright.errors import InputError, quoted, suggest
from armwright.mechanics.inverse_kinematics import floats
from armwright.runtime.commands import (
    ClearEStop,
    Command,
    EStop,
    Jog,
    JointGoal,
    Leave,
    Motion,
    PoseGoal,
    Twist,
)
from armwright.runtime.signals import Status
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.live.teleop import Teleop

_PATIENCE = 0.5


class TeleopError(RuntimeError):
    """The arm did not do as asked. Says why."""


class Client:
    """Made by `Teleop.client`. `send` passes one command, and streaming is then up to you.

    `stream` and the moves take control, stream until they are done, and give control up. They raise
    `TeleopError` if they are refused, stopped or blocked. So does the first one after a stop that
    another input has cleared.
    """

    def __init__(self, teleop: Teleop, name: str) -> None:
        self._teleop, self.name, self._arm = teleop, name, teleop.config.arm
        self._stops = teleop._stops

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pose(self) -> Array:
        """The tool's, as measured."""
        return self._arm.pose(self._teleop.status.q)

    def send(self, command: Command) -> None:
        if not isinstance(command, Command):
            raise InputError(f"{command!r:.60} is not a command", "Give a Jog, Twist or the like.")
        plain = {f.name: _plain(getattr(command, f.name)) for f in fields(command)}
        self._teleop._send((self.name, replace(copy.copy(command), **plain)))

    def stream(self, command: Motion, seconds: float) -> Status:
        end: list[float] = []

        def is_over(status: Status) -> bool:
            end[:] = end or [status.time + seconds]
            return status.time >= end[0]

        return self._drive(command, is_over, has_goal=False)

    def move_joints(
        self, position: str | Mapping[str, float] | ArrayLike, *, speed: float = 1.0
    ) -> Status:
        """Move to a stored pose of the arm, or to joint values in rad and m, and wait for it.

        `speed` is a share of the velocity limits, as in `arm.move_joints("stowed", speed=0.3)`.
        """
        arm = self._arm
        if isinstance(position, str):
            if position not in arm.poses:
                raise InputError(
                    f"there is no pose {quoted(position)}", suggest(position, arm.poses)
                )
            position = arm.poses[position]

        def is_there(status: Status) -> bool:
            q = status.setpoint.q
            if not isinstance(position, Mapping):
                return np.shape(position) == q.shape and np.allclose(q, position, 0, 2e-4)
            at = dict(zip(arm.joint_names, q, strict=True))
            return all(abs(at.get(name, math.inf) - x) < 2e-4 for name, x in position.items())

        return self._drive(JointGoal(position, speed=speed), is_there, has_goal=True)

    def move_to(self, target: ArrayLike, frame: str = "base") -> Status:
        """Along a straight line, to a 4x4 pose, or to a position with the orientation kept."""
        given, here = (
            floats(target).copy(),
            self._arm.pose(self._teleop.status.setpoint.q),
        )
        if given.shape not in ((3,), (4, 4)) or frame not in ("base", "tool"):
            raise InputError(
                f"{target!r:.60} in the frame {frame!r} is not a target",
                "Give a 4x4 pose or 3 numbers, in base or tool.",
            )
        goal = given if given.ndim == 2 else transforms.translation(given)
        if frame == "tool":
            goal = here @ goal
        elif given.ndim == 1:
            goal[:3, :3] = here[:3, :3]
        is_free = given.ndim == 1 and self._teleop.config._moves_tool.sum() < 6

        def is_there(status: Status) -> bool:
            error = abs(pose_error(goal, self._arm.pose(status.setpoint.q)))
            return bool(error[: 3 if is_free else 6].max() < 2e-3)

        command = PoseGoal(goal[:3, 3], None if is_free else transforms.wxyz_of(goal))
        return self._drive(command, is_there, has_goal=True)

    def estop(self) -> None:
        """Press and release, and wait for the latch."""
        statuses = self._teleop.statuses()
        self.send(EStop())
        self.send(EStop(False))
        next((status for status in statuses if status.latched), None)

    def clear_estop(self) -> Status:
        """Raises `TeleopError` with the reason if it stays latched."""
        statuses = self._teleop.statuses()
        self.send(ClearEStop())
        for status in statuses:
            for event in (event for event in status.events if event.source == self.name):
                if event.kind == "not_cleared":
                    raise TeleopError(event.text)
                if event.kind == "cleared":
                    self._stops = self._teleop._stops
                    return status
        raise TeleopError("the runtime has ended")

    def close(self) -> None:
        self.send(Leave(gone=True))

    def _drive(
        self, command: Motion, is_done: Callable[[Status], bool], *, has_goal: bool
    ) -> Status:
        teleop = self._teleop
        slow = 1e-3 * teleop.config.limits.velocity
        if isinstance(command, JointGoal) and isinstance(command.speed, float):
            slow = slow * min(command.speed, 1.0)
        if self._stops != teleop._stops and not teleop.status.latched:
            self._stops = teleop._stops
            raise TeleopError("the arm has been stopped and cleared since this client's last move")
        statuses, moved, has_control = teleop.statuses(), None, False
        for first in (Leave(), Jog() if isinstance(command, Jog | JointGoal) else Twist(), command):
            self.send(first)
        try:
            for status in statuses:
                own = {e.kind: e.text for e in status.events if e.source == self.name}
                if refusal := "; ".join(status.errors) or own.get("rejected") or own.get("ignored"):
                    raise TeleopError(refusal)
                if status.holder not in (None, self.name):
                    raise TeleopError(f"{status.holder} has control")
                has_control |= "control" in own
                is_still = not has_control or bool((abs(status.setpoint.qd) < slow).all())
                moved = status.time if moved is None or not is_still else moved
                if has_control and is_done(status) and (is_still or not has_goal):
                    return status
                if (has_goal or not has_control) and status.time - moved > _PATIENCE:
                    cause = ", ".join(status.limits) or "a limit"
                    raise TeleopError(
                        f"the arm is stopped by {cause}" if has_control else "it got no control"
                    )
                self.send(command)
            raise TeleopError("the runtime has ended")
        finally:
            self._stops = teleop._stops
            self.send(Leave())


def _plain(value: Any) -> Any:
    """Only plain data goes to the loop, which must not have to import a script's classes."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if value is None or type(value) in (str, bool, int, float):
        return value
    try:
        array = np.asarray(value)
    except ValueError:
        return "not numbers"
    return array.tolist() if array.dtype.kind in "fiub" else str(value)
