"""Keeps a message for the gripper alone from taking control for a node's arm commands."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from armwright.runtime.commands import Command, Jog, JointGoal, Leave, Motion
from armwright.runtime.config import Config
from armwright.runtime.signals import Status


@dataclass
class _Input:
    """One input's history. With `is_gripper_only`, it took control by gripper messages alone."""

    is_gripper_only: bool = False
    commanded_arm_at: float = -math.inf
    left_at: float = -math.inf


class GripperControl:
    """Makes an input send a neutral command for the arm, even if its gripper has taken control.

    A stationary gripper is a neutral command, but says nothing about the arm. So control that was
    taken that way is released before the input's next arm command, which must then be neutral
    itself.
    """

    def __init__(self, config: Config) -> None:
        self._gripper = config.gripper
        self._watchdog = config.safety.watchdog
        self._inputs: dict[str, _Input] = {}
        self._last_holder: str | None = None

    def watch(self, status: Status) -> None:
        """Record who has control. Call this on every status, as none names a timed-out input."""
        if status.holder is not None:
            self._last_holder = status.holder

    def admit(self, name: str, command: Command, now: float, status: Status) -> list[Command]:
        """Return what to send for this input's command. `status` is the latest."""
        if not isinstance(command, Motion):
            return [command]
        sender = self._inputs.setdefault(name, _Input())
        if not self._is_for_the_gripper(command):
            sender.commanded_arm_at = now
            if not sender.is_gripper_only:
                return [command]
            sender.is_gripper_only = False
            sender.left_at = now
            return [Leave(), command]
        if now - sender.left_at < self._watchdog:
            return []  # The status may not show yet that the input has left.
        if self._has_control(name, status):
            return [command]
        if now - sender.commanded_arm_at < self._watchdog:
            return []
        sender.is_gripper_only = True
        return [command]

    def forget(self, name: str) -> None:
        self._inputs.pop(name, None)

    def _has_control(self, name: str, status: Status) -> bool:
        """Return whether an input has control, or timed out and needs no neutral command."""
        may_resume = status.state == "watchdog" and self._last_holder == name
        return status.holder == name or may_resume

    def _is_for_the_gripper(self, command: Motion) -> bool:
        if not isinstance(command, Jog | JointGoal):
            return False
        values = command.velocity if isinstance(command, Jog) else command.position
        return isinstance(values, Mapping) and list(values) == [self._gripper]
