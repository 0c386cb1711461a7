"""Designs, each tried in the scenarios that it must pass: the cases, corners and some samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Axis
from armwright.verification.campaign.outcome import PER_RUN_METRICS
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.case import Case
from armwright.verification.changes import overrides
from armwright.verification.list_changes import one_spelling, single_changes
from armwright.verification.study import Study

EXPECTED = "expect_failure"
"""The name of the margin that is negative if a case passes what it should fail."""

# How many of the campaign's runs each design is tried in.
_SAMPLES = 32
_CORNERS = 64
_FULL_CORNERS = 16
_FAULT_MARGIN = -1e3
"""The margin that stands for a fault, or for a metric with no value."""


@dataclass(frozen=True)
class _Scenarios:
    """The conditions of one case, or of the campaign, in which each design is run."""

    space: Space
    dimensions: list[int]
    """The design's dimensions that `space` has too. They come first in a point of `space`."""
    points: Array
    """The rest of a point, for each scenario."""
    full_count: int
    """How many of the first scenarios are also judged with stability."""
    expect_failure: tuple[str, ...] = ()


class Trials:
    """The designs that have been tried, and their margins.

    Attributes:
        space: The space of the keys under `tune`.
        has_aim: Whether there are requirements that some scenario should meet.
        names: The requirements and the kinds of fault.
        designs: A row of unit coordinates for each design.
        margins: For each design and each of `names`, the worst over the scenarios. A margin that
            needs the stability checks is infinite until the design has had them.
        is_fully_judged: Whether each design has been judged with stability.
    """

    designs: Array
    margins: Array
    is_fully_judged: Array

    def __init__(
        self, study: Study, axes: list[Axis], varied: Space | None, workers: Workers
    ) -> None:
        self._workers = workers
        self.space = Space(study.base, axes, study.folder)
        self._scenarios = [self._scenarios_of_case(case, study) for case in study.cases]
        if varied:
            self._scenarios.append(self._scenarios_of_campaign(varied, study))
        self.has_aim = any(
            each.space.requirements and not each.expect_failure for each in self._scenarios
        )
        names = [name for each in self._scenarios for name in each.space.requirements]
        if any(each.expect_failure for each in self._scenarios):
            names.append(EXPECTED)
        self.names = (*dict.fromkeys(names), *FAULT_KINDS)
        self._forget_designs()

    def margins_of(self, name: str) -> Array:
        """Return each design's margin on one of `names`."""
        return self.margins[:, self.names.index(name)]

    def add(self, designs: Array) -> None:
        """Try more designs, and judge only their time response."""
        self.designs = np.vstack([self.designs, designs])
        self.margins = np.vstack([self.margins, self._worst_margins(designs, with_stability=False)])
        self.is_fully_judged = np.append(self.is_fully_judged, np.zeros(len(designs), dtype=bool))

    def judge_with_stability(self, rows: Array) -> None:
        """Add the checks of stability, collisions and `PER_RUN_METRICS` to these designs."""
        rows = rows[~self.is_fully_judged[rows]]
        found = self._worst_margins(self.designs[rows], with_stability=True)
        self.margins[rows] = np.minimum(self.margins[rows], found)
        self.is_fully_judged[rows] = True

    def add_scenarios(self, points: Array) -> None:
        """Add campaign runs that a design failed to the scenarios, and try all designs again."""
        of_campaign = self._scenarios.pop()
        extended = replace(
            of_campaign,
            points=np.vstack([points, of_campaign.points]),
            full_count=of_campaign.full_count + len(points),
        )
        self._scenarios.append(extended)
        designs = self.designs
        self._forget_designs()
        self.add(designs)

    def _forget_designs(self) -> None:
        self.designs = np.empty((0, len(self.space.labels)))
        self.margins = np.empty((0, len(self.names)))
        self.is_fully_judged = np.empty(0, dtype=bool)

    def _scenarios_of_case(self, case: Case, study: Study) -> _Scenarios:
        """A case is one scenario. It keeps its own value of any tuned key that it sets."""
        document = study.document
        own = {
            one_spelling(document, key): entry
            for key, entry in single_changes(document, case.changes).items()
        }
        axes = [
            axis for axis in self.space.axes if not overrides(own, one_spelling(document, axis.key))
        ]
        return _Scenarios(
            space=Space(case, axes, study.folder),
            dimensions=self.space.dimensions_of(axes),
            points=np.array([[case.setup.loop.noise_seed]]),
            full_count=1,
            expect_failure=case.expect_failure,
        )

    def _scenarios_of_campaign(self, varied: Space, study: Study) -> _Scenarios:
        corners = varied.corners(study.seed)[:_CORNERS]
        return _Scenarios(
            space=Space(study.base, self.space.axes + varied.axes, study.folder),
            dimensions=self.space.dimensions_of(self.space.axes),
            points=np.vstack([corners, varied.samples(_SAMPLES, study.seed)]),
            full_count=min(len(corners), _FULL_CORNERS),
        )

    def _worst_margins(self, designs: Array, *, with_stability: bool) -> Array:
        """Return these designs' rows of `margins`."""
        worst = np.full((len(designs), len(self.names)), np.inf)
        if not len(designs):
            return worst
        for scenarios in self._scenarios:
            names = (*scenarios.space.requirements, *FAULT_KINDS)
            least = self._least_margins(designs, scenarios, with_stability)
            for name in scenarios.expect_failure:  # A case that should fail must go on failing.
                margin = least[:, names.index(name)].copy()
                least[:, names.index(name)] = np.inf
                wrongly_passes = (margin >= 0) & (np.isfinite(margin) | with_stability)
                penalty = np.where(wrongly_passes, -1e-9 - margin.clip(0, 1), np.inf)
                column = self.names.index(EXPECTED)
                worst[:, column] = np.minimum(worst[:, column], penalty)
            columns = [self.names.index(name) for name in names]
            worst[:, columns] = np.minimum(worst[:, columns], least)
        return worst

    def _least_margins(self, designs: Array, scenarios: _Scenarios, with_stability: bool) -> Array:
        """Return each design's least margin on each requirement, and then on each kind of fault."""
        conditions = (
            scenarios.points[: scenarios.full_count] if with_stability else scenarios.points
        )
        repeated = np.repeat(designs[:, scenarios.dimensions], len(conditions), axis=0)
        points = np.hstack([repeated, np.tile(conditions, (len(designs), 1))])
        stage = "checking stability" if with_stability else "trying designs"
        outcome = self._workers.evaluate(
            scenarios.space, points, stage, with_stability=with_stability
        )
        margins = np.hstack(
            [outcome.requirement_margins, np.where(outcome.faults, _FAULT_MARGIN, np.inf)]
        )
        margins = np.nan_to_num(margins, nan=np.inf, posinf=np.inf, neginf=_FAULT_MARGIN)
        return margins.reshape(len(designs), len(conditions), -1).min(axis=1)


def needs_full_judging(names: tuple[str, ...]) -> bool:
    """Return whether any of these margins is known only once a design is judged with stability."""
    return any(name in ("stability", EXPECTED, *PER_RUN_METRICS) for name in names)
