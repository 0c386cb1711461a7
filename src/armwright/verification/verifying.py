"""Running a study's cases, and judging them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from armwright.simulation import choose_stepping, run_together, usual_metrics
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.running import run_campaign, space_of
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Progress, Workers, workers
from armwright.verification.results import StudyResult
from armwright.verification.stability import judged
from armwright.verification.study import Case, Study, located, read_study


def verify(
    path: str | os.PathLike[str],
    set: Mapping[str, Any] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run a study file and judge it. Writes nothing.

    `set` changes keys as `--set` does: `{"plant.payload": "0.3 kg"}`. The runs take `jobs`
    threads, by default one a core. A campaign goes to the Dask scheduler at `cluster`, if that is
    given, and calls `progress(stage, done, total)` as it goes. Bad input raises `InputError`.
    """
    study = read_study(Path(path), set or {})
    space = space_of(study)
    read_axes(study.document.child("tune"), study, 1)  # A mistake there is not passed over.
    with workers(jobs, cluster if space else None, progress) as team:
        result = run_study(study, space, team)
    unused = ["the study has no `vary`, so the cluster was not used"] * bool(cluster and not space)
    return replace(result, notices=(*result.notices, *unused))


def run_study(study: Study, space: Space | None, team: Workers) -> StudyResult:
    integrators = _integrators(study.cases)
    simulators = [
        case.simulator(integrators[case], usual_metrics(case.setup)) for case in study.cases
    ]
    joints, results, notices = study.cases[0].setup.arm.joint_names, [], list(study.notices)
    for case, run in zip(study.cases, run_together(simulators, team.jobs), strict=True):
        result, noticed = judged(case, run)
        results.append(result)
        notices += noticed
    campaign, noticed = run_campaign(study, space, team) if space else (None, [])
    said = tuple(dict.fromkeys(notices + noticed))
    return StudyResult(study.title, joints, tuple(results), said, campaign, study)


def _integrators(cases: tuple[Case, ...]) -> dict[Case, str]:
    """`auto` is settled once for the study, so that cases differ only in what they set."""
    chosen = {}
    for case in cases:
        with located(case.document):
            chosen[case] = choose_stepping(
                case.setup, case.integrator, case.step, case.engine
            ).integrator
    shared = [case for case in cases if (case.integrator, case.engine) == ("auto", "native")]
    auto = "implicit" if any(chosen[case] == "implicit" for case in shared) else "rk4"
    return {case: auto if case in shared else case.integrator for case in cases}
