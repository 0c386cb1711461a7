"""A campaign from start to verdict: samples, corners, the search, and the worst runs replayed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from armwright.mechanics.overlaps import can_overlap
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.metrics import usual_metrics
from armwright.type_aliases import Array
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.cell import COSTLY, Outcome, joined
from armwright.verification.campaign.findings import parameters
from armwright.verification.campaign.results import Campaign, WorstCase
from armwright.verification.campaign.search import climb, scores
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.coverage import check_of, not_checked
from armwright.verification.results import CaseResult
from armwright.verification.stability import judged
from armwright.verification.study import Study, variant

MAX_NUMBERS = 100_000_000
"""Samples times their dimensions and requirements, which bounds the memory."""
FULL_SAMPLES = 4096
"""How many samples have their stability and their collisions checked."""
DIGITS = 6
_SHOWN = 2000


def space_of(study: Study) -> Space | None:
    if not (axes := read_axes(study.vary, study, DIGITS)):
        return None
    space = Space(study.base, axes, study.folder)
    if study.samples * (size := len(space.labels) + len(space.requirements) + 1) > MAX_NUMBERS:
        raise study.document.child("samples").error(
            "is too many to keep in memory", f"With these keys, keep to {MAX_NUMBERS // size:,}."
        )
    return space


def run_campaign(study: Study, space: Space, workers: Workers) -> tuple[Campaign, list[str]]:
    """The campaign, and its notices."""
    samples = space.samples(study.samples, study.seed)
    corners = space.corners(study.seed)
    planned = len(samples) + len(corners)
    full_samples = len(samples) if space.is_costly else min(len(samples), FULL_SAMPLES)
    points = np.concatenate([samples, corners])
    of_samples = workers.evaluate(space, samples, "samples", in_full=space.is_costly)
    outcome = joined([of_samples, workers.evaluate(space, corners, "corners", in_full=True)])
    if not space.is_costly:
        _examine(space, points, outcome, list(range(full_samples)), workers)
    points, outcome = _searched(space, points, outcome, workers)

    rows = _worst_rows(space, outcome)
    replays = {row: _replay(study, space, points[row]) for row in dict.fromkeys(rows.values())}
    for row, (_, result, _) in replays.items():  # A replay is judged in full.
        outcome.faults[row] |= [kind in result.failures for kind in FAULT_KINDS]
        rows = {fault.kind: row for fault in result.faults} | rows
    worst = {name: WorstCase.of(name, *replays[row][:2]) for name, row in rows.items()}
    worst = dict(sorted(worst.items(), key=lambda item: item[1]._rank))

    counted = np.union1d(np.arange(planned), list(replays)).astype(int)
    in_time_alone = np.setdiff1d(np.arange(full_samples, len(samples)), list(replays))
    failed = outcome.failed
    causes = np.hstack([outcome.faults, outcome.margins < 0])[counted].sum(axis=0).tolist()
    even = slice(len(samples) or planned)
    # Where a check that only some samples got has failed, the others would dilute the share.
    has_full_fault = (outcome.has("stability") | outcome.has("collision")).any()
    sure = slice(full_samples) if has_full_fault and len(samples) else even
    tightest = next((name for name in worst if name not in FAULT_KINDS), None)
    shown = np.union1d(np.arange(min(len(samples), _SHOWN)), counted[len(samples) :]).astype(int)
    campaign = Campaign(
        runs=len(counted),
        failed=int(failed[counted].sum()),
        samples=len(samples),
        corners=len(corners),
        searched=len(points) - planned,
        seed=study.seed,
        failing_share=float(failed[sure].mean()),
        failures={
            k: n for k, n in zip((*FAULT_KINDS, *space.requirements), causes, strict=True) if n
        },
        worst=worst,
        parameters=tuple(
            parameters(space, (points[even], outcome.rows(even)), points[failed], tightest)
        ),
        stability_checked=len(counted) - len(in_time_alone),
        not_checked=_not_checked(
            space, outcome, [x[1] for x in replays.values()], len(in_time_alone)
        ),
        _space=space,
        _points=points[shown],
        _outcome=outcome.rows(shown),
        _worst_points=points[[rows[name] for name in worst]],
    )
    notices = [notice for _, _, noticed in replays.values() for notice in noticed]
    if sure != even:
        notices.append(
            f"the share that fails is of the first {full_samples:,} samples, which had every check"
        )
    if hulls := int(outcome.hulls_overlap[counted].sum()):
        notices.append(
            f"convex hulls of meshes overlap in {hulls:,} runs of the campaign, though the meshes "
            "themselves may not; require a `clearance` to make that a fault"
        )
    if len(corners) < space.corner_count:
        notices.append(
            f"of {space.corner_count:,} corners, a seeded choice of {len(corners):,} was run"
        )
    if space.is_costly and len(samples) > 1000:
        names = " and ".join(name for name in space.requirements if name in COSTLY)
        notices.append(f"{names} had every sample analysed on its own, which is slow")
    return campaign, notices


def _searched(
    space: Space, points: Array, outcome: Outcome, workers: Workers
) -> tuple[Array, Outcome]:
    """These runs, followed by those of the searches for the worst."""
    for costly in (False, True):

        def evaluate(trials: Array, costly: bool = costly) -> Outcome:
            return workers.evaluate(space, trials, "search", in_full=costly)

        visited, found = climb(space, points, outcome, evaluate, costly=costly)
        points = np.concatenate([points, visited])
        outcome = joined([outcome, found])
        if not costly:  # A run that is worst in time may have the thinnest margins too.
            _examine(space, points, outcome, list(_worst_rows(space, outcome).values()), workers)
    return points, outcome


def _examine(
    space: Space, points: Array, outcome: Outcome, rows: list[int], workers: Workers
) -> None:
    """Fill in what a batch left unjudged."""
    full = workers.evaluate(space, points[rows], "checking stability", in_full=True)
    known = outcome.margins[rows]
    outcome.margins[rows] = np.where(np.isnan(known), full.margins, known)
    outcome.faults[rows] |= full.faults
    outcome.nearness[rows] = full.nearness
    outcome.hulls_overlap[rows] = full.hulls_overlap
    outcome.waived[rows] |= full.waived


def _worst_rows(space: Space, outcome: Outcome) -> dict[str, int]:
    """For each requirement, and for each kind of fault that occurred."""
    values = scores(outcome)
    rows = dict(zip(space.requirements, values.argmin(axis=0).tolist(), strict=False))
    for kind in FAULT_KINDS:
        faulted = np.flatnonzero(outcome.has(kind))
        if len(faulted):
            least_stable = values[faulted, -1].argmin()
            rows[kind] = int(faulted[least_stable if kind == "stability" else 0])
    return rows


def _not_checked(
    space: Space, outcome: Outcome, replays: list[CaseResult], in_time_alone: int
) -> tuple[str, ...]:
    items = [item for cell in space.cells for item in not_checked(cell.case, (), None)]
    made = f"{len(outcome.waived):,} runs, with those of the search"
    for kind, count in zip(FAULT_KINDS, outcome.waived.sum(axis=0), strict=True):
        if count:
            items.append(f"{kind}: the waived fault occurred in {count:,} of {made}")
    items += [x for replay in replays for x in replay.not_checked if check_of(x) == "margins"]
    if in_time_alone:
        reason = f"{in_time_alone:,} samples past the first {FULL_SAMPLES:,} were only simulated"
        items.append(f"stability: {reason}, and their loops were not analysed")
        if any(can_overlap(cell.case.setup.arm) for cell in space.cells):
            items.append(f"collision: {reason}, and their shapes were not followed")
    return tuple(dict.fromkeys(items))


def _replay(
    study: Study, space: Space, point: Array
) -> tuple[dict[str, Any], CaseResult, list[str]]:
    """Through the very values that the user is given."""
    settings = space.settings(point)
    case = replace(variant(study.base, settings, study.folder), name="worst run")
    result, notices = judged(case, case.simulator(case.integrator, usual_metrics(case.setup)).run())
    given = {key: str(value) for key, value in study.changes.items() if not key.startswith("vary")}
    dropped = {key: None for key in ("cases", "vary") if study.document.child(key)}
    return given | settings | dropped, result, notices
