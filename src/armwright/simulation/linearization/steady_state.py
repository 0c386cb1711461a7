"""Letting a law reach its steady state at a pose, with its loop closed.

A law is stopped at a pose in the state that it had on the move. An integral that was wound up then,
or that made up for a term in the velocity, can leave it saturated at rest, where a real arm would
soon unwind it. On the move, a law that the arm follows with a lag is left saturated too if the arm
is put on its reference. There the arm keeps the run's own errors as offsets.

In this module, `holding` is the demand that holds the arm at the pose. A demand is a position or a
velocity if that is what the law commands.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.simulation.linearization.held_loop import HeldLoop, HeldState
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar

_SETTLING_TIME = 3.0  # In seconds, unless that is fewer ticks than the next.
_MIN_SETTLING_TICKS = 300
_FAR_SHARE = 0.1  # Two demands are far apart from this fraction of their scale.
_CALM_SPEED = 0.03  # In rad/s or m/s.

RESPONSE_ERRORS = (0.0, 3e-4)
"""The two errors that show whether a law still responds, in rad or m."""


_SCALES = {"position": 0.03, "velocity": 0.3}  # In rad or m, and in rad/s or m/s.


class DemandRange(NamedTuple):
    """The size from which each of a law's demands is clipped, and that of a large change in it."""

    limit: Array
    scale: Array


def demand_range(setup: Setup) -> DemandRange:
    """Return the range of a law's demands. Only a torque is clipped."""
    if setup.output == "torque":
        return DemandRange(setup.arm.max_torque, setup.arm.max_torque)
    n = len(setup.arm.joint_names)
    return DemandRange(np.full(n, np.inf), np.full(n, _SCALES[setup.output]))


def settling_ticks(setup: Setup) -> int:
    """Return for how many ticks a law is left to settle."""
    return max(_MIN_SETTLING_TICKS, math.ceil(_SETTLING_TIME * setup.loop.rate))


def is_unsettled(demand: Array, holding: Array, sizes: DemandRange) -> Array:
    """Return whether a law's demand with no error is far from the holding one."""
    return np.asarray((abs(demand - holding) > _FAR_SHARE * sizes.scale).any(axis=-1))


def is_more_settled(after: Array, before: Array, holding: Array, sizes: DemandRange) -> Array:
    """Return whether a demand has come at least halfway to the holding one.

    That of a law which sags does not.
    """
    gap_after = np.max(abs(after - holding) / sizes.scale, axis=-1)
    gap_before = np.max(abs(before - holding) / sizes.scale, axis=-1)
    return np.asarray(gap_after < gap_before / 2)


def lagging_joints(
    with_offsets: Array, without: Array, holding: Array, sizes: DemandRange
) -> Array:
    """Return which joints keep the run's own errors as offsets.

    The first two arguments are a moving law's demands with and without the offsets, with the
    RESPONSE_ERRORS along the first axis.

    A law may couple its joints, so all keep their offsets if that brings one back from a limit. The
    exception is a joint that they take farther off, as they do one that the run saturated.
    """
    demand_with, _ = with_offsets
    demand_without, _ = without
    gap_with = abs(demand_with - holding) / sizes.scale
    gap_without = abs(demand_without - holding) / sizes.scale
    is_nearer = gap_with < np.maximum(gap_without / 2, gap_without - _FAR_SHARE)
    is_unresponsive = np.ptp(without, axis=0) <= np.ptp(with_offsets, axis=0) / 2
    is_near_limit = abs(demand_without) > (1 - _FAR_SHARE) * sizes.limit
    is_limited = (gap_without > _FAR_SHARE) & (is_unresponsive | is_near_limit)
    are_needed = (is_limited & is_nearer).any(axis=-1, keepdims=True)
    return np.asarray(are_needed & (gap_with <= gap_without + _FAR_SHARE))


def trace_settling(
    program: Program, setup: Setup, stepping: Stepping, law_in_python: bool, lanes: int
) -> Kernel:
    """Return a kernel that lets the loop settle, while its support fades in the first third.

    It takes the inputs of a `HeldLoop`, and then the law's state. It gives 1 if the arm was calm in
    the last third of the time, and the law's state with one number to spare.
    """
    loop = HeldLoop(program, setup, stepping, law_in_python)
    ticks = settling_ticks(setup)

    def tick(now: tuple[HeldState, Scalar]) -> tuple[tuple[HeldState, Scalar], Array]:
        state, peak_speed = now
        thirds = 3 * state.ticks / ticks
        support = loop.support * np.clip(1 - thirds, 0.0, 1.0)
        state, _ = loop.step(state, loop.measured_q, support, np.zeros(len(support)))
        speed = loop.speed(state)
        peak_speed = np.where(thirds < 2, speed, np.maximum(peak_speed, speed))
        return (state, peak_speed), ~np.isfinite(speed) | (state.ticks >= ticks)

    first: tuple[HeldState, Scalar] = (loop.initial_state(np.zeros(len(loop.measured_q))), 0.0)
    last, peak_speed = program.until(tick, first)
    program.output(np.where(peak_speed < _CALM_SPEED, 1.0, 0.0))
    program.output([*flatten(last.control.law), 0.0])
    return Kernel(program, lanes)
