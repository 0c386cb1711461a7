"""A joint's `motor` and `gear` in an arm file."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from armwright.description.drivetrain import Gear, Motor, numbers_of
from armwright.description.model import Joint
from armwright.description.part_keys import amended_part, part_fields
from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry

DC_KEYS = ("torque_constant", "resistance", "voltage", "max_current")
MAX_CURVE_POINTS = 64

_SHAFT_SPEED = units.JOINT_KINDS["revolute"]["velocity"]
_LIKELY_RPM = 1000.0  # Few motors reach this in rad/s, and a curve that does would never bind.
_CURVE_EXAMPLE = "[[0, 1.9 Nm], [3000 rpm, 1.9 Nm], [5000 rpm, 0.6 Nm]]"


def read_motor(entry: Entry, inherited: Motor | None) -> Motor | None:
    """Return the amended motor. A curve replaces inherited DC keys, and they replace a curve."""
    if not entry:
        return None if entry.is_null else inherited
    keys = part_fields(entry, ("speed_torque", *numbers_of(Motor)))
    curve = keys["speed_torque"]
    dc_keys = [key for key in DC_KEYS if keys[key]]
    if curve and dc_keys:
        raise keys[dc_keys[0]].error(
            "is given together with speed_torque, and a motor has a curve or DC constants",
            f"Remove speed_torque, or remove {', '.join(dc_keys)}.",
        )
    already_read: dict[str, object] = {}
    if curve:
        already_read = {"speed_torque": _read_curve(curve), **dict.fromkeys(DC_KEYS)}
    elif dc_keys:
        already_read = {"speed_torque": None}
    motor = amended_part(Motor, inherited, keys, "revolute", already_read)
    return None if motor == Motor() else motor


def read_gear(entry: Entry, inherited: Gear | None, joint_type: str) -> Gear | None:
    """Return the amended gear."""
    if not entry:
        return None if entry.is_null else inherited
    keys = part_fields(entry, (*numbers_of(Gear), "encoder_side"))
    side = keys["encoder_side"]
    already_read = {"encoder_side": side.choice(("motor", "link"))} if side else {}
    return amended_part(Gear, inherited, keys, joint_type, already_read)


def speeds_likely_in_rpm(joints: Iterable[Joint]) -> Iterator[str]:
    """Yield a warning for each curve that ends at a high and round number of rad/s."""
    for joint in joints:
        if joint.motor is None or joint.motor.speed_torque is None:
            continue
        top_speed, _ = joint.motor.speed_torque[-1]
        if top_speed >= _LIKELY_RPM and top_speed % 10 == 0:
            yield (
                f"the motor of '{joint.name}' is taken to reach {top_speed:g} rad/s, which is "
                f"{top_speed * 60 / math.tau:,.0f} rpm; if its speed_torque is in rpm, write "
                f"'{top_speed:g} rpm'"
            )


def _read_curve(entry: Entry) -> tuple[tuple[float, float], ...]:
    """Read points of speed and peak torque at the motor's shaft."""
    items = entry.items()
    if not items:
        raise entry.error("has no points", f"Give speeds and torques, as in {_CURVE_EXAMPLE}.")
    if len(items) > MAX_CURVE_POINTS:
        raise entry.error(
            f"has {len(items)} points, over the limit of {MAX_CURVE_POINTS}",
            "Keep the corners of the curve; lines join them.",
        )
    points: list[tuple[float, float]] = []
    for item in items:
        if not isinstance(item.value, list) or len(item.value) != 2:
            raise item.error(
                f"{quoted(str(item))} is not a pair of a speed and a torque",
                f"Write the curve as in {_CURVE_EXAMPLE}.",
            )
        speed_entry, torque_entry = item.value
        speed = speed_entry.required("3000 rpm").non_negative(_SHAFT_SPEED)
        torque = torque_entry.required("1 Nm").non_negative(units.TORQUE)
        if points and speed <= points[-1][0]:
            raise speed_entry.error(
                f"{quoted(speed_entry.text())} is not faster than the point before it",
                "List the points by rising speed, each speed once. A bare speed is in rad/s.",
            )
        points.append((speed, torque))
    if not any(torque for _, torque in points):
        raise entry.error("has no torque at any speed", "Give the peak torque at each speed.")
    top_speed, _ = points[-1]
    if top_speed == 0:
        raise entry.error(
            "ends at rest, so the motor could not turn", "Add a point at the motor's top speed."
        )
    return tuple(points)
