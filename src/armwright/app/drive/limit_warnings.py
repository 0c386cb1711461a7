"""How close the arm is to its limits, in the units that the Drive page shows."""

from __future__ import annotations

import math

from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime import Config, Status
from armwright.runtime.supervisor.next_velocity import ACCELERATION_LIMIT
from armwright.runtime.surroundings import unguarded_text
from armwright.type_aliases import Array

_NEAR_FRACTION = 0.1  # A fraction of a joint's range.
_NEAR_TIME = 1.5  # Seconds, at the joint's present speed.
_NEAR_CLEARANCE = 3.0  # A multiple of the clearance limit.
_FAR_OBSTACLE = 1.0  # In m. No distance is given beyond this.


def joint_text(config: Config, j: int, value: float, digits: int = 1) -> str:
    """Return a joint's position or travel, in degrees or millimetres."""
    if config.arm.joint_types[j] == "revolute":
        return f"{math.degrees(value):z.{digits}f}°"
    return f"{1000 * value:z.{digits}f} mm"


def near_end(config: Config, j: int, q: float, qd: float) -> int | None:
    """Return the end of its soft range that a joint is near or will soon reach.

    The lower end is 0, the upper end is 1, and None is neither.

    A gripper is meant to reach its ends, so it is never near one.
    """
    low, high = config.limits.range[j].tolist()
    if config.arm.joint_names[j] == config.gripper:
        return None
    span = high - low
    if not math.isfinite(span):
        span = math.tau if config.arm.joint_types[j] == "revolute" else 1.0
    if q - low < max(_NEAR_FRACTION * span, -qd * _NEAR_TIME):
        return 0
    if high - q < max(_NEAR_FRACTION * span, qd * _NEAR_TIME):
        return 1
    return None


def range_warnings(config: Config, q: Array, qd: Array) -> list[str]:
    """Return a sentence for each joint that is near an end of its range."""
    warnings = []
    for j, name in enumerate(config.arm.joint_names):
        end = near_end(config, j, q[j], qd[j])
        if end is None:
            continue
        limit = config.limits.range[j, end]
        margin = limit - q[j] if end == 1 else q[j] - limit
        distance = joint_text(config, j, abs(margin))
        if distance == joint_text(config, j, 0):  # It rounds to zero.
            where = "at"
        elif margin > 0:
            where = f"{distance} from"
        else:
            where = f"{distance} past"
        warnings.append(f"{name} is {where} its limit of {joint_text(config, j, limit)}.")
    return warnings


def warnings_in_order(
    config: Config, status: Status, near_collision: str, *, is_slow: bool
) -> list[str]:
    """Return all warnings, most urgent first, since a small screen may cut off the last."""
    warnings = [near_collision] if near_collision else []
    limits = [limit for limit in status.limits if not limit.startswith(ACCELERATION_LIMIT)]
    if limits:
        warnings.append(f"Limited by {', '.join(limits)}.")
    if is_slow:
        warnings.append("This computer is too slow.")
    return warnings + range_warnings(config, status.q, status.qd)


def clearance_texts(config: Config, q: Array) -> tuple[str, str]:
    """Return a text of the least distance between links, and a warning if they are near."""
    limit = config.limits.clearance
    if limit is None:
        return "Self-collision is not checked.", ""
    clearance = config.arm.clearance(q)
    if not clearance.links:
        return "No two links can touch.", ""
    distance = f"{1000 * clearance.distance:z.0f} mm"
    reading = f"Clearance between links {distance}, limit {1000 * limit:g} mm"
    if clearance.distance >= _NEAR_CLEARANCE * limit:
        return reading, ""
    first, second = clearance.links
    return reading, f"{first} is {distance} from {second}."


def obstacle_texts(config: Config, sweep: ObstacleSweep | None, q: Array) -> tuple[str, str]:
    """Return a text of the least distance to an obstacle, and a warning if one is near."""
    if sweep is None:
        return "", ""
    limit = config.limits.obstacle_clearance
    distances = sweep.distances(q, exact_within=_FAR_OBSTACLE)
    least = float(distances.min())
    distance = f"{1000 * least:z.0f} mm" if least < _FAR_OBSTACLE else f"over {_FAR_OBSTACLE:g} m"
    reading = f"Clearance to obstacles {distance}, limit {1000 * limit:g} mm"
    if unguarded := unguarded_text(config.arm):
        reading += f"; {unguarded}"
    if least >= min(_NEAR_CLEARANCE * limit, _FAR_OBSTACLE):
        return reading, ""
    link, obstacle = sweep.least_of(distances)
    if least < 0:
        return reading, f"{link} is {-1000 * least:.0f} mm inside {obstacle}."
    return reading, f"{link} is {distance} from {obstacle}."
