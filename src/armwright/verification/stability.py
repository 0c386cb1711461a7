"""A run judged in full: its metrics in time, its faults, and the stability of its loop."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.linear import Margins
from armwright.linear.impulse_verdict import undecided
from armwright.linear.margin import margins_of
from armwright.linear.stability import Stability
from armwright.simulation import Fault, Run
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.results import setup_of, speed_fault_of
from armwright.simulation.sag import why_no_sag
from armwright.verification.coverage import not_checked
from armwright.verification.requirements import MARGIN_METRICS, judge
from armwright.verification.results import CaseResult
from armwright.verification.study import Case


class _Analysis(NamedTuple):
    fault: Fault | None
    margins: Margins | None
    why_no_margins: str | None
    nearness: tuple[float, float]


def judged(case: Case, run: Run) -> tuple[CaseResult, list[str]]:
    """The result, and its notices."""
    joints = case.setup.arm.joint_names
    analysis = _analysis(run)
    found = [*run.faults, analysis.fault]
    if "reference" in case.waived and not speed_fault_of(run):
        found.append(speed_fault_of(run, reference_is_waived=True))
    faults = [fault for fault in found if fault]
    # A run that a fault has ended shows nothing, so no waiver can make it pass.
    ending = faults[0] if run.has_stopped else None
    waived = tuple(fault for fault in faults if fault.kind in case.waived and fault is not ending)
    metrics = dict(run.metrics)
    if MARGIN_METRICS.keys() & case.limits.keys():
        no_values = dict.fromkeys(MARGIN_METRICS, np.full(len(joints), np.nan))
        metrics |= analysis.margins.metrics if analysis.margins else no_values
    result = CaseResult(
        name=case.name,
        checks=tuple(judge(case.limits, metrics, joints)),
        faults=tuple(fault for fault in faults if fault not in waived),
        expect_failure=case.expect_failure,
        run=run,
        margins=analysis.margins,
        _case=case,
        waived=waived,
        not_checked=not_checked(case, waived, analysis.why_no_margins),
        _nearness=analysis.nearness,
    )
    notices = _notices(case, run)
    if ending and ending.kind in case.waived:
        notices.append(f"`{ending.kind}` is waived, but a fault that ends the run still fails it")
    return result, notices


def _analysis(run: Run) -> _Analysis:
    try:
        stability = Stability(Runs.of(run))
    except InputError as error:
        why = f"the law failed on the bench ({error.problem})"
        fault = None if run.has_stopped else Fault("stability", undecided(why), None, 0.0)
        return _Analysis(fault, None, why, (math.nan, math.nan))
    (fault,) = stability.faults
    (damping,) = stability.least_by_run(stability.damping)
    (decay,) = stability.least_by_run(1 - stability.radius)
    try:
        margins = margins_of(stability, setup_of(run).arm.joint_names, one_a_pose=False)
    except InputError as error:
        why = f"{error.problem}, so stability was tested by knocking the simulated arm"
        return _Analysis(fault, None, why, (damping, decay))
    return _Analysis(fault, margins, None, (damping, decay))


def _notices(case: Case, run: Run) -> list[str]:
    notices = list(run.notices)
    if "clearance" in case.limits:
        clearance = case.setup.arm.clearance(case.setup.move.start)
        if clearance.not_checked:
            notices.append(f"clearance is {clearance.not_checked}")
        notices += [f"clearance leaves out {what}" for what in clearance.omitted]
    has_sag = np.isfinite(run.metrics.get("predicted_sag", 0.0)).all()
    if not has_sag and (reason := why_no_sag(setup_of(run))):
        notices.append(reason)
    return notices
