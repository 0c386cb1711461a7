"""The gate's report."""

from __future__ import annotations

import datetime
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
from plotly.offline import get_plotlyjs

from armwright.mechanics.arm import inputs_of
from armwright.mechanics.summary import obstacle_summary, obstacle_text
from armwright.reports.figures import colour
from armwright.reports.page import templates
from armwright.runtime.config import Config, source_of
from armwright.runtime.drivers.drivetrains import free_joints, has_drivetrain
from armwright.runtime.gate.checks import VERSION, format_bound, format_value
from armwright.runtime.gate.criteria import criteria_of
from armwright.runtime.gate.drive_checks import drive_name
from armwright.runtime.gate.plots import figures
from armwright.runtime.limits import format_position, format_range
from armwright.runtime.surroundings import obstacles_of
from armwright.type_aliases import Json

if TYPE_CHECKING:
    from armwright.runtime.gate.results import GateResult


def render(result: GateResult) -> str:
    """Return the report as one HTML page, which needs no network."""
    run = result._run  # noqa: SLF001  (A result keeps this for its report alone.)
    config = run.config
    template = templates(__package__).get_template("gate.html")
    return template.render(
        version=VERSION,
        release=version("armwright"),
        result=result,
        config=config,
        source=source_of(config),
        date=datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC"),
        criteria=criteria_of(config),
        drivers=[{"name": name} for name in run.trials],
        figures=figures(config, list(run.trials.values())),
        joints=_joint_table(config),
        obstacles=[obstacle_summary(obstacle) for obstacle in obstacles_of(config.arm)],
        obstacle_text=obstacle_text,
        digests={path.name: digest for path, digest in inputs_of(config.arm).digests.items()},
        format_value=format_value,
        format_bound=format_bound,
        colour=colour,
        plotly=get_plotlyjs(),
    )


def _joint_table(config: Config) -> Json:
    head = ["Joint", "Soft range", "Velocity", "Acceleration", "Braking", "Without power"]
    rows = [_joint_row(config, joint) for joint in range(len(config.arm.joint_names))]
    if has_drivetrain(config.arm):
        head.append("Drive")
        for row, joint in zip(rows, free_joints(config.arm), strict=True):
            row.append(drive_name(joint))
    return {"head": head, "rows": rows}


def _joint_row(config: Config, joint: int) -> list[str]:
    arm = config.arm
    name = arm.joint_names[joint]
    ends = config.limits.range[joint]
    velocity = config.limits.velocity[joint]
    acceleration = config.limits.acceleration[joint]
    unpowered = config.safety.unpowered[joint]
    if name in config.safety.accept_falling:
        unpowered += ", accepted"
    return [
        name,
        format_range(arm, joint, ends) if np.isfinite(ends).all() else "endless",
        f"{format_position(arm, joint, velocity)}/s",
        f"{format_position(arm, joint, acceleration)}/s²",
        f"{1000 * velocity / acceleration:.0f} ms",
        unpowered,
    ]
