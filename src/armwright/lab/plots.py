"""A painting's plots, as Plotly figures."""

from __future__ import annotations

import html
import itertools
from typing import Any

import numpy as np

from armwright.lab.painting import Painting
from armwright.reports.figures import colour
from armwright.type_aliases import Array

_POINTS = 4000
_GREY = "#c4cad1"
_RED = "#c0262d"


def figures(painting: Painting) -> dict[str, dict[str, Any]]:
    """By title. Torque and power are there only with dynamics."""
    rows = _thinned(painting.is_spraying)
    found = {"Tip trace": _trace(painting, rows), "Tip speed": _speed(painting, rows)}
    if painting.setup.dynamics:
        has_slider = "prismatic" in painting.setup.arm.joint_types
        unit = "N m, or N" if has_slider else "N m"
        found["Torque"] = _by_joint(painting, painting.torque, unit, rows)
        found["Power"] = _by_joint(painting, painting.power, "W", rows)
    return found


def _trace(painting: Painting, rows: Array) -> dict[str, Any]:
    tip = painting.tip
    canvas = painting.setup.canvas
    touches = painting.is_spraying | np.roll(painting.is_spraying, -1)
    sprayed = np.where(touches[:, None], tip, np.nan)[rows]
    corners = ([0, 0], [1, 0], [1, 1], [0, 1], [0, 0])
    edge = np.concatenate([np.linspace(a, b, 12) for a, b in itertools.pairwise(corners)])
    outline = canvas.point(*(canvas.position + edge * canvas.size).T)
    lines = [
        _line("canvas", outline[:, 0], outline[:, 1], "#1f2328"),
        _line("gun off", tip[rows, 0], tip[rows, 1], _GREY),
        _line("gun on", sprayed[:, 0], sprayed[:, 1], _RED),
    ]
    figure = _figure(lines, "x", "y")
    figure["layout"]["yaxis"]["scaleanchor"] = "x"
    return figure


def _speed(painting: Painting, rows: Array) -> dict[str, Any]:
    t = painting.t[rows]
    steps = np.diff(painting.tip, axis=0, prepend=painting.tip[:1])
    speed = np.linalg.norm(steps, axis=1) / painting.setup.tick
    lines = [
        _line("gun off", t, speed[rows], _GREY),
        _line("gun on", t, np.where(painting.is_spraying, speed, np.nan)[rows], _RED),
    ]
    figure = _figure(lines, "time, s", "units/s")
    _range_on_spraying(figure, speed, painting.is_spraying)
    return figure


def _by_joint(painting: Painting, values: Array, unit: str, rows: Array) -> dict[str, Any]:
    """A line for each joint. Thinning keeps each joint's peak while it sprays."""
    sprayed = np.where(painting.is_spraying[:, None], abs(values), 0)
    rows = np.union1d(rows, sprayed.argmax(axis=0))
    lines = [
        _line(name, painting.t[rows], values[rows, j], colour(j))
        for j, name in enumerate(painting.setup.arm.joint_names)
    ]
    figure = _figure(lines, "time, s", unit)
    _range_on_spraying(figure, values, painting.is_spraying)
    return figure


def _range_on_spraying(figure: dict[str, Any], values: Array, is_spraying: Array) -> None:
    """The moves between strokes may dwarf the strokes. If they are cut off, a button shows them."""
    sprayed = values[is_spraying]
    if not np.isfinite(sprayed).any():
        return
    low = min(float(np.nanmin(sprayed)), 0)
    high = max(float(np.nanmax(sprayed)), 0)
    margin = 0.25 * (high - low) or 1
    limits = [low - margin if low < 0 else 0, high + margin]
    figure["layout"]["yaxis"]["range"] = limits
    if np.nanmin(values) < limits[0] or np.nanmax(values) > limits[1]:
        button = {
            "label": "Whole run",
            "method": "relayout",
            "args": [{"yaxis.autorange": True}],
            "args2": [{"yaxis.range": list(limits)}],
        }
        corner = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "top", "bgcolor": "white"}
        figure["layout"]["updatemenus"] = [
            {"type": "buttons", "buttons": [button], "active": -1} | corner
        ]


def _thinned(is_on: Array) -> Array:
    """Evenly spread ticks, and those around a switch of the gun."""
    switches = np.flatnonzero(np.diff(is_on))[:_POINTS]
    even = np.linspace(0, len(is_on) - 1, min(len(is_on), _POINTS)).round().astype(int)
    return np.unique(
        np.concatenate([even, *(switches + shift for shift in (0, 1, 2))]).clip(0, len(is_on) - 1)
    )


def _line(name: str, x: Array, y: Array, tint: str) -> dict[str, Any]:
    x, y = (np.where(np.isfinite(v), v.round(6).astype(object), None).tolist() for v in (x, y))  # type: ignore[call-overload]
    return {
        "name": html.escape(name),
        "x": x,
        "y": y,
        "mode": "lines",
        "line": {"color": tint, "width": 1.3},
    }


def _figure(lines: list[dict[str, Any]], x: str, y: str) -> dict[str, Any]:
    layout = {
        "margin": {"l": 52, "r": 8, "t": 8, "b": 36},
        "font": {"size": 11},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "xaxis": {"title": {"text": x, "standoff": 4}, "zeroline": False},
        "yaxis": {"title": {"text": y, "standoff": 4}, "zeroline": False},
    }
    return {"data": lines, "layout": layout}
