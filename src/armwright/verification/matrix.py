"""The verification matrix in words, for the terminal, JUnit and the report."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from armwright.verification.campaign import summary_text
from armwright.verification.campaign.results import Campaign
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity, quantity_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.requirements import Check, joint_index

Status = Literal["pass", "fail", "expected", "unexpected"]
"""`expected` is a failure that the study expects, and `unexpected` a pass where it expects one."""

_VERDICTS = {
    "pass": "pass",
    "fail": "FAIL",
    "expected": "fails as expected",
    "unexpected": "SHOULD FAIL",
}
_NARROW_MARGIN = 0.01


@dataclass(frozen=True)
class Cell:
    """A check as it is shown."""

    requirement: str
    joint: str
    value: str
    limit: str
    margin: str
    status: Status

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.status]


def cell_of(result: CaseResult, check: Check) -> Cell:
    """Return one of a case's checks as it is shown."""
    case = case_of(result)
    arm = case.setup.arm
    metric = case.metrics[check.requirement]
    quantity = quantity_of(metric)
    j = joint_index(arm, check.joint)
    # A failure must not look like its own limit.
    fails_narrowly = not check.passed and abs(check.margin) < _NARROW_MARGIN
    value = format_quantity(check.value, quantity, arm, j, digits=7 if fails_narrowly else 3)
    limit = format_quantity(check.limit, quantity, arm, j, digits=5)
    return Cell(
        requirement=check.requirement,
        joint=check.joint or "arm",
        value=value,
        limit=f"≥ {limit}" if metric.is_lower_bound else f"≤ {limit}",
        margin=_percent(check.margin),
        status=_status(result, check),
    )


def worst_cells(case: CaseResult) -> dict[str, Cell]:
    """Return, for each requirement, the cell of the joint with the least margin or with none."""
    worst: dict[str, Check] = {}
    for check in case.checks:
        so_far = worst.setdefault(check.requirement, check)
        is_first_without_value = math.isnan(check.margin) and not math.isnan(so_far.margin)
        if check.margin < so_far.margin or is_first_without_value:
            worst[check.requirement] = check
    return {name: cell_of(case, check) for name, check in worst.items()}


def campaign_cells(campaign: Campaign) -> list[Cell]:
    """Return the cell of each requirement in its worst run, the tightest first."""
    return [cell_of(worst.result, worst.check) for worst in campaign.worst.values() if worst.check]


def case_verdict(case: CaseResult) -> str:
    """Return how a case came out, in words that follow its name."""
    if case.as_expected:
        return "passes" if case.passed else "fails as expected"
    failed = [name for name in case.surprises if name in case.failures]
    passed = [name for name in case.surprises if name not in case.failures]
    if case.run.has_stopped and case.faults[0].kind in failed:
        # Name only the fault that ended the run, not the checks that it left without a value.
        without_value = {check.requirement for check in case.checks if math.isnan(check.value)}
        failed = [name for name in failed if name not in without_value]
    parts = []
    if failed:
        parts.append(f"fails {', '.join(failed)}")
    if passed:
        parts.append(f"should fail {', '.join(passed)} and does not")
    return "; ".join(parts)


def summary(result: JudgedStudy) -> str:
    """Return how a study came out, in whole sentences."""
    of_cases = _summary_of_cases(result.cases)
    return f"{summary_text.verdict(result.campaign)} {of_cases}" if result.campaign else of_cases


def _summary_of_cases(cases: tuple[CaseResult, ...]) -> str:
    total = len(cases)
    if total == 1:
        return f"The case '{cases[0].name}' {case_verdict(cases[0])}."
    if wrong := sum(not case.as_expected for case in cases):
        return f"{wrong} of {total} cases did not come out as required."
    expected = sum(not case.passed for case in cases)
    if not expected:
        return f"All {total} cases meet every requirement."
    return (
        f"{total - expected} of {total} cases meet every requirement, and {expected} "
        f"{'fails' if expected == 1 else 'fail'} exactly where the study expects."
    )


def _status(case: CaseResult, check: Check) -> Status:
    is_surprise = check.requirement in case.surprises
    if not check.passed:
        return "fail" if is_surprise else "expected"
    # A joint may pass a requirement that another joint fails.
    return "unexpected" if is_surprise and check.requirement not in case.failures else "pass"


def _percent(margin: float) -> str:
    if not math.isfinite(margin):
        return "–"
    if margin == 0:
        return "0 %"
    decimals = 1 if abs(margin) < 0.1 else 0
    return f"{100 * margin:+.{decimals}f} %"
