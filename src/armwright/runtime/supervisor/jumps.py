"""Readings that change by more than the joint can have moved, as after a drive's restart."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.runtime.config import Config
from armwright.runtime.limits import by_type, format_position, gripper_mask
from armwright.runtime.signals import Feedback
from armwright.type_aliases import Array

_SETTLING = (math.radians(2), 0.005)
"""How far a joint at rest may move while its drive is silent, in rad and m."""


class Jump(NamedTuple):
    """Each joint's position jump, of which real motion may explain up to `uncertainty`."""

    size: Array
    uncertainty: Array


class JumpDetector:
    """Detects a jump in the measured positions, and tracks it until they jump back."""

    def __init__(self, config: Config) -> None:
        self._config = config
        following_error = config.safety.following_error
        self._tight = np.minimum(following_error, by_type(config.arm, *_SETTLING))
        # A gripper has no following-error limit, and some grippers are read only occasionally.
        self._loose = np.where(gripper_mask(config.arm, config.gripper), math.inf, following_error)

    def update(
        self,
        jump: Jump | None,
        earlier: Feedback,
        before: Feedback,
        feedback: Feedback,
        planned_speed: Array,
    ) -> Jump | None:
        """Return the jump that remains after a new reading. A jump that reverses was a glitch.

        `earlier`, `before` and `feedback` are the last three readings. `planned_speed` is the
        setpoint's peak speed between the last two.
        """
        step = feedback.q - before.q
        was_silent = feedback.time - before.time > self._config.safety.feedback_timeout
        tolerance = self._tight if was_silent else self._loose
        if jump:
            tolerance = np.where(jump.size != 0, self._tight, tolerance)
        if not any((abs(step) > tolerance).tolist()):
            return jump
        travel = self._travel(before, feedback, planned_speed)
        has_jumped = abs(step) > tolerance + travel
        # A glitch may pass as motion, and then its reversal must not count as a jump.
        if jump is None:
            since_earlier = self._travel(earlier, feedback, planned_speed)
            has_jumped &= abs(feedback.q - earlier.q) > self._tight + since_earlier
        size = np.where(has_jumped, step, 0.0)
        uncertainty = np.where(has_jumped, travel, 0.0)
        if jump:
            size = size + jump.size
            uncertainty = uncertainty + jump.uncertainty
        is_off = abs(size) > self._tight + uncertainty
        if not is_off.any():
            return None
        return Jump(np.where(is_off, size, 0.0), np.where(is_off, uncertainty, 0.0))

    def describe(self, jump: Jump) -> str:
        """Return the fault's message, which names the joint that jumped most."""
        arm = self._config.arm
        joint = int((abs(jump.size) / self._tight).argmax())
        size = format_position(arm, joint, jump.size[joint])
        return (
            f"position jumped: '{arm.joint_names[joint]}' by {size}; compare "
            "each position with the arm, and then start teleoperation again"
        )

    def _travel(self, before: Feedback, feedback: Feedback, planned_speed: Array) -> Array:
        """Return each joint's largest possible travel: moving until a time-out, then braking."""
        config = self._config
        speed = np.maximum.reduce([abs(before.qd), abs(feedback.qd), abs(planned_speed)])
        time_out = max(config.safety.drive_timeout, config.safety.feedback_timeout)
        braking = (speed / config.limits.acceleration).max()
        longest = time_out + config.driver.delay + braking / 2
        return speed * min(feedback.time - before.time, longest)
