"""One value from each of a campaign's lists, with the ranges left open.

The runs of a combination share one kernel. They are given as `columns`: for each number of the
setup that differs between them, an array with a row for each run.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.linear.batch_stability import batch_stability
from armwright.simulation import Batch, Run, Simulator
from armwright.simulation.batch import (
    clearance_bounds_of,
    decide_clearance,
    speed_faults_of,
    step_metrics_of,
)
from armwright.simulation.collision_screen import may_collide
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.joint_columns import with_whole_scales
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.results import hull_overlaps, output_of, setup_of
from armwright.simulation.simulator import runs_of
from armwright.type_aliases import Array
from armwright.verification.campaign.margins import Columns, RunValues, as_rows, requirement_margins
from armwright.verification.campaign.outcome import PER_RUN_METRICS, Outcome
from armwright.verification.case import Case, errors_placed_in
from armwright.verification.requirements import (
    judged_value,
)
from armwright.verification.run_verdict import judge_run, metric_values
from armwright.verification.step_limits import limits_by_place

_BATCH_FAULT_KINDS = ("stability", "range", "reference")
"""The columns of `Batch.fault_kinds`."""
_FAULTS_THAT_END_A_RUN = ("stability", "range", "lost_steps")


@dataclass(frozen=True, eq=False)
class Combination:
    """Runs and judges the runs of one combination of listed values."""

    case: Case
    travel: Array | None
    """The move's `by`, if the study gives that and not a target."""

    def __reduce__(self) -> tuple[type, tuple[Case, Array | None]]:
        """Pickle without the simulator, since its kernels belong to one process."""
        return Combination, (self.case, self.travel)

    @functools.cached_property
    def simulator(self) -> Simulator:
        return self.case.simulator(self.case.integrator, ())

    def columns(self, values: Columns) -> dict[str, Array]:
        """Return the columns for these values of the ranges. `move.by` is converted to a target."""
        columns = with_whole_scales(self.case.setup, values)
        if self.travel is None or columns.keys().isdisjoint(("move.start", "move.by")):
            return columns
        start = self.case.setup.move.start
        travel = self.travel
        if "move.start" in columns:
            start = as_rows(columns["move.start"])
        if "move.by" in columns:
            travel = as_rows(columns.pop("move.by"))
        columns["move.target"] = start + travel
        return columns

    def runs(self, columns: Columns) -> Iterator[Run]:
        """Yield each run, with its time series."""
        with errors_placed_in(self.case.document):
            yield from runs_of(self.simulator, columns)

    def judge_time_response(self, columns: Columns, jobs: int | None) -> Outcome:
        """Judge the runs by their simulated time response alone."""
        batch = self._run_batch(columns, jobs)
        return self._apply_waivers(self._judge_batch(batch, columns), batch.has_stopped)

    def judge_with_stability(self, columns: Columns, jobs: int | None) -> Outcome:
        """Judge the runs by their time response, stability, collisions and `PER_RUN_METRICS`."""
        if any(name in PER_RUN_METRICS for name in self.case.limits):
            return self._judge_one_by_one(columns)
        batch = self._run_batch(columns, jobs)
        if not batch.compiled and is_built_in(self.case.setup.controller.law):
            return self._judge_one_by_one(columns)  # Each run has its own design, which compiles.
        outcome = self._judge_batch(batch, columns)
        with errors_placed_in(self.case.document):
            stability = batch_stability(batch, jobs)
        outcome.has("stability")[stability.fails] = True
        outcome.stability_reserve[:] = np.column_stack([stability.damping, stability.decay])
        suspects = np.flatnonzero(may_collide(batch, jobs))
        if len(suspects):
            runs = self.runs({key: column[suspects] for key, column in columns.items()})
            for row, run in zip(suspects, runs, strict=True):
                outcome.has("collision")[row] |= bool(output_of(run).own_collision())
                outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        return self._apply_waivers(outcome, batch.has_stopped)

    def _run_batch(self, columns: Columns, jobs: int | None) -> Batch:
        with errors_placed_in(self.case.document):
            return self.simulator.run_batch(columns, jobs=jobs)

    def _judge_batch(self, batch: Batch, columns: Columns) -> Outcome:
        outcome = Outcome.blank(len(batch), len(self.case.limits))
        case = self.case
        if OBSTACLE_CLEARANCE in case.limits:
            limits = limits_by_place(case.requirements, OBSTACLE_CLEARANCE, case.setup)
            decide_clearance(batch, limits)
        values = RunValues(batch.metrics, step_metrics_of(batch), batch.has_stopped)
        outcome.requirement_margins[:] = requirement_margins(case, columns, values)
        outcome.has("collision")[:] = batch.hits_an_obstacle
        outcome.obstacle_clearance[:] = clearance_bounds_of(batch)
        for kind, found in zip(_BATCH_FAULT_KINDS, batch.fault_kinds.T, strict=True):
            outcome.has(kind)[:] = found
        outcome.has("lost_steps")[:] = batch.has_lost_steps
        outcome.has("no_contact")[:] = batch.presses_on_nothing
        is_waived = "reference" in self.case.waived
        outcome.has("speed")[:] = speed_faults_of(batch, reference_is_waived=is_waived)
        return outcome

    def _apply_waivers(self, outcome: Outcome, has_stopped: Array) -> Outcome:
        """Move the waived faults out of `faults`. No waiver excuses a fault that ends the run."""
        for kind in self.case.waived:
            is_excused = ~has_stopped if kind in _FAULTS_THAT_END_A_RUN else True
            outcome.waived[:, FAULT_KINDS.index(kind)] = outcome.has(kind) & is_excused
        outcome.faults[outcome.waived] = False
        return outcome

    def _judge_one_by_one(self, columns: Columns) -> Outcome:
        count = len(next(iter(columns.values())))
        outcome = Outcome.blank(count, len(self.case.limits))
        whole: dict[str, list[Array]] = {name: [] for name in self.case.requirements.whole}
        by_step: dict[str, list[Array]] = {}
        has_stopped = np.zeros(count, dtype=bool)
        for row, run in enumerate(self.runs(columns)):
            result, _, stability_reserve = judge_run(replace(self.case, setup=setup_of(run)), run)
            found = metric_values(self.case, run, result.margins)
            for name, values in whole.items():
                values.append(judged_value(name, found).copy())
            for name, value in output_of(run).step_metrics.items():
                by_step.setdefault(name, []).append(value.copy())  # A view would keep the record.
            has_stopped[row] = run.has_stopped
            if self.case.setup.obstacles:
                outcome.obstacle_clearance[row] = output_of(run).clearance_by_step.min()
            kinds = {fault.kind for fault in result.faults}
            outcome.faults[row] = [kind in kinds for kind in FAULT_KINDS]
            for fault in result.waived:
                outcome.waived[row, FAULT_KINDS.index(fault.kind)] = True
            outcome.stability_reserve[row] = stability_reserve
            outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        of_all_runs = RunValues(
            whole={name: np.array(values) for name, values in whole.items()},
            by_step={name: np.stack(values, axis=1) for name, values in by_step.items()},
            has_stopped=has_stopped,
        )
        outcome.requirement_margins[:] = requirement_margins(self.case, columns, of_all_runs)
        return outcome
