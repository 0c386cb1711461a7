"""Remedies that change what is asked of the arm: its move, its payload or a requirement."""

from __future__ import annotations

import math
from collections.abc import Callable

from armwright.errors import InputError
from armwright.mechanics.arm import description_of
from armwright.motion.planner import least_duration
from armwright.parsing.entry import Entry
from armwright.settings.changes import as_yaml
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    format_quantity,
    quantity_of,
    round_significant,
    unit_of,
)
from armwright.verification.remedies import drive_symptoms, symptoms
from armwright.verification.remedies.hardware_limits import describe_excess, rating
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.trials import Proposal, Trials
from armwright.verification.requirements import Check, joint_index
from armwright.verification.sizing import obstacles

_STRETCHES = (1.25, 1.5, 2.0, 3.0, 5.0)  # Multiples of the least duration.
_SMOOTH_STRETCHES = (1, 2, 4, 8)  # The same, for the smooth move that replaces a step.
_TORQUE_FRACTIONS = (0.8, 0.6, 0.4)  # Fractions of a time-optimal move's present usable torque.
_PAYLOAD_FRACTIONS = (0.75, 0.5, 0.25, 0.1)
_LEAST_MARGINS = {"phase_margin": math.radians(30), "gain_margin": 3.0, "disk_margin": 0.25}
"""No margin requirement is relaxed below these, which barely cover modelling errors."""


def slower_move(trials: Trials) -> Proposal:
    """Propose a gentler move.

    A step becomes a smooth move. A `move_time` requirement is raised too, if the slower move would
    fail it.
    """
    case = trials.case
    (move,) = case_of(case).setup.moves
    name = "A smooth move" if move.profile == "step" else "A slower move"
    if symptoms.linear_loop_fails(case):
        return Proposal(name, [], "Not tried: the loop's margins are the same at any speed.")
    if overload := symptoms.overload(case):
        return Proposal(name, [], f"Not tried: {overload}.")
    options: list[Edits]
    if move.profile == "time-optimal":
        reserves = [1 - (1 - move.reserve) * fraction for fraction in _TORQUE_FRACTIONS]
        options = [{"move.reserve": f"{reserve:.3g}"} for reserve in reserves]
    elif move.profile == "step":
        options = _smooth_moves(trials)
    else:
        options = [{"move.duration": _seconds(each)} for each in _longer_durations(case_of(case))]
    return Proposal(name, [edits | _more_time(trials, edits) for edits in options])


def faster_move(case: CaseResult) -> Proposal:
    """Propose the move in the time that `move_time` allows."""
    setup = case_of(case).setup
    allowed = _time_allowed(case_of(case))
    if setup.moves[0].profile == "time-optimal":
        return Proposal("A faster move", [], "Not tried: the move is time-optimal already.")
    if allowed <= 0 or allowed < least_duration(setup.moves[0], setup.arm):
        return Proposal("A faster move", [], "Not tried: the arm's limits allow none so fast.")
    return Proposal("A faster move", [{"move.duration": _seconds(allowed)}])


def lighter_payload(case: CaseResult) -> Proposal:
    """Propose a lighter payload. A law that knew the payload knows the lighter one too."""
    setup = case_of(case).setup
    options = []
    for fraction in _PAYLOAD_FRACTIONS:
        edits: Edits = {"plant.payload": f"{fraction * setup.plant.payload:.3g} kg"}
        if setup.models_the_payload and setup.controller.payload != "known":
            edits["controller.payload"] = "known"
        options.append(edits)
    return Proposal("A lighter payload", options)


def stronger_motor(case: CaseResult) -> str | None:
    """Return where to look for another motor, if a joint's motor is too weak for its task."""
    if not any(map(drivetrains.has_motor, case_of(case).setup.true_joints())):
        return None
    is_too_hot = bool(drive_symptoms.failed_joints(case, "rms_torque"))
    is_too_weak = symptoms.overload(case) or symptoms.torque_shortage(case)
    if not is_too_weak and not (is_too_hot and not symptoms.loop_failures(case)):
        return None
    if not _can_be_sized(case_of(case)):
        return "To compare others, give each a case that sets the joint's motor or gear_ratio."
    return "To list those that would do, run: armwright size STUDY --catalog motors.csv"


def _can_be_sized(case: Case) -> bool:
    """Return whether `size` takes the case's arm and drives, and has no keys to refuse."""
    description = description_of(case.loaded_arm or case.setup.arm)
    try:
        obstacles.refuse_sized_arm(description, case.document.place)
        obstacles.refuse_unsizable_drives((*description.free_joints, *case.setup.true_joints()))
        obstacles.refuse_overrides(case.document, description, rows=())
    except InputError:
        return False
    return True


def looser_requirement(case: CaseResult) -> Proposal:
    """Propose limits that leave each failed joint a 10 % margin, within the arm's ratings."""
    name = "A looser requirement"
    if case.faults:
        return Proposal(name, [], "No requirement excuses a fault.")
    limits: dict[str, dict[str | None, str]] = {}
    for check in case.checks:
        if check.passed:
            continue
        if objection := _objection(case_of(case), check):
            return Proposal(name, [], f"Not offered, since {objection}.")
        limits.setdefault(check.requirement, {})[check.joint] = _looser_limit(case_of(case), check)
    edits: Edits = {}
    for requirement, by_joint in limits.items():
        edits |= _requirement_edit(case_of(case), requirement, by_joint)
    return Proposal(name, [edits])


def _longer_durations(case: Case) -> list[float]:
    """Return the durations to try for a slower move, in order."""
    (move,) = case.setup.moves
    least = max(move.duration, float(least_duration(move, case.setup.arm)))
    stretched = {stretch * least for stretch in _STRETCHES}
    if least < _time_allowed(case) < max(stretched):
        stretched.add(_time_allowed(case))
    durations = sorted(stretched)
    # This has no margin, but the longer ones may be too long to simulate.
    if least > move.duration:
        durations.append(_rounded(least, math.ceil))
    return durations


def _smooth_moves(trials: Trials) -> list[Edits]:
    """Return quintic moves to take a step's place, from the quickest."""
    setup = case_of(trials.case).setup
    quintic: Edits = {"move.profile": "quintic", "move.duration": "1 s"}
    least = float(least_duration(trials.read(quintic).setup.moves[0], setup.arm))
    shortest = max(setup.move.settle / 4, 1.1 * least)
    return [
        quintic | {"move.duration": _seconds(stretch * shortest)} for stretch in _SMOOTH_STRETCHES
    ]


def _time_allowed(case: Case) -> float:
    return min(case.limits.get("move_time", {}).values(), default=math.inf)


def _more_time(trials: Trials, edits: Edits) -> Edits:
    """Return the change to `move_time` that a slower move needs, if it needs one."""
    case = case_of(trials.case)
    if "move_time" not in case.limits:
        return {}
    try:
        duration = trials.read(edits).setup.move.duration
    except InputError:  # The trial reports this error.
        return {}
    enough = f"{_rounded(duration, math.ceil):.4g} s"
    raised = {
        joint: enough
        for joint, limit in case.limits["move_time"].items()
        if limit < duration * (1 - 1e-12)
    }
    return _requirement_edit(case, "move_time", raised) if raised else {}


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
    if has_a_floor and check.value <= _LEAST_MARGINS.get(name, 0.0):
        return f"a {name} of {value}{where} is too little to rely on"
    return None


def _looser_limit(case: Case, check: Check) -> str:
    """Return a limit that this check would pass, with its unit."""
    arm = case.setup.arm
    metric = case.metrics[check.requirement]
    j = joint_index(arm, check.joint)
    unit, scale = unit_of(quantity_of(metric), arm, j)
    if metric.is_custom and check.value <= 0:  # Only a user's metric can be negative.
        factor = 1.1 if metric.is_lower_bound else 0.9
        limit = round_significant(factor * scale * check.value, 3)
    elif metric.is_lower_bound:
        least = scale * _LEAST_MARGINS.get(check.requirement, 0.0)
        limit = max(round_significant(0.9 * scale * check.value, 3), least)
    else:
        most = _rounded(scale * rating(case, check.requirement)[j], math.floor)
        limit = min(round_significant(1.1 * scale * check.value, 3), most)
    return f"{limit:.4g} {unit.replace('²', '^2')}".strip()


def _requirement_edit(case: Case, name: str, new_limits: dict[str | None, str]) -> Edits:
    """Return the edit that gives some joints new limits. The others keep theirs, as written."""
    key = f"requirements.{name}"
    if None in new_limits:
        return {key: new_limits[None]}
    arm = case.setup.arm
    entry = case.document.child("requirements").child(name)
    limits = {}
    written = entry.per_joint(arm.joint_names, arm.joint_types)
    for joint, limit in zip(arm.joint_names, written, strict=True):
        if joint in new_limits:
            limits[joint] = Entry(new_limits[joint], limit.place)
        elif limit:
            limits[joint] = Entry(limit.value, limit.place, limit.is_quoted)
    are_all_alike = len({as_yaml(limit) for limit in limits.values()}) == 1
    if are_all_alike and len(limits) == len(arm.joint_names):
        return {key: limits[arm.joint_names[0]]}
    return {key: limits}


def _seconds(duration: float) -> str:
    return f"{_rounded(duration, math.floor):.4g} s"


def _rounded(value: float, direction: Callable[[float], int]) -> float:
    """Round to four significant digits, with `math.floor` or `math.ceil`."""
    if not 0 < value < math.inf:
        return value
    last_digit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return direction(round(value / last_digit, 9)) * last_digit
