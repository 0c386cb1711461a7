"""The equations that a stage of the implicit integrator solves for the velocities."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.actuators.actuation import StepTorque
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.gear_losses import GearLosses
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array, Scalar


class Balance(NamedTuple):
    """How far some velocities are from solving a stage.

    Attributes:
        impulse: What is unbalanced on each coordinate, without the friction that sticks.
        slope: How that falls as the velocities rise. It is symmetric and positive definite.
        levels: The impulse of friction that sticks, against positive motion in the first row and
            against negative motion in the second. It is None if no friction sticks.
        unclipped_velocity: See `StepTorque.unclipped_velocity`. It has a value for each coordinate.
    """

    impulse: Array
    slope: Array
    levels: Array | None
    unclipped_velocity: Array | None = None


class StagePoint(NamedTuple):
    """The positions, the velocities and the accelerations at the end of a stage."""

    x: Array
    v: Array
    a: Array


def stage_balance(dynamics: Dynamics, torque: StepTorque, point: StagePoint, k: Scalar) -> Balance:
    """Return the balance of a stage of k seconds that ends at this point."""
    x, v, a = point
    motors = dynamics.motor_state(x, v)
    slope = dynamics.mass_matrix(x) + k * dynamics.velocity_slope(v) + k * k * dynamics.stiffness
    drive_slope = torque.slope(motors, k)
    if drive_slope is not None:
        slope = slope + np.diag(dynamics.on_motors(k * drive_slope))
    unclipped = torque.unclipped_velocity(motors, k)
    balance = Balance(
        impulse=k * dynamics.residual(x, v, a, torque.at(motors)),
        slope=slope,
        levels=k * dynamics.holding_levels(v) if dynamics.sticks else None,
        unclipped_velocity=None if unclipped is None else dynamics.on_motors(unclipped, others=v),
    )
    if dynamics.losses is None:
        return balance
    motor_slope = dynamics.motor_inertia + k * dynamics.motor_damping(v)
    if drive_slope is not None:
        motor_slope = motor_slope + k * drive_slope
    return _with_losses(balance, dynamics, dynamics.losses, point, motor_slope, k)


def _with_losses(
    balance: Balance,
    dynamics: Dynamics,
    losses: GearLosses,
    point: StagePoint,
    motor_slope: Array,
    k: Scalar,
) -> Balance:
    """Add the gears' losses. `motor_slope` is the part of the slope on the motor's side of each.

    A loss multiplies the load that a motor feels, and not the torque that its link gets. That
    would make the slope unsymmetric, so each motor's equation is divided by the same factor.
    """
    speed = dynamics.motors(point.v)
    heading = np.where(speed == 0, dynamics.motors(balance.impulse), speed)
    transmitted = dynamics.transmitted_torque(*point)
    braked_inertia = _braked_inertia(dynamics, losses, point.x)
    driving_load = transmitted - braked_inertia * dynamics.links(point.a)
    loss = losses.at(transmitted, driving_load, speed, heading)

    scale = 1 / loss.load_factor
    own_slope = motor_slope + k * loss.slope + loss.absorbed_share * braked_inertia
    added_slope = own_slope * scale - motor_slope
    row_scale = dynamics.on_motors(scale, others=np.ones(len(point.v)))
    levels = balance.levels
    if levels is not None:
        levels = row_scale * (levels + dynamics.on_motors(k * loss.level))
    return balance._replace(
        impulse=row_scale * (balance.impulse - dynamics.on_motors(k * loss.torque)),
        slope=balance.slope + np.diag(dynamics.on_motors(added_slope)),
        levels=levels,
    )


def _braked_inertia(dynamics: Dynamics, losses: GearLosses, x: Array) -> Array:
    """Return the inertia of each link that its motor must brake, whatever its gear absorbs.

    A self-locking gear hides its link from the motor while it lowers. A motor with no inertia of
    its own would then have none at all, so it is left to accelerate and to brake the link.
    """
    lacks_inertia = np.where(dynamics.motor_inertia == 0, losses.locks, 0.0)
    if not may_differ_from(lacks_inertia, 0.0):
        return np.zeros(dynamics.joint_count)
    return lacks_inertia * np.diag(dynamics.arm.mass_matrix(dynamics.links(x)))
