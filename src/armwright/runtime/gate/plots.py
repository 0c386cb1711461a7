"""The plots of the gate's report, as data for Plotly."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.runtime.config import Config
from armwright.runtime.gate.trial import GateTrial
from armwright.runtime.gate.true_distance import TrueDistance
from armwright.runtime.limits import slowest_to_brake
from armwright.type_aliases import Array

_MOST_POINTS = 700  # In one curve.
_FARTHEST = 1000  # The largest distance that is plotted, in mm.


class _Line(NamedTuple):
    """A straight line across a plot, where the axis "x" or "y" has a value."""

    axis: str
    value: float
    style: Mapping[str, object]


def figures(config: Config, drivers: Sequence[dict[str, GateTrial]]) -> list[Figure]:
    """Return the report's figures, from each driver's featured trials."""
    names = config.arm.joint_names
    slowest = names[slowest_to_brake(config.limits)]
    estop = _stop_plot(config, [trials["estop"] for trials in drivers], config.safety.stop_time)
    watchdog = _stop_plot(
        config, [trials["watchdog"] for trials in drivers], config.gate.limits["watchdog"]
    )
    tours = [trials["poses"] for trials in drivers]
    found = [
        Figure(
            "Stopping",
            "The arm's own speed. Dotted: the E-stop, or the last command. Dashed: "
            "when it must be at rest, or may begin to brake.",
            [
                (f"E-stop of {slowest}, the slowest to brake", estop),
                ("The commands cease", watchdog),
            ],
        ),
        Figure(
            "The poses",
            "The true position through the script. Dashed: the soft range.",
            [(name, _position_plot(config, tours, joint)) for joint, name in enumerate(names)],
        ),
    ]
    if "obstacle" in drivers[0]:
        found.append(_obstacle_figure(config, drivers))
    return found


def _obstacle_figure(config: Config, drivers: Sequence[dict[str, GateTrial]]) -> Figure:
    limit = 1000 * config.limits.obstacle_clearance
    true_distance = TrueDistance(config.arm)
    plots = []
    for title, key in (("The closest run", "obstacle"), ("The poses", "poses")):
        logs = [trials[key].log() for trials in drivers]
        series = [1000 * true_distance.series(log.q) for log in logs]
        curves = [(log.t, y.clip(max=_FARTHEST)) for log, y in zip(logs, series, strict=True)]
        lines = [_Line("y", 0, LIMIT), _Line("y", limit, GUIDE)]
        plots.append((title, _plot(curves, lines, x_title="time, s", y_title="mm")))
    caption = (
        "The true distance from the arm to the nearest obstacle, up to 1 m. Dotted: what the "
        "supervisor aims to keep. Dashed: contact."
    )
    return Figure("Obstacles", caption, plots)


def _stop_plot(config: Config, trials: list[GateTrial], deadline: float) -> dict[str, object]:
    """Plot the fastest joint's speed around each trial's marked time."""
    curves = []
    for trial in trials:
        log = trial.log()
        t = log.t - trial.marked_time
        percent = 100 * (abs(log.qd) / config.limits.velocity).max(axis=1)
        is_shown = (t > -0.15) & (t < deadline + config.safety.stop_time + 0.1)
        curves.append((1000 * t[is_shown], percent[is_shown]))
    lines = [_Line("x", 0, GUIDE), _Line("x", 1000 * deadline, LIMIT)]
    return _plot(curves, lines, x_title="time, ms", y_title="% of the limit")


def _position_plot(config: Config, trials: list[GateTrial], joint: int) -> dict[str, object]:
    is_revolute = config.arm.joint_types[joint] == "revolute"
    scale = 180 / math.pi if is_revolute else 1000
    logs = [trial.log() for trial in trials]
    curves = [(log.t, scale * log.q[:, joint]) for log in logs]
    ends = [end for end in config.limits.range[joint] if math.isfinite(end)]
    lines = [_Line("y", scale * end, LIMIT) for end in ends]
    return _plot(curves, lines, x_title="time, s", y_title="deg" if is_revolute else "mm")


def _plot(
    curves: list[tuple[Array, Array]], lines: list[_Line], *, x_title: str, y_title: str
) -> dict[str, object]:
    return {
        "data": [_curve(index, x, y) for index, (x, y) in enumerate(curves)],
        "layout": {
            "height": 215,
            "width": 450,
            "showlegend": False,
            "margin": {"l": 58, "r": 8, "t": 6, "b": 40},
            "font": {"size": 11},
            "xaxis": {"title": {"text": x_title, "standoff": 6}, "zeroline": False},
            "yaxis": {"title": {"text": y_title, "standoff": 6}, "zeroline": False},
            "shapes": [_shape(line) for line in lines],
        },
    }


def _curve(index: int, x: Array, y: Array) -> dict[str, object]:
    """Return one driver's curve. The second is thinner, so that both show where they agree."""
    stride = 1 + len(x) // _MOST_POINTS
    return {
        "x": x[::stride].round(3).tolist(),
        "y": np.nan_to_num(y[::stride]).round(3).tolist(),
        "mode": "lines",
        "hoverinfo": "x+y",
        "line": {"color": colour(index), "width": 3.5 - 2 * index},
    }


def _shape(line: _Line) -> dict[str, object]:
    other_axis = "x" if line.axis == "y" else "y"
    return {
        "type": "line",
        "line": line.style,
        f"{line.axis}0": line.value,
        f"{line.axis}1": line.value,
        f"{other_axis}0": 0,
        f"{other_axis}1": 1,
        f"{other_axis}ref": "paper",
    }
