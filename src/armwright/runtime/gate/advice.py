"""What the gate says of a loosened limit, and of how to mend an arm whose drives fail."""

from __future__ import annotations

import math

import numpy as np

from armwright.runtime.config import Config
from armwright.runtime.drivers.drivetrains import has_drivetrain
from armwright.runtime.gate.checks import Finding, GateCheck
from armwright.runtime.gate.settings import USUAL_SHARES

_SAG = "raise the drives' stiffness or gains, or lighten the load"
_RINGING = "if the drives ring, give them more damping; if they lag, raise their gains"
_RESTLESS = "if the drives ring or creep, give them more damping or stiffness"
_REMEDIES = {
    **dict.fromkeys(USUAL_SHARES, "a higher `safety.rate` or better damped drives may help"),
    **dict.fromkeys(("estop_latch", "watchdog", "disconnect", "unreachable"), _RESTLESS),
    "obstacle_braking": f"{_RINGING}; if the arm can bear it, raise that key under `gate`",
    "position_error": _SAG,
    "orientation_error": _SAG,
    "joint_range": f"widen `limits.margin`, or {_SAG}",
    "estop_time": f"lower `limits.velocity`; {_RINGING}",
    "following_error": f"lower `limits.velocity` and `limits.acceleration`, or {_SAG}",
    "holding_demand": (
        "the drive is unstable, or its motor is too weak; `armwright verify` with a "
        "`gain_margin` requirement tells which"
    ),
}
_DRIVE_FAULTS = ("following_error", "holding_demand", "lost_steps")
_SPARE = 1.05  # A limit that is suggested is this many times what was measured.


def explained(config: Config, check: str, finding: Finding) -> Finding:
    """Return a finding whose detail also has any remedy, and says if the limit was loosened."""
    detail = finding.detail
    if not finding.passed and check in _REMEDIES and has_drivetrain(config.arm):
        detail += f"; {_REMEDIES[check]}"
    if check in config.gate.loosened:
        detail += f"; `gate.{check}` loosens the usual limit of {100 * USUAL_SHARES[check]:g} %"
    return finding._replace(detail=detail)


def loosening_notices(config: Config) -> list[str]:
    """Return which limits the file loosens, and where the arm has none of its own behind them."""
    loosened = config.gate.loosened
    if not loosened:
        return []
    changes = [
        f"{name} from {100 * USUAL_SHARES[name]:g} to {100 * config.gate.limits[name]:g} %"
        for name in loosened
    ]
    notices = [f"this file loosens the gate's limits: {', '.join(changes)}"]
    arm = config.arm
    for key, own_limit, checks in (
        ("max_velocity", arm.max_velocity, {"velocity", "dropout_velocity", "out_of_limit"}),
        ("max_acceleration", arm.max_acceleration, {"acceleration", "dropout_acceleration"}),
    ):
        names = [f"'{arm.joint_names[joint]}'" for joint in np.flatnonzero(np.isinf(own_limit))]
        if names and checks.intersection(loosened):
            notices.append(
                f"the arm's file has no `{key}` for {', '.join(names)}, so nothing checks that "
                "the arm can bear the loosened limit. Give it there"
            )
    return notices


def overshoot_notices(config: Config, checks: dict[str, GateCheck]) -> list[str]:
    """Return how to reduce the drives' overshoot or accept it, unless they have a worse fault."""
    if not has_drivetrain(config.arm):
        return []
    if any(not checks[name].passed for name in _DRIVE_FAULTS if name in checks):
        return []
    shares = {name: max(x.value for x in checks[name].drivers.values()) for name in USUAL_SHARES}
    exceeded = [name for name in shares if not checks[name].passed]
    exceeded = [name for name in exceeded if checks[name].limit < shares[name] < math.inf]
    if not exceeded:
        return []
    percents = {name: 5 * math.ceil(20 * _SPARE * shares[name]) for name in exceeded}
    keys = ", ".join(f"{name}: {percent} %" for name, percent in percents.items())
    notice = (
        "the drives overshoot. If tuning does not cure that, and the arm can bear it, accept it "
        f"with `gate: {{{keys}}}`"
    )
    rooms = [
        f"`limits.{name}` within {10_000 // percents[name]} % of any `max_{name}`"
        for name in ("velocity", "acceleration")
        if name in percents
    ]
    if rooms:
        notice += f". Then keep {', and '.join(rooms)}"
    return [notice]
