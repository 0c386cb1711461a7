"""Remedies that change a limit, at the top of a study or in a step of its job."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml
from armwright.simulation.job_steps import schedule_of
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    format_quantity,
    quantity_of,
    round_significant,
    rounded,
    unit_of,
)
from armwright.verification.remedies.hardware_limits import describe_excess, rating
from armwright.verification.remedies.replay import Edit, Edits
from armwright.verification.remedies.steps import steps_of
from armwright.verification.remedies.trials import Proposal
from armwright.verification.requirements import Check, Limits, joint_index, judge
from armwright.verification.run_verdict import metric_values

_LEAST_MARGINS = {"phase_margin": math.radians(30), "gain_margin": 3.0, "disk_margin": 0.25}
"""No margin requirement is relaxed below these, which barely cover modelling errors."""
_CLEARANCES = ("clearance", "obstacle_clearance")
_LEAST_CLEARANCE = 1e-3  # In metres. A limit of less would only say that nothing collides.


class LimitSet(NamedTuple):
    """The limits that one section puts on the step with this number, or for None on the run."""

    key: str
    section: Entry
    number: int | None
    limits: Limits


def limit_sets(case: CaseResult) -> Iterator[LimitSet]:
    """Yield all of a case's limits, each with the key under which the study has it."""
    requirements = case_of(case).requirements
    top = case_of(case).document.child("requirements")
    keys = {step.number: f"{step.key}.requirements" for step in steps_of(case)}
    yield LimitSet("requirements", top, None, requirements.whole)
    for number, section, limits in requirements.of_steps:
        yield LimitSet("requirements" if section is top else keys[number], section, number, limits)


def looser_requirement(case: CaseResult) -> Proposal:
    """Propose limits that leave each failed joint a 10 % margin, within the arm's ratings."""
    name = "A looser requirement"
    if case.faults:
        return Proposal(name, [], "No requirement excuses a fault.")
    limits = _NewLimits(case_of(case))
    for owner, check in _failed_checks(case):
        if objection := _objection(case_of(case), check):
            return Proposal(name, [], f"Not offered, since {objection}.")
        limits.add(owner, check.requirement, check.joint, _looser_limit(case_of(case), check))
    return Proposal(name, [limits.edits()])


def more_time(case: CaseResult, times: Sequence[tuple[float, float]]) -> Edits:
    """Return the changes to `move_time` and `cycle_time` that steps with these times need.

    Args:
        case: The case.
        times: The new duration and settling time of each step, or of the one move, in seconds.
    """
    raised = []
    for owner in limit_sets(case):
        own = times if owner.number is None else [times[owner.number]]
        needs = {
            "move_time": max(duration for duration, _ in own),
            "cycle_time": legs_in_a_cycle(case) * sum(map(sum, own)),
        }
        for name, needed in needs.items():
            for joint, limit in owner.limits.get(name, {}).items():
                if limit < needed * (1 - 1e-12):
                    raised.append((needed, owner, name, joint))
    limits = _NewLimits(case_of(case))
    for needed, owner, name, joint in sorted(raised, key=lambda each: each[0]):  # The last wins.
        limits.add(owner, name, joint, f"{rounded(needed, math.ceil):.4g} s")
    return limits.edits()


def legs_in_a_cycle(case: CaseResult) -> int:
    """Return how often `cycle_time` counts each move: twice for one that goes there and back."""
    return min(case_of(case).setup.moves[0].legs, 2)


class _NewLimits:
    """Collects new limits by section, requirement and joint."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._by_key: dict[str, tuple[Entry, dict[str | None, str]]] = {}

    def add(self, owner: LimitSet, name: str, joint: str | None, limit: str) -> None:
        written = owner.section.child(name)
        _, by_joint = self._by_key.setdefault(f"{owner.key}.{name}", (written, {}))
        by_joint[joint] = limit

    def edits(self) -> Edits:
        return {
            key: _with_limits(self._case, written, by_joint)
            for key, (written, by_joint) in self._by_key.items()
        }


def _failed_checks(case: CaseResult) -> Iterator[tuple[LimitSet, Check]]:
    """Yield each limit that fails anywhere, with its check where the value is the worst."""
    found: dict[tuple[str, str, str | None], list[tuple[LimitSet, Check]]] = {}
    for owner, check in _all_checks(case):
        found.setdefault((owner.key, check.requirement, check.joint), []).append((owner, check))
    metrics = case_of(case).metrics

    def badness(pair: tuple[LimitSet, Check]) -> float:
        _, check = pair
        if math.isnan(check.value):
            return math.inf
        return -check.value if metrics[check.requirement].is_lower_bound else check.value

    for pairs in found.values():
        if not all(check.passed for _, check in pairs):
            yield max(pairs, key=badness)


def _all_checks(case: CaseResult) -> Iterator[tuple[LimitSet, Check]]:
    """Yield every limit's check in every step and cycle. A result keeps only the worst."""
    setup = case_of(case).setup
    steps = case.run.steps
    for owner in limit_sets(case):
        if owner.number is None:
            measured = [metric_values(case_of(case), case.run, case.margins)]
        else:
            schedule = schedule_of(setup)
            indices = schedule.indices[schedule.numbers == owner.number]
            measured = [steps[index].metrics for index in indices]
        for values in measured:
            for check in judge(owner.limits, case_of(case).metrics, values, setup.arm):
                yield owner, check


def _objection(case: Case, check: Check) -> str | None:
    """Say why the limit can't be relaxed enough for this check to pass, if it can't."""
    arm = case.setup.arm
    name = check.requirement
    j = joint_index(arm, check.joint)
    where = f" on '{check.joint}'" if check.joint else ""
    value = format_quantity(check.value, quantity_of(case.metrics[name]), arm, j)
    if not math.isfinite(check.value):
        return f"{name} has no value{where}"
    if name == "saturation_time":
        return f"the demand{where} would be beyond its torque limit"
    if check.value > rating(case, name)[j]:
        return describe_excess(case, name, j, check.value)
    metric = case.metrics[name]
    has_a_floor = metric.is_lower_bound and not metric.is_custom
    if has_a_floor and name in _CLEARANCES and check.value < _LEAST_CLEARANCE:
        return f"{name} is under {1000 * _LEAST_CLEARANCE:g} mm, which is too little to rely on"
    if has_a_floor and check.value <= _LEAST_MARGINS.get(name, 0.0):
        return f"a {name} of {value}{where} is too little to rely on"
    return None


def _looser_limit(case: Case, check: Check) -> str:
    """Return a limit that this check would pass, with its unit."""
    arm = case.setup.arm
    metric = case.metrics[check.requirement]
    j = joint_index(arm, check.joint)
    unit, scale = unit_of(quantity_of(metric), arm, j)
    if metric.quantity == "count":
        limit = check.value
    elif metric.is_custom and check.value <= 0:  # Only a user's metric can be negative.
        factor = 1.1 if metric.is_lower_bound else 0.9
        limit = round_significant(factor * scale * check.value, 3)
    elif metric.is_lower_bound:
        least = scale * _LEAST_MARGINS.get(check.requirement, 0.0)
        limit = max(round_significant(0.9 * scale * check.value, 3), least)
    else:
        most = rounded(scale * rating(case, check.requirement)[j], math.floor)
        limit = min(round_significant(1.1 * scale * check.value, 3), most)
    return f"{limit:.4g} {unit.replace('²', '^2')}".strip()


def _with_limits(case: Case, entry: Entry, new_limits: dict[str | None, str]) -> Edit:
    """Return a requirement with new limits for some joints. The others keep theirs, as written."""
    if None in new_limits:
        return new_limits[None]
    arm = case.setup.arm
    limits = {}
    written = entry.per_joint(arm.joint_names, arm.joint_types)
    for joint, limit in zip(arm.joint_names, written, strict=True):
        if joint in new_limits:
            limits[joint] = Entry(new_limits[joint], limit.place)
        elif limit:
            limits[joint] = Entry(limit.value, limit.place, limit.is_quoted)
    are_all_alike = len({as_yaml(limit) for limit in limits.values()}) == 1
    if are_all_alike and len(limits) == len(arm.joint_names):
        return limits[arm.joint_names[0]]
    return limits
