"""A flexible gear with play."""

from __future__ import annotations

import numpy as np

from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.type_aliases import Array

_NO_LOAD = 1e-9  # A gear that carries less than this rests in the middle of its play.


class GearWithBacklash(FlexibleGear):
    """Passes nothing on while the twist is within half of the backlash, either way.

    In contact the damper's torque is kept within the spring's. So the torque starts from zero as
    the teeth meet, and they never pull on each other as they part.
    """

    def __init__(self, gear: FlexibleGear, backlash: Array) -> None:
        super().__init__(gear.spring, gear.damper, gear.joints)
        self.half_play = 0.5 * backlash

    def load(self, position: Array, velocity: Array) -> Array:
        in_the_play = np.clip(position, -self.half_play, self.half_play)
        of_spring = self.spring * (position - in_the_play)
        most = np.where(self.half_play > 0, np.abs(of_spring), np.inf)
        return of_spring + np.clip(self.damper * velocity, -most, most)

    def viscous_damping(self) -> Array:
        return 0 * np.diag(self.damper)

    def velocity_slope(self, velocity: Array) -> Array:
        """That in contact, which is the greatest."""
        return np.diag(self.damper)

    def free_play(self, load: Array) -> Array:
        return np.where(np.abs(load) > _NO_LOAD, np.sign(load) * self.half_play, 0.0)
