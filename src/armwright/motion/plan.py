"""What planning adds to a move, and how the rest of Armwright reads it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from armwright.motion.piecewise import Piecewise
from armwright.type_aliases import Scalar

if TYPE_CHECKING:
    from armwright.motion.move import Move


@dataclass(frozen=True, eq=False)
class Plan:
    """A move's curve, its timing, and the limits that shape its blend."""

    path: Piecewise | None = None
    """The joint positions as a function of the path parameter s, or None for a straight line."""
    timing: Piecewise | None = None
    """The path parameter s as a function of normalised time, or None if the profile gives it."""
    max_velocity: Scalar = np.inf
    max_acceleration: Scalar = np.inf


def plan_of(move: Move) -> Plan | None:
    """Return the curve and the timing that planning gave a move, if it needed any."""
    return move._plan  # noqa: SLF001


def path_of(move: Move) -> Piecewise | None:
    """Return the curve of a move that is not a straight line in joint space."""
    plan = plan_of(move)
    return None if plan is None else plan.path


def with_plan(move: Move, plan: Plan) -> Move:
    """Return a copy of a move that has this plan."""
    return replace(move, _plan=plan)
