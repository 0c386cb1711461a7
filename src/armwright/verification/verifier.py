"""Running a study's cases and its campaign, and judging them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from armwright.progress import Progress
from armwright.simulation.results import drop_series, series_size
from armwright.simulation.simulator import run_together
from armwright.simulation.step_size import choose_stepping
from armwright.type_aliases import FilePath
from armwright.verification.campaign.axes import read_axes
from armwright.verification.campaign.campaign import run_campaign, space_of
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers
from armwright.verification.case import Case, errors_placed_in
from armwright.verification.results import StudyResult
from armwright.verification.run_verdict import JudgedRun, judge_run
from armwright.verification.study import Study, read_study

_KEPT_SERIES = 200 * 2**20
"""The bytes of time series that a result keeps. Later cases are simulated again on demand."""
_GROUP_SIZE = 4_000_000
"""The limit on ticks times joints, summed over the cases that run in parallel."""


def verify(
    path: FilePath,
    set: Mapping[str, object] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run a study's cases and its campaign, and judge them. This writes no file.

    Args:
        path: The study's YAML file.
        set: New values by dotted key, as `--set` gives them: `{"plant.payload": "0.3 kg"}`. Text
            is read as YAML, a bare number is SI, and None removes the key.
        jobs: How many threads the runs take. The default is one for each core.
        cluster: The address of a Dask scheduler that is to run the campaign.
        progress: A function that the campaign calls as `progress(stage, done, total)`.

    Returns:
        The verdict, with every case's checks and run. A failed requirement raises no error.

    Raises:
        InputError: If the study, a file that it names or an argument is wrong.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> aw.verify(study).passed
        True
        >>> aw.verify(study, {"plant.payload": "0.5 kg"}).cases[0].failures
        ('tracking_error',)
    """
    study = read_study(Path(path), set or {})
    space = space_of(study)
    read_axes(study.document.child("tune"), study, digits=1)  # Report any mistake under `tune` too.
    with open_workers(jobs, cluster if space else None, progress) as workers:
        result = run_study(study, space, workers)
    if cluster and not space:
        unused = "the study has no `vary`, so the cluster was not used"
        return replace(result, notices=(*result.notices, unused))
    return result


@contextlib.contextmanager
def open_workers(
    jobs: int | None, cluster: str | None, progress: Progress | None
) -> Iterator[Workers]:
    """Provide this process's threads, or the workers of the cluster at an address."""
    if cluster is None:
        yield Workers(jobs, progress)
        return
    from armwright.verification.campaign.cluster import ClusterWorkers, connect

    with connect(cluster) as client:
        yield ClusterWorkers(client, progress)


def run_study(study: Study, space: Space | None, workers: Workers) -> StudyResult:
    """Run the cases, and then the campaign over `space` if there is one."""
    runs = list(_run_cases(study.cases, workers.jobs))
    notices = list(study.notices)
    for run in runs:
        notices += run.notices
    campaign = None
    if space:
        campaign, campaign_notices = run_campaign(study, space, workers)
        notices += campaign_notices
    return StudyResult(
        title=study.title,
        joint_names=study.cases[0].setup.arm.joint_names,
        cases=tuple(run.result for run in runs),
        notices=tuple(dict.fromkeys(notices)),
        campaign=campaign,
        _study=study,
    )


def _run_cases(cases: tuple[Case, ...], jobs: int | None) -> Iterator[JudgedRun]:
    integrators = _choose_integrators(cases)
    series_bytes = 0
    for group in _groups(cases):
        simulators = [case.simulator(integrators[case], case.reported_metrics) for case in group]
        runs = run_together(simulators, jobs)
        for case, simulator, run in zip(group, simulators, runs, strict=True):
            yield judge_run(case, run)
            series_bytes += series_size(run)
            if series_bytes > _KEPT_SERIES:
                drop_series(run, simulator.run)


def _groups(cases: tuple[Case, ...]) -> Iterator[list[Case]]:
    """Yield the cases in turn, as many at once as memory allows."""
    group: list[Case] = []
    size = 0
    for case in cases:
        group.append(case)
        size += int(case.setup.ticks) * len(case.setup.arm.joint_names)
        if size > _GROUP_SIZE or case is cases[-1]:
            yield group
            group = []
            size = 0


def _choose_integrators(cases: tuple[Case, ...]) -> dict[Case, str]:
    """Resolve `auto` once for the whole study, so that cases differ only in what they set."""
    automatic = []
    common = "rk4"
    for case in cases:
        with errors_placed_in(case.document):
            stepping = choose_stepping(case.setup, case.integrator, case.step, case.engine)
        if case.integrator == "auto" and case.engine == "native":
            automatic.append(case)
            if stepping.integrator == "implicit":
                common = "implicit"
    return {case: common if case in automatic else case.integrator for case in cases}
