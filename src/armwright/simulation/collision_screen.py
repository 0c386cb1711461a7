"""Which runs of a batch need a search for collisions.

That search takes one run at a time, with its series. So the runs are first made again in a batch,
with a capsule around each shape. A run whose capsules stay apart has no collision.
"""

from __future__ import annotations

import numpy as np

from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program, lookup
from armwright.mechanics.overlaps import can_overlap, sweep_of
from armwright.mechanics.sweep import Sweep
from armwright.motion.job import job_plan
from armwright.simulation.batch import Batch
from armwright.simulation.held_parts import held_parts
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.loop_kernels import loop_class
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.metric import Metric
from armwright.simulation.sample import Sample
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar

_LEAST_RUNS = 256  # Fewer are searched in less time than another kernel takes to compile.
_CLEAR = 1e-4  # In metres. It is far more than a batch and a single run differ by.
_MOST_SWEEPS = 8  # Each shape of part adds one to the kernel.


def can_hit_itself(setup: Setup) -> bool:
    """Return whether any two of the arm's shapes could meet, or a part's and a link's."""
    return can_overlap(setup.arm) or bool(held_parts(setup))


def may_collide(batch: Batch, jobs: int | None) -> Array:
    """Return, for each run, false if its shapes are sure to stay apart."""
    runs = Runs.of(batch)
    setup = runs.setup
    if not can_hit_itself(setup):
        return np.full(len(runs), False)
    if len(runs) < _LEAST_RUNS or not runs.method.is_native or not _is_worth_screening(setup):
        return np.full(len(runs), True)
    parameters = runs.method.parameters
    kernel = runs.compiled(_trace_least_gap, parameters, runs.method.stepping, runs.lanes)
    (gaps,) = kernel.run_batch(runs.values(parameters, np.arange(len(runs))), len(runs), jobs)
    return ~(gaps > _CLEAR)


def _is_worth_screening(setup: Setup) -> bool:
    starts_clear = not can_overlap(setup.arm)
    starts_clear = starts_clear or sweep_of(setup.arm).least_bound(setup.move.start) > _CLEAR
    return starts_clear and len(_sweeps(setup)) <= _MOST_SWEEPS


def _sweeps(setup: Setup) -> dict[Sweep, Array | None]:
    """Return the links' sweep, and each shape of part's with the steps of the run that hold it."""
    sweeps: dict[Sweep, Array | None] = {}
    if can_overlap(setup.arm):
        sweeps[sweep_of(setup.arm)] = None
    for part in held_parts(setup):
        assert setup.job is not None
        is_held = part.is_held[job_plan(setup.job).numbers, None].astype(np.float64)
        of_others = sweeps.get(sweep_of(part.arm))
        sweeps[sweep_of(part.arm)] = is_held if of_others is None else is_held + of_others
    return sweeps


def _trace_least_gap(program: Program, setup: Setup, stepping: Stepping, lanes: int) -> Kernel:
    """Return a kernel that gives a distance which all those shapes keep through the run."""
    sweeps = _sweeps(setup)

    class LeastGap(Metric[tuple[Array, Scalar, Scalar]]):
        """The state is the pose and the job's step at the last tick, and the least gap so far."""

        unit = "m"
        spans_the_job = True

        def initial_state(self, sample: Sample) -> tuple[Array, Scalar, Scalar]:
            return sample.q, sample.job_step.index, np.inf

        def step(
            self, state: tuple[Array, Scalar, Scalar], sample: Sample
        ) -> tuple[Array, Scalar, Scalar]:
            before, index, least = state
            for sweep, is_held in sweeps.items():
                gap = sweep.step_bound(program, before, sample.q)
                if is_held is not None:
                    gap = np.where(lookup(is_held, index)[0] > 0, gap, np.inf)
                least = np.minimum(least, gap)
            return sample.q, sample.job_step.index, least

        finish = step

        def result(self, state: tuple[Array, Scalar, Scalar]) -> Scalar:
            _, _, least = state
            return least

    metrics = {"gap": MetricDefinition.of(LeastGap)}
    loop = loop_class(setup)(program, setup, stepping, metrics, law_in_python=False)
    last = loop.run(setup.ticks)
    program.output(loop.meter.results(last.meter, loop.finish(last))["gap"])
    return Kernel(program, lanes)
