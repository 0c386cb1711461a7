"""The quickest timing of a path under torque, velocity and acceleration limits, by TOPP-RA.

Along a path q(s), each limited quantity is a s'' + b s'² + c, as `reachability` describes.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.interpolate import BSpline

from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.passive import coulomb_levels
from armwright.motion.piecewise import Piecewise
from armwright.motion.reachability import greatest_speeds
from armwright.type_aliases import Array

_GRID = np.linspace(0, 1, 601)
_PIECES = 2000
_ROUNDS = 5
_MOST_AT_A_CRAWL = 0.98  # The fraction of its usable torque that a joint may need without moving.


def time_optimal(
    arm: Arm,
    path: Callable[[Array], tuple[Array, Array, Array]],
    usable_torque: Array,
    directions: tuple[int, ...],
) -> tuple[Piecewise, float]:
    """Return the path parameter s as a function of normalised time, and the duration.

    `path` gives q and its first two derivatives at values of s. A direction of -1 requires the same
    timing to be feasible in reverse, where friction changes sign.
    """
    q, slope, curvature = path(_GRID[:, None])
    gravity = arm.gravity_torque(q)
    inertial_torque = arm.inverse_dynamics(q, 0 * q, slope, friction=False) - gravity
    velocity_torque = arm.inverse_dynamics(q, slope, curvature, friction=False) - gravity
    frictions = [_friction_at_a_crawl(arm, direction * slope) for direction in directions]
    crawling_torques = [gravity] + [gravity + friction for friction in frictions]
    _refuse_too_weak(arm, np.abs(crawling_torques).max(axis=0), usable_torque)
    limits = np.concatenate([usable_torque] * len(directions) + [arm.max_acceleration])

    def ratios_to_limits(torques: list[Array], acceleration: Array) -> Array:
        """Return a column for each finite limit, from the torques in each direction."""
        return (np.hstack([*torques, acceleration]) / limits)[:, np.isfinite(limits)]

    a = ratios_to_limits([inertial_torque] * len(directions), slope)
    b = ratios_to_limits([velocity_torque] * len(directions), curvature)
    # Scale path speeds by a rough estimate of the top speed, so that a tiny move is well
    # conditioned.
    unit = 1 / np.sqrt(abs(a).max())
    ceiling = 1 / np.maximum((abs(slope) / arm.max_velocity).max(axis=1) * unit, 1e-3) ** 2
    speed = np.zeros(len(_GRID))
    for round_number in range(_ROUNDS):
        c = ratios_to_limits([gravity + friction for friction in frictions], 0 * q)
        c = c.clip(-_MOST_AT_A_CRAWL, _MOST_AT_A_CRAWL)
        found = unit * _speeds(a * unit**2, b * unit**2, c, ceiling)
        is_first_or_last = round_number in (0, _ROUNDS - 1)
        speed = found if is_first_or_last else (speed + found) / 2
        # Friction is not linear in s'², so it is taken at the previous iteration's speeds.
        frictions = [
            arm.friction_torque(direction * slope * speed[:, None]) for direction in directions
        ]
    return _timing_of(speed)


def _friction_at_a_crawl(arm: Arm, heading: Array) -> Array:
    """Return the Coulomb friction of joints that barely move, with the signs of `heading`."""
    positive, negative = coulomb_levels(arm)
    return np.where(heading > 0, positive, np.where(heading == 0, 0.0, -negative))


def _speeds(a: Array, b: Array, c: Array, ceiling: Array) -> Array:
    """Return the greatest path speeds on the grid. The arm must not stop between the two ends."""
    no_timing = InputError(
        "no timing keeps to the limits", "Lower move.reserve.", key="move.profile"
    )
    try:
        speeds = greatest_speeds(_GRID, a, b, c, ceiling)
    except ValueError as error:
        raise no_timing from error
    if not speeds[1:-1].all():
        raise no_timing
    return speeds


def _timing_of(speed: Array) -> tuple[Piecewise, float]:
    """Turn path speeds on the grid into a timing and a duration.

    The timing is a quadratic spline on evenly spaced times, whose acceleration is a local mean of
    the solver's.
    """
    step_durations = 2 * np.diff(_GRID) / (speed[:-1] + speed[1:])
    grid_times = np.append(0, np.cumsum(step_durations))
    duration = grid_times[-1]
    middle_times = (np.arange(_PIECES) + 0.5) * (duration / _PIECES)
    step = np.searchsorted(grid_times, middle_times) - 1
    elapsed = middle_times - grid_times[step]
    mean_speed = speed[step] + elapsed * np.diff(speed)[step] / step_durations[step] / 2
    points = _GRID[step] + elapsed * mean_speed
    points = (points - points[0]) / (points[-1] - points[0])
    spline = BSpline(np.arange(-2, _PIECES + 3) / _PIECES, [0, *points, 1], 2)
    return Piecewise.of_spline(spline, _PIECES), float(duration)


def _refuse_too_weak(arm: Arm, crawling_torque: Array, usable_torque: Array) -> None:
    """Refuse a path that a joint can't follow, however slowly it goes."""
    needed = crawling_torque.max(axis=0)
    torque_ratios = needed / usable_torque
    if torque_ratios.max() >= _MOST_AT_A_CRAWL:
        j = int(np.argmax(torque_ratios))
        raise InputError(
            f"'{arm.joint_names[j]}' needs {needed[j]:.4g} to follow the path at a "
            f"crawl, and may use {usable_torque[j]:.4g}",
            "Lower move.reserve or the payload, or take another path.",
            key="move.profile",
        )
