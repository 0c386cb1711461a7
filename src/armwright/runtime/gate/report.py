"""The gate's report."""

from __future__ import annotations

import datetime
import math
from importlib.metadata import version
from typing import Any

import numpy as np
from plotly.offline import get_plotlyjs

from armwright.mechanics.arm import inputs_of
from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.reports.page import templates
from armwright.runtime.gate.probe import Probe
from armwright.runtime.gate.results import VERSION, GateResult
from armwright.runtime.limits import amount
from armwright.type_aliases import Array

_POINTS = 700
_MEANING = {
    "poses": "Moves of the script that were refused, blocked or never came to rest",
    "self_collision": "The least distance between two links",
    "position_error": "The tool's distance from each goal, at rest",
    "orientation_error": "The tool's angle from each goal, at rest",
    "joint_range": "Travel past a soft range, as a share of the 2 mrad or 0.5 mm allowed",
    "velocity": "The largest share of a velocity limit",
    "acceleration": "The largest share of an acceleration limit, over one tick",
    "estop_time": "From an E-stop at full speed to rest",
    "estop_latch": "How far a joint moves while it should be held",
    "watchdog": "From the last command to braking",
    "disconnect": "From the loss of the input to braking",
    "dropout_velocity": "The largest share of a velocity limit, as the line drops and returns",
    "dropout_acceleration": "The largest share of an acceleration limit, in the same dropouts",
    "unreachable": "How far a joint moves toward a pose out of reach",
    "out_of_limit": "The speed back into range, as a share of the recovery speed",
    "latency": "From a command to motion",
    "unpowered": "Joints that fall without power, and are not accepted",
}


def render(result: GateResult) -> str:
    config = result._config
    return (
        templates(__package__)
        .get_template("gate.html")
        .render(
            version=VERSION,
            release=version("armwright"),
            result=result,
            config=config,
            date=datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC"),
            meaning=_MEANING,
            drivers=[{"name": name} for name in result._probes],
            figures=_figures(result),
            joints=_joints(result),
            digests={path.name: digest for path, digest in inputs_of(config.arm).digests.items()},
            colour=colour,
            plotly=get_plotlyjs(),
        )
    )


def _joints(result: GateResult) -> dict[str, Any]:
    arm, limits, safety = result._config.arm, result._config.limits, result._config.safety
    rows = [
        [
            name,
            " to ".join(amount(arm, j, end) for end in limits.range[j])
            if np.isfinite(limits.range[j]).all()
            else "endless",
            f"{amount(arm, j, limits.velocity[j])}/s",
            f"{amount(arm, j, limits.acceleration[j])}/s²",
            f"{1000 * limits.velocity[j] / limits.acceleration[j]:.0f} ms",
            safety.unpowered[j] + ", accepted" * (name in safety.accept_falling),
        ]
        for j, name in enumerate(arm.joint_names)
    ]
    return {
        "head": ["Joint", "Soft range", "Velocity", "Acceleration", "Braking", "Without power"],
        "rows": rows,
    }


def _figures(result: GateResult) -> list[Figure]:
    config = result._config
    arm, limits = config.arm, config.limits

    def logs(name: str) -> list[Probe]:
        return [
            next(p for p in probes if p.name.startswith(name)) for probes in result._probes.values()
        ]

    def stop(name: str, level: float) -> dict[str, Any]:
        curves = []
        for probe in logs(name):
            t, _, qd = probe.log()
            t, speed = t - probe.mark, 100 * (abs(qd) / limits.velocity).max(axis=1)
            shown = (t > -0.15) & (t < level + config.safety.stop_time + 0.1)
            curves.append((1000 * t[shown], speed[shown]))
        return _plot(
            curves, ("time, ms", "% of the limit"), [("x", 0, GUIDE), ("x", 1000 * level, LIMIT)]
        )

    slowest = arm.joint_names[int((limits.velocity / limits.acceleration).argmax())]
    stops = [
        (
            f"E-stop of {slowest}, the slowest to brake",
            stop(f"E-stop of {slowest}", config.safety.stop_time),
        ),
        ("The commands cease", stop("the watchdog", config.gate.limits["watchdog"])),
    ]
    poses = []
    for j, name in enumerate(arm.joint_names):
        scale, unit = (180 / math.pi, "deg") if arm.joint_types[j] == "revolute" else (1000, "mm")
        curves = [(t, scale * q[:, j]) for t, q, _ in (probe.log() for probe in logs("poses"))]
        ends = [("y", scale * end, LIMIT) for end in limits.range[j] if math.isfinite(end)]
        poses.append((name, _plot(curves, ("time, s", unit), ends)))
    return [
        Figure(
            "Stopping",
            "The arm's own speed. Dotted: the E-stop, or the last command. Dashed: "
            "when it must be at rest, or may begin to brake.",
            stops,
        ),
        Figure("The poses", "The true position through the script. Dashed: the soft range.", poses),
    ]


def _plot(
    curves: list[tuple[Array, Array]], titles: tuple[str, str], lines: list[Any]
) -> dict[str, Any]:
    data = [
        {
            "x": x[:: 1 + len(x) // _POINTS].round(3).tolist(),
            "y": np.nan_to_num(y[:: 1 + len(x) // _POINTS]).round(3).tolist(),
            "mode": "lines",
            "hoverinfo": "x+y",
            "line": {"color": colour(i), "width": 3.5 - 2 * i},
        }
        for i, (x, y) in enumerate(curves)
    ]
    shapes = [
        {
            "type": "line",
            "line": style,
            f"{axis}0": at,
            f"{axis}1": at,
            f"{other}0": 0,
            f"{other}1": 1,
            f"{other}ref": "paper",
        }
        for axis, at, style in lines
        for other in ["x" if axis == "y" else "y"]
    ]
    axes = {
        f"{axis}axis": {"title": {"text": title, "standoff": 6}, "zeroline": False}
        for axis, title in zip("xy", titles, strict=True)
    }
    layout = {
        "height": 215,
        "width": 450,
        "showlegend": False,
        "margin": {"l": 58, "r": 8, "t": 6, "b": 40},
        "font": {"size": 11},
    }
    return {"data": data, "layout": layout | axes | {"shapes": shapes}}
