"""Refusing drives, motors and gears that can't work in a loop."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armwright.controllers.output import check_output, check_output_of_instance
from armwright.description.drivetrain import Cascade, OwnDrive, TorqueDrive
from armwright.description.model import Joint
from armwright.errors import InputError, Place
from armwright.mechanics.arm import description_of
from armwright.simulation.drives.assembly import drive_in_use, sample_rate, slower_loop_rate
from armwright.simulation.drives.own_interface import check_interface, commands_taken
from armwright.simulation.gears import is_flexible
from armwright.simulation.setup import Setup
from armwright.user_code.quiet import without_output
from armwright.user_code.user_modules import importing_for

_SINGULAR = 1e-12  # The ratio of a singular mass matrix's least eigenvalue to its greatest.

_HOW_TO_SEND = {
    "torque": "a law that commands torque, such as feedforward-pid",
    "position": "`controller: {type: setpoint}`",
    "velocity": 'a law with `output = "velocity"`',
}


def check_drives(setup: Setup) -> None:
    """Refuse a command that a drive can't take, and parts that can't be simulated together."""
    _check_output(setup)
    joints = setup.true_joints()
    for joint in joints:
        drive = drive_in_use(joint, setup.output)
        if isinstance(drive, OwnDrive):
            check_interface(drive)
        _check_command(joint, setup)
        if isinstance(drive, Cascade | OwnDrive):
            _check_rate(joint, drive, setup.loop.rate)
    check_parts(setup)


def check_parts(setup: Setup) -> None:
    """Refuse cascades and gears that can't be simulated, whatever the other joints take."""
    joints = setup.true_joints()
    for joint in joints:
        if isinstance(joint.drive, Cascade):
            _check_cascade(joint, joint.drive, setup)
    if any(map(is_flexible, joints)):
        _check_flexible_gears(setup)


def _check_output(setup: Setup) -> None:
    check_output(setup.controller.law)
    output = setup.output
    if output != "torque" and setup.controller.observer is not None:
        raise InputError(
            f"an observer adds a torque to the law's, and this law commands {output}",
            "Remove the observer.",
            key="controller.observer",
        )


def _check_command(joint: Joint, setup: Setup) -> None:
    command = setup.output
    drive = drive_in_use(joint, command)
    takes = commands_taken(drive) if isinstance(drive, OwnDrive) else drive.takes
    if command in takes:
        return
    _check_the_law_itself(setup)
    if isinstance(drive, TorqueDrive):
        example = "cascade, position_gain: 30, velocity_gain: 100"
        raise InputError(
            f"this law commands {command}, and '{joint.name}' has no drive that takes it",
            f"Give the joint a drive, such as `drive: {{type: {example}}}`, or use "
            f"{_HOW_TO_SEND['torque']}.",
            key="controller.law",
        )
    name = f"drive {drive.class_name}" if isinstance(drive, OwnDrive) else drive.type
    changed = f"`joints.{joint.name}.drive`"
    if isinstance(drive, OwnDrive):
        changed = f"`takes` in {drive.file.name}"
    raise InputError(
        f"this law commands {command}, and the {name} of '{joint.name}' takes {' or '.join(takes)}",
        f"Use {_HOW_TO_SEND[takes[0]]}, or change {changed}.",
        key="controller.law",
    )


def _check_the_law_itself(setup: Setup) -> None:
    """Refuse a law that sets its `output` in `__init__`, which the drives can't be blamed for."""
    law_class: Callable[..., object] = setup.controller.law
    settings = copy.deepcopy(dict(setup.controller.settings))
    try:
        with importing_for(setup.controller.law), without_output():
            law = law_class(copy.deepcopy(setup.context()), **settings)
    except (Exception, SystemExit):  # A run reports that, once the drives suit the law.
        return
    check_output_of_instance(law)


def _check_rate(joint: Joint, drive: Cascade | OwnDrive, loop_rate: float) -> None:
    suitable = slower_loop_rate(drive, loop_rate)
    if suitable is None:
        return
    rate = sample_rate(drive, loop_rate)
    raise InputError(
        f"the drive of '{joint.name}' runs at {rate:g} Hz, which is not a whole multiple of the "
        f"loop's {loop_rate:g} Hz",
        f"Give a loop.rate of {suitable:.8g} Hz, or change the drive's rate.",
        key="loop.rate",
    )


def _check_cascade(joint: Joint, cascade: Cascade, setup: Setup) -> None:
    if setup.output == "position" and cascade.position_gain is None:
        raise _place_of(joint, "drive").error(
            f"the cascade of '{joint.name}' has no position_gain, and the law commands position",
            "Add one to its drive, such as `position_gain: 30`.",
        )
    rate = sample_rate(cascade, setup.loop.rate)
    if cascade.notch is not None and np.max(cascade.notch.frequency) >= math.pi * rate:
        hertz = np.max(cascade.notch.frequency) / math.tau
        raise _place_of(joint, "drive").error(
            f"the notch of '{joint.name}' is at {hertz:g} Hz, and its drive samples at {rate:g} Hz",
            f"Keep the notch below {rate / 2:g} Hz, or give the drive a higher `rate`.",
        )


def _check_flexible_gears(setup: Setup) -> None:
    """A spring needs an inertia at each of its ends."""
    arm = setup.true_arm()
    joints = setup.true_joints()
    for joint, armature in zip(joints, arm.armature, strict=True):
        if is_flexible(joint) and not armature > 0:
            raise _place_of(joint, "gear").error(
                f"the gear of '{joint.name}' has stiffness or backlash, and its motor no inertia",
                "Give the joint a rotor_inertia and a gear_ratio, or an armature.",
            )
        if setup.plant.flexibility is not None and joint.gear and joint.gear.stiffness is not None:
            raise InputError(
                f"would be a second spring in '{joint.name}', whose gear has a stiffness",
                "Remove plant.flexibility, and give each flexible gear its own stiffness.",
                key="plant.flexibility",
            )
    pose = description_of(arm).sample_poses(2)[-1]
    flexible = np.array([is_flexible(joint) for joint in joints])
    of_links = setup.described_arm().without_armature().mass_matrix(pose)
    values, vectors = np.linalg.eigh(of_links + np.diag(np.where(flexible, 0.0, arm.armature)))
    if values[0] <= _SINGULAR * values[-1]:
        joint = joints[int(np.argmax(abs(vectors[:, 0])))]
        raise _place_of(joint, "gear").error(
            f"the gear of '{joint.name}' has stiffness or backlash, and its link no inertia",
            "Give the link a mass and an inertia about the joint's axis.",
        )


def _place_of(joint: Joint, part: str) -> Place:
    """Return a joint's place in its arm file, with the key by which a study may have changed it."""
    return replace(joint.place, key=f"joints.{joint.name}.{part}")
