"""The quickest timing of a path under torque, velocity and acceleration limits, by TOPP-RA."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.interpolate import BSpline

from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.parts import coulomb_levels
from armwright.motion.piecewise import Piecewise
from armwright.motion.reachability import greatest_speeds
from armwright.type_aliases import Array

_GRID = np.linspace(0, 1, 601)
_PIECES = 2000
_ROUNDS = 5


def time_optimal(
    arm: Arm,
    path: Callable[[Array], tuple[Array, Array, Array]],
    usable: Array,
    directions: tuple[int, ...],
) -> tuple[Piecewise, float]:
    """The share of the path over the share of the time, and the duration.

    A direction of -1 asks that the same timing hold in reverse, where friction turns around.
    """
    q, slope, bend = path(_GRID[:, None])
    hold = arm.gravity_torque(q)
    a, b = (
        arm.inverse_dynamics(q, *x, friction=False) - hold for x in ((0 * q, slope), (slope, bend))
    )
    positive, negative = coulomb_levels(arm)
    friction = [
        np.where(d * slope > 0, positive, np.where(slope == 0, 0.0, -negative)) for d in directions
    ]
    _refuse_too_weak(arm, np.abs([hold, *(hold + f for f in friction)]).max(axis=0), usable)
    limits = np.concatenate([usable] * len(directions) + [arm.max_acceleration])

    def shares(torques: list[Array], acceleration: Array) -> Array:
        return (np.hstack([*torques, acceleration]) / limits)[:, np.isfinite(limits)]

    a, b = shares([a] * len(directions), slope), shares([b] * len(directions), bend)
    # Path speeds are counted in a rough guess at the top one, so that a tiny move is as well posed.
    unit = 1 / np.sqrt(abs(a).max())
    most = 1 / np.maximum((abs(slope) / arm.max_velocity).max(axis=1) * unit, 1e-3) ** 2
    speed = np.zeros(len(_GRID))
    for attempt in range(_ROUNDS):
        c = shares([hold + f for f in friction], 0 * q).clip(-0.98, 0.98)
        found = _speeds(a * unit**2, b * unit**2, c, most)
        speed = unit * found if attempt in (0, _ROUNDS - 1) else (speed + unit * found) / 2
        # Friction is not linear in s'², so it is taken at the speeds of the round before.
        friction = [arm.friction_torque(d * slope * speed[:, None]) for d in directions]
    return _in_time(speed)


def _speeds(a: Array, b: Array, c: Array, ceiling: Array) -> Array:
    """The greatest path speeds on the grid. The arm must keep moving between the two ends."""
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


def _in_time(speed: Array) -> tuple[Piecewise, float]:
    """As a quadratic spline on even times, whose acceleration is a local mean of the solver's."""
    steps = 2 * np.diff(_GRID) / (speed[:-1] + speed[1:])
    times = np.append(0, np.cumsum(steps))
    wanted = (np.arange(_PIECES) + 0.5) * (times[-1] / _PIECES)
    i = np.searchsorted(times, wanted) - 1
    since = wanted - times[i]
    points = _GRID[i] + since * (speed[i] + since * np.diff(speed)[i] / steps[i] / 2)
    points = (points - points[0]) / (points[-1] - points[0])
    spline = BSpline(np.arange(-2, _PIECES + 3) / _PIECES, [0, *points, 1], 2)
    return Piecewise.of_spline(spline, _PIECES), float(times[-1])


def _refuse_too_weak(arm: Arm, crawling: Array, usable: Array) -> None:
    excess = crawling.max(axis=0) / usable
    if excess.max() >= 0.98:
        j = int(np.argmax(excess))
        raise InputError(
            f"'{arm.joint_names[j]}' needs {crawling[:, j].max():.4g} to follow the path at a "
            f"crawl, and may use {usable[j]:.4g}",
            "Lower move.reserve or the payload, or take another path.",
            key="move.profile",
        )
