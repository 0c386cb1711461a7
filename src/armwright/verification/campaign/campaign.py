"""A campaign from start to verdict: samples, corners, the search, and the worst runs replayed."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.simulation.collision_screen import can_hit_itself
from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array, Json
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.outcome import PER_RUN_METRICS, Outcome
from armwright.verification.campaign.parameter_effects import rank_parameters
from armwright.verification.campaign.results import (
    Campaign,
    CampaignDetails,
    WorstCase,
    margin_for_ranking,
)
from armwright.verification.campaign.search import scores, search_for_worst
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.case import variant
from armwright.verification.case_result import CaseResult, gaps_of
from armwright.verification.coverage import CoverageGap, find_gaps
from armwright.verification.run_verdict import StabilityReserve, judge_run
from armwright.verification.study import Study

MAX_NUMBERS = 100_000_000
"""The limit on samples times (dimensions plus requirements), which bounds the memory."""
FULL_SAMPLES = 4096
"""How many samples have their stability and their collisions checked."""
DIGITS = 6
"""Varied values are rounded to this many digits of their range's span."""
_PLOTTED_SAMPLES = 2000
_MANY_ANALYSED_SAMPLES = 1000


class _Replay(NamedTuple):
    """One run, simulated again on its own and judged with every check."""

    settings: dict[str, Json]
    result: CaseResult
    notices: list[str]


def space_of(study: Study) -> Space | None:
    """Return the space that a study's `vary` spans, or None if it varies nothing."""
    axes = read_axes(study.vary, study, DIGITS)
    if not axes:
        return None
    space = Space(study.base, axes, study.folder)
    numbers_per_sample = len(space.labels) + len(space.requirements) + 1
    if study.samples * numbers_per_sample > MAX_NUMBERS:
        raise study.document.child("samples").error(
            "is too many to keep in memory",
            f"With these keys, keep to {MAX_NUMBERS // numbers_per_sample:,}.",
        )
    return space


def run_campaign(study: Study, space: Space, workers: Workers) -> tuple[Campaign, list[str]]:
    """Run a campaign, and return it with its notices."""
    runs = _Runs(study, space, workers)
    runs.search(for_stability=False)
    # A run with the worst time response may also have the smallest stability margins.
    runs.judge_with_stability(list(runs.worst_rows().values()))
    runs.search(for_stability=True)

    worst_rows = runs.worst_rows()
    replays = {
        row: _replay(study, space, runs.points[row]) for row in dict.fromkeys(worst_rows.values())
    }
    for row, replay in replays.items():  # A replay may find a fault that its batch did not.
        kinds = {fault.kind for fault in replay.result.faults}
        runs.outcome.faults[row] |= [kind in kinds for kind in FAULT_KINDS]
        worst_rows = {fault.kind: row for fault in replay.result.faults} | worst_rows
    # Of the search's runs, only the final worst cases count towards the totals.
    counted = np.union1d(np.arange(runs.planned_count), list(replays)).astype(int)
    campaign = _summarise(study, runs, counted, worst_rows, replays)
    return campaign, _notices(runs, counted, replays)


class _Runs:
    """A campaign's runs so far. The rows are the samples, then the corners, then the search's.

    The constructor runs the samples and the corners.
    """

    def __init__(self, study: Study, space: Space, workers: Workers) -> None:
        self.space = space
        self._workers = workers
        samples = space.samples(study.samples, study.seed)
        corners = space.corners(study.seed)
        self.sample_count = len(samples)
        self.corner_count = len(corners)
        self.planned_count = len(samples) + len(corners)
        self.full_sample_count = len(samples)
        self.points = np.concatenate([samples, corners])
        of_samples = workers.evaluate(
            space, samples, "samples", with_stability=space.needs_per_run_analysis
        )
        of_corners = workers.evaluate(space, corners, "corners", with_stability=True)
        self.outcome = Outcome.concatenate([of_samples, of_corners])
        if not space.needs_per_run_analysis:
            self.full_sample_count = min(len(samples), FULL_SAMPLES)
            self.judge_with_stability(list(range(self.full_sample_count)))

    @property
    def evenly_spread(self) -> slice:
        """The samples or, if there are none, the corners."""
        return slice(self.sample_count or self.planned_count)

    @property
    def rows_for_failing_share(self) -> slice:
        """The rows over which `Campaign.failing_share` is computed.

        These are normally `evenly_spread`. Only the first `full_sample_count` samples are checked
        for stability and collisions, so if either check fails in any run, only those samples are
        used. The unchecked samples would count as passes, and understate the failure rate.
        """
        failed_a_full_check = self.outcome.has("stability")
        if any(can_hit_itself(case.setup) for case in self.space.cases):
            failed_a_full_check = failed_a_full_check | self.outcome.has("collision")
        if self.sample_count and failed_a_full_check.any():
            return slice(self.full_sample_count)
        return self.evenly_spread

    def search(self, *, for_stability: bool) -> None:
        """Add the runs of a search for the worst."""
        space = self.space
        evaluate = functools.partial(
            self._workers.evaluate, space, stage="search", with_stability=for_stability
        )
        visited, found = search_for_worst(
            space, self.points, self.outcome, evaluate, for_stability=for_stability
        )
        self.points = np.concatenate([self.points, visited])
        self.outcome = Outcome.concatenate([self.outcome, found])

    def judge_with_stability(self, rows: list[int]) -> None:
        """Add the checks of stability, collisions and `PER_RUN_METRICS` to these rows."""
        points = self.points[rows]
        full = self._workers.evaluate(self.space, points, "checking stability", with_stability=True)
        outcome = self.outcome
        known = outcome.requirement_margins[rows]
        outcome.requirement_margins[rows] = np.where(
            np.isnan(known), full.requirement_margins, known
        )
        outcome.faults[rows] |= full.faults
        outcome.stability_reserve[rows] = full.stability_reserve
        outcome.hulls_overlap[rows] = full.hulls_overlap
        outcome.waived[rows] |= full.waived

    def worst_rows(self) -> dict[str, int]:
        """Return the worst row for each requirement, and for each kind of fault that occurred."""
        requirements = self.space.requirements
        margins, reserve, clearance = np.hsplit(scores(self.outcome), [len(requirements), -1])
        rows = dict(zip(requirements, margins.argmin(axis=0).tolist(), strict=True))
        decay = reserve[:, StabilityReserve._fields.index("decay")]
        ranking = {"stability": decay, "collision": clearance[:, 0]}
        for kind in FAULT_KINDS:
            faulted = np.flatnonzero(self.outcome.has(kind))
            if len(faulted):
                chosen = ranking[kind][faulted].argmin() if kind in ranking else 0
                rows[kind] = int(faulted[chosen])
        return rows


def _replay(study: Study, space: Space, point: Array) -> _Replay:
    """Run a point from the same `--set` values that the user is given to replay it."""
    settings = space.settings(point)
    case = replace(variant(study.base, settings, study.folder), name="worst run")
    result, notices, _ = judge_run(case, case.run())
    given = {key: str(value) for key, value in study.changes.items() if not key.startswith("vary")}
    removed = {key: None for key in ("cases", "vary") if study.document.child(key)}
    return _Replay({**given, **settings, **removed}, result, notices)


def _summarise(
    study: Study,
    runs: _Runs,
    counted: Array,
    worst_rows: dict[str, int],
    replays: dict[int, _Replay],
) -> Campaign:
    space = runs.space
    points = runs.points
    outcome = runs.outcome
    failed = outcome.failed
    worst = {
        name: WorstCase.of(name, replays[row].settings, replays[row].result)
        for name, row in worst_rows.items()
    }
    worst = dict(sorted(worst.items(), key=lambda item: _rank(item[1])))
    tightest = next((name for name in worst if name in space.requirements), None)
    spread = runs.evenly_spread
    parameters = rank_parameters(
        space, points[spread], outcome.requirement_margins[spread], points[failed], tightest
    )
    later_samples = np.arange(runs.full_sample_count, runs.sample_count)
    only_simulated = len(np.setdiff1d(later_samples, list(replays)))
    gaps = _gaps(runs, replays, only_simulated)
    first_samples = np.arange(min(runs.sample_count, _PLOTTED_SAMPLES))
    plotted = np.union1d(first_samples, counted[runs.sample_count :]).astype(int)
    return Campaign(
        runs=len(counted),
        failed=int(failed[counted].sum()),
        samples=runs.sample_count,
        corners=runs.corner_count,
        searched=len(points) - runs.planned_count,
        seed=study.seed,
        failing_share=float(failed[runs.rows_for_failing_share].mean()),
        failures=_count_failures(space, outcome, counted),
        worst=worst,
        parameters=tuple(parameters),
        stability_checked=len(counted) - only_simulated,
        not_checked=tuple(str(gap) for gap in gaps),
        _details=CampaignDetails(
            space=space,
            plotted_points=points[plotted],
            plotted_outcome=outcome.rows(plotted),
            worst_points=points[[worst_rows[name] for name in worst]],
            gaps=gaps,
        ),
    )


def _rank(worst: WorstCase) -> tuple[int, float]:
    """Return a key that sorts faults first, and then the requirements by their margins."""
    if worst.check is None:
        return 0, 0.0
    margin = margin_for_ranking(worst.check)
    # A check that is met exactly, as a move's time is, can't get worse.
    return 1, math.inf if margin == 0 else margin


def _count_failures(space: Space, outcome: Outcome, rows: Array) -> dict[str, int]:
    names = (*FAULT_KINDS, *space.requirements)
    counts = np.hstack([outcome.faults, outcome.requirement_margins < 0])[rows].sum(axis=0).tolist()
    return {name: count for name, count in zip(names, counts, strict=True) if count}


def _gaps(runs: _Runs, replays: dict[int, _Replay], only_simulated: int) -> tuple[CoverageGap, ...]:
    cases = runs.space.cases
    gaps = [gap for case in cases for gap in find_gaps(case)]
    all_runs = f"{len(runs.points):,} runs, with those of the search"
    for kind, count in zip(FAULT_KINDS, runs.outcome.waived.sum(axis=0), strict=True):
        if count:
            gaps.append(CoverageGap(kind, f"the waived fault occurred in {count:,} of {all_runs}"))
    for replay in replays.values():
        gaps += [gap for gap in gaps_of(replay.result) if gap.check == "margins"]
    if only_simulated:
        reason = f"{only_simulated:,} samples past the first {FULL_SAMPLES:,} were only simulated"
        gaps.append(CoverageGap("stability", f"{reason}, and their loops were not analysed"))
        if any(can_hit_itself(case.setup) for case in cases):
            gaps.append(CoverageGap("collision", f"{reason}, with no check of self-collision"))
    return tuple(dict.fromkeys(gaps))


def _notices(runs: _Runs, counted: Array, replays: dict[int, _Replay]) -> list[str]:
    space = runs.space
    notices = [notice for replay in replays.values() for notice in replay.notices]
    if runs.rows_for_failing_share != runs.evenly_spread:
        notices.append(
            f"the share that fails is of the first {runs.full_sample_count:,} samples, which had "
            "every check"
        )
    if overlaps := int(runs.outcome.hulls_overlap[counted].sum()):
        notices.append(
            f"convex hulls of meshes overlap in {overlaps:,} runs of the campaign, though the "
            "meshes themselves may not; require a `clearance` to make that a fault"
        )
    if runs.corner_count < space.corner_count:
        notices.append(
            f"of {space.corner_count:,} corners, a seeded choice of {runs.corner_count:,} was run"
        )
    if space.needs_per_run_analysis and runs.sample_count > _MANY_ANALYSED_SAMPLES:
        names = " and ".join(name for name in space.requirements if name in PER_RUN_METRICS)
        notices.append(f"{names} had every sample analysed on its own, which is slow")
    return notices
