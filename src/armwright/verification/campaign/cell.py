"""One choice from each list, with the ranges left open: the runs that share one kernel."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.linear.stability import batch_stability
from armwright.simulation import Batch, Run, Simulator
from armwright.simulation.batch import speed_faults_of
from armwright.simulation.collision_screen import may_collide
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.meter import travels
from armwright.simulation.metrics import OUTSIDE_THE_KERNEL, PLANNED
from armwright.simulation.results import collision_of, hull_overlaps, setup_of
from armwright.simulation.simulator import runs_of
from armwright.type_aliases import Array
from armwright.verification.requirements import MARGIN_METRICS, room_left, shares_of_travel
from armwright.verification.stability import judged
from armwright.verification.study import Case, located

COSTLY = (*MARGIN_METRICS, *OUTSIDE_THE_KERNEL)
"""Requirements that a batch can't judge."""


class Outcome(NamedTuple):
    """For each run: the worst joint's margin on each requirement, and which faults it has.

    A margin is NaN if it was not judged or a fault cut the run short, and -inf for a metric with
    no value. Against a limit of zero it is in SI, so that it still tells bad from worse.
    """

    margins: Array
    faults: Array
    nearness: Array
    """How near the loop is to instability: its least damping ratio, and 1 less its spectral radius.
    They are NaN unless the run was judged in full and has a linear model."""
    hulls_overlap: Array
    """Whether convex hulls overlap, which is a notice and not a fault."""
    waived: Array
    """The faults that occurred, and that the study accepts. They are not among `faults`."""

    @classmethod
    def blank(cls, runs: int, requirements: int) -> Outcome:
        return cls(
            margins=np.full((runs, requirements), np.nan),
            faults=np.zeros((runs, len(FAULT_KINDS)), dtype=bool),
            nearness=np.full((runs, 2), np.nan),
            hulls_overlap=np.zeros(runs, dtype=bool),
            waived=np.zeros((runs, len(FAULT_KINDS)), dtype=bool),
        )

    @property
    def failed(self) -> Array:
        return np.asarray((self.margins < 0).any(axis=1) | self.faults.any(axis=1))

    def has(self, kind: str) -> Array:
        """For each run, whether it has this kind of fault. It is a view, which can be set."""
        return self.faults[:, FAULT_KINDS.index(kind)]

    def rows(self, index: Array | slice) -> Outcome:
        return Outcome(*(column[index] for column in self))


def joined(parts: list[Outcome]) -> Outcome:
    return Outcome(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Cell:
    """`by` is the travel, if the study gives that and not a target."""

    case: Case
    by: Array | None

    def __reduce__(self) -> tuple[type, tuple[Case, Array | None]]:
        return Cell, (self.case, self.by)

    @functools.cached_property
    def simulator(self) -> Simulator:
        return self.case.simulator(self.case.integrator, ())

    def columns(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """The setup's numbers for these values of the ranges, with a row for each run."""
        columns = dict(values)
        if self.by is not None and {"move.start", "move.by"} & columns.keys():
            start, by = (
                np.reshape(columns[key], (len(columns[key]), -1)) if key in columns else otherwise
                for key, otherwise in (
                    ("move.start", self.case.setup.move.start),
                    ("move.by", self.by),
                )
            )
            columns["move.target"] = start + by
            columns.pop("move.by", None)
        return columns

    def runs(self, columns: Mapping[str, Array]) -> Iterator[Run]:
        with located(self.case.document):
            yield from runs_of(self.simulator, columns)

    def in_a_batch(self, columns: Mapping[str, Array], jobs: int | None) -> Outcome:
        """By what a run shows in time alone."""
        batch = self._batch(columns, jobs)
        return self._without_waived(self._of_a_batch(batch, columns), batch.has_stopped)

    def in_full(self, columns: Mapping[str, Array], jobs: int | None) -> Outcome:
        """With the stability of each loop, collisions, and the costly requirements."""
        if set(COSTLY) & self.case.limits.keys():
            return self._one_by_one(columns)
        batch = self._batch(columns, jobs)
        if not batch.compiled and is_built_in(self.case.setup.controller.law):
            return self._one_by_one(columns)  # Each run has its own design, which compiles.
        outcome = self._of_a_batch(batch, columns)
        with located(self.case.document):
            stability = batch_stability(batch, jobs)
        outcome.has("stability")[stability.fails] = True
        outcome.nearness[:] = np.column_stack([stability.damping, stability.decay])
        suspects = np.flatnonzero(may_collide(batch, jobs))
        if len(suspects):
            runs = self.runs({key: column[suspects] for key, column in columns.items()})
            for row, run in zip(suspects, runs, strict=True):
                outcome.has("collision")[row] = bool(collision_of(run))
                outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        return self._without_waived(outcome, batch.has_stopped)

    def _batch(self, columns: Mapping[str, Array], jobs: int | None) -> Batch:
        with located(self.case.document):
            return self.simulator.run_batch(columns, jobs=jobs)

    def _of_a_batch(self, batch: Batch, columns: Mapping[str, Array]) -> Outcome:
        outcome = Outcome.blank(len(batch), len(self.case.limits))
        outcome.margins[:] = self._margins(batch.metrics, columns, batch.has_stopped)
        for kind, found in zip(
            ("stability", "range", "reference"), batch.fault_kinds.T, strict=True
        ):
            outcome.has(kind)[:] = found
        is_waived = "reference" in self.case.waived
        outcome.has("speed")[:] = speed_faults_of(batch, reference_is_waived=is_waived)
        return outcome

    def _without_waived(self, outcome: Outcome, has_stopped: Array) -> Outcome:
        """No waiver excuses a fault that ends the run."""
        for kind in self.case.waived:
            is_excused = ~has_stopped if kind in ("stability", "range") else True
            outcome.waived[:, FAULT_KINDS.index(kind)] = outcome.has(kind) & is_excused
        outcome.faults[outcome.waived] = False
        return outcome

    def _one_by_one(self, columns: Mapping[str, Array]) -> Outcome:
        joints = self.case.setup.arm.joint_names
        count = len(next(iter(columns.values())))
        outcome = Outcome.blank(count, len(self.case.limits))
        metrics = {name: np.full((count, len(joints)), np.nan) for name in self.case.limits}
        stopped = np.zeros(count, dtype=bool)
        for row, run in enumerate(self.runs(columns)):
            result, _ = judged(replace(self.case, setup=setup_of(run)), run)
            for check in result.checks:
                metrics[check.requirement][row, joints.index(check.joint or joints[0])] = (
                    check.value
                )
            stopped[row] = run.has_stopped
            outcome.faults[row] = [kind in result.failures for kind in FAULT_KINDS]
            for fault in result.waived:
                outcome.waived[row, FAULT_KINDS.index(fault.kind)] = True
            outcome.nearness[row] = result._nearness
            outcome.hulls_overlap[row] = bool(hull_overlaps(run))
        outcome.margins[:] = self._margins(metrics, columns, stopped)
        return outcome

    def _margins(
        self, metrics: Mapping[str, Array], columns: Mapping[str, Array], stopped: Array
    ) -> Array:
        setup, runs = self.case.setup, len(stopped)
        joints, margins = setup.arm.joint_names, np.full((runs, len(self.case.limits)), np.nan)
        ends = {
            k: v.reshape(runs, -1) for k, v in columns.items() if k in ("move.start", "move.target")
        }
        section = self.case.document.child("requirements")
        shares = shares_of_travel(section, joints, setup.arm.joint_types) if ends else {}
        for column, (name, by_joint) in enumerate(self.case.limits.items()):
            if name not in metrics:
                continue
            index = [joints.index(joint or joints[0]) for joint in by_joint]
            limits = np.array(list(by_joint.values()))
            if name in shares:
                scaled = shares[name] * travels(setup.with_values(ends))
                limits = np.where(np.isnan(scaled[:, index]), limits, scaled[:, index])
            room = room_left(name, metrics[name].reshape(runs, -1)[:, index], limits)
            least = (room / np.where(limits, abs(limits), 1.0)).min(axis=1)
            no_value = np.isnan(least) & ~(stopped & (name not in PLANNED))
            margins[:, column] = np.where(no_value, -np.inf, least)
        return margins
