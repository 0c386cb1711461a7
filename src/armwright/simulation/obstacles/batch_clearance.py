"""The clearance of a batch's runs: bounds from the compiled loop, made exact where that matters."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.simulation.faults import Fault
from armwright.simulation.kernel_output import KernelOutput, RecordedRun
from armwright.simulation.outputs import CLEARANCE_BOUNDS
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
        self.decide(TOUCHING)

    def decide(self, limits: Scalar) -> None:
        """Make `least` exact in the runs for which it is not yet known if they keep some limits.

        Args:
            limits: The least clearance that passes, for all steps or in a column with a row for
                each. NaN stands for no limit.
        """
        may_fail = (self.least < limits).any(axis=0)
        surely_fails = (self._most < limits).any(axis=0)
        runs = np.flatnonzero(may_fail & ~surely_fails & ~self._has_stopped)
        for run, recorded in zip(runs, self._again(runs), strict=True):
            self.least[:, run] = self._most[:, run] = recorded.clearance_by_step
            self.collides[run] = recorded.obstacle_collision() is not None

    def collision(self, run: int) -> Fault | None:
        """Return the collision of one run with an obstacle, if it has one."""
        if not self.collides[run]:
            return None
        (recorded,) = self._again(np.array([run]))
        return recorded.obstacle_collision()
