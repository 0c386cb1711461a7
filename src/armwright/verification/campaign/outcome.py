"""What a campaign keeps of each of its runs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.metrics.catalog import OUTSIDE_THE_KERNEL
from armwright.type_aliases import Array
from armwright.verification.requirements import MARGIN_METRICS
from armwright.verification.run_verdict import StabilityReserve

PER_RUN_METRICS = (*MARGIN_METRICS, *OUTSIDE_THE_KERNEL)
"""The requirements that a batch can't judge, so that each run must be analysed on its own."""


class Outcome(NamedTuple):
    """The results of some runs. Each array has a row for each run."""

    requirement_margins: Array
    """The worst joint's margin on each requirement, as a fraction of the limit.

    The margin is NaN if the requirement was not judged or a fault cut the run short, and -inf for a
    metric with no value. For a limit of zero the margin is in SI, so that runs can still be ranked.
    """
    faults: Array
    """Whether the run has each of `FAULT_KINDS`."""
    stability_reserve: Array
    """The fields of `StabilityReserve`.

    They are NaN unless the run was judged with stability and has a linear model.
    """
    hulls_overlap: Array
    """Whether convex hulls overlap, which is a notice and not a fault."""
    waived: Array
    """The faults that occurred, and that the study accepts. They are not among `faults`."""
    obstacle_clearance: Array
    """A lower bound on the distance from the obstacles in m, or NaN if it is not known."""

    @classmethod
    def blank(cls, runs: int, requirements: int) -> Outcome:
        """Return the outcome of runs that have not been judged yet."""
        return cls(
            requirement_margins=np.full((runs, requirements), np.nan),
            faults=np.zeros((runs, len(FAULT_KINDS)), dtype=bool),
            stability_reserve=np.full((runs, len(StabilityReserve._fields)), np.nan),
            hulls_overlap=np.zeros(runs, dtype=bool),
            waived=np.zeros((runs, len(FAULT_KINDS)), dtype=bool),
            obstacle_clearance=np.full(runs, np.nan),
        )

    @classmethod
    def concatenate(cls, parts: list[Outcome]) -> Outcome:
        """Return the runs of several outcomes as one, in order."""
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    @property
    def failed(self) -> Array:
        """Whether each run has a fault or misses a requirement."""
        return np.asarray((self.requirement_margins < 0).any(axis=1) | self.faults.any(axis=1))

    def has(self, kind: str) -> Array:
        """Return whether each run has this kind of fault, as a writable view of `faults`."""
        return self.faults[:, FAULT_KINDS.index(kind)]

    def rows(self, index: Array | slice) -> Outcome:
        """Return the outcome of some of the runs."""
        return Outcome(*(array[index] for array in self))
