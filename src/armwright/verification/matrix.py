"""The verification matrix in words and units, for the terminal, JUnit and the report."""

from __future__ import annotations

import math
from dataclasses import dataclass

from armwright.mechanics import Arm
from armwright.verification.campaign import words
from armwright.verification.campaign.results import Campaign
from armwright.verification.requirements import METRICS, Check
from armwright.verification.results import CaseResult, StudyResult

_UNITS = {
    "position": (("mrad", 1e3), ("mm", 1e3)),
    "angle": (("rad", 1.0), ("m", 1.0)),
    "velocity": (("rad/s", 1.0), ("m/s", 1.0)),
    "acceleration": (("rad/s²", 1.0), ("m/s²", 1.0)),
    "torque": (("N m", 1.0), ("N", 1.0)),
    "inertia": (("kg m²", 1.0), ("kg", 1.0)),
    "damping": (("N m s/rad", 1.0), ("N s/m", 1.0)),
    "length": (("mm", 1e3),) * 2,
    "stiffness": (("N m/rad", 1.0), ("N/m", 1.0)),
    "integral": (("N m/(rad s)", 1.0), ("N/(m s)", 1.0)),
    "phase": (("deg", 180 / math.pi),) * 2,
    "decibels": (("dB", 1.0),) * 2,
    "number": (("", 1.0),) * 2,
    "frequency": (("rad/s", 1.0),) * 2,
    "time": (("s", 1.0),) * 2,
    "share": (("%", 100.0),) * 2,
}


def unit_of(quantity: str, arm: Arm, j: int) -> tuple[str, float]:
    """The unit in which to show a joint's quantity, and how many of it make the SI one."""
    return _UNITS[quantity][arm.joint_types[j] == "prismatic"]


def shown(value: float, quantity: str, arm: Arm, j: int, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "unbounded" if value > 0 and quantity in ("decibels", "frequency") else "none"
    unit, scale = unit_of(quantity, arm, j)
    return f"{float(f'{value * scale:.{digits}g}') + 0.0:.{max(digits, 6)}g} {unit}".strip()


@dataclass(frozen=True)
class Cell:
    """A check as it is shown. `status` is pass, fail, expected (to fail) or unexpected (pass)."""

    requirement: str
    joint: str
    value: str
    limit: str
    margin: str
    status: str

    @property
    def verdict(self) -> str:
        return {
            "pass": "pass",
            "fail": "FAIL",
            "expected": "fails as expected",
            "unexpected": "SHOULD FAIL",
        }[self.status]


def cell(case: CaseResult, check: Check) -> Cell:
    arm, metric = case._case.setup.arm, METRICS[check.requirement]
    j, surprising = (
        arm.joint_names.index(check.joint or arm.joint_names[0]),
        check.requirement in case.surprises,
    )
    # A failure must not look like its own limit.
    digits = 3 if check.passed or not abs(check.margin) < 0.01 else 7
    if check.passed:
        status = "unexpected" if surprising and check.requirement not in case.failures else "pass"
    else:
        status = "fail" if surprising else "expected"
    return Cell(
        check.requirement,
        check.joint or "arm",
        shown(check.value, metric.quantity, arm, j, digits),
        f"{'≥' if metric.is_lower_bound else '≤'} {shown(check.limit, metric.quantity, arm, j, 5)}",
        _percent(check.margin),
        status,
    )


def worst_cells(case: CaseResult) -> dict[str, Cell]:
    """For each requirement, the joint with the least margin."""
    worst: dict[str, Check] = {}
    for check in case.checks:
        held = worst.setdefault(check.requirement, check)
        if check.margin < held.margin or (math.isnan(check.margin) and not math.isnan(held.margin)):
            worst[check.requirement] = check
    return {name: cell(case, check) for name, check in worst.items()}


def campaign_cells(campaign: Campaign) -> list[Cell]:
    """Each requirement in its worst run, the tightest first."""
    return [cell(worst.result, worst.check) for worst in campaign.worst.values() if worst.check]


def case_verdict(case: CaseResult) -> str:
    if case.as_expected:
        return "passes" if case.passed else "fails as expected"
    failed = [name for name in case.surprises if name in case.failures]
    if case.run.has_stopped and case.faults[0].kind in failed:
        failed = [
            n
            for n in failed
            if not any(c.requirement == n and math.isnan(c.value) for c in case.checks)
        ]
    passed = [name for name in case.surprises if name not in case.failures]
    parts = [f"fails {', '.join(failed)}"] if failed else []
    return "; ".join(parts + ([f"should fail {', '.join(passed)} and does not"] if passed else []))


def summary(result: StudyResult) -> str:
    campaign = result.campaign
    return f"{words.verdict(campaign)} {_of_cases(result)}" if campaign else _of_cases(result)


def _of_cases(result: StudyResult) -> str:
    total, wrong = len(result.cases), sum(not case.as_expected for case in result.cases)
    if total == 1:
        return f"The case '{result.cases[0].name}' {case_verdict(result.cases[0])}."
    if wrong:
        return f"{wrong} of {total} cases did not come out as required."
    expected = sum(not case.passed for case in result.cases)
    if not expected:
        return f"All {total} cases meet every requirement."
    return (
        f"{total - expected} of {total} cases meet every requirement, and {expected} "
        f"{'fails' if expected == 1 else 'fail'} exactly where the study expects."
    )


def _percent(margin: float) -> str:
    if not math.isfinite(margin):
        return "–"
    return f"{100 * margin:+.{1 if abs(margin) < 0.1 else 0}f} %" if margin else "0 %"
