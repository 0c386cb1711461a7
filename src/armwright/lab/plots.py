"""A painting's plots, as Plotly figures."""

from __future__ import annotations

import html
import itertools
import math
from typing import TYPE_CHECKING, Any  # noqa: TID251  (Plotly's figures have no types.)

import numpy as np

from armwright.reports.figures import colour
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.lab.canvas import Canvas
    from armwright.lab.painting import Painting

_MAX_POINTS = 4000  # Of evenly spread ticks in a line, and of switches of the gun.
_POINTS_AN_EDGE = 12  # Of the canvas's outline, which may be curved.
_BLACK = "#1f2328"
_GREY = "#c4cad1"
_RED = "#c0262d"


def figures(painting: Painting) -> dict[str, dict[str, Any]]:
    """Return the plots by their titles. Torque and power are plotted only with dynamics."""
    ticks = _ticks_to_plot(painting.is_spraying)
    plots = {
        "Tip trace": _trace_figure(painting, ticks),
        "Tip speed": _speed_figure(painting, ticks),
    }
    if painting.setup.dynamics:
        has_slider = "prismatic" in painting.setup.arm.joint_types
        unit = "N m, or N" if has_slider else "N m"
        plots["Torque"] = _joint_figure(painting, painting.torque, unit, ticks)
        plots["Power"] = _joint_figure(painting, painting.power, "W", ticks)
    return plots


def _trace_figure(painting: Painting, ticks: Array) -> dict[str, Any]:
    """Plot the tip's path from above, over the canvas's outline."""
    tip = painting.tip
    # A sprayed segment starts where the tick before it ended.
    bounds_a_spray = painting.is_spraying | np.roll(painting.is_spraying, -1)
    sprayed = np.where(bounds_a_spray[:, None], tip, np.nan)[ticks]
    outline = _outline(painting.setup.canvas)
    lines = [
        _line("canvas", outline[:, 0], outline[:, 1], _BLACK),
        _line("gun off", tip[ticks, 0], tip[ticks, 1], _GREY),
        _line("gun on", sprayed[:, 0], sprayed[:, 1], _RED),
    ]
    figure = _figure(lines, x_title="x", y_title="y")
    figure["layout"]["yaxis"]["scaleanchor"] = "x"
    return figure


def _outline(canvas: Canvas) -> Array:
    """Return points in the world that go once round the canvas's edge."""
    corners = ([0, 0], [1, 0], [1, 1], [0, 1], [0, 0])
    edges = [np.linspace(start, end, _POINTS_AN_EDGE) for start, end in itertools.pairwise(corners)]
    u, v = (canvas.position + np.concatenate(edges) * canvas.size).T
    return canvas.point(u, v)


def _speed_figure(painting: Painting, ticks: Array) -> dict[str, Any]:
    t = painting.t[ticks]
    steps = np.diff(painting.tip, axis=0, prepend=painting.tip[:1])
    speed = np.linalg.norm(steps, axis=1) / painting.setup.tick
    lines = [
        _line("gun off", t, speed[ticks], _GREY),
        _line("gun on", t, np.where(painting.is_spraying, speed, np.nan)[ticks], _RED),
    ]
    figure = _figure(lines, x_title="time, s", y_title="units/s")
    _zoom_to_spraying(figure, speed, painting.is_spraying)
    return figure


def _joint_figure(painting: Painting, values: Array, unit: str, ticks: Array) -> dict[str, Any]:
    """Plot a line for each joint, which includes the joint's peak while the gun sprays."""
    sprayed = np.where(painting.is_spraying[:, None], abs(values), 0)
    ticks = np.union1d(ticks, sprayed.argmax(axis=0))
    lines = [
        _line(name, painting.t[ticks], values[ticks, j], colour(j))
        for j, name in enumerate(painting.setup.arm.joint_names)
    ]
    figure = _figure(lines, x_title="time, s", y_title=unit)
    _zoom_to_spraying(figure, values, painting.is_spraying)
    return figure


def _zoom_to_spraying(figure: dict[str, Any], values: Array, is_spraying: Array) -> None:
    """Fit the y axis to the strokes, since the moves between them may dwarf them.

    If that cuts anything off, the figure gets a button that shows the whole run.
    """
    sprayed = values[is_spraying]
    if not np.isfinite(sprayed).any():
        return
    lowest = min(float(np.nanmin(sprayed)), 0)
    highest = max(float(np.nanmax(sprayed)), 0)
    margin = 0.25 * (highest - lowest) or 1
    bottom = lowest - margin if lowest < 0 else 0
    top = highest + margin
    figure["layout"]["yaxis"]["range"] = [bottom, top]
    if np.nanmin(values) < bottom or np.nanmax(values) > top:
        button = {
            "label": "Whole run",
            "method": "relayout",
            "args": [{"yaxis.autorange": True}],
            "args2": [{"yaxis.range": [bottom, top]}],
        }
        corner = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "top", "bgcolor": "white"}
        figure["layout"]["updatemenus"] = [
            {"type": "buttons", "buttons": [button], "active": -1} | corner
        ]


def _ticks_to_plot(is_spraying: Array) -> Array:
    """Return evenly spread ticks, and those around each switch of the gun."""
    count = len(is_spraying)
    even = np.linspace(0, count - 1, min(count, _MAX_POINTS)).round().astype(int)
    switches = np.flatnonzero(np.diff(is_spraying))[:_MAX_POINTS]
    ticks = np.concatenate([even, switches, switches + 1, switches + 2])
    return np.unique(ticks.clip(0, count - 1))


def _line(name: str, x: Array, y: Array, line_colour: str) -> dict[str, Any]:
    return {
        "name": html.escape(name),
        "x": _coordinates(x),
        "y": _coordinates(y),
        "mode": "lines",
        "line": {"color": line_colour, "width": 1.3},
    }


def _coordinates(values: Array) -> list[float | None]:
    """Round values for JSON. One that is not finite becomes None, which breaks the line."""
    return [value if math.isfinite(value) else None for value in values.round(6).tolist()]


def _figure(lines: list[dict[str, Any]], x_title: str, y_title: str) -> dict[str, Any]:
    layout = {
        "margin": {"l": 52, "r": 8, "t": 8, "b": 36},
        "font": {"size": 11},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "xaxis": {"title": {"text": x_title, "standoff": 4}, "zeroline": False},
        "yaxis": {"title": {"text": y_title, "standoff": 4}, "zeroline": False},
    }
    return {"data": lines, "layout": layout}
