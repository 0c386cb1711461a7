"""The greatest speeds along a path, from rest to rest, by reachability analysis (TOPP-RA).

The method is from H. Pham and Q.-C. Pham, "A New Approach to Time-Optimal Path Parameterization
Based on Reachability Analysis", IEEE Transactions on Robotics 34(3), 2018.

Let s be the path parameter, x = (ds/dt)² and u = d²s/dt². Over a step of the grid u is
constant, so x grows by 2 u ds, and each limit on a torque or an acceleration is linear in u and x.
A backward pass finds the greatest x at each point from which the arm can still stop at the end.
A forward pass then accelerates as hard as it can while it stays under those values.

The paper solves a linear program in u and x for each step. Here standing still is always within
the limits, so each program comes down to the least of some ratios, and needs no solver.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.type_aliases import Array

# A limit with a smaller coefficient on u bounds x alone. Dividing by it would magnify rounding.
_NEGLIGIBLE = 1e-10
# Each step gains this much less x than it could, but gives up at most this fraction of x.
# The toppra package leaves the same margins, and the recorded durations of moves depend on them.
_MARGIN = 1e-8
_RELATIVE_MARGIN = 1e-4


@dataclass(frozen=True)
class _StepLimits:
    """-below <= on_u u + on_x x <= above, where x is the value at the start of the step.

    Each array has a row for each step and a column for each limit. `on_u` is never negative,
    and `below` and `above` are positive.
    """

    on_u: Array
    on_x: Array
    below: Array
    above: Array


def greatest_speeds(grid: Array, a: Array, b: Array, c: Array, ceiling: Array) -> Array:
    """Return the path speed ds/dt at each point, such that |a u + b x + c| <= 1 and x <= ceiling.

    Each step keeps to the limits at both of its ends. The margins suit a unit of time in which
    the largest `a` is about 1.

    Args:
        grid: Rising values of s, of shape (points,).
        a: The coefficient of u, as a fraction of each limit, of shape (points, limits).
        b: The coefficient of x, of the same shape.
        c: The fraction of each limit that it takes to stand still, of the same shape.
        ceiling: The greatest x at each point, positive and finite, of shape (points,).

    Returns:
        The speeds, of shape (points,). The first and the last are zero.

    Raises:
        ValueError: A term is not finite, or standing still takes the whole of a limit.
    """
    if not all(np.isfinite(term).all() for term in (a, b, c, ceiling)):
        raise ValueError("The limits along the path are not all finite.")
    if (abs(c) >= 1).any():
        raise ValueError("Standing still takes the whole of a limit.")
    gains = 2 * np.diff(grid)  # What x gains over each step, for a u of 1.
    limits = _at_both_ends(gains, a, b, c)
    stoppable = _backward_pass(gains, limits, np.minimum(ceiling[:-1], _greatest_feasible(limits)))
    return np.sqrt(_forward_pass(gains, limits, stoppable))


def _at_both_ends(gains: Array, a: Array, b: Array, c: Array) -> _StepLimits:
    """Return the limits at the start of each step and at its end, where x is x + gain u."""
    on_u = np.hstack([a[:-1], a[1:] + gains[:, None] * b[1:]])
    on_x = np.hstack([b[:-1], b[1:]])
    at_rest = np.hstack([c[:-1], c[1:]])
    sign = np.where(on_u < 0, -1.0, 1.0)
    return _StepLimits(
        on_u=sign * on_u, on_x=sign * on_x, below=1 + sign * at_rest, above=1 - sign * at_rest
    )


def _greatest_feasible(limits: _StepLimits) -> Array:
    """Return, for each step, the greatest x at which some u keeps to all of the limits at once.

    Each limit bounds u from above and from below. A feasible u exists as long as no upper bound has
    crossed a lower one, so this takes the first crossing of any pair (Fourier–Motzkin elimination).
    """
    greatest = np.full(len(limits.on_u), np.inf)
    for upper in range(limits.on_u.shape[1]):
        on_u = limits.on_u[:, [upper]]
        gap_at_rest = limits.on_u * limits.above[:, [upper]] + on_u * limits.below
        closing_rate = limits.on_u * limits.on_x[:, [upper]] - on_u * limits.on_x
        greatest = np.minimum(greatest, _bound(gap_at_rest, closing_rate).min(axis=1))
    return greatest


def _backward_pass(gains: Array, limits: _StepLimits, feasible: Array) -> Array:
    """Return, for each point, the greatest x from which the arm can stop at the path's end."""
    # With y for the next point's x, a limit reads: -below <= on_y y - drop x <= above.
    on_y = limits.on_u / gains[:, None]
    drop = on_y - limits.on_x
    # No limit may force y below zero.
    feasible = np.minimum(feasible, _bound(limits.above, -drop).min(axis=1))
    # Nor may it force y above the next point's bound: x <= offset + slope y.
    offset = _bound(limits.below, drop)
    slope = np.divide(on_y, drop, out=np.zeros_like(drop), where=np.isfinite(offset))

    stoppable = np.zeros(len(gains) + 1)
    for step in reversed(range(len(gains))):
        by_braking = (offset[step] + slope[step] * stoppable[step + 1]).min()
        stoppable[step] = min(feasible[step], by_braking)
    return stoppable


def _forward_pass(gains: Array, limits: _StepLimits, stoppable: Array) -> Array:
    """Return each point's x, when each step takes the greatest u that still lets the arm stop."""
    bounds_u = limits.on_u > _NEGLIGIBLE
    on_u = np.where(bounds_u, limits.on_u, 1.0)
    u_at_rest = np.where(bounds_u, limits.above / on_u, np.inf)
    u_lost = limits.on_x / on_u

    x = np.zeros(len(stoppable))
    for step, gain in enumerate(gains):
        u = (u_at_rest[step] - u_lost[step] * x[step]).min()
        reached = max(0.0, min(x[step] + gain * u, stoppable[step + 1]))
        x[step + 1] = reached - min(_MARGIN, _RELATIVE_MARGIN * reached)
    return x


def _bound(slack: Array, rate: Array) -> Array:
    """Return the greatest x for which rate x <= slack, or infinity if the rate is not positive."""
    return np.divide(slack, rate, out=np.full(rate.shape, np.inf), where=rate > _NEGLIGIBLE * slack)
