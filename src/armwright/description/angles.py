"""Reading a joint's angles and ranges, where a large bare number is likely to be in degrees."""

from __future__ import annotations

import math

from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry

_ROUNDED_UP = 1.001  # This lets 6.284 count as one turn.


def read_angle(entry: Entry, turns: float = 1.0) -> float:
    """Read an angle. A bare number of more than `turns` turns is refused, as likely degrees."""
    value = entry.quantity(units.ANGLE)
    if entry.unit == "" and abs(value) > _ROUNDED_UP * turns * math.tau:
        raise entry.error(
            f"{quoted(entry.text())} has no unit, so it would be radians",
            f"Write '{value:g} deg', or '{value:g} rad' if that is what you mean.",
        )
    return value


def read_range(entry: Entry, joint_type: str) -> tuple[float, float]:
    """Read the lower and the upper end of a range of positions."""
    lower, upper = entry.vector(units.JOINT_KINDS[joint_type]["position"], 2)
    if joint_type == "revolute":
        lower, upper = (read_angle(end, turns=2) for end in entry.items())
    if lower >= upper:
        raise entry.error(f"{entry} does not rise", "Give the lower end first, then the upper.")
    return lower, upper
