"""The torque that a joint's motor can give at the joint, from plain or traced numbers."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from armwright.description.drivetrain import Motor, Servo, Stepper
from armwright.type_aliases import Scalar

if TYPE_CHECKING:
    from armwright.description.model import Joint


def torque_limit(joint: Joint) -> Scalar:
    """Return the most that a joint gives at any speed: its `max_torque`, or its motor's if less."""
    motor = joint.motor or Motor()
    of_the_motor: list[Scalar] = []
    if motor.speed_torque is not None:
        torques = [torque for _, torque in motor.speed_torque]
        of_the_motor.append(functools.reduce(np.maximum, torques))
    if motor.is_dc:
        of_the_motor.append(dc_stall_torque(joint))
        of_the_motor.append(current_limited_torque(motor))
    if isinstance(joint.drive, Stepper):
        of_the_motor.append(joint.drive.holding_torque)
    if not of_the_motor:
        return joint.max_torque
    least = functools.reduce(np.minimum, of_the_motor)
    return np.minimum(joint.max_torque, joint.gear_ratio * least)


def has_torque_limit(joint: Joint) -> bool:
    """Return whether a joint's `max_torque`, its motor or its stepper limits its torque."""
    motor = joint.motor or Motor()
    if motor.speed_torque is not None or motor.is_dc or isinstance(joint.drive, Stepper):
        return True
    is_plain = isinstance(joint.max_torque, float)  # A traced limit is finite.
    return not is_plain or joint.max_torque < math.inf


def rated_torque(joint: Joint) -> Scalar | None:
    """Return what a joint can give continuously, before its gear's losses, if that is known."""
    if joint.motor is None or joint.motor.rated_torque is None:
        return None
    return joint.gear_ratio * joint.motor.rated_torque


def top_speed(joint: Joint) -> Scalar:
    """Return a joint's speed at the end of its motor's curve, or a DC motor's with no load.

    It is infinite for any other joint.
    """
    motor = joint.motor or Motor()
    if motor.speed_torque is not None:
        last_speed, _ = motor.speed_torque[-1]
        return last_speed / joint.gear_ratio
    if motor.torque_constant is not None and motor.resistance is not None:
        back_emf_damping = motor.torque_constant**2 / motor.resistance
        return dc_stall_torque(joint) / back_emf_damping / joint.gear_ratio
    return math.inf


def dc_stall_torque(joint: Joint) -> Scalar:
    """Return kt V duty / R at a DC motor's shaft, with the greatest duty that its drive gives."""
    motor = joint.motor
    assert motor is not None and motor.torque_constant is not None
    assert motor.voltage is not None and motor.resistance is not None
    max_duty = joint.drive.max_duty if isinstance(joint.drive, Servo) else 1.0
    return motor.torque_constant * motor.voltage * max_duty / motor.resistance


def current_limited_torque(motor: Motor) -> Scalar:
    """Return the torque at a DC motor's shaft at its `max_current`, or infinity if it has none."""
    if motor.torque_constant is None or motor.max_current is None:
        return math.inf
    return motor.torque_constant * motor.max_current
