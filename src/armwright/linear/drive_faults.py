"""Which loop is to blame where one with drives is unstable, and what the user can change."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Cascade, Drive, Servo, Stepper
from armwright.linear.drive_response import law_has_feedback
from armwright.simulation.drives.assembly import drive_in_use
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.simulation.setup import Setup


class Blame(NamedTuple):
    """The words for an unstable loop and for what may mend it, and its joint if it has one."""

    subject: str
    advice: str
    joint: str | None


def blame_for_instability(setup: Setup, loop: FrozenLoop, threshold: float) -> Blame:
    """Return the blame for an unstable loop whose law commands position or velocity."""
    from scipy.linalg import eig

    assert loop.drivetrain is not None and loop.disturbance is not None
    poles, left_vectors, right_vectors = eig(loop.plant.A, left=True)
    worst = int(abs(poles).argmax())
    oscillates = poles[worst].imag != 0 or poles[worst].real < 0
    # Under velocity commands it is for the law, and not the drive, to keep the arm from toppling.
    drives_fail = abs(poles[worst]) > threshold and (oscillates or setup.output == "position")
    if law_has_feedback(loop) and not drives_fail:
        advice = "change the law's gains, or lower loop.delay"
        return Blame("law's own loop around the drives", advice, None)

    # The mode belongs to the joint that it moves most, and that moves it most.
    n = len(loop.drivetrain.drives)
    of_motors = loop.drivetrain.arm.C[3 * n : 4 * n]
    motion = of_motors @ right_vectors[: of_motors.shape[1], worst]
    shares = abs(motion * (left_vectors[:, worst].conj() @ loop.disturbance))
    joint = setup.true_joints()[int(np.argmax(shares))]
    drive = drive_in_use(joint, setup.output)
    advice = _against_oscillation(drive) if oscillates else _against_toppling(drive)
    kind = drive.type if isinstance(drive, Servo | Cascade | Stepper) else "drive"
    return Blame(f"loop of the {kind} of '{joint.name}'", advice, joint.name)


def _against_oscillation(drive: Drive) -> str:
    if isinstance(drive, Cascade):
        return (
            "lower its velocity_gain or put a notch at the gear's resonance if it rings fast, and "
            "lower its position_gain or lengthen its integral_time if it swings slowly"
        )
    if isinstance(drive, Servo):
        return f"lower its {_stiffness_key(drive)}, or raise its damping"
    if isinstance(drive, Stepper):
        return "give the joint its viscous damping, or raise the motor's current_bandwidth"
    return "change its settings, or raise its rate"


def _against_toppling(drive: Drive) -> str:
    if isinstance(drive, Cascade):
        return "it is too soft for the load, so raise its gains"
    if isinstance(drive, Servo):
        return f"it is too soft for the load, so raise its {_stiffness_key(drive)}"
    if isinstance(drive, Stepper):
        return "it is too weak for the load, so raise its holding_torque or the gear_ratio"
    return "it does not pull the joint back, so check the signs and the sizes of its gains"


def _stiffness_key(servo: Servo) -> str:
    return "gain" if servo.stiffness is None else "stiffness"
