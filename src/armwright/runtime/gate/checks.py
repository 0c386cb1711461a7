"""One check of the gate, and how its numbers are shown."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

VERSION = 1
"""The version of the format in which the gate's results are written."""

# For each unit, the factor and the suffix that a value is shown with.
_DISPLAY_UNITS = {
    "m": (1000, " mm"),
    "rad": (180 / math.pi, " deg"),
    "s": (1000, " ms"),
    "share": (100, " %"),
    "": (1, ""),
}


class Finding(NamedTuple):
    """One check on one driver.

    Attributes:
        value: What was measured, in the check's unit.
        passed: Whether the value is within the limit, and the arm otherwise did as it should.
        detail: What was seen, in words.
    """

    value: float
    passed: bool
    detail: str


@dataclass(frozen=True)
class GateCheck:
    """One check of the readiness gate, as `GateResult.checks` holds it.

    Attributes:
        name: The check's name, such as "estop_time".
        value: What was measured on the worse of the drivers, in `unit`.
        limit: The limit on the value, in `unit`.
        passed: Whether the check passed on both drivers.
        unit: "m", "rad", "s", "share", or empty for a count.
        relation: The comparison of the value with the limit: "<=" or ">".
        detail: What was seen on the worse of the drivers, in words.
        drivers: The `value`, `passed` and `detail` on each driver, by its name.

    Example:
        >>> from armwright.runtime import run_gate
        >>> check = run_gate().checks["estop_time"]
        >>> check.relation, check.limit, check.unit, check.passed
        ('<=', 0.5, 's', True)
        >>> list(check.drivers)
        ['sim', 'mujoco']
    """

    name: str
    value: float
    limit: float
    passed: bool
    unit: str
    relation: str
    detail: str
    drivers: dict[str, Finding]


def format_value(check: GateCheck, value: float) -> str:
    """Return a value of a check to four digits and four decimals at most, such as "275 ms"."""
    if not math.isfinite(value):
        return "none"
    scale, suffix = _DISPLAY_UNITS[check.unit]
    rounded = float(f"{round(scale * value, 4):.4g}")
    return f"{rounded:g}{suffix}"  # Formatting it again writes 12340, and not 1.234e+04.


def format_bound(check: GateCheck) -> str:
    """Return a check's relation and limit, such as "<= 500 ms"."""
    return f"{check.relation} {format_value(check, check.limit)}"
