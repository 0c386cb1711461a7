"""The gate's checks of an arm's own drives and motors, and what it says of them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from armwright.description.drivetrain import Gear, OwnDrive, Stepper, TorqueDrive
from armwright.description.model import Joint
from armwright.runtime.config import Config
from armwright.runtime.drivers.drivetrains import free_joints, has_drivetrain, takes_positions
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.trial import GateRig
from armwright.runtime.supervisor.latch import FOLLOWING_ERROR
from armwright.simulation.gear_losses import GearLosses
from armwright.simulation.gears import is_flexible

_IDEAL = "the ideal servo"


def judge_the_drives(rig: GateRig) -> dict[str, Finding]:
    """Check that the drives kept up with their setpoints in all the earlier stages."""
    findings: dict[str, Finding] = {}
    if "following_error" in rig.criteria:
        findings |= _following_error(rig)
        findings |= _holding_demand(rig)
    if "lost_steps" in rig.criteria:
        findings |= _lost_steps(rig)
    return findings


def _following_error(rig: GateRig) -> dict[str, Finding]:
    faults = []
    for trial in rig.trials:
        texts = [text for text in trial.event_texts("fault") if text.startswith(FOLLOWING_ERROR)]
        faults += [f"{text.removeprefix(FOLLOWING_ERROR)}, in: {trial.name}" for text in texts[:1]]
    detail = faults[0] if faults else "no run is stopped by `safety.following_error`"
    return rig.judge("following_error", len(faults), detail)


def _holding_demand(rig: GateRig) -> dict[str, Finding]:
    """An unstable drive chatters between its torque limits, which may hardly move the arm."""
    arm = rig.config.arm
    demands = np.array([trial.demand_at_rest for trial in rig.trials])
    shares = np.nan_to_num(demands / arm.max_torque, nan=np.inf, posinf=np.inf)
    trial, joint = np.unravel_index(shares.argmax(), shares.shape)
    detail = f"'{arm.joint_names[joint]}', in: {rig.trials[trial].name}"
    if np.isinf(arm.max_torque).all() and not shares.any():
        detail = "no joint has a torque limit"
    return rig.judge("holding_demand", shares[trial, joint], detail)


def _lost_steps(rig: GateRig) -> dict[str, Finding]:
    slipped = [trial for trial in rig.trials if trial.bench.driver.out_of_step]
    detail = "no stepper slips a tooth"
    if slipped:
        first = slipped[0]
        name = rig.config.arm.joint_names[first.bench.driver.out_of_step[0]]
        detail = (
            f"the stepper of '{name}' loses steps, which its driver can't notice, in: "
            f"{first.name}; lower the joint's velocity or acceleration, or fit a stronger motor"
        )
    return rig.judge("lost_steps", len(slipped), detail)


def drive_name(joint: Joint) -> str:
    """Return what moves a joint of the simulated arm, such as "a cascade"."""
    drive = joint.drive
    if drive is None or not takes_positions(joint):
        return _IDEAL
    if isinstance(drive, OwnDrive):
        return f"{drive.file.name}:{drive.class_name}"
    return f"a {drive.type}"


def drive_notices(config: Config) -> list[str]:
    """Return which drives the simulated arm has, and what of its file it leaves out."""
    joints = free_joints(config.arm)
    ideal = [joint for joint in joints if not takes_positions(joint)]
    notices = []
    if has_drivetrain(config.arm):
        uses = [
            f"{name} on {_listed(joint for joint in joints if drive_name(joint) == name)}"
            for name in dict.fromkeys(map(drive_name, joints))
        ]
        notices.append(f"the simulated arm has its file's motors and gears, and {'; '.join(uses)}")
    if names := _listed(x for x in ideal if x.drive and not isinstance(x.drive, TorqueDrive)):
        notices.append(f"the drive of {names} takes no positions, so {_IDEAL} takes its place")
    if names := _listed(x for x in ideal if x.position_actuator and not x.drive):
        notices.append(
            f"{_IDEAL} takes the place of the MJCF position actuator of {names}. To simulate a "
            "real servo, give the joint a `drive` with `type: servo` in an arm file"
        )
    if names := _listed(x for x in ideal if is_flexible(x) and _has_link_encoder(x)):
        notices.append(f"{_IDEAL} reads the motor of {names}, and not the encoder on the link")
    if names := _listed(joint for joint in joints if GearLosses.are_in([joint])):
        notices.append(
            f"the mujoco driver leaves out the gear efficiency and load_friction of {names}, "
            "though a self-locking gear holds there without power. The sim driver has them"
        )
    steppers = [joint for joint in joints if isinstance(joint.drive, Stepper)]
    if names := _listed(x for x in steppers if x.name in config.safety.accept_falling):
        notices.append(
            f"the stepper of {names} can't report a fall. After a loss of power, home the arm "
            "again, or the limits and the clearance are kept for a pose that it is not in"
        )
    return notices


def _has_link_encoder(joint: Joint) -> bool:
    return (joint.gear or Gear()).encoder_side == "link"


def _listed(joints: Iterable[Joint]) -> str:
    return ", ".join(f"'{joint.name}'" for joint in joints)
