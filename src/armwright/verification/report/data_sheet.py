"""Each true joint's motor, gear and drive in words, with the units of a data sheet."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from armwright.description.actuator_file import bundled_actuators, read_actuator
from armwright.description.drivetrain import Cascade, Drive, Gear, Notch, OwnDrive, Servo, Stepper
from armwright.description.model import Joint
from armwright.errors import Place
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.simulation.drives.assembly import sample_rate
from armwright.simulation.setup import Setup
from armwright.type_aliases import Scalar
from armwright.verification import drivetrains
from armwright.verification.display_units import (
    RPM,
    SHAFT_TORQUE,
    DisplayUnit,
    Quantity,
    format_quantity,
)
from armwright.verification.report.tables import Table

_Format = Callable[[Scalar, Quantity], str]
"""Writes a value of one joint, given in SI, with its unit."""

_HERTZ = DisplayUnit("Hz", 1 / math.tau)
_MILLISECONDS = DisplayUnit("ms", 1e3)
_MOST_POINTS = 6  # A longer speed-torque curve is only counted here, since the plot draws it.


def data_sheet(setup: Setup) -> Table:
    """Return a row for each joint. A cell has a line for each value."""
    rows = []
    pairs = zip(setup.true_joints(), drivetrains.drives_of(setup), strict=True)
    for j, (joint, drive) in enumerate(pairs):
        text = _format_for(setup, j)
        motor = "\n".join(_motor_lines(joint, text)) or "none given"
        gear = "\n".join(_gear_lines(joint, text))
        rows.append([joint.name, motor, gear, "\n".join(_drive_lines(drive, joint, setup, text))])
    return Table(["Joint", "Motor", "Gear", "Drive"], rows)


def bundled_name(joint: Joint) -> str | None:
    """Return the bundled actuator whose fitted torque constant a joint's motor has, if any."""
    if joint.motor is None or joint.motor.torque_constant is None:
        return None
    return _bundled_by_torque_constant().get(float(joint.motor.torque_constant))


def _format_for(setup: Setup, j: int) -> _Format:
    return lambda value, unit: format_quantity(float(value), unit, setup.arm, j, digits=4)


@functools.cache
def _bundled_by_torque_constant() -> dict[float, str]:
    names = {}
    for name in bundled_actuators():
        document, _ = read_actuator(Entry(name, Place()), Path())
        constant = document.child("motor").child("torque_constant")
        names[constant.quantity(units.TORQUE_CONSTANT)] = name
    return names


def _motor_lines(joint: Joint, text: _Format) -> Iterator[str]:
    motor = joint.motor
    if name := bundled_name(joint):
        yield f"{name}, at its output shaft"
    if isinstance(joint.drive, Stepper):
        yield f"holding torque {text(joint.drive.holding_torque, SHAFT_TORQUE)}"
    if motor is None:
        return
    points = motor.speed_torque or ()
    if len(points) > _MOST_POINTS:
        yield f"a speed-torque curve of {len(points)} points"
    else:
        for speed, torque in points:
            yield f"peak {text(torque, SHAFT_TORQUE)} at {text(speed, RPM)}"
    numbers = {
        "torque constant": (motor.torque_constant, DisplayUnit("N m/A")),
        "resistance": (motor.resistance, DisplayUnit("Ω")),
        "voltage": (motor.voltage, DisplayUnit("V")),
        "max current": (motor.max_current, DisplayUnit("A")),
        "rated torque": (motor.rated_torque, SHAFT_TORQUE),
        "current bandwidth": (motor.current_bandwidth, _HERTZ),
    }
    yield from (f"{key} {text(value, unit)}" for key, (value, unit) in numbers.items() if value)


def _gear_lines(joint: Joint, text: _Format) -> Iterator[str]:
    gear = joint.gear or Gear()
    yield f"ratio {text(joint.gear_ratio, DisplayUnit('rad/m' if _slides(joint) else ''))}"
    if gear.efficiency != 1:
        yield f"efficiency {text(gear.efficiency, 'share')}"
    if gear.back_efficiency:
        yield f"back efficiency {text(gear.back_efficiency, 'share')}"
    if drivetrains.back_efficiency(joint) == 0:
        yield "self-locking"
    if joint.load_friction:
        yield f"load friction {text(joint.load_friction, 'share')}"
    if gear.stiffness is not None:
        yield f"stiffness {text(gear.stiffness, 'stiffness')}"
    if gear.damping_ratio is not None:
        yield f"damping ratio {text(gear.damping_ratio, 'number')}"
    if gear.backlash:
        yield f"backlash {text(gear.backlash, 'position')}"
    if gear.stiffness is not None or gear.backlash:
        yield f"encoder on the {gear.encoder_side}"


def _drive_lines(drive: Drive, joint: Joint, setup: Setup, text: _Format) -> Iterator[str]:
    if isinstance(drive, OwnDrive):
        yield f"{drive.file.name}:{drive.class_name} at {sample_rate(drive, setup.loop.rate):g} Hz"
        yield from (f"{key} {value}" for key, value in drive.settings.items())
    elif isinstance(drive, Cascade):
        yield f"cascade at {sample_rate(drive, setup.loop.rate):g} Hz"
        yield from _cascade_lines(drive, text, takes_position=setup.output == "position")
    elif isinstance(drive, Servo):
        yield "servo" if joint.drive else "servo, from the MJCF file"
        yield from _servo_lines(drive, joint, text)
    elif isinstance(drive, Stepper):
        yield f"stepper, {drive.steps:g} steps a turn"
        yield f"{drive.microsteps:g} microsteps" if drive.microsteps else "not rounded to steps"
    else:
        yield "torque"


def _cascade_lines(cascade: Cascade, text: _Format, *, takes_position: bool) -> Iterator[str]:
    if takes_position and cascade.position_gain is not None:
        yield f"position gain {text(cascade.position_gain, DisplayUnit('1/s'))}"
    yield f"velocity gain {text(cascade.velocity_gain, 'damping')}"
    if cascade.integral_time is not None:
        yield f"integral time {text(cascade.integral_time, _MILLISECONDS)}"
    if takes_position:
        yield f"feedforward {text(cascade.feedforward, 'share')}"
    if cascade.notch is not None:
        yield _notch_line(cascade.notch, text)


def _notch_line(notch: Notch, text: _Format) -> str:
    width = notch.relative_width * notch.frequency if notch.width is None else notch.width
    return (
        f"notch at {text(notch.frequency, _HERTZ)}, {text(width, _HERTZ)} wide, "
        f"depth {text(notch.depth, 'number')}"
    )


def _servo_lines(servo: Servo, joint: Joint, text: _Format) -> Iterator[str]:
    numbers: dict[str, tuple[Scalar | None, Quantity]] = {
        "stiffness": (servo.stiffness, "stiffness"),
        "gain": (servo.gain, DisplayUnit("duty/m" if _slides(joint) else "duty/rad")),
        "damping": (servo.damping, "damping"),
        "max duty": (None if servo.max_duty == 1 else servo.max_duty, "share"),
        "dead band": (servo.dead_band, "position"),
        "one count": (servo.encoder, "position"),
    }
    yield from (f"{key} {text(value, unit)}" for key, (value, unit) in numbers.items() if value)
    if servo.range is not None:
        lower, upper = servo.range
        yield f"targets from {text(lower, 'angle')} to {text(upper, 'angle')}"


def _slides(joint: Joint) -> bool:
    return joint.type == "prismatic"
