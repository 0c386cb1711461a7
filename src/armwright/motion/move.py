"""A move: where the joints are asked to be at each time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler import Array, is_traced, traced

PROFILES = ("quintic",)


class Reference(NamedTuple):
    """The position, velocity and acceleration that a move asks for."""

    q: Array
    qd: Array
    qdd: Array


@dataclass(frozen=True, eq=False)
class Move:
    """From rest at `start` to rest at `target` in `duration`, then still for `settle` seconds.

    The joints are synchronised: r = start + (target - start) s(t / duration). The quintic is
    s(x) = 10 x³ - 15 x⁴ + 6 x⁵, which starts and ends without acceleration.
    """

    start: Any
    target: Any
    duration: float
    settle: float = 0.0
    profile: str = "quintic"

    def at(self, t: ArrayLike) -> Reference:
        """The reference at one time, or a row for each of many. It holds outside the move."""
        start, target, time = map(_array, (self.start, self.target, t))
        rate = 1 / self.duration
        x = np.clip(time[..., None] * rate, 0.0, 1.0)
        bump = x * (1 - x)
        share = x * x * x * (10 + x * (6 * x - 15))
        travel = target - start
        return Reference(
            start + travel * share,
            travel * (30 * rate * (bump * bump)),
            travel * (60 * rate * rate * (bump * (1 - 2 * x))),
        )


def _array(value: Any) -> Array:
    return traced(value) if is_traced(value) else np.asarray(value, dtype=np.float64)
