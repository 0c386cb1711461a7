"""What each of the gate's checks measures, and the limit that judges it."""

from __future__ import annotations

from typing import NamedTuple

from armwright.bounds import Bound, Relation
from armwright.description.drivetrain import Stepper
from armwright.runtime.config import Config
from armwright.runtime.drivers.drivetrains import free_joints, has_drivetrain
from armwright.runtime.gate.settings import USUAL_SHARES
from armwright.runtime.surroundings import obstacles_of

RANGE_TOLERANCE = (0.002, 0.0005)
"""How far a joint may pass its soft range, in rad and m."""
STILL = 0.001
"""How far a joint may move, in rad or m, while the arm should be stationary."""


class Criterion(NamedTuple):
    """A check's limit, with its unit and with what it measures, in words for the report."""

    relation: Relation
    limit: float
    unit: str
    meaning: str

    def is_met(self, value: float) -> bool:
        return Bound(self.relation, self.limit).is_met(value)


def round_time(seconds: float) -> float:
    """Round a whole number of ticks to a nanosecond, so that equal numbers compare as equal."""
    return round(seconds, 9)


def criteria_of(config: Config) -> dict[str, Criterion]:
    """Return each check's criterion by its name, in the order in which they are reported."""
    given = USUAL_SHARES | config.gate.limits
    criteria = {
        "poses": Criterion(
            "<=", 0, "", "Moves of the script that were refused, blocked or never came to rest"
        ),
        "self_collision": Criterion(">", 0.0, "m", "The least distance between two links"),
        "position_error": Criterion(
            "<=", given["position_error"], "m", "The tool's distance from each goal, at rest"
        ),
        "orientation_error": Criterion(
            "<=", given["orientation_error"], "rad", "The tool's angle from each goal, at rest"
        ),
        "joint_range": Criterion(
            "<=",
            given["joint_range"],
            "share",
            "Travel past a soft range, as a share of the 2 mrad or 0.5 mm allowed",
        ),
        "velocity": Criterion(
            "<=", given["velocity"], "share", "The largest share of a velocity limit"
        ),
        "acceleration": Criterion(
            "<=",
            given["acceleration"],
            "share",
            "The largest share of an acceleration limit, over one tick",
        ),
        "estop_time": Criterion(
            "<=", config.safety.stop_time, "s", "From an E-stop at full speed to rest"
        ),
        "estop_latch": Criterion(
            "<=", STILL, "rad", "How far a joint moves while it should be held"
        ),
        "watchdog": Criterion(
            "<=",
            round_time(given["watchdog"] + 2 * config.period),
            "s",
            "From the last command to braking",
        ),
        "disconnect": Criterion(
            "<=", round_time(config.period), "s", "From the loss of the input to braking"
        ),
        "dropout_velocity": Criterion(
            "<=",
            given["dropout_velocity"],
            "share",
            "The largest share of a velocity limit, as the line drops and returns",
        ),
        "dropout_acceleration": Criterion(
            "<=",
            given["dropout_acceleration"],
            "share",
            "The largest share of an acceleration limit, in the same dropouts",
        ),
        "unreachable": Criterion(
            "<=", STILL, "rad", "How far a joint moves toward a pose out of reach"
        ),
        "out_of_limit": Criterion(
            "<=",
            given["out_of_limit"],
            "share",
            "The speed back into range, as a share of the recovery speed",
        ),
        "latency": Criterion("<=", given["latency"], "s", "From a command to motion"),
        "unpowered": Criterion("<=", 0, "", "Joints that fall without power, and are not accepted"),
    }
    if obstacles_of(config.arm):
        meaning = "The least distance from a moving link to an obstacle, when driven at each"
        criteria["obstacle_clearance"] = Criterion(">", 0.0, "m", meaning)
        meaning = (
            "In those runs, the largest share of what the checks of range, velocity and "
            "acceleration allow"
        )
        criteria["obstacle_braking"] = Criterion("<=", 1.0, "share", meaning)
    if has_drivetrain(config.arm):
        meaning = "Runs in which a joint fell so far behind its setpoint that the arm stopped"
        criteria["following_error"] = Criterion("<=", 0, "", meaning)
        meaning = "The largest share of its torque limit that a drive asks for, to hold still"
        # It is just under all of the limit, since a drive may clip its own demand there.
        criteria["holding_demand"] = Criterion("<=", 0.99, "share", meaning)
    if any(isinstance(joint.drive, Stepper) for joint in free_joints(config.arm)):
        criteria["lost_steps"] = Criterion("<=", 0, "", "Runs in which a stepper lost steps")
    return criteria
