"""The clearance of a batch's runs: bounds from the compiled loop, made exact where that matters."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.obstacles.pair_distances import PRECISION
from armwright.simulation.faults import Fault
from armwright.simulation.kernel_output import KernelOutput, RecordedRun
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.outputs import CLEARANCE_BOUNDS
from armwright.simulation.world_keys import OBSTACLES
from armwright.type_aliases import Array, Scalar

RunsAgain = Callable[[Array], Iterator[RecordedRun]]
"""Takes the indices of some runs of a batch, and yields each with its record."""


class BatchClearance:
    """Bounds on the clearance in each step of each run.

    Attributes:
        least: The lower bounds in m, with a row for each simulated step and a column for each run.
            They are NaN from a fault that stopped the run on.
        collides: Whether each run hits an obstacle.
    """

    def __init__(self, output: KernelOutput, again: RunsAgain) -> None:
        least, most = (output.by_step(name) for name in CLEARANCE_BOUNDS)
        self.least = least.copy()
        self._most = most.copy()
        self._has_stopped = output.has_stopped
        self._again = again
        self.collides = (self._most < TOUCHING).any(axis=0) & ~self._has_stopped
        self._add_what_depends_on_positions(output)
        self.decide(TOUCHING)

    def decide(self, limits: Scalar) -> None:
        """Make `least` exact in the runs for which it is not yet known if they keep some limits.

        Args:
            limits: The least clearance that passes, for all steps or in a column with a row for
                each. NaN stands for no limit.
        """
        may_fail = (self.least < limits).any(axis=0)
        surely_fails = (self._most < limits).any(axis=0)
        self._search(np.flatnonzero(may_fail & ~surely_fails & ~self._has_stopped))

    def collision(self, run: int) -> Fault | None:
        """Return the collision of one run with an obstacle, if it has one."""
        if not self.collides[run]:
            return None
        (recorded,) = self._again(np.array([run]))
        return recorded.obstacle_collision()

    def _add_what_depends_on_positions(self, output: KernelOutput) -> None:
        """Add the pairs that the loop leaves out if an obstacle's position is one of its inputs."""
        moved = {
            number: obstacle
            for number, obstacle in enumerate(output.setup.obstacles)
            if f"{OBSTACLES}{obstacle.name}.xyz" in output.method.parameters
        }
        if not moved:
            return
        watch = watch_of(output.setup, moved=tuple(each.name for each in moved.values()))
        if not watch.is_complete:
            self._search(np.flatnonzero(~self._has_stopped))
            return
        for number, obstacle in moved.items():
            offsets = output.setup_of_all_runs.obstacles[number].position - obstacle.position
            distances = watch.scene.fixed_clearance(number, np.atleast_2d(offsets))
            self.least = np.minimum(self.least, distances - PRECISION)
            self._most = np.minimum(self._most, distances + PRECISION)

    def _search(self, runs: Array) -> None:
        """Make some runs again, each with its own setup, and search their paths exactly."""
        for run, recorded in zip(runs, self._again(runs), strict=True):
            self.least[:, run] = self._most[:, run] = recorded.clearance_by_step
            self.collides[run] = recorded.obstacle_collision() is not None
