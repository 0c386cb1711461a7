"""Running a study's cases, and judging them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from armwright.simulation.metrics import usual_metrics
from armwright.simulation.results import drop_series, series_size
from armwright.simulation.simulator import run_together
from armwright.simulation.step_size import choose_stepping
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.campaign import run_campaign, space_of
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Progress, Workers, workers
from armwright.verification.results import StudyResult
from armwright.verification.stability import judged
from armwright.verification.study import Case, Study, located, read_study

_KEPT_SERIES = 200 * 2**20
"""In bytes. The series of the cases beyond it are made again when they are asked for."""
_GROUP_SIZE = 4_000_000
"""The ticks times the joints of the cases that run side by side."""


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
    joints = study.cases[0].setup.arm.joint_names
    results = []
    notices = list(study.notices)
    kept = 0
    for cases in _groups(study.cases):
        simulators = [
            case.simulator(integrators[case], usual_metrics(case.setup)) for case in cases
        ]
        runs = run_together(simulators, team.jobs)
        for case, simulator, run in zip(cases, simulators, runs, strict=True):
            result, noticed = judged(case, run)
            results.append(result)
            notices += noticed
            kept += series_size(run)
            if kept > _KEPT_SERIES:
                drop_series(run, simulator.run)
    campaign, noticed = run_campaign(study, space, team) if space else (None, [])
    said = tuple(dict.fromkeys(notices + noticed))
    return StudyResult(study.title, joints, tuple(results), said, campaign, study)


def _groups(cases: tuple[Case, ...]) -> Iterator[list[Case]]:
    """The cases in turn, as many at once as memory allows."""
    group: list[Case] = []
    numbers = 0
    for case in cases:
        group.append(case)
        numbers += case.setup.ticks * len(case.setup.arm.joint_names)
        if numbers > _GROUP_SIZE or case is cases[-1]:
            yield group
            group = []
            numbers = 0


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
