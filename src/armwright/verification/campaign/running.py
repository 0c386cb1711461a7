"""A campaign from start to verdict: samples, corners, the search, and the worst runs replayed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.simulation import FAULT_KINDS, usual_metrics
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.cell import COSTLY, Outcome, joined
from armwright.verification.campaign.findings import parameters
from armwright.verification.campaign.results import Campaign, WorstCase
from armwright.verification.campaign.search import climb, scores
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.results import CaseResult
from armwright.verification.stability import judged
from armwright.verification.study import Study, variant

MAX_NUMBERS = 100_000_000
"""Samples times their dimensions and requirements, which bounds the memory."""
FULL_CORNERS = 256
DIGITS = 6
_SHOWN = 2000
_UNSTABLE = FAULT_KINDS.index("stability")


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
    samples, corners = space.samples(study.samples, study.seed), space.corners(study.seed)
    in_full = len(corners) if space.is_costly else FULL_CORNERS
    parts = [
        workers.evaluate(space, samples, "samples", in_full=space.is_costly),
        workers.evaluate(space, corners[:in_full], "corners", in_full=True),
        workers.evaluate(space, corners[in_full:], "corners", in_full=False),
    ]
    points, outcome = np.concatenate([samples, corners]), joined(parts)
    planned = len(points)
    for costly in (False, True):

        def evaluate(trials: Array, costly: bool = costly) -> Outcome:
            return workers.evaluate(space, trials, "search", in_full=costly)

        visited, found = climb(space, points, outcome, evaluate, costly=costly)
        points, outcome = np.concatenate([points, visited]), joined([outcome, found])
        if not costly:  # A run that is worst in time may have the thinnest margins too.
            _examine(space, points, outcome, list(_worst_rows(space, outcome).values()), workers)

    notices, even = [], slice(len(samples) or planned)
    sure = even
    if len(samples) and not space.is_costly and outcome.faults[len(samples) :, _UNSTABLE].any():
        sure = slice(min(len(samples), FULL_CORNERS))
        _examine(space, points, outcome, list(range(sure.stop)), workers)
        notices += [
            f"some runs are unstable, so the first {sure.stop} samples had their linear stability "
            "checked, and the share that fails is of those"
        ] * (sure != even)
    rows = _worst_rows(space, outcome)
    replays = {row: _replay(study, space, points[row]) for row in dict.fromkeys(rows.values())}
    for row, (_, result, _) in replays.items():  # A replay has its linear stability checked too.
        outcome.faults[row] |= [kind in result.failures for kind in FAULT_KINDS]
        rows = {fault.kind: row for fault in result.faults} | rows
    worst = {name: WorstCase.of(name, *replays[row][:2]) for name, row in rows.items()}
    worst = dict(sorted(worst.items(), key=lambda item: item[1]._rank))
    counted = (
        np.union1d(np.arange(planned), list(replays)).astype(int) if replays else np.arange(planned)
    )
    failed = outcome.failed
    causes = np.hstack([outcome.faults, outcome.margins < 0])[counted].sum(axis=0).tolist()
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
        _space=space,
        _points=points[shown],
        _outcome=outcome.rows(shown),
        _worst_points=points[[rows[name] for name in worst]],
    )
    notices += [notice for _, _, noticed in replays.values() for notice in noticed]
    if in_full < space.corner_count:
        notices.append(
            f"of {space.corner_count:,} corners, a seeded choice of {len(corners):,} was run, and "
            f"{min(in_full, len(corners))} had their linear stability checked"
        )
    if space.is_costly and len(samples) > 1000:
        names = " and ".join(name for name in space.requirements if name in COSTLY)
        notices.append(f"{names} had every sample analysed on its own, which is slow")
    return campaign, notices


def _examine(
    space: Space, points: Array, outcome: Outcome, rows: list[int], workers: Workers
) -> None:
    """Fill in what a batch left unjudged."""
    margins, faults = workers.evaluate(space, points[rows], "checking stability", in_full=True)
    known = outcome.margins[rows]
    outcome.margins[rows] = np.where(np.isnan(known), margins, known)
    outcome.faults[rows] |= faults


def _worst_rows(space: Space, outcome: Outcome) -> dict[str, int]:
    """For each requirement, and for each kind of fault that occurred."""
    rows = dict(zip(space.requirements, scores(outcome).argmin(axis=0).tolist(), strict=True))
    for kind, faulted in zip(FAULT_KINDS, outcome.faults.T, strict=True):
        rows |= {kind: int(faulted.argmax())} if faulted.any() else {}
    return rows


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
