"""Refusing a motor, a gear and a drive that can't be, once all of a joint's keys are read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from armwright.description.drivetrain import Cascade, Motor, Servo, Stepper
from armwright.description.model import Joint
from armwright.description.motor_keys import DC_KEYS
from armwright.description.part_keys import is_given
from armwright.description.torque_limits import current_limited_torque
from armwright.parsing.entry import Entry

_DC_EXAMPLES = {"torque_constant": "25 mNm/A", "resistance": "1.2 ohm", "voltage": "24 V"}
_FREE_JOINT_KEYS = ("motor", "gear", "drive", "stribeck", "load_friction")


class WrittenKeys:
    """The keys that have just changed a joint: its own, and then those of its actuator."""

    def __init__(self, *layers: Mapping[str, Entry]) -> None:
        self._layers: Sequence[Mapping[str, Entry]] = layers

    def own(self, dotted_key: str) -> Entry:
        """Return the joint's own entry at a key such as "drive.gain". It may be empty."""
        return _entry_at(self._layers[0], dotted_key)

    def first(self, *dotted_keys: str) -> Entry:
        """Return the first of these keys that is written, as the place for an error."""
        entries = [_entry_at(layer, key) for layer in self._layers for key in dotted_keys]
        return next(filter(is_given, entries), entries[0])


def _entry_at(keys: Mapping[str, Entry], dotted_key: str) -> Entry:
    first, *rest = dotted_key.split(".")
    entry = keys[first]
    for key in rest:
        entry = entry.child(key)
    return entry


def check_drivetrain(joint: Joint, written: WrittenKeys) -> None:
    """Raise an `InputError`, at the key most to blame, if the joint's parts contradict."""
    _check_follower(joint, written)
    if joint.gear_ratio == 0 and has_gearing(joint):
        raise written.first("gear_ratio", "motor", "gear", "drive").error(
            "the gear_ratio is zero, so the motor would not move the joint",
            "Give the motor's turns for one of the joint as `gear_ratio`, or 1 for a direct drive.",
        )
    if joint.motor is not None:
        _check_dc_motor(joint.motor, written)
        _check_rated_torque(joint, joint.motor, written)
    _check_gear(joint, written)
    drive = joint.drive or joint.position_actuator
    is_dc = joint.motor is not None and joint.motor.is_dc
    if isinstance(drive, Servo):
        _check_servo(drive, written, is_dc=is_dc)
    if isinstance(drive, Cascade):
        _check_notch(drive, written)
    if isinstance(drive, Stepper) and is_dc:
        raise written.first("drive.type", "motor").error(
            "a stepper drive can't turn a DC motor",
            "Give the motor a `speed_torque` curve in place of its DC constants, or write "
            "`motor: null`.",
        )


def has_gearing(joint: Joint) -> bool:
    """Return whether a joint has a part that its gear ratio acts on, besides a rotor's inertia."""
    return joint.motor is not None or joint.gear is not None or isinstance(joint.drive, Stepper)


def _check_follower(joint: Joint, written: WrittenKeys) -> None:
    parts = [key for key in _FREE_JOINT_KEYS if getattr(joint, key)]
    if joint.follows is None or not (parts or written.own("actuator")):
        return
    leader = joint.follows.joint
    entry = written.first("actuator", *parts, "follows")
    if entry is written.own("follows"):
        raise entry.error(
            f"'{joint.name}' has its own {' and '.join(parts)}, so it can't follow '{leader}'",
            f"Add {', '.join(f'`{key}: null`' for key in parts)} to this joint.",
        )
    raise entry.error(
        f"'{joint.name}' follows '{leader}', which drives both", f"Move this key to '{leader}'."
    )


def _check_dc_motor(motor: Motor, written: WrittenKeys) -> None:
    given = [key for key in DC_KEYS if getattr(motor, key) is not None]
    missing = [key for key in _DC_EXAMPLES if key not in given]
    if given and missing:
        examples = ", ".join(f"{key}: {_DC_EXAMPLES[key]}" for key in missing)
        raise written.first("motor").error(
            f"a DC motor with {' and '.join(given)} also needs {' and '.join(missing)}",
            f"Add the values from its data sheet, such as `{examples}`.",
        )


def _check_rated_torque(joint: Joint, motor: Motor, written: WrittenKeys) -> None:
    if motor.rated_torque is None:
        return
    peaks = {}
    if motor.speed_torque is not None:
        peaks["peak torque on the curve"] = max(torque for _, torque in motor.speed_torque)
    if motor.torque_constant and motor.voltage and motor.resistance:
        peaks["stall torque"] = motor.torque_constant * motor.voltage / motor.resistance
        peaks["torque at max_current"] = current_limited_torque(motor)
    if isinstance(joint.drive, Stepper):
        peaks["holding torque"] = joint.drive.holding_torque
    for what, peak in peaks.items():
        if peak < motor.rated_torque and not math.isclose(peak, motor.rated_torque):
            raise written.first("motor.rated_torque", "motor", "drive").error(
                f"the motor's {what}, {peak:.4g} N m, is below its rated torque of "
                f"{motor.rated_torque:.4g} N m",
                "Check both against the data sheet. They are at the motor's own shaft, and "
                "`rated_torque` is at most the other.",
            )


def _check_gear(joint: Joint, written: WrittenKeys) -> None:
    gear = joint.gear
    damping_ratio = written.own("gear.damping_ratio")
    if gear is None or not damping_ratio:
        return
    if gear.stiffness is None and not gear.backlash and not written.own("gear.backlash"):
        raise damping_ratio.error(
            "has no spring to damp, since the gear is rigid",
            "Give the gear a `stiffness` or a `backlash`, or remove this key.",
        )


def _check_servo(servo: Servo, written: WrittenKeys, *, is_dc: bool) -> None:
    if servo.stiffness is None and servo.gain is None:
        raise written.first("drive").error(
            "a servo needs a stiffness or, on a DC motor, a gain",
            "Add one, such as `stiffness: 20`.",
        )
    if is_dc:
        return
    dc_motor = "Give the joint a `motor` with torque_constant, resistance and voltage"
    if servo.gain is not None:
        raise written.first("drive.gain", "motor").error(
            "the servo's gain is a duty cycle for each unit of error, and needs a DC motor",
            f"{dc_motor}, or give the drive a `stiffness` in place of `gain`.",
        )
    if max_duty := written.own("drive.max_duty"):
        raise max_duty.error("needs a DC motor", f"{dc_motor}, or remove this key.")


def _check_notch(cascade: Cascade, written: WrittenKeys) -> None:
    if cascade.notch is None or cascade.rate is None:
        return
    hertz = cascade.notch.frequency / math.tau
    if 2 * hertz >= cascade.rate or math.isclose(2 * hertz, cascade.rate):
        raise written.first("drive.notch.frequency", "drive.rate").error(
            f"the notch at {hertz:g} Hz is not below half of the drive's rate of "
            f"{cascade.rate:g} Hz",
            f"Lower the notch's frequency, or raise `rate` above {2 * hertz:g} Hz.",
        )
