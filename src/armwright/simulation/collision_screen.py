"""Which runs of a batch need a search for collisions.

That search takes one run at a time, with its series. So the runs are first made again in a batch,
with a capsule around each shape. A run whose capsules stay apart has no collision.
"""

from __future__ import annotations

import numpy as np

from armwright.mechanics.overlaps import can_overlap, sweep_of
from armwright.simulation.batch import Batch
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.loop_kernels import trace_least_gap
from armwright.type_aliases import Array

_LEAST_RUNS = 256  # Fewer are searched in less time than another kernel takes to compile.
_CLEAR = 1e-4  # In metres. It is far more than a batch and a single run differ by.


def may_collide(batch: Batch, jobs: int | None) -> Array:
    """Return, for each run, false if its shapes are sure to stay apart."""
    runs = Runs.of(batch)
    setup = runs.setup
    if not can_overlap(setup.arm):
        return np.full(len(runs), False)
    sweep = sweep_of(setup.arm)
    starts_clear = sweep.least_bound(setup.move.start) > _CLEAR
    if len(runs) < _LEAST_RUNS or not runs.method.is_native or not starts_clear:
        return np.full(len(runs), True)
    parameters = runs.method.parameters
    kernel = runs.compiled(trace_least_gap, parameters, runs.method.stepping, sweep, runs.lanes)
    (gaps,) = kernel.run_batch(runs.values(parameters, np.arange(len(runs))), len(runs), jobs)
    return ~(gaps > _CLEAR)
