"""One value from each of a campaign's lists, with the ranges left open.

The runs of a combination share one kernel. They are given as `columns`: for each number of the
setup that differs between them, an array with a row for each run.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.linear.stability import batch_stability
from armwright.motion.move import joint_travels
from armwright.simulation import Batch, Run, Simulator
from armwright.simulation.batch import speed_faults_of
from armwright.simulation.collision_screen import may_collide
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.joint_columns import with_whole_scales
from armwright.simulation.results import collision_of, hull_overlaps, setup_of
from armwright.simulation.setup import is_joint_key
from armwright.simulation.simulator import runs_of
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import PER_RUN_METRICS, Outcome
from armwright.verification.case import Case, errors_placed_in
from armwright.verification.requirements import (
    bound_of,
    fractions_of_travel,
    joint_index,
    limits_by_torque,
)
from armwright.verification.run_verdict import judge_run

Columns = Mapping[str, Array]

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
            start = _as_rows(columns["move.start"])
        if "move.by" in columns:
            travel = _as_rows(columns.pop("move.by"))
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
                outcome.has("collision")[row] = bool(collision_of(run))
                outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        return self._apply_waivers(outcome, batch.has_stopped)

    def _run_batch(self, columns: Columns, jobs: int | None) -> Batch:
        with errors_placed_in(self.case.document):
            return self.simulator.run_batch(columns, jobs=jobs)

    def _judge_batch(self, batch: Batch, columns: Columns) -> Outcome:
        outcome = Outcome.blank(len(batch), len(self.case.limits))
        outcome.requirement_margins[:] = self._margins(batch.metrics, columns, batch.has_stopped)
        for kind, found in zip(_BATCH_FAULT_KINDS, batch.fault_kinds.T, strict=True):
            outcome.has(kind)[:] = found
        outcome.has("lost_steps")[:] = batch.has_lost_steps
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
        arm = self.case.setup.arm
        count = len(next(iter(columns.values())))
        outcome = Outcome.blank(count, len(self.case.limits))
        values = {name: np.full((count, len(arm.joint_names)), np.nan) for name in self.case.limits}
        has_stopped = np.zeros(count, dtype=bool)
        for row, run in enumerate(self.runs(columns)):
            result, _, stability_reserve = judge_run(replace(self.case, setup=setup_of(run)), run)
            for check in result.checks:
                values[check.requirement][row, joint_index(arm, check.joint)] = check.value
            has_stopped[row] = run.has_stopped
            kinds = {fault.kind for fault in result.faults}
            outcome.faults[row] = [kind in kinds for kind in FAULT_KINDS]
            for fault in result.waived:
                outcome.waived[row, FAULT_KINDS.index(fault.kind)] = True
            outcome.stability_reserve[row] = stability_reserve
            outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        outcome.requirement_margins[:] = self._margins(values, columns, has_stopped)
        return outcome

    def _margins(self, values: Mapping[str, Array], columns: Columns, has_stopped: Array) -> Array:
        """Return `Outcome.requirement_margins`, given each metric's values in these runs."""
        case = self.case
        runs = len(has_stopped)
        margins = np.full((runs, len(case.limits)), np.nan)
        scaled_limits = self._limits_by_travel(columns) | self._limits_by_torque(columns, runs)
        for column, (name, by_joint) in enumerate(case.limits.items()):
            if name not in values:
                continue
            joints = [joint_index(case.setup.arm, joint) for joint in by_joint]
            limits = np.array(list(by_joint.values()))
            if name in scaled_limits:
                scaled = scaled_limits[name][:, joints]
                limits = np.where(np.isnan(scaled), limits, scaled)
            bound = bound_of(case.metrics[name], limits)
            room = bound.room(values[name].reshape(runs, -1)[:, joints])
            least = (room / np.where(limits, abs(limits), 1.0)).min(axis=1)
            has_no_value = np.isnan(least)
            if case.metrics[name].needs_run:
                has_no_value &= ~has_stopped  # A run that was cut short fails by its fault instead.
            margins[:, column] = np.where(has_no_value, -np.inf, least)
        return margins

    def _limits_by_torque(self, columns: Columns, runs: int) -> dict[str, Array]:
        """Return, by metric, each run's limits that are a share of its own torques, or else NaN."""
        of_joints = {key: column for key, column in columns.items() if is_joint_key(key)}
        if not of_joints:
            return {}
        case = self.case
        setup = case.setup.with_values(of_joints)
        limits = limits_by_torque(case.document.child("requirements"), setup, case.metrics)
        shape = (runs, len(setup.arm.joint_names))
        return {name: np.broadcast_to(limit, shape) for name, limit in limits.items()}

    def _limits_by_travel(self, columns: Columns) -> dict[str, Array]:
        """Return, by metric, each run's limits that are a fraction of its travel, or else NaN."""
        ends = {
            key: _as_rows(column)
            for key, column in columns.items()
            if key in ("move.start", "move.target")
        }
        if not ends:
            return {}
        case = self.case
        fractions = fractions_of_travel(
            case.document.child("requirements"), case.setup.arm, case.metrics
        )
        return {
            name: fraction * joint_travels(case.setup.with_values(ends).move)
            for name, fraction in fractions.items()
        }


def _as_rows(column: Array) -> Array:
    """Return a column with two axes, even if each run has one value for all of its joints."""
    return np.reshape(column, (len(column), -1))
