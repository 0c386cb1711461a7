"""Each motor's path in the speed-torque plane, under its peak and rated curves."""

from __future__ import annotations

import html
from typing import NamedTuple

import numpy as np

from armwright.description.model import Joint
from armwright.description.torque_limits import (
    rated_torque,
    top_speed,
    torque_limit,
)
from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.simulation.drives.motor import LEAST_AVAILABLE
from armwright.type_aliases import Array, Scalar
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import RPM, SHAFT_TORQUE, round_significant
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.plotly_json import Panel, Trace, axis_title, empty_panel, thinned

_PATH_BUCKETS = 80
_CROSS_BUCKETS = 20
_CURVE_SPEEDS = 2001
_HEIGHT = 320
_PADDING = 1.08
_FARTHEST = 3.0  # The axes end at this multiple of a motor's peak torque and of its top speed.

_CAPTION = (
    "The demand at the motor's shaft, at each tick. The motor drives in the upper right and lower "
    "left, and brakes in the other two quarters. Dashed: its peak torque, at which the simulation "
    "clips. Dotted: its rated torque, which the diamond must stay under: that is the RMS torque, "
    "at the mean speed. The ring is the tick with the least reserve, and red crosses are beyond "
    "the peak curve. What lies far outside is drawn at the edge. Curves that differ between cases "
    "have the colour of the first case that has them."
)


class _Path(NamedTuple):
    """What one case asks of one motor, at its shaft and in SI.

    Attributes:
        shares: Each torque as a share of what the motor has at that speed.
        reserve: Its `speed_torque_reserve`, which also counts what happens between two ticks.
        rms: The mean absolute speed and the RMS torque, which is NaN if the run stopped.
    """

    case: str
    colour: str
    joint: Joint
    speeds: Array
    torques: Array
    shares: Array
    reserve: float
    rms: tuple[float, float]


def speed_torque_figures(result: JudgedStudy) -> list[Figure]:
    """Return the figure with a panel for each motor, or nothing if no joint has one."""
    paths: dict[str, list[_Path]] = {name: [] for name in result.joint_names}
    for index, case in enumerate(result.cases):
        for j, joint in enumerate(case_of(case).setup.true_joints()):
            if drivetrains.has_motor(joint):
                paths[result.joint_names[j]].append(_path(case, j, joint, colour(index)))
    panels = [(_label(name, own), _panel(own)) for name, own in paths.items() if own]
    return [Figure("Speed and torque", _CAPTION, panels)] if panels else []


def _path(case: CaseResult, j: int, joint: Joint, tint: str) -> _Path:
    """Return a path that is thinned, and keeps the extremes of its speed, torque and share."""
    trace = case.run.trace
    assert trace.motor_qd is not None and trace.demand is not None
    is_drawn = np.isfinite(trace.motor_qd[:, j]) & np.isfinite(trace.demand[:, j])
    is_drawn[-1] = False  # The last row has the demand of the tick before it.
    speeds = trace.motor_qd[is_drawn, j]
    torques = trace.demand[is_drawn, j]
    available = drivetrains.available_torque(joint, torques, speeds)
    shares = abs(torques) / np.maximum(available, LEAST_AVAILABLE * torque_limit(joint))
    extremes = [thinned(series, _PATH_BUCKETS) for series in (speeds, torques, shares)]
    kept = np.unique(np.concatenate(extremes))
    rms = drivetrains.built_in_values(case_of(case), case.run, "rms_torque")[j]
    mean_speed = np.mean(abs(speeds)) if len(speeds) else 0.0
    ratio = float(joint.gear_ratio)
    return _Path(
        case=case.name,
        colour=tint,
        joint=joint,
        speeds=ratio * speeds[kept],
        torques=torques[kept] / ratio,
        shares=shares[kept],
        reserve=drivetrains.built_in_values(case_of(case), case.run, "speed_torque_reserve")[j],
        rms=(ratio * mean_speed, rms / ratio),
    )


def _label(joint: str, paths: list[_Path]) -> str:
    """Return a panel's label, which tells of a demand beyond the curve even if no tick shows it."""
    if any(np.any(path.shares > 1) for path in paths):
        return f"{joint}: leaves its curve"
    if any(path.reserve < 0 for path in paths):
        return f"{joint}: leaves its curve between ticks"
    return joint


def _panel(paths: list[_Path]) -> Panel:
    most_speed, most_torque = _extent(paths)
    panel = empty_panel(SHAFT_TORQUE.symbol)
    layout = panel["layout"]
    layout["height"] = _HEIGHT
    layout["xaxis"] |= axis_title(f"motor speed, {RPM.symbol}")
    layout["xaxis"]["exponentformat"] = "none"
    layout["xaxis"]["range"] = [sign * _PADDING * RPM.scale * most_speed for sign in (-1, 1)]
    layout["yaxis"]["range"] = [sign * _PADDING * most_torque for sign in (-1, 1)]

    curves = [_curves(path.joint, _PADDING * most_speed) for path in paths]
    drawn: list[Trace] = []
    for path, own in zip(paths, curves, strict=True):
        for curve in own:
            if curve not in drawn:
                drawn.append(curve)
                is_shared = all(curve in each for each in curves)
                panel["data"].append(curve if is_shared else _of_one_case(curve, path))
    within_axes = [
        path._replace(
            speeds=path.speeds.clip(-most_speed, most_speed),
            torques=path.torques.clip(-most_torque, most_torque),
        )
        for path in paths
    ]
    for path in within_axes:
        line = {"color": path.colour, "width": 1.4}
        panel["data"].append(_points(path.speeds, path.torques, path.case) | {"line": line})
    for path in within_axes:
        panel["data"] += _markers(path)
    return panel


def _of_one_case(curve: Trace, path: _Path) -> Trace:
    """Return a curve in the colour of the first case whose motor has it."""
    name = f"{curve['name']}: {html.escape(path.case, quote=False)}"
    return curve | {"name": name, "line": curve["line"] | {"color": path.colour}}


def _extent(paths: list[_Path]) -> tuple[float, float]:
    """Return the speed and the torque at which the axes end."""
    speeds = []
    torques = []
    for path in paths:
        ratio = path.joint.gear_ratio
        speeds.append(_reach(path.speeds, ratio * top_speed(path.joint)))
        torques.append(_reach(path.torques, torque_limit(path.joint) / ratio))
        torques.append(float((rated_torque(path.joint) or 0.0) / ratio))
    return max(speeds) or 1.0, max(torques) or 1.0


def _reach(values: Array, rating: Scalar) -> float:
    """Return a size that shows a rating, and the values unless they would dwarf it."""
    largest = float(np.max(abs(values), initial=0.0))
    if not np.isfinite(rating):
        return largest
    return float(np.clip(largest, rating, _FARTHEST * rating))


def _curves(joint: Joint, most_speed: float) -> list[Trace]:
    """Return the two sides of the peak curve, and of the rated one, as far as they are known."""
    ratio = joint.gear_ratio
    points = (joint.motor.speed_torque if joint.motor else None) or ()
    corners = np.array([speed for speed, _ in points], dtype=np.float64)
    # The curve may end in a cliff, so each corner has a point on either side.
    corners = np.outer(corners, [-1 - 1e-9, -1 + 1e-9, 1 - 1e-9, 1 + 1e-9]).ravel()
    speeds = np.union1d(np.linspace(-most_speed, most_speed, _CURVE_SPEEDS), corners)
    peak = drivetrains.torque_bounds(joint, speeds / ratio)
    sides = [(side, "peak", LIMIT) for side in peak]
    if rated := rated_torque(joint):
        sides += [(np.clip(side, -rated, rated), "rated", GUIDE) for side in peak]
    curves = []
    for torques, name, style in sides:
        if np.isfinite(torques).all():
            kept = _bends(speeds, torques)
            curves.append(_points(speeds[kept], torques[kept] / ratio, name) | {"line": style})
    return curves


def _bends(x: Array, y: Array) -> Array:
    """Return the indices of a line's ends, and of the points at which it is not straight."""
    share = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    off_the_chord = abs(y[1:-1] - y[:-2] - share * (y[2:] - y[:-2]))
    bends = 1 + np.flatnonzero(off_the_chord > 1e-13 * np.max(abs(y)))
    return np.concatenate([[0], bends, [len(x) - 1]])


def _markers(path: _Path) -> list[Trace]:
    """Return the crosses beyond the peak curve, the ring on the worst point, and the RMS point."""
    markers = []

    def mark(speeds: Array, torques: Array, name: str, **style: object) -> None:
        points = _points(speeds, torques, f"{name}: {path.case}")
        markers.append(points | {"mode": "markers", "marker": {"color": path.colour} | style})

    beyond = np.flatnonzero(path.shares > 1)
    if len(beyond):
        rows = beyond[thinned(path.shares[beyond], _CROSS_BUCKETS)]
        red = LIMIT["color"]
        mark(path.speeds[rows], path.torques[rows], "beyond", symbol="x", size=6, color=red)
    if np.any(path.shares > 0):
        worst = np.argmax(path.shares, keepdims=True)
        name = f"reserve {100 * (1 - path.shares.max()):.0f} %"
        style = {"symbol": "circle-open", "size": 13, "line": {"width": 2}}
        mark(path.speeds[worst], path.torques[worst], name, **style)
    speed, torque = path.rms
    if np.isfinite(torque):
        style = {"symbol": "diamond", "size": 10, "line": {"width": 1, "color": "#fff"}}
        mark(np.array([speed]), np.array([torque]), "RMS", **style)
    return markers


def _points(speeds: Array, torques: Array, name: str) -> Trace:
    return {
        "x": [round_significant(RPM.scale * speed, 5) for speed in speeds],
        "y": [round_significant(torque, 5) for torque in torques],
        "name": html.escape(name, quote=False),  # Plotly reads a subset of HTML in names.
        "mode": "lines",
    }
