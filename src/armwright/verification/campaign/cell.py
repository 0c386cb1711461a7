"""One choice from each list, with the ranges left open: the runs that share one kernel."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.compiler import Array
from armwright.simulation import (
    FAULT_KINDS,
    OUTSIDE_THE_KERNEL,
    PLANNED,
    Run,
    Simulator,
    runs_of,
    travels,
)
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

    @property
    def failed(self) -> Array:
        return np.asarray((self.margins < 0).any(axis=1) | self.faults.any(axis=1))

    def rows(self, index: Array | slice) -> Outcome:
        return Outcome(self.margins[index], self.faults[index])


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
        with located(self.case.document):
            batch = self.simulator.run_batch(columns, jobs=jobs)
        return self._judged(batch.metrics, columns, batch.has_stopped, batch.fault_kinds)

    def in_full(self, columns: Mapping[str, Array]) -> Outcome:
        """Run by run, with linear stability and the costly requirements."""
        metrics, stopped, faults = [], [], []
        for run in self.runs(columns):
            result = judged(replace(self.case, setup=run._setup), run)[0]
            values: dict[str, Array] = {}
            for check in result.checks:
                joints = self.case.setup.arm.joint_names
                row = values.setdefault(check.requirement, np.full(len(joints), np.nan))
                row[joints.index(check.joint or joints[0])] = check.value
            metrics.append(values)
            stopped.append(run.has_stopped)
            faults.append([kind in result.failures for kind in FAULT_KINDS])
        stacked = {name: np.array([row[name] for row in metrics]) for name in self.case.limits}
        return self._judged(stacked, columns, np.array(stopped), np.array(faults))

    def _judged(
        self,
        metrics: Mapping[str, Array],
        columns: Mapping[str, Array],
        stopped: Array,
        faults: Array,
    ) -> Outcome:
        setup, runs = self.case.setup, len(stopped)
        joints, margins = setup.arm.joint_names, np.full((runs, len(self.case.limits)), np.nan)
        ends = {
            k: v.reshape(runs, -1) for k, v in columns.items() if k in ("move.start", "move.target")
        }
        shares = shares_of_travel(self.case.document.child("requirements"), joints) if ends else {}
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
        return Outcome(margins, faults)
