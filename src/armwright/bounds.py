"""Judging a value against a limit. Studies, the gate and the lab's exercises all do it this way."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from armwright.type_aliases import Array, Scalar

Relation = Literal["<=", ">=", ">"]

# Converting units may move a limit by this fraction of itself: 700 ms is not quite 0.7 s.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Bound:
    """A limit, and the relation that a value must have to it. NaN never meets a bound."""

    relation: Relation
    limit: Scalar

    def room(self, value: Scalar) -> Array:
        """Return how far a value is inside the limit, which is negative if it is outside."""
        room = self.limit - value if self.relation == "<=" else value - self.limit
        is_on_the_limit = np.isfinite(room) & (np.abs(room) <= _ROUNDING * np.abs(self.limit))
        return np.where(is_on_the_limit, 0.0, room)

    def is_met(self, value: float) -> bool:
        """Return whether one value meets the bound."""
        room = float(self.room(value))
        return room > 0 if self.relation == ">" else room >= 0

    def margin(self, value: float) -> float:
        """Return the room as a fraction of the limit. Any room at a limit of zero is infinite."""
        room = float(self.room(value))
        if self.limit != 0:
            return room / abs(float(self.limit))
        return 0.0 if room == 0 else room * math.inf
