"""A campaign from start to verdict: samples, corners, the search, and the worst runs replayed."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.mechanics.overlaps import can_overlap
from armwright.simulation.faults import FAULT_KINDS
from armwright.type_aliases import Array, Json
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.outcome import COSTLY, Outcome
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
from armwright.verification.coverage import Gap, find_gaps
from armwright.verification.stability import Nearness, judge_run
from armwright.verification.study import Study

MAX_NUMBERS = 100_000_000
"""The most samples times their dimensions and requirements, which bounds the memory."""
FULL_SAMPLES = 4096
"""How many samples have their stability and their collisions checked."""
DIGITS = 6
"""The digits of its range's span that a varied value has."""
_PLOTTED_SAMPLES = 2000
_MANY_COSTLY_SAMPLES = 1000


class _Replay(NamedTuple):
    """One run, made again on its own and judged in full."""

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
    runs.search(costly=False)
    # A run that is worst in time may have the thinnest margins too.
    runs.judge_in_full(list(runs.worst_rows().values()))
    runs.search(costly=True)

    worst_rows = runs.worst_rows()
    replays = {
        row: _replay(study, space, runs.points[row]) for row in dict.fromkeys(worst_rows.values())
    }
    for row, replay in replays.items():  # A replay may find a fault that its batch did not.
        runs.outcome.faults[row] |= [kind in replay.result.failures for kind in FAULT_KINDS]
        worst_rows = {fault.kind: row for fault in replay.result.faults} | worst_rows
    # Of the search's runs, only those that it ended on count.
    counted = np.union1d(np.arange(runs.planned_count), list(replays)).astype(int)
    campaign = _summarise(study, runs, counted, worst_rows, replays)
    return campaign, _notices(runs, counted, replays)


class _Runs:
    """A campaign's runs so far. The rows are the samples, then the corners, then the search's.

    Making it runs the samples and the corners.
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
        of_samples = workers.evaluate(space, samples, "samples", in_full=space.is_costly)
        of_corners = workers.evaluate(space, corners, "corners", in_full=True)
        self.outcome = Outcome.concatenate([of_samples, of_corners])
        if not space.is_costly:
            self.full_sample_count = min(len(samples), FULL_SAMPLES)
            self.judge_in_full(list(range(self.full_sample_count)))

    @property
    def evenly_spread(self) -> slice:
        """The samples or, if there are none, the corners."""
        return slice(self.sample_count or self.planned_count)

    @property
    def rows_for_failing_share(self) -> slice:
        """Where a check that only some samples got has failed, the others would dilute it."""
        failed_in_full = self.outcome.has("stability") | self.outcome.has("collision")
        if self.sample_count and failed_in_full.any():
            return slice(self.full_sample_count)
        return self.evenly_spread

    def search(self, *, costly: bool) -> None:
        """Add the runs of a search for the worst."""
        space = self.space
        evaluate = functools.partial(self._workers.evaluate, space, stage="search", in_full=costly)
        visited, found = search_for_worst(space, self.points, self.outcome, evaluate, costly=costly)
        self.points = np.concatenate([self.points, visited])
        self.outcome = Outcome.concatenate([self.outcome, found])

    def judge_in_full(self, rows: list[int]) -> None:
        """Fill in what a batch left unjudged in these rows."""
        points = self.points[rows]
        full = self._workers.evaluate(self.space, points, "checking stability", in_full=True)
        outcome = self.outcome
        known = outcome.margins[rows]
        outcome.margins[rows] = np.where(np.isnan(known), full.margins, known)
        outcome.faults[rows] |= full.faults
        outcome.nearness[rows] = full.nearness
        outcome.hulls_overlap[rows] = full.hulls_overlap
        outcome.waived[rows] |= full.waived

    def worst_rows(self) -> dict[str, int]:
        """Return the worst row for each requirement, and for each kind of fault that occurred."""
        requirements = self.space.requirements
        margins, nearness = np.hsplit(scores(self.outcome), [len(requirements)])
        rows = dict(zip(requirements, margins.argmin(axis=0).tolist(), strict=True))
        decay = nearness[:, Nearness._fields.index("decay")]
        for kind in FAULT_KINDS:
            faulted = np.flatnonzero(self.outcome.has(kind))
            if len(faulted):
                chosen = decay[faulted].argmin() if kind == "stability" else 0
                rows[kind] = int(faulted[chosen])
        return rows


def _replay(study: Study, space: Space, point: Array) -> _Replay:
    """Run a point through the very `--set` values that the user is given for it."""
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
    tightest = next((name for name in worst if name not in FAULT_KINDS), None)
    even = runs.evenly_spread
    parameters = rank_parameters(
        space, points[even], outcome.margins[even], points[failed], tightest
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
            points=points[plotted],
            outcome=outcome.rows(plotted),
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
    counts = np.hstack([outcome.faults, outcome.margins < 0])[rows].sum(axis=0).tolist()
    return {name: count for name, count in zip(names, counts, strict=True) if count}


def _gaps(runs: _Runs, replays: dict[int, _Replay], only_simulated: int) -> tuple[Gap, ...]:
    cases = runs.space.cases
    gaps = [gap for case in cases for gap in find_gaps(case)]
    all_runs = f"{len(runs.points):,} runs, with those of the search"
    for kind, count in zip(FAULT_KINDS, runs.outcome.waived.sum(axis=0), strict=True):
        if count:
            gaps.append(Gap(kind, f"the waived fault occurred in {count:,} of {all_runs}"))
    for replay in replays.values():
        gaps += [gap for gap in gaps_of(replay.result) if gap.check == "margins"]
    if only_simulated:
        reason = f"{only_simulated:,} samples past the first {FULL_SAMPLES:,} were only simulated"
        gaps.append(Gap("stability", f"{reason}, and their loops were not analysed"))
        if any(can_overlap(case.setup.arm) for case in cases):
            gaps.append(Gap("collision", f"{reason}, and their shapes were not followed"))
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
    if space.is_costly and runs.sample_count > _MANY_COSTLY_SAMPLES:
        names = " and ".join(name for name in space.requirements if name in COSTLY)
        notices.append(f"{names} had every sample analysed on its own, which is slow")
    return notices
