"""Letting a law settle at a pose, with its loop closed.

A law is stopped at a pose in the state that it had on the move. An integral that was wound up then,
or that made up for a term in the velocity, can leave it saturated at rest, where a real arm would
soon unwind it. On its way through, a law that the arm follows with a lag is left saturated too if
the arm is put on its reference. There the arm keeps the run's own errors as offsets.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.simulation.linearization.held_loop import HeldLoop, LoopState
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array

_SETTLING_TIME = 3.0  # In seconds, unless that is fewer ticks than the next.
_LEAST_TICKS = 300
_FAR = 0.1  # Of the torque limit.
_CALM_SPEED = 0.03

PROBES = (0.0, 3e-4)
"""The two errors that show whether a law still answers, in rad or m."""


def settling_ticks(setup: Setup) -> int:
    return max(_LEAST_TICKS, math.ceil(_SETTLING_TIME * setup.loop.rate))


def is_unsettled(demand: Array, holding: Array, limit: Array) -> Array:
    """Whether a law's demand with no error is far from the torque that holds the arm."""
    return np.asarray((abs(demand - holding) > _FAR * limit).any(axis=-1))


def is_more_settled(after: Array, before: Array, holding: Array, limit: Array) -> Array:
    """Whether that demand has come at least halfway to it. That of a law which sags does not."""
    gap_after = np.max(abs(after - holding) / limit, axis=-1)
    gap_before = np.max(abs(before - holding) / limit, axis=-1)
    return np.asarray(gap_after < gap_before / 2)


def lagging_joints(with_offsets: Array, without: Array, holding: Array, limit: Array) -> Array:
    """Which joints keep the run's own errors. The first two arguments are a passing law's demands
    with and without them, with the PROBES along the first axis.

    A law may couple its joints, so all keep theirs if that brings one back from a limit. The
    exception is a joint that they take farther off, as they do one that the run saturated.
    """
    gap_with = abs(with_offsets[0] - holding) / limit
    gap_without = abs(without[0] - holding) / limit
    is_nearer = gap_with < np.maximum(gap_without / 2, gap_without - _FAR)
    is_numb = np.ptp(without, axis=0) <= np.ptp(with_offsets, axis=0) / 2
    is_limited = (gap_without > _FAR) & (is_numb | (abs(without[0]) > (1 - _FAR) * limit))
    is_needed = (is_limited & is_nearer).any(axis=-1, keepdims=True)
    return np.asarray(is_needed & (gap_with <= gap_without + _FAR))


def trace_settling(
    program: Program, setup: Setup, stepping: Stepping, called: bool, lanes: int
) -> Kernel:
    """The kernel takes the inputs of a `HeldLoop`, and then the law's state. The support fades in
    the first third of the time. It gives 1 if the arm was calm in the last third, and the law's
    state with one number to spare."""
    loop = HeldLoop(program, setup, stepping, called)
    ticks = settling_ticks(setup)

    def tick(now: tuple[LoopState, Any]) -> tuple[tuple[LoopState, Any], Any]:
        state, peak_speed = now
        thirds = 3 * state.ticks / ticks
        support = loop.support * np.clip(1 - thirds, 0.0, 1.0)
        state, _ = loop.step(state, loop.seen, support, 0.0)
        speed = loop.speed(state)
        peak_speed = np.where(thirds < 2, speed, np.maximum(peak_speed, speed))
        return (state, peak_speed), ~np.isfinite(speed) | (state.ticks >= ticks)

    at_rest = loop.initial_state(np.zeros(len(loop.seen)))
    last, peak_speed = program.until(tick, (at_rest, 0.0))
    program.output(np.where(peak_speed < _CALM_SPEED, 1.0, 0.0))
    program.output([*flatten(last.memory.law), 0.0])
    return Kernel(program, lanes)
