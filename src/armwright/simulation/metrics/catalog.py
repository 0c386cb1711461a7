"""The built-in metrics by name. All are in SI, on the true position of the links."""

from __future__ import annotations

from dataclasses import replace

from armwright.simulation.metrics.bounces import Bounces
from armwright.simulation.metrics.clearance import LeastClearance
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.cycle_time import CycleTime
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.detection_time import DetectionTime
from armwright.simulation.metrics.final_error import FinalError
from armwright.simulation.metrics.final_force import FinalForce
from armwright.simulation.metrics.force_error import ForceError
from armwright.simulation.metrics.move_time import MoveTime
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE, ObstacleClearance
from armwright.simulation.metrics.overshoot import Overshoot
from armwright.simulation.metrics.peak_acceleration import PeakAcceleration
from armwright.simulation.metrics.peak_force import PeakForce
from armwright.simulation.metrics.peak_power import PeakPower
from armwright.simulation.metrics.peak_tool_speed import PeakToolSpeed
from armwright.simulation.metrics.peak_torque import PeakTorque
from armwright.simulation.metrics.peak_velocity import PeakVelocity
from armwright.simulation.metrics.predicted_sag import PredictedSag
from armwright.simulation.metrics.required_torque import RequiredTorque
from armwright.simulation.metrics.rms_torque import RmsTorque
from armwright.simulation.metrics.saturation_time import SaturationTime
from armwright.simulation.metrics.settling_time import SettlingTime
from armwright.simulation.metrics.speed_torque_reserve import SpeedTorqueReserve
from armwright.simulation.metrics.tool_error import ToolError
from armwright.simulation.metrics.tool_final_error import ToolFinalError
from armwright.simulation.metrics.tool_orientation_error import ToolOrientationError
from armwright.simulation.metrics.tool_settling_time import ToolSettlingTime
from armwright.simulation.metrics.torque_reserve import TorqueReserve
from armwright.simulation.metrics.torque_residual import TorqueResidual
from armwright.simulation.metrics.tracking_error import TrackingError
from armwright.simulation.setup import Setup

_CLASSES: dict[str, type] = {
    "move_time": MoveTime,
    "cycle_time": CycleTime,
    "tracking_error": TrackingError,
    "final_error": FinalError,
    "overshoot": Overshoot,
    "settling_time": SettlingTime,
    "peak_velocity": PeakVelocity,
    "peak_acceleration": PeakAcceleration,
    "peak_torque": PeakTorque,
    "saturation_time": SaturationTime,
    "torque_residual": TorqueResidual,
    "required_torque": RequiredTorque,
    "torque_reserve": TorqueReserve,
    "rms_torque": RmsTorque,
    "speed_torque_reserve": SpeedTorqueReserve,
    "peak_power": PeakPower,
    "tool_error": ToolError,
    "tool_final_error": ToolFinalError,
    "tool_orientation_error": ToolOrientationError,
    "tool_settling_time": ToolSettlingTime,
    "peak_tool_speed": PeakToolSpeed,
    OBSTACLE_CLEARANCE: ObstacleClearance,
    "peak_force": PeakForce,
    "final_force": FinalForce,
    "force_error": ForceError,
    "bounces": Bounces,
    "detection_time": DetectionTime,
    "predicted_sag": PredictedSag,
    "clearance": LeastClearance,
}

METRICS = {name: MetricDefinition.of(metric) for name, metric in _CLASSES.items()}
METRICS["tool_orientation_error"] = replace(
    METRICS["tool_orientation_error"], quantity="tool_angle"
)
METRICS["peak_tool_speed"] = replace(METRICS["peak_tool_speed"], quantity="tool_speed")
METRICS["bounces"] = replace(METRICS["bounces"], quantity="count")
for _name in ("peak_force", "final_force", "force_error"):
    METRICS[_name] = replace(METRICS[_name], quantity="force")

OUTSIDE_THE_KERNEL = tuple(
    name for name, metric in METRICS.items() if metric.needs_trace and name != OBSTACLE_CLEARANCE
)
"""Single runs have these, and batches do not."""

OF_THE_TOOLS_MOTION = ("tool_orientation_error", "tool_settling_time", "peak_tool_speed")
"""These slow every step of a run, so a `Simulator` of a single move has them only on request."""


def why_not(name: str, setup: Setup) -> str | None:
    """Return why a run can't have a built-in metric, or None if it can."""
    if name not in _CLASSES:
        return None
    return _CLASSES[name].why_not(MetricContext(setup))  # type: ignore[attr-defined]


def usual_metrics(setup: Setup) -> tuple[str, ...]:
    """Return the built-in metrics that apply, but for clearance, which costs more than a run."""
    return tuple(name for name in METRICS if name != "clearance" and not why_not(name, setup))


def why_no_sag(setup: Setup) -> str | None:
    """Return why `predicted_sag` has no value for this PD law, or None if it has one."""
    return PredictedSag(MetricContext(setup)).why_no_value()
