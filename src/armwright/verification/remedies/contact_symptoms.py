"""What a failing case shows of its forces and its contact, before any trial."""

from __future__ import annotations

import itertools

import numpy as np

from armwright.linear.frequency import MAX_STABLE_RADIUS
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import chatters, passes_through
from armwright.verification.detection import false_alarm_time
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.steps import CaseStep, once_per_case, steps_of
from armwright.verification.requirements import MARGIN_METRICS, joint_index

_OF_AN_IMPACT = {"peak_force", "bounces"}
_OF_FORCES = {*_OF_AN_IMPACT, "final_force", "force_error", "detection_time", "no_contact"}


def force_failures(case: CaseResult) -> set[str]:
    """Return the failures of the built-in force metrics, and a press that meets nothing."""
    if case.run.has_stopped:  # They fail only for want of a value.
        return set()
    own = case_of(case).custom_metrics
    return {name for name in case.failures if name in _OF_FORCES and name not in own}


def fails_only_on_forces(case: CaseResult) -> bool:
    """Return whether the arm moves as it should, so that remedies for its tracking don't suit."""
    others = set(case.failures) - force_failures(case)
    return not others or (others == {"collision"} and passes_through(case.run))


def hits_too_hard(case: CaseResult) -> bool:
    """Return whether the tip presses too hard, bounces, or passes through a surface."""
    has_failed = not _OF_AN_IMPACT.isdisjoint(force_failures(case))
    return has_failed or ("collision" in case.failures and passes_through(case.run))


@once_per_case
def loop_fails_in_contact(case: CaseResult) -> bool:
    """Return whether the loop fails on stability or on a margin only where the tip touches."""
    margins = case.margins
    failures = symptoms.loop_failures(case)
    if not failures or margins is None or not margins.in_contact.any():
        return "stability" in failures and chatters(case.run)
    is_free = ~margins.in_contact
    if (margins.radius[is_free] > MAX_STABLE_RADIUS).any():
        return False
    if "stability" in failures:
        return chatters(case.run) or not margins.is_stable
    for check in case.checks:
        if check.requirement in MARGIN_METRICS and not check.passed:
            j = joint_index(case_of(case).setup.arm, check.joint)
            values = margins.along(check.requirement)[is_free, j]
            is_lower_bound = MARGIN_METRICS[check.requirement].is_lower_bound
            if np.any(values < check.limit if is_lower_bound else values > check.limit):
                return False
    return True


@once_per_case
def contact_sets_off_the_alarm(case: CaseResult) -> bool:
    """Return whether `detection_time` fails since the tip's own contact is taken for a push."""
    run = case.run
    if "detection_time" not in force_failures(case) or not case_of(case).setup.plant.forces:
        return False
    time = false_alarm_time(run)
    return time is not None and bool(run.contact_force[run.t <= time].any())


def sudden_presses(case: CaseResult) -> list[tuple[CaseStep | None, CaseStep]]:
    """Return each step that fails `force_error` with no time to build its force, after its last."""
    if "force_error" not in force_failures(case):
        return []
    pairs = itertools.pairwise([None, *steps_of(case)])
    return [
        (before, step)
        for before, step in pairs
        if step is not None and "force_error" in step.failures and not step.move.duration
        if before is None or not np.array_equal(before.press, step.press)
    ]
