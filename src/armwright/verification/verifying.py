"""Running a study's cases, and judging them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from armwright.simulation import choose_stepping, run_together, usual_metrics
from armwright.verification.results import StudyResult
from armwright.verification.stability import judged
from armwright.verification.study import Case, Study, located, read_study


def verify(
    path: str | os.PathLike[str], set: Mapping[str, Any] | None = None, *, jobs: int | None = None
) -> StudyResult:
    """Run a study file and judge it. Writes nothing.

    `set` changes keys as `--set` does: `{"plant.payload": "0.3 kg"}`. The cases run on `jobs`
    threads, by default one a core. Bad input raises `InputError`.
    """
    return run_study(read_study(Path(path), set or {}), jobs)


def run_study(study: Study, jobs: int | None) -> StudyResult:
    integrators = _integrators(study.cases)
    simulators = [
        case.simulator(integrators[case], usual_metrics(case.setup)) for case in study.cases
    ]
    joints, results, notices = study.cases[0].setup.arm.joint_names, [], list(study.notices)
    for case, run in zip(study.cases, run_together(simulators, jobs), strict=True):
        result, noticed = judged(case, run)
        results.append(result)
        notices += noticed
    return StudyResult(study.title, joints, tuple(results), tuple(dict.fromkeys(notices)), study)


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
