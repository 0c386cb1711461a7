"""Solving a step's equations for the velocities, with friction and limits that make them kinked."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.simulation.stage_equations import Balance
from armwright.type_aliases import Array, Scalar

TOLERANCE = 1e-6
"""On a velocity's correction. What remains after it is far smaller, if no kink was crossed."""

_MOST_PASSES = 30


class _Pass(NamedTuple):
    passes: Scalar
    velocity: Array
    held: Array | None
    """1 for each joint that friction is to hold still in this pass, if friction sticks."""


def solve_for_velocity(
    program: Program,
    balance_at: Callable[[Array], Balance],
    guess: Array,
    *,
    sticks: bool,
    tolerance: Scalar = TOLERANCE,
) -> Array:
    """Return the velocity at which the impulses balance, by Newton's method."""

    def next_pass(now: _Pass) -> tuple[_Pass, Scalar]:
        balance = balance_at(now.velocity)
        if now.held is None:
            correction = solve_positive(balance.slope, balance.impulse)
            held = None
        else:
            correction, held = _sticking_correction(balance, now.velocity, now.held)
        velocity = now.velocity + correction
        # From a flat part Newton jumps across the steep part, and back, for ever. So a velocity
        # that would cross a servo's unclipped range goes on from within it. One that would change
        # sign goes on from zero, where friction is steepest.
        unclipped = balance.unclipped_velocity
        if unclipped is not None:
            crosses = (now.velocity - unclipped) * (velocity - unclipped) < 0
            velocity = np.where(crosses, unclipped, velocity)
        reverses = now.velocity * velocity < (0 if sticks else -(tolerance**2))
        velocity = np.where(reverses, 0.0, velocity)
        goes_on = np.any(abs(correction) > tolerance)
        if held is not None:
            goes_on = goes_on | np.any(held > 0)
        passes = now.passes + 1
        is_done = np.logical_or(~goes_on, passes >= _MOST_PASSES)
        return _Pass(passes, velocity, held), is_done

    none_held = 0 * traced(guess) if sticks else None
    return program.until(next_pass, _Pass(0.0, traced(guess), none_held)).velocity


def _sticking_correction(balance: Balance, velocity: Array, held: Array) -> tuple[Array, Array]:
    """Return Newton's correction, with the joints at rest that friction can hold there.

    A joint that is let go, and is then dragged the other way by its neighbours, must be held in
    the next pass. The second result is 1 for those joints.
    """
    impulse = balance.impulse
    assert balance.levels is not None
    against_positive, against_negative = balance.levels
    is_at_rest = velocity == 0
    direction = np.where(is_at_rest, impulse, velocity)
    friction = np.where(direction > 0, against_positive, -against_negative)
    stays = is_at_rest & ((abs(impulse) < abs(friction)) | (held > 0))
    moves = np.where(stays, 0.0, 1.0)
    matrix = balance.slope * np.outer(moves, moves) + np.diag(1 - moves)
    correction = moves * solve_positive(matrix, moves * (impulse - friction))
    is_dragged = is_at_rest & (friction * correction < 0)
    return np.where(is_dragged, 0.0, correction), np.where(is_dragged, 1.0, 0.0)
