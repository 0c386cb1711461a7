"""What in its drives, motors and gears may fail a case, each with the trials that test it."""

from __future__ import annotations

from collections.abc import Iterator

from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import Gear, Servo
from armwright.simulation.setup import Setup
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import drive_changes, symptoms
from armwright.verification.remedies.drive_changes import Values, joint_edits
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.trials import Hypothesis

_DAMPING = "Damping limits it: with more damping in the drives"


def stability_hypotheses(case: CaseResult) -> Iterator[Hypothesis]:
    """Yield what may make the drives' loops unstable, or leave them too little margin."""
    setup = case_of(case).setup
    limit = "Stability limits it" if "stability" in case.failures else "Robustness limits it"
    slower = drive_changes.lower_velocity_gain(case).options
    yield f"{limit}: a velocity loop is too fast. With a lower velocity gain", slower
    yield _DAMPING, drive_changes.more_damping(case).options
    yield "A gear's resonance limits it: with a notch there", drive_changes.notch(case).options
    lower = drive_changes.lower_gains(case).options
    yield f"{limit}: the drives' gains are too high. With lower ones", lower
    higher = drive_changes.higher_gains(case).options
    yield f"{limit}: the drives' gains are too low. With higher ones", higher
    if not is_built_in(setup.controller.law):  # It may close a loop of its own around the drives.
        yield from _lag_hypotheses(case)


def performance_hypotheses(case: CaseResult, slower: list[Edits]) -> Iterator[Hypothesis]:
    """Yield what may make stable drives miss the requirements. `slower` has gentler moves."""
    lower = "The drives' gains limit it: with lower ones", drive_changes.lower_gains(case).options
    if shortage := symptoms.torque_shortage(case):
        yield f"Torque limits it: {shortage}. At a gentler pace", slower
    if symptoms.fails_only_on_effort(case):
        yield lower
    elif "lost_steps" not in case.failures:
        feedforward = drive_changes.feedforward(case).options
        yield "Feedforward limits it: with all of the velocity fed forward", feedforward
        integral = drive_changes.integral_action(case).options
        yield "A steady load limits it: with integral action", integral
        higher = drive_changes.higher_gains(case).options
        yield "The drives' bandwidth limits it: with higher gains", higher
        yield _DAMPING, drive_changes.more_damping(case).options
        yield lower
    yield from _lag_hypotheses(case)
    yield "The move limits it: at a gentler pace, with the same drives", slower


def hardware_hypotheses(case: CaseResult) -> Iterator[Hypothesis]:
    """Yield the flaws that the gears, motors and servos have, with a trial that lacks each."""
    setup = case_of(case).setup
    for words, by_joint in _without_flaws(setup).items():
        edits: Edits = {}
        for joint, values in zip(setup.true_joints(), by_joint, strict=True):
            edits |= joint_edits(setup, joint, values)
        if edits:
            yield words, [edits | drive_changes.free_step(case)]


def _without_flaws(setup: Setup) -> dict[str, list[Values]]:
    joints = setup.true_joints()
    gears = [joint.gear or Gear() for joint in joints]
    lags = [joint.motor.current_bandwidth if joint.motor else None for joint in joints]
    lossless = {"gear.efficiency": "1", "gear.back_efficiency": "1", "load_friction": "0"}
    exact = {"drive.encoder": "0", "drive.dead_band": "0"}
    return {
        "Backlash limits it: without any": [
            {"gear.backlash": "0"} if gear.backlash else {} for gear in gears
        ],
        "The gears' flexibility limits it: with gears ten times as stiff": [
            {"gear.stiffness": f"{10 * gear.stiffness:.4g}"} if gear.stiffness else {}
            for gear in gears
        ],
        "The gears' losses limit it: without them": [
            lossless if drivetrains.has_losses(joint) else {} for joint in joints
        ],
        "The motors' lag limits it: with current loops ten times as fast": [
            {"motor.current_bandwidth": f"{10 * lag:.4g} rad/s"} if lag else {} for lag in lags
        ],
        "The servos' resolution limits it: without their counts and dead bands": [
            exact if isinstance(drive, Servo) and (drive.encoder or drive.dead_band) else {}
            for drive in drivetrains.drives_of(setup)
        ],
    }


def _lag_hypotheses(case: CaseResult) -> Iterator[Hypothesis]:
    if case_of(case).setup.delay_ticks:
        yield "The commands' delay limits it: without that delay", [{"loop.delay": "0"}]
    faster = drive_changes.faster_commands(case).options
    yield "The commands' rate limits it: with faster commands", faster
