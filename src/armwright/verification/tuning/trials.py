"""Designs, each tried in the scenarios that it must pass: the cases, corners and some samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Axis
from armwright.verification.campaign.cell import COSTLY
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.changes import overrides
from armwright.verification.study import Case, Study

_SAMPLES, _CORNERS, _FULL_CORNERS = 32, 64, 16
EXPECTED = "expect_failure"
_FAULT = -1e3
"""The margin that stands for a fault, or for a metric with no value."""


@dataclass(frozen=True)
class _Scenarios:
    """Rows of `points` follow a design's `dimensions` to make points of the space. The first
    `full` of them have their stability and their costly requirements judged too."""

    space: Space
    dimensions: list[int]
    points: Array
    full: int
    expected: tuple[str, ...] = ()


class Trials:
    """`margins` has a row for each design and a column for each of `names`: the worst over the
    scenarios. What is judged only in full is infinite until the design `is_examined`."""

    def __init__(self, study: Study, axes: list[Axis], varied: Space | None, team: Workers) -> None:
        self._team, self.space = team, Space(study.base, axes, study.folder)
        self._all = [self._of_a_case(case, study) for case in study.cases]
        if varied:
            corners = varied.corners(study.seed)[:_CORNERS]
            points = np.vstack([corners, varied.samples(_SAMPLES, study.seed)])
            space = Space(study.base, [*axes, *varied.parts], study.folder)
            dimensions = list(range(len(self.space.labels)))
            self._all.append(
                _Scenarios(space, dimensions, points, min(len(corners), _FULL_CORNERS))
            )
        names = [name for scenarios in self._all for name in scenarios.space.requirements]
        self.has_aim = any(s.space.requirements and not s.expected for s in self._all)
        names += [EXPECTED for scenarios in self._all if scenarios.expected]
        self.names = (*dict.fromkeys(names), *FAULT_KINDS)
        self.designs = np.empty((0, len(self.space.labels)))
        self.margins, self.is_examined = np.empty((0, len(self.names))), np.empty(0, dtype=bool)

    def _of_a_case(self, case: Case, study: Study) -> _Scenarios:
        parts = {
            a: part for a, part in self.space.parts.items() if not overrides(case.changes, a.key)
        }
        dimensions = [i for part in parts.values() for i in range(part.start, part.stop)]
        seed = np.array([[case.setup.loop.noise_seed]])
        space = Space(case, list(parts), study.folder)
        return _Scenarios(space, dimensions, seed, 1, case.expect_failure)

    def add(self, designs: Array) -> None:
        self.designs = np.vstack([self.designs, designs])
        self.margins = np.vstack([self.margins, self._worst(designs, in_full=False)])
        self.is_examined = np.append(self.is_examined, np.zeros(len(designs), dtype=bool))

    def examine(self, rows: Array) -> None:
        rows = rows[~self.is_examined[rows]]
        found = self._worst(self.designs[rows], in_full=True)
        self.margins[rows], self.is_examined[rows] = np.minimum(self.margins[rows], found), True

    def learn(self, points: Array) -> None:
        """Take in runs of the campaign that a design failed, and try all designs again."""
        known, designs = self._all[-1], self.designs
        self._all[-1] = replace(
            known, points=np.vstack([points, known.points]), full=known.full + len(points)
        )
        self.designs, self.margins, self.is_examined = (
            designs[:0],
            self.margins[:0],
            self.is_examined[:0],
        )
        self.add(designs)

    def needs_examining(self, names: tuple[str, ...]) -> bool:
        return bool({"stability", EXPECTED, *COSTLY}.intersection(names))

    def _worst(self, designs: Array, *, in_full: bool) -> Array:
        worst = np.full((len(designs), len(self.names)), np.inf)
        for scenarios in self._all if len(designs) else ():
            space, rest = scenarios.space, scenarios.points[: scenarios.full if in_full else None]
            own = np.repeat(designs[:, scenarios.dimensions], len(rest), axis=0)
            points = np.hstack([own, np.tile(rest, (len(designs), 1))])
            stage = "checking stability" if in_full else "trying designs"
            outcome = self._team.evaluate(space, points, stage, in_full=in_full)
            margins = np.hstack([outcome.margins, np.where(outcome.faults, _FAULT, np.inf)])
            margins = np.nan_to_num(margins, nan=np.inf, posinf=np.inf, neginf=_FAULT)
            names = (*space.requirements, *FAULT_KINDS)
            least = margins.reshape(len(designs), len(rest), -1).min(axis=1)
            for name in scenarios.expected:  # A case that should fail must go on failing.
                column, missed = least[:, names.index(name)], worst[:, self.names.index(EXPECTED)]
                passes = (column >= 0) & (np.isfinite(column) | in_full)
                missed[passes] = np.minimum(missed, -1e-9 - column.clip(0, 1))[passes]
                column[:] = np.inf
            columns = [self.names.index(name) for name in names]
            worst[:, columns] = np.minimum(worst[:, columns], least)
        return worst
