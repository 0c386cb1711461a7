"""The verification matrix in words, for the terminal, JUnit and the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.obstacles.passages import Encounter
from armwright.simulation.results import output_of
from armwright.verification.campaign import summary_text
from armwright.verification.campaign.results import Campaign
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import stiffest_in_words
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

NEGLIGIBLE = 1e-9
"""A built-in metric that is smaller than this, in SI, is shown as zero."""


@dataclass(frozen=True)
class Cell:
    """A check as it is shown.

    `step` is the job's step that the value is of, and `between` names the solid and the obstacle of
    a clearance, or says why a `detection_time` has no value. Both are in words, and are empty where
    they do not apply.
    """

    requirement: str
    joint: str
    value: str
    limit: str
    margin: str
    status: Status
    step: str = ""
    between: str = ""

    @property
    def where(self) -> str:
        """The step and the two solids, as far as the check has them."""
        return ", ".join(filter(None, [self.step and f"in {self.step}", self.between]))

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
    is_well_within = check.passed and abs(check.limit) > NEGLIGIBLE
    shown = without_noise(check.value, metric) if is_well_within else check.value
    value = format_quantity(shown, quantity, arm, j, digits=7 if fails_narrowly else 3)
    limit = format_quantity(check.limit, quantity, arm, j, digits=5)
    # A run that stopped has no value in any step, so none of them is to blame.
    has_no_value = result.run.has_stopped and math.isnan(check.value)
    return Cell(
        requirement=check.requirement,
        joint=check.joint or "arm",
        value=value,
        limit=f"≥ {limit}" if metric.is_lower_bound else f"≤ {limit}",
        margin=_percent(check.margin),
        status=_status(result, check),
        step="" if check.step is None or has_no_value else step_words(check.step),
        between=_between(result, check),
    )


def without_noise(value: float, metric: MetricDefinition) -> float:
    """Return a metric's value, or zero if it is only rounding. A user's may be that small."""
    return 0.0 if abs(value) < NEGLIGIBLE and not metric.is_custom else value


def closest_approach(case: CaseResult, step: str | None = None) -> Encounter | None:
    """Return where a run comes closest to an obstacle, in any cycle of one step or anywhere."""
    passages = output_of(case.run).passages
    setup = case_of(case).setup
    if passages and step is not None and setup.job is not None:
        number = [each.name for each in job_plan(setup.job).steps].index(step)
        (places,) = (schedule_of(setup).numbers == number).nonzero()
        passages = [passages[place] for place in places]
    encounters = [passage.closest for passage in passages if passage.closest.solid]
    return min(encounters, key=lambda encounter: encounter.distance, default=None)


def pair_in_words(encounter: Encounter) -> str:
    """Return words such as "between the tool and 'table'"."""
    return f"between {encounter.solid} and '{encounter.obstacle}'"


def worst_cells(case: CaseResult, checks: Sequence[Check] | None = None) -> dict[str, Cell]:
    """Return, for each requirement, the cell of the joint with the least margin or with none.

    It looks among these checks, which by default are the case's own.
    """
    worst: dict[str, Check] = {}
    for check in case.checks if checks is None else checks:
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


def contact_line(case: CaseResult) -> str | None:
    """Return the sentence on a case's `stiffest_surface`, if it has one."""
    return stiffest_in_words(case.margins, case.run)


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


def _between(case: CaseResult, check: Check) -> str:
    name = check.requirement
    if name == "detection_time" and math.isnan(check.value) and case.why_no_detection_time:
        return f"({case.why_no_detection_time})"
    if name != OBSTACLE_CLEARANCE or case_of(case).metrics[name].is_custom:
        return ""
    closest = closest_approach(case, check.step)
    return pair_in_words(closest) if closest else ""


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
