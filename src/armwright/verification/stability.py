"""A run judged in full: its metrics in time, and the stability and margins of its linear loop."""

from __future__ import annotations

import numpy as np

from armwright.linear import Margins, margins
from armwright.parsing import InputError
from armwright.simulation import Fault, Run
from armwright.verification.requirements import MARGIN_METRICS, judge
from armwright.verification.results import CaseResult
from armwright.verification.study import Case


def judged(case: Case, run: Run) -> tuple[CaseResult, list[str]]:
    """The result, and notices of what could not be checked."""
    joints, faults, notices = case.setup.arm.joint_names, run.faults, list(run.notices)
    found: Margins | None = None
    try:
        found = margins(run)
    except InputError as error:
        notices.append(f"stability and margins were not checked: {error.problem}")
    if found and not found.is_stable:
        worst = int(np.argmax(found.radius))
        radius = found.radius[worst]
        reason = f"the linear loop is unstable (spectral radius {radius:.6g}) in the pose"
        faults = (*faults, Fault("stability", reason, None, float(found.t[worst])))
    metrics = dict(run.metrics)
    if MARGIN_METRICS.keys() & case.limits.keys():
        metrics |= (
            found.metrics if found else dict.fromkeys(MARGIN_METRICS, np.full(len(joints), np.nan))
        )
    if "clearance" in case.limits:
        clearance = case.setup.arm.clearance(case.setup.move.start)
        notices += [f"clearance is {clearance.not_checked}"] * bool(clearance.not_checked)
        notices += [f"clearance leaves out {what}" for what in clearance.omitted]
    checks = tuple(judge(case.limits, metrics, joints))
    return CaseResult(case.name, checks, faults, case.expect_failure, run, found, case), notices
