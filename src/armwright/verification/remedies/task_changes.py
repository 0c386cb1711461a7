"""Remedies that change what is asked of the arm: its move, its payload or a requirement."""

from __future__ import annotations

import math
from collections.abc import Callable

from armwright.errors import InputError
from armwright.motion.planner import least_duration
from armwright.verification.matrix import shown, unit_of
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.hardware_limits import beyond_the_rating, rating
from armwright.verification.remedies.replay import Changes, as_mapping, as_yaml
from armwright.verification.remedies.trials import Proposal, Trials
from armwright.verification.requirements import METRICS, Check
from armwright.verification.results import CaseResult
from armwright.verification.study import Case

_STRETCHES = (1.25, 1.5, 2.0, 3.0, 5.0)
_LEAST_MARGINS = {"phase_margin": math.radians(30), "gain_margin": 3.0, "disk_margin": 0.25}
"""No requirement is loosened below these, which leave little for what the model lacks."""


def slower_move(trials: Trials) -> Proposal:
    """A step becomes a smooth move. A `move_time` that is in the way is raised with it."""
    case = trials.case
    move = case._case.setup.move
    name = "A smooth move" if move.profile == "step" else "A slower move"
    if symptoms.linear_loop_fails(case):
        return Proposal(name, [], "Not tried: the loop's margins are the same at any speed.")
    if overload := symptoms.overload(case):
        return Proposal(name, [], f"Not tried: {overload}.")
    if move.profile == "time-optimal":
        reserves = [1 - (1 - move.reserve) * share for share in (0.8, 0.6, 0.4)]
        options = [{"move.reserve": f"{reserve:.3g}"} for reserve in reserves]
    elif move.profile == "step":
        options = _smooth_moves(trials)
    else:
        least = max(move.duration, least_duration(move, case._case.setup.arm))
        durations = {stretch * least for stretch in _STRETCHES}
        if least < _time_allowed(case._case) < max(durations):
            durations.add(_time_allowed(case._case))
        options = [{"move.duration": _seconds(duration)} for duration in sorted(durations)]
        if least > move.duration:  # It leaves no room, but the others may be too long to run.
            options.append({"move.duration": _seconds(_rounded(least, math.ceil))})
    return Proposal(name, [edits | _more_time(trials, edits) for edits in options])


def faster_move(case: CaseResult) -> Proposal:
    """The move in the time that `move_time` allows."""
    setup = case._case.setup
    allowed = _time_allowed(case._case)
    if setup.move.profile == "time-optimal":
        return Proposal("A faster move", [], "Not tried: the move is time-optimal already.")
    if allowed <= 0 or allowed < least_duration(setup.move, setup.arm):
        return Proposal("A faster move", [], "Not tried: the arm's limits allow none so fast.")
    return Proposal("A faster move", [{"move.duration": _seconds(allowed)}])


def lighter_payload(case: CaseResult) -> Proposal:
    """A law that knew the payload knows the lighter one too."""
    setup = case._case.setup
    options = []
    for share in (0.75, 0.5, 0.25, 0.1):
        edits = {"plant.payload": f"{share * setup.plant.payload:.3g} kg"}
        if setup.controller.payload == setup.plant.payload:
            edits["controller.payload"] = "known"
        options.append(edits)
    return Proposal("A lighter payload", options)


def looser_requirement(case: CaseResult) -> Proposal:
    """A tenth of room for each joint that failed, within the arm's ratings."""
    name = "A looser requirement"
    if case.faults:
        return Proposal(name, [], "No requirement excuses a fault.")
    limits: dict[str, dict[str | None, str]] = {}
    for check in case.checks:
        if check.passed:
            continue
        if objection := _objection(case._case, check):
            return Proposal(name, [], f"Not offered, since {objection}.")
        limits.setdefault(check.requirement, {})[check.joint] = _looser_limit(case._case, check)
    edits: Changes = {}
    for requirement, by_joint in limits.items():
        edits |= _requirement(case._case, requirement, by_joint)
    return Proposal(name, [edits])


def _smooth_moves(trials: Trials) -> list[Changes]:
    setup = trials.case._case.setup
    quintic = {"move.profile": "quintic", "move.duration": "1 s"}
    least = least_duration(trials.read(quintic).setup.move, setup.arm)
    shortest = max(setup.move.settle / 4, 1.1 * least)
    return [quintic | {"move.duration": _seconds(stretch * shortest)} for stretch in (1, 2, 4, 8)]


def _time_allowed(case: Case) -> float:
    return min(case.limits.get("move_time", {}).values(), default=math.inf)


def _more_time(trials: Trials, edits: Changes) -> Changes:
    """The change to `move_time` that a slower move needs, if it needs one."""
    case = trials.case._case
    if "move_time" not in case.limits:
        return {}
    try:
        duration = trials.read(edits).setup.move.duration
    except InputError:  # Its trial will say so.
        return {}
    enough = f"{_rounded(duration, math.ceil):.4g} s"
    raised = {
        joint: enough
        for joint, limit in case.limits["move_time"].items()
        if limit < duration * (1 - 1e-12)
    }
    return _requirement(case, "move_time", raised) if raised else {}


def _objection(case: Case, check: Check) -> str | None:
    """Why no limit that this check would pass is acceptable, if none is."""
    arm = case.setup.arm
    name = check.requirement
    j = _index(case, check)
    where = f" on '{check.joint}'" if check.joint else ""
    value = shown(check.value, METRICS[name].quantity, arm, j)
    if not math.isfinite(check.value):
        return f"{name} has no value{where}"
    if name == "saturation_time":
        return f"the demand{where} would be beyond its torque limit"
    if check.value > rating(arm, name)[j]:
        return beyond_the_rating(arm, name, j, check.value)
    if METRICS[name].is_lower_bound and check.value <= _LEAST_MARGINS.get(name, 0.0):
        return f"a {name} of {value}{where} is too little to rely on"
    return None


def _looser_limit(case: Case, check: Check) -> str:
    arm = case.setup.arm
    metric = METRICS[check.requirement]
    j = _index(case, check)
    unit, scale = unit_of(metric.quantity, arm, j)
    if metric.is_lower_bound:
        least = scale * _LEAST_MARGINS.get(check.requirement, 0.0)
        limit = max(float(f"{0.9 * scale * check.value:.3g}"), least)
    else:
        most = _rounded(scale * rating(arm, check.requirement)[j], math.floor)
        limit = min(float(f"{1.1 * scale * check.value:.3g}"), most)
    return f"{limit:.4g} {unit.replace('²', '^2')}".strip()


def _requirement(case: Case, name: str, new_limits: dict[str | None, str]) -> Changes:
    """A requirement with new limits for some joints. The others keep theirs, as written."""
    key = f"requirements.{name}"
    if None in new_limits:
        return {key: new_limits[None]}
    arm = case.setup.arm
    entry = case.document.child("requirements").child(name)
    limits = {}
    written = entry.per_joint(arm.joint_names, arm.joint_types)
    for joint, limit in zip(arm.joint_names, written, strict=True):
        if limit:
            limits[joint] = new_limits.get(joint) or as_yaml(limit)
    values = list(limits.values())
    if values == [values[0]] * len(arm.joint_names):
        return {key: values[0]}
    return {key: as_mapping(limits)}


def _index(case: Case, check: Check) -> int:
    return 0 if check.joint is None else case.setup.arm.joint_names.index(check.joint)


def _seconds(duration: float) -> str:
    return f"{_rounded(duration, math.floor):.4g} s"


def _rounded(value: float, direction: Callable[[float], int]) -> float:
    """To four digits, with `math.floor` or `math.ceil`."""
    if not 0 < value < math.inf:
        return value
    last_digit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return direction(round(value / last_digit, 9)) * last_digit
