"""Running a study's cases, and judging them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from armwright.simulation import Simulator, choose_stepping, reference_fault, run_together
from armwright.verification.requirements import judge
from armwright.verification.results import CaseResult, StudyResult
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
    simulators = []
    for case in study.cases:
        setup = case.setup
        simulators.append(
            Simulator(
                *(setup.arm, setup.move, setup.controller, setup.loop, setup.plant),
                integrator=integrators[case],
                step=case.step,
            )
        )
    joints, results, notices = study.cases[0].setup.arm.joint_names, [], list(study.notices)
    for case, run in zip(study.cases, run_together(simulators, jobs), strict=True):
        checks = tuple(judge(case.limits, run.metrics, joints))
        faults = tuple(fault for fault in (run.fault, reference_fault(case.setup)) if fault)
        results.append(CaseResult(case.name, checks, faults, case.expect_failure, run, case))
        notices += run.notices
    return StudyResult(study.title, joints, tuple(results), tuple(dict.fromkeys(notices)), study)


def _integrators(cases: tuple[Case, ...]) -> dict[Case, str]:
    """`auto` is settled once for the study, so that cases differ only in what they set."""
    chosen = defaultdict(set)
    for case in cases:
        with located(case.document):
            stepping = choose_stepping(case.setup, case.integrator, case.step)
        chosen[case.integrator].add(stepping.integrator)
    auto = "implicit" if "implicit" in chosen["auto"] else "rk4"
    return {case: auto if case.integrator == "auto" else case.integrator for case in cases}
