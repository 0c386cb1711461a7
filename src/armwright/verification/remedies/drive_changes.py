"""Remedies that change a joint's drive or gear, through `joints.NAME.KEY`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Cascade, Drive, OwnDrive, Servo, Stepper
from armwright.description.model import Joint
from armwright.simulation.drives.assembly import sample_rate
from armwright.simulation.drives.servo import PositionServo
from armwright.simulation.gears import is_flexible
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import JOINTS, PLANT_JOINTS
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.steps import suspect_steps
from armwright.verification.remedies.trials import Proposal

_HIGHER = (1.5, 2.0, 3.0)  # Multiples of a drive's bandwidth.
_LOWER = (0.7, 0.4, 0.15)
_DAMPING_FACTORS = (2.0, 4.0)
_USUAL_DAMPING_RATIO = 0.35  # A servo is given these multiples of it.
_INTEGRAL_TIMES = (2.0, 5.0)  # In time constants of the position loop.
_FASTER_COMMANDS = (2, 4, 5, 10)
_NO_GAINS = "Not tried: only a cascade's or a servo's gains are changed."


class _Driven(NamedTuple):
    """A true joint, its drive, and the inertia of its link halfway through the move."""

    joint: Joint
    drive: Drive
    link_inertia: float


Values = Mapping[str, str]
"""New values for one joint, by keys such as "drive.velocity_gain"."""


def joint_edits(setup: Setup, joint: Joint, values: Values) -> Edits:
    """Return the edits that give a true joint these values, where `plant.joints` can't win."""
    edits: Edits = {}
    for path, value in values.items():
        key = f"{joint.name}.{path}"
        edits[(PLANT_JOINTS if key in setup.plant.joints else JOINTS) + key] = value
    return edits


def free_step(case: CaseResult) -> Edits:
    """Return the edit that lets a case with a fixed `simulation.step` take a shorter one."""
    return {} if case_of(case).step is None else {"simulation.step": None}


def higher_gains(case: CaseResult) -> Proposal:
    """Propose faster loops in the drives of the joints that fail."""
    return Proposal("Higher drive gains", _options(case, _scaled_gains, _HIGHER), _NO_GAINS)


def lower_gains(case: CaseResult) -> Proposal:
    """Propose slower loops in the drives of the joints that fail."""
    return Proposal("Lower drive gains", _options(case, _scaled_gains, _LOWER), _NO_GAINS)


def lower_velocity_gain(case: CaseResult) -> Proposal:
    """Propose a slower velocity loop in each cascade, under the same position loop."""

    def values(driven: _Driven, factor: float) -> Values:
        return _damped_gains(driven, factor) if isinstance(driven.drive, Cascade) else {}

    return Proposal("A lower velocity gain", _options(case, values, _LOWER), only_if_it_cures=True)


def more_damping(case: CaseResult) -> Proposal:
    """Propose more damping in a servo, and a faster velocity loop in a cascade."""
    options = _options(case, _damped_gains, _DAMPING_FACTORS)
    return Proposal("More damping in the drives", options, only_if_it_cures=True)


def feedforward(case: CaseResult) -> Proposal:
    """Propose full velocity feedforward, for each cascade that has more or less."""

    def values(driven: _Driven, share: float) -> Values:
        if isinstance(driven.drive, Cascade) and driven.drive.feedforward != share:
            return {"drive.feedforward": f"{100 * share:g} %"}
        return {}

    shares = [1.0] if case_of(case).setup.output == "position" else []
    return Proposal("Velocity feedforward", _options(case, values, shares))


def integral_action(case: CaseResult) -> Proposal:
    """Propose an integral, for each cascade that has none."""

    def values(driven: _Driven, time_constants: float) -> Values:
        drive = driven.drive
        if isinstance(drive, Cascade) and drive.integral_time is None and drive.position_gain:
            return {"drive.integral_time": f"{1000 * time_constants / drive.position_gain:.3g} ms"}
        return {}

    return Proposal("Integral action", _options(case, values, _INTEGRAL_TIMES))


def notch(case: CaseResult) -> Proposal:
    """Propose a notch at the resonance of each cascade's flexible gear."""
    loop_rate = case_of(case).setup.loop.rate

    def values(driven: _Driven, share: float) -> Values:
        joint, drive, link_inertia = driven
        if not isinstance(drive, Cascade) or joint.gear is None or joint.gear.stiffness is None:
            return {}
        resonance = math.sqrt(joint.gear.stiffness * (1 / link_inertia + 1 / joint.armature))
        hertz = share * resonance / math.tau
        if hertz > 0.45 * sample_rate(drive, loop_rate):
            return {}
        return {"drive.notch.frequency": f"{hertz:.3g} Hz"}

    return Proposal("A notch", _options(case, values, [1.0]), only_if_it_cures=True)


def link_encoders(case: CaseResult) -> Proposal:
    """Propose to close the loop on the link, so that it sees the gear's twist and backlash."""

    def values(driven: _Driven, _: float) -> Values:
        joint = driven.joint
        is_on_motor = joint.gear is not None and joint.gear.encoder_side == "motor"
        if is_on_motor and is_flexible(joint) and not isinstance(driven.drive, Stepper):
            return {"gear.encoder_side": "link"}
        return {}

    return Proposal("An encoder on the link", _options(case, values, [1.0]), only_if_it_cures=True)


def faster_commands(case: CaseResult) -> Proposal:
    """Propose a higher `loop.rate`, which makes the steps between two commands smaller."""
    options: list[Edits] = [
        {"loop.rate": f"{rate:.12g} Hz", **free_step(case)}
        for rate in faster_rates(case_of(case).setup)
    ]
    return Proposal("Faster commands", options, only_if_it_cures=True)


def faster_rates(setup: Setup) -> list[float]:
    """Return multiples of `loop.rate` that leave each digital drive's own rate as it is."""
    drives = [each for each in drivetrains.drives_of(setup) if isinstance(each, Cascade | OwnDrive)]
    samples = [round(sample_rate(drive, setup.loop.rate) / setup.loop.rate) for drive in drives]
    factors = [each for each in _FASTER_COMMANDS if all(count % each == 0 for count in samples)]
    return [factor * setup.loop.rate for factor in factors]


def _options(
    case: CaseResult, values_of: Callable[[_Driven, float], Values], factors: Iterable[float]
) -> list[Edits]:
    """Return the distinct edits that each factor gives the joints which are to blame."""
    step = suspect_steps(case)[0]
    setup = step.setup
    halfway = (step.move.start + step.move.target) / 2
    inertias = np.diag(setup.true_arm().without_armature().mass_matrix(halfway))
    drives = drivetrains.drives_of(setup)
    if setup.output == "velocity":  # A position gain then has no effect, and is left alone.
        drives = [replace(x, position_gain=None) if isinstance(x, Cascade) else x for x in drives]
    joints = map(_Driven, setup.true_joints(), drives, inertias)
    by_name = {driven.joint.name: driven for driven in joints}
    options: list[Edits] = []
    for names in _suspects(case):
        for factor in factors:
            edits: Edits = {}
            for driven in (by_name[name] for name in names):
                edits |= joint_edits(setup, driven.joint, values_of(driven, factor))
            if edits and edits not in options:
                options.append(edits)
    if any(isinstance(driven.drive, Servo) for driven in by_name.values()):
        return [edits | free_step(case) for edits in options]  # A stiffer one needs a shorter step.
    return options


def _suspects(case: CaseResult) -> list[list[str]]:
    """Return the joints to change: those that fail, and then all if one may upset the others."""
    names = list(case_of(case).setup.arm.joint_names)
    blamed = {fault.joint for fault in case.faults if fault.joint}

    failed = [check for check in case.checks if not check.passed and not math.isnan(check.value)]
    if "stability" not in case.failures or not blamed:
        blamed |= {check.joint for check in failed if check.joint}
    if not blamed and "stability" in case.failures:
        clipped = case.run.metrics["saturation_time"] > 0
        blamed = {name for name, is_clipped in zip(names, clipped, strict=True) if is_clipped}
    own = [name for name in names if name in blamed]
    if not own:
        return [names]
    fails_as_a_whole = symptoms.loop_failures(case) or any(not check.joint for check in failed)
    return [own, names] if fails_as_a_whole else [own]


def _scaled_gains(driven: _Driven, factor: float) -> Values:
    """Return the gains that make a drive's loop this much faster, with the same shape."""
    drive = driven.drive
    if isinstance(drive, Servo):
        spring = {"stiffness": drive.stiffness, "gain": drive.gain}
        gains = {key: factor**2 * value for key, value in spring.items() if value}
        gains["damping"] = factor * drive.damping
        return {f"drive.{key}": f"{value:.4g}" for key, value in gains.items() if value}
    if not isinstance(drive, Cascade):
        return {}
    values = {"drive.velocity_gain": f"{factor * drive.velocity_gain:.4g}"}
    if drive.position_gain is not None:
        values["drive.position_gain"] = f"{factor * drive.position_gain:.4g}"
    if drive.integral_time is not None:
        values["drive.integral_time"] = f"{1000 * drive.integral_time / factor:.4g} ms"
    return values


def _damped_gains(driven: _Driven, factor: float) -> Values:
    joint, drive, link_inertia = driven
    if isinstance(drive, Cascade):
        return {"drive.velocity_gain": f"{factor * drive.velocity_gain:.4g}"}
    if not isinstance(drive, Servo):
        return {}
    servo = PositionServo(drive, joint)
    critical = 2 * math.sqrt(servo.stiffness * (link_inertia + joint.armature))
    lacking = factor * _USUAL_DAMPING_RATIO * critical - servo.damping
    return {"drive.damping": f"{drive.damping + lacking:.4g}"} if lacking > 0 else {}
