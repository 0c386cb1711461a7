"""A painting's plots, as Plotly figures."""

from __future__ import annotations

import html
import itertools
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.lab.painting import Painting
from armwright.verification.report.plots import colour

_POINTS = 4000


def figures(painting: Painting) -> dict[str, dict[str, Any]]:
    """By title. Torque and power are there only with dynamics."""
    t, tip, is_on, setup = painting.t, painting.tip, painting.is_spraying, painting.setup
    rows = _thinned(is_on)
    touches = is_on | np.roll(is_on, -1)
    sprayed = np.where(touches[:, None], tip, np.nan)[rows]
    (left, bottom), (width, height) = setup.canvas.position, setup.canvas.size
    corners = ([0, 0], [1, 0], [1, 1], [0, 1], [0, 0])
    edge = np.concatenate([np.linspace(a, b, 12) for a, b in itertools.pairwise(corners)])
    outline = setup.canvas.point(left + width * edge[:, 0], bottom + height * edge[:, 1])
    trace = [
        _line("canvas", outline[:, 0], outline[:, 1], "#1f2328"),
        _line("gun off", tip[rows, 0], tip[rows, 1], "#c4cad1"),
        _line("gun on", sprayed[:, 0], sprayed[:, 1], "#c0262d"),
    ]
    speed = np.linalg.norm(np.diff(tip, axis=0, prepend=tip[:1]), axis=1) / setup.tick
    speeds = [
        _line("gun off", t[rows], speed[rows], "#c4cad1"),
        _line("gun on", t[rows], np.where(is_on, speed, np.nan)[rows], "#c0262d"),
    ]
    found = {
        "Tip trace": _figure(trace, "x", "y"),
        "Tip speed": _figure(speeds, "time, s", "units/s"),
    }
    found["Tip trace"]["layout"]["yaxis"]["scaleanchor"] = "x"
    if is_on.any():  # The moves between rows may be far faster.
        found["Tip speed"]["layout"]["yaxis"]["range"] = [
            0,
            1.5 * float(np.nanmax(speed[is_on])) or 1,
        ]
    for title, unit, values in (
        ("Torque", "N m, or N", painting.torque),
        ("Power", "W", painting.power),
    ):
        lines = [
            _line(name, t[rows], values[rows, j], colour(j))
            for j, name in enumerate(setup.arm.joint_names)
        ]
        found |= {title: _figure(lines, "time, s", unit)} if setup.dynamics else {}
    return found


def _thinned(is_on: Array) -> Array:
    """Evenly spread ticks, and those around a switch of the gun."""
    switches = np.flatnonzero(np.diff(is_on))[:_POINTS]
    even = np.linspace(0, len(is_on) - 1, min(len(is_on), _POINTS)).round().astype(int)
    return np.unique(
        np.concatenate([even, *(switches + shift for shift in (0, 1, 2))]).clip(0, len(is_on) - 1)
    )


def _line(name: str, x: Array, y: Array, tint: str) -> dict[str, Any]:
    x, y = (np.where(np.isfinite(v), v.round(4).astype(object), None).tolist() for v in (x, y))  # type: ignore[call-overload]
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
