"""The metrics and what they mean. All are in SI, on the true position of the links."""

from __future__ import annotations

from dataclasses import dataclass

from armwright.controllers import PD
from armwright.simulation.setup import Setup


@dataclass(frozen=True)
class Metric:
    """`quantity` is time, share, length or the like, or a kind that depends on the joint's type."""

    quantity: str
    meaning: str
    is_lower_bound: bool = False

    @property
    def per_joint(self) -> bool:
        return self.quantity != "length"


METRICS = {
    "move_time": Metric("time", "Duration of the reference"),
    "tracking_error": Metric("position", "Largest distance from the reference during the move"),
    "final_error": Metric("position", "Distance from the target at the end of the run"),
    "overshoot": Metric("position", "Farthest past the target, in the direction of travel"),
    "settling_time": Metric("time", "From the start until the joint stays within the band"),
    "peak_velocity": Metric("velocity", "Largest simulated speed"),
    "peak_acceleration": Metric("acceleration", "Largest simulated acceleration"),
    "peak_torque": Metric("torque", "Largest demand of the law, before clipping"),
    "saturation_time": Metric("time", "Time for which the demand exceeds the limit"),
    "torque_residual": Metric("torque", "Largest filtered gap between torque and the law's model"),
    "required_torque": Metric(
        "torque", "Largest inverse dynamics of the true arm on the reference"
    ),
    "torque_reserve": Metric("share", "1 − required torque / limit", is_lower_bound=True),
    "tool_error": Metric("length", "Largest distance of the tool from its reference"),
    "predicted_sag": Metric("position", "Steady error, from statics alone"),
    "clearance": Metric("length", "Least distance between the arm's links", is_lower_bound=True),
}
PLANNED = ("move_time", "required_torque", "torque_reserve", "predicted_sag")
"""The metrics that need no closed loop, and so stand even if a run is stopped."""
OUTSIDE_THE_KERNEL = ("predicted_sag", "clearance")
"""Single runs have these, and batches do not."""


def why_not(name: str, setup: Setup) -> str | None:
    """Why a run can have no such metric, if that is so."""
    if setup.move.profile == "step" and name in (
        "tracking_error",
        "tool_error",
        "required_torque",
        "torque_reserve",
    ):
        return f"a step has no {name}, since no arm could follow it"
    if name == "predicted_sag" and setup.controller.law is not PD:
        return "sag is predicted for the pd law alone"
    if name == "predicted_sag" and setup.controller.identifies:
        return "statics alone can't say what payload the loop will estimate"
    return None


def usual_metrics(setup: Setup) -> tuple[str, ...]:
    """All that apply, but for clearance, which costs far more than a run."""
    return tuple(name for name in METRICS if name != "clearance" and not why_not(name, setup))
