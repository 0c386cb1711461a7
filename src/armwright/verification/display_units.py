"""The units in which quantities are shown, in the terminal, in JUnit and in the report."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from armwright.mechanics import Arm
from armwright.simulation.metrics.definition import MetricDefinition


class DisplayUnit(NamedTuple):
    """A unit's symbol, and how many of it make the SI unit."""

    symbol: str
    scale: float = 1.0


Quantity = str | DisplayUnit
"""A kind of quantity such as "torque", or the unit itself for a user's own metric."""

_ON_A_REVOLUTE_JOINT = {
    "position": DisplayUnit("mrad", 1e3),
    "angle": DisplayUnit("rad"),
    "velocity": DisplayUnit("rad/s"),
    "acceleration": DisplayUnit("rad/s²"),
    "torque": DisplayUnit("N m"),
    "inertia": DisplayUnit("kg m²"),
    "damping": DisplayUnit("N m s/rad"),
    "stiffness": DisplayUnit("N m/rad"),
    "integral": DisplayUnit("N m/(rad s)"),
}
_ON_A_PRISMATIC_JOINT = {
    "position": DisplayUnit("mm", 1e3),
    "angle": DisplayUnit("m"),
    "velocity": DisplayUnit("m/s"),
    "acceleration": DisplayUnit("m/s²"),
    "torque": DisplayUnit("N"),
    "inertia": DisplayUnit("kg"),
    "damping": DisplayUnit("N s/m"),
    "stiffness": DisplayUnit("N/m"),
    "integral": DisplayUnit("N/(m s)"),
}
_ON_ANY_JOINT = {
    "length": DisplayUnit("mm", 1e3),
    "tool_angle": DisplayUnit("mrad", 1e3),
    "tool_speed": DisplayUnit("m/s"),
    "force": DisplayUnit("N"),
    "count": DisplayUnit(""),
    "phase": DisplayUnit("deg", 180 / math.pi),
    "decibels": DisplayUnit("dB"),
    "number": DisplayUnit(""),
    "frequency": DisplayUnit("rad/s"),
    "time": DisplayUnit("s"),
    "share": DisplayUnit("%", 100.0),
}

RPM = DisplayUnit("rpm", 60 / math.tau)
SHAFT_TORQUE = DisplayUnit("N m")
"""A motor turns, even if its joint slides."""


def quantity_of(metric: MetricDefinition) -> Quantity:
    """Return what decides the unit in which a metric is shown."""
    return DisplayUnit(metric.unit) if metric.quantity == "other" else metric.quantity


def unit_of(quantity: Quantity, arm: Arm, j: int) -> DisplayUnit:
    """Return the unit in which to show a quantity of joint `j`."""
    if isinstance(quantity, DisplayUnit):
        return quantity
    if quantity in _ON_ANY_JOINT:
        return _ON_ANY_JOINT[quantity]
    if arm.joint_types[j] == "prismatic":
        return _ON_A_PRISMATIC_JOINT[quantity]
    return _ON_A_REVOLUTE_JOINT[quantity]


def format_quantity(value: float, quantity: Quantity, arm: Arm, j: int, digits: int = 3) -> str:
    """Return an SI value of joint `j` as text, with its unit and this many significant digits."""
    if not math.isfinite(value):
        return "unbounded" if value > 0 and quantity in ("decibels", "frequency") else "none"
    unit = unit_of(quantity, arm, j)
    number = round_significant(value * unit.scale, digits) + 0.0  # Adding zero turns -0 into 0.
    # A width of six digits or more keeps 1230 from being written as 1.23e+03.
    return f"{number:.{max(digits, 6)}g} {unit.symbol}".strip()


def round_significant(value: float, digits: int) -> float:
    """Return the nearest number with this many significant decimal digits."""
    return float(f"{value:.{digits}g}")


def rounded(value: float, direction: Callable[[float], int], digits: int = 4) -> float:
    """Round to so many significant digits, with `math.floor` or `math.ceil`."""
    if not 0 < value < math.inf:
        return value
    last_digit = 10.0 ** (math.floor(math.log10(value)) - digits + 1)
    return direction(round(value / last_digit, 9)) * last_digit
