"""The distance from the simulated arm to its obstacles, by other code than the supervisor's."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.obstacles.scene import Approach, ObstacleScene
from armwright.mechanics.tree import WORLD
from armwright.runtime.surroundings import obstacles_of
from armwright.type_aliases import Array


class TrueDistance:
    """Measures the moving links as a study does: exactly, and between the rows of a path too."""

    def __init__(self, arm: Arm) -> None:
        # Teleoperation has no force control, so even the tip must keep clear of a surface.
        obstacles = [replace(obstacle, contact=None) for obstacle in obstacles_of(arm)]
        self._scene = ObstacleScene(arm, obstacles, parts={})
        is_moving = np.array([solid.frame.body != WORLD for solid in self._scene.solids])
        self._watched = self._scene.watched(held=()) & is_moving[:, None]
        self.gaps = self._scene.gaps
        """A sentence for each thing that is not checked, or is checked only as a point."""

    def series(self, q: Array) -> Array:
        """Return the least distance at each row of joint values."""
        return self._scene.profile(q, self._watched)

    def least(self, q: Array) -> Approach:
        """Return the closest approach along a path. It is NaN if the path is not finite."""
        if not np.isfinite(q).all():
            return Approach(math.nan, None, None)
        return self._scene.sweep(q, self._watched).least
