"""The layout of what a run's kernel gives back: its one row of results, and its record."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from armwright.simulation.columns import Columns
from armwright.simulation.contact_monitor import contact_widths
from armwright.simulation.faults import has_speed_limits
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.obstacles.between_ticks import poses_between_ticks
from armwright.simulation.parts import drives_make_the_demand, dynamics_of, has_drives, sensors_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Scalar

CLEARANCE_BOUNDS = ("least_clearance", "most_clearance")
"""The columns between which the least distance from the obstacles lies."""


def metric_column(name: str) -> str:
    """Return the name of a metric's output, which can't be that of any other output."""
    return f"metrics.{name}"


def metric_outputs(
    metrics: Mapping[str, MetricDefinition], results: Mapping[str, Scalar], has_stopped: Scalar
) -> dict[str, Scalar]:
    """Return these results by their columns. Most have no value if a fault has stopped the run."""
    values = {}
    for name, value in results.items():
        if np.ndim(value) != int(metrics[name].per_joint):
            raise TypeError(f"the shape of the metric {name} is not what its `per_joint` says")
        if metrics[name].needs_run:
            value = np.where(has_stopped, np.nan, value)
        values[metric_column(name)] = value
    return values


def step_columns(setup: Setup, metrics: Mapping[str, MetricDefinition]) -> Columns:
    """Return the layout of the results of one step of a job."""
    widths = _metric_widths(setup, metrics)
    widths["payload_estimate"] = None
    if has_speed_limits(setup.arm):
        widths["peak_speed"] = len(setup.arm.joint_names)
    if setup.obstacles:
        widths |= dict.fromkeys(CLEARANCE_BOUNDS) | contact_widths(setup)
    return Columns(widths)


def output_columns(setup: Setup, metrics: Mapping[str, MetricDefinition]) -> Columns:
    """Return the layout of a run's results. A job's begin with those of its simulated steps."""
    joints = len(setup.arm.joint_names)
    widths: dict[str, int | None] = {}
    if setup.job is not None:
        widths["steps"] = len(schedule_of(setup)) * step_columns(setup, metrics).width
        metrics = {name: metric for name, metric in metrics.items() if metric.spans_the_job}
    elif setup.obstacles:
        widths |= dict.fromkeys(CLEARANCE_BOUNDS) | contact_widths(setup)
    widths |= _metric_widths(setup, metrics)
    if has_speed_limits(setup.arm):
        widths["peak_speed"] = joints
        widths["overspeed_time"] = joints
    for name in ("payload_estimate", "fault_cause", "fault_joint", "fault_time"):
        widths[name] = None
    return Columns(widths)


def series_columns(setup: Setup, varied: Collection[str]) -> Columns:
    """Return the layout of a run's record, for a kernel that takes the `varied` keys as inputs.

    It leaves out a measurement that is just the truth.
    """
    joints = len(setup.arm.joint_names)
    widths: dict[str, int | None] = dict.fromkeys(("q", "qd", "demand", "torque"), joints)
    has_flexible_gears = dynamics_of(setup).has_flexible_gears
    if sensors_of(setup, varied).sensors or has_flexible_gears:
        widths["measured"] = joints
        widths["measured_qd"] = joints
    if has_flexible_gears:
        widths["motor_qd"] = joints
    if drives_make_the_demand(setup):
        widths["command"] = joints
    if has_drives(setup):
        widths["last_torque"] = joints  # The mean over the tick before.
    if setup.controller.identifies:
        widths["payload_estimate"] = None
    if setup.has_forces:
        widths["contact_force"] = 3
        widths["wrench"] = 6
    if len(setup.surfaces) > 1:
        widths["surface_forces"] = len(setup.surfaces)
    if poses := poses_between_ticks(setup):
        widths["between_ticks"] = poses * joints  # Those of the tick before.
    return Columns(widths)


def _metric_widths(setup: Setup, metrics: Mapping[str, MetricDefinition]) -> dict[str, int | None]:
    joints = len(setup.arm.joint_names)
    return {
        metric_column(name): joints if metric.per_joint else None
        for name, metric in metrics.items()
    }
