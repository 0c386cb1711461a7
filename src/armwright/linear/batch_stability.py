"""The stability of each run of a batch."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.host import cores
from armwright.errors import InputError
from armwright.linear.stability import Stability, approximate_states
from armwright.simulation import Batch
from armwright.simulation.linearization.linear_drivetrain import samples_of_drives
from armwright.simulation.linearization.loads import loads_of
from armwright.simulation.linearization.runs import Runs
from armwright.type_aliases import Array

# The runs in one part of a batch: this, divided by the loop's states to the power 1.5.
_PART_BUDGET = 2e4
_USUAL_POSES = 11  # Of one load.
_USUAL_SAMPLES = 8  # Of a drive in a tick. A part is smaller in proportion if there are more.


class BatchStability(NamedTuple):
    """The stability of each run of a batch.

    Attributes:
        fails: Whether the run has the fault `stability`.
        damping: Its least damping ratio, or NaN if its law has no linear model.
        decay: 1 minus its largest spectral radius, or NaN if its law has no linear model.
    """

    fails: Array
    damping: Array
    decay: Array


def batch_stability(batch: Batch, jobs: int | None) -> BatchStability:
    """Analyse the runs of a batch, a few at a time so that the memory is bounded."""
    runs = Runs.of(batch)
    samples = max(_USUAL_SAMPLES, *(each or 1 for each in samples_of_drives(runs.setup)))
    budget = _PART_BUDGET * _USUAL_SAMPLES / samples / len(loads_of(runs.setup))
    if runs.touches is not None:
        budget /= 1 + len(runs.touches.t) / len(runs) / _USUAL_POSES
    size = math.ceil(budget / approximate_states(runs) ** 1.5) if runs.method.compiled else 1
    parts = [
        _part_stability(runs.part(slice(first, first + size)), jobs or cores())
        for first in range(0, len(runs), size)
    ]
    return BatchStability(*map(np.concatenate, zip(*parts, strict=True)))


def _part_stability(runs: Runs, jobs: int) -> BatchStability:
    try:
        stability = Stability(runs, jobs=jobs)
    except InputError:  # A law in Python failed as it was measured, so its run is not decided.
        unknown = np.full(len(runs), np.nan)
        return BatchStability(fails=np.full(len(runs), True), damping=unknown, decay=unknown)
    return BatchStability(
        fails=np.array([fault is not None for fault in stability.faults]),
        damping=stability.least_by_run(stability.damping),
        decay=stability.least_by_run(1 - stability.radius),
    )
