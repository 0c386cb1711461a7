"""Judging a run with every check: its time-domain metrics, its faults, and its stability."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from armwright.controllers import Impedance
from armwright.errors import InputError
from armwright.linear import Margins
from armwright.linear.impulse_verdict import undecided_reason
from armwright.linear.margin import margins_of
from armwright.linear.stability import Stability
from armwright.simulation import Fault, Run
from armwright.simulation.job_steps import with_its_step
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.metrics.catalog import why_no_sag
from armwright.simulation.results import setup_of, speed_fault_of
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult
from armwright.verification.contact_findings import start_notice
from armwright.verification.coverage import find_gaps
from armwright.verification.requirements import MARGIN_METRICS, judge
from armwright.verification.step_limits import judge_steps, worst_checks


class StabilityReserve(NamedTuple):
    """How far a loop is from instability. Larger is safer, and NaN means no linear model."""

    damping: float
    """The least damping ratio of the closed-loop poles."""
    decay: float
    """One minus the closed loop's spectral radius."""


class JudgedRun(NamedTuple):
    """A run's result, with what the study and its campaign need besides."""

    result: CaseResult
    notices: list[str]
    stability_reserve: StabilityReserve


class _Analysis(NamedTuple):
    """What the check of stability found."""

    fault: Fault | None
    margins: Margins | None
    why_no_margins: str | None
    stability_reserve: StabilityReserve


def judge_run(case: Case, run: Run) -> JudgedRun:
    """Check the stability of a run's loop, and judge the run by the case's limits and waivers."""
    analysis = _analysis(run)
    faults = _all_faults(case, run, analysis)
    # A run that a fault ended proves nothing, so no waiver can make the run pass.
    ending = faults[0] if run.has_stopped else None
    waived = tuple(fault for fault in faults if fault.kind in case.waived and fault is not ending)
    values = metric_values(case, run, analysis.margins)
    checks = judge(case.requirements.whole, case.metrics, values, case.setup.arm)
    by_step = [tuple(checks)]
    if case.setup.job is not None:
        by_step = judge_steps(case.requirements, case.metrics, case.setup, run.steps)
        checks = worst_checks([*checks, *itertools.chain(*by_step)], case.metrics)
        checks.sort(key=lambda check: list(case.limits).index(check.requirement))
    result = CaseResult(
        name=case.name,
        checks=tuple(checks),
        faults=tuple(fault for fault in faults if fault not in waived),
        expect_failure=case.expect_failure,
        run=run,
        margins=analysis.margins,
        _case=case,
        waived=waived,
        _checks_by_step=tuple(by_step),
        _gaps=find_gaps(case, waived, analysis.why_no_margins, run),
    )
    notices = _notices(case, run)
    if ending and ending.kind in case.waived:
        notices.append(f"`{ending.kind}` is waived, but a fault that ends the run still fails it")
    return JudgedRun(result, notices, analysis.stability_reserve)


def _analysis(run: Run) -> _Analysis:
    try:
        stability = Stability(Runs.of(run))
    except InputError as error:
        why = f"the law failed on the bench ({error.problem})"
        fault = None if run.has_stopped else Fault("stability", undecided_reason(why), None, 0.0)
        unknown = StabilityReserve(math.nan, math.nan)
        return _Analysis(fault, margins=None, why_no_margins=why, stability_reserve=unknown)
    (fault,) = stability.faults
    (damping,) = stability.least_by_run(stability.damping)
    (decay,) = stability.least_by_run(1 - stability.radius)
    stability_reserve = StabilityReserve(damping, decay)
    try:
        margins = margins_of(stability, setup_of(run).arm.joint_names, one_per_pose=False)
    except InputError as error:
        why = f"{error.problem}, so stability was tested by knocking the simulated arm"
        return _Analysis(
            fault, margins=None, why_no_margins=why, stability_reserve=stability_reserve
        )
    return _Analysis(
        fault, margins=margins, why_no_margins=None, stability_reserve=stability_reserve
    )


def _all_faults(case: Case, run: Run, analysis: _Analysis) -> list[Fault]:
    """Return the faults, waived or not. One that ended the run comes first."""
    found = [*run.faults, analysis.fault]
    if "reference" in case.waived and not speed_fault_of(run):
        found.append(speed_fault_of(run, reference_is_waived=True))
    return [with_its_step(fault, case.setup) for fault in found if fault]


def metric_values(case: Case, run: Run, margins: Margins | None) -> dict[str, Array]:
    """Return the run's metrics, with the loop's margins if the case requires any."""
    if MARGIN_METRICS.keys().isdisjoint(case.limits):
        return run.metrics
    if margins:
        return run.metrics | margins.metrics
    no_value = np.full(len(case.setup.arm.joint_names), np.nan)
    return run.metrics | dict.fromkeys(MARGIN_METRICS, no_value)


def _notices(case: Case, run: Run) -> list[str]:
    notices = list(run.notices)
    if "clearance" in case.limits:
        clearance = case.setup.arm.clearance(case.setup.move.start)
        if clearance.not_checked:
            notices.append(f"clearance is {clearance.not_checked}")
        notices += [f"clearance leaves out {what}" for what in clearance.omitted]
    if notice := start_notice(run):
        notices.append(notice)
    controller = case.setup.controller
    if controller.law is Impedance and controller.observer is not None and case.setup.has_forces:
        notices.append(
            "controller.observer cancels outside forces as disturbances, so with it the tool "
            "neither yields by its stiffness nor holds a `press`"
        )
    has_sag = np.isfinite(run.metrics.get("predicted_sag", 0.0)).all()
    if not has_sag and (reason := why_no_sag(setup_of(run))):
        notices.append(reason)
    return notices
