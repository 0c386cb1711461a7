"""The report's plots against time: a panel for each joint, and a colour for each case."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.motion import Job
from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.simulation import Run
from armwright.simulation.parts import required_torque
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import settling_band
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import round_significant, unit_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.plotly_json import (
    BUCKETS,
    Panel,
    Trace,
    empty_panel,
    line_trace,
)

_LEAST_ARRIVAL_POINTS = 10
_PADDING = 0.08  # The padding above and below the curves, as a fraction of their span.


@dataclass(frozen=True)
class _Level:
    """A horizontal line over a span of time. It is a limit, unless it is only a guide."""

    value: float
    start: float
    end: float
    label: str
    is_guide: bool = False


class _Bound(NamedTuple):
    """A limit that changes with time. It has a value for each time of its curve."""

    values: Array
    label: str
    is_guide: bool = False


class _Curve(NamedTuple):
    """What one case puts into one joint's panel, in SI."""

    t: Array
    values: Array
    levels: list[_Level]
    bounds: tuple[_Bound, ...] = ()


_NO_CURVE = _Curve(np.empty(0), np.empty(0), [])


class _Plot(NamedTuple):
    """One figure, and the function that gives its curve for a case and the index of a joint."""

    curve: Callable[[CaseResult, int], _Curve]
    quantity: str
    title: str
    caption: str


def response_figures(result: JudgedStudy) -> list[Figure]:
    """Return the figures of the error, the arrival, the torque and the position."""
    error = _Plot(
        _error,
        quantity="position",
        title="Tracking error",
        caption="Reference minus true position. Dashed: the limit, which holds during the move.",
    )
    arrival = _Plot(
        _arrival,
        quantity="position",
        title="Arrival",
        caption="Distance past the target, in the direction of travel, as the move ends. Dashed: "
        "the overshoot limit. Dotted: the band that the error must be in by the settling time, "
        "and at the end.",
    )
    demand = _Plot(
        _demand,
        quantity="torque",
        title="Torque",
        caption=_demand_caption([case_of(case).setup for case in result.cases]),
    )
    position = _Plot(
        _position,
        quantity="angle",
        title="Position",
        caption="The true position. Dotted: the target. Dashed: the ends of the joint's range, "
        "where they are near.",
    )
    return _figures(result, [error, arrival, demand, position])


def torque_check_figure(result: JudgedStudy) -> Figure:
    """Return the figure of the torque that the true arm needs to follow the reference."""
    series = {}
    for case in result.cases:
        if "required_torque" in case.metrics:
            setup = case_of(case).setup
            t = np.linspace(0, setup.move.duration * (1 - 1e-8), 2 * BUCKETS)
            reference = setup.move.at(t)
            series[case] = (t, reference.qd, required_torque(setup, *reference))

    def required(case: CaseResult, j: int) -> _Curve:
        if case not in series:
            return _NO_CURVE
        t, qd, torque = series[case]
        end = t[-1]
        setup = case_of(case).setup
        usable_share = 1 - limit_of(case, "torque_reserve", j)
        asked = _both_signs(limit_of(case, "required_torque", j), 0, end, "required_torque")
        at_speed = drivetrains.torque_bounds(setup.true_joints()[j], qd[:, j])
        if any(np.any(side != side[0]) for side in at_speed):
            bounds = [_Bound(side, "limit at that speed", is_guide=True) for side in at_speed]
            bounds += [_Bound(usable_share * side, "limit less the reserve") for side in at_speed]
            return _Curve(t, torque[:, j], asked, tuple(bounds))
        limit = drivetrains.torque_limits(setup)[j]
        levels = _both_signs(limit, 0, end, "joint limit", is_guide=True)
        levels += _both_signs(limit * usable_share, 0, end, "limit less the reserve")
        return _Curve(t, torque[:, j], levels + asked)

    caption = "Dotted: the joint's limit. Dashed: what the requirements leave of it."
    (figure,) = _figures(result, [_Plot(required, "torque", "Required torque", caption)])
    return figure


def limit_of(result: CaseResult, requirement: str, j: int) -> float:
    """Return a requirement's limit on joint `j`, or NaN if it has none."""
    case = case_of(result)
    return case.limits.get(requirement, {}).get(case.setup.arm.joint_names[j], np.nan)


def runs_away(run: Run) -> bool:
    """Return whether a fault takes the run far from its move."""
    return any(fault.kind in ("stability", "range") for fault in run.faults)


def _demand_caption(setups: list[Setup]) -> str:
    askers = dict.fromkeys("law's" if each.output == "torque" else "drive's" for each in setups)
    has_motors = any(joint.motor for each in setups for joint in each.true_joints())
    limit = "the most that the joint has at any speed" if has_motors else "the joint's own limit"
    return (
        f"The {' or the '.join(askers)} demand, before clipping. Dashed: the required bound. "
        f"Dotted: {limit}, where that differs."
    )


def _both_signs(
    value: float, start: float, end: float, label: str, is_guide: bool = False
) -> list[_Level]:
    return [_Level(sign * value, start, end, label, is_guide) for sign in (1, -1)]


def _error(case: CaseResult, j: int) -> _Curve:
    run = case.run
    move = case_of(case).setup.move
    limit = limit_of(case, "tracking_error", j)
    levels = _both_signs(limit, 0, move.length - move.settle, "tracking_error")
    return _Curve(run.t, run.reference[:, j] - run.q[:, j], levels)


def _arrival(case: CaseResult, j: int) -> _Curve:
    """Return the overshoot past the target, from when the joint first comes near the target."""
    if np.isnan(case.metrics["final_error"][j]):  # It never arrived.
        return _NO_CURVE
    run = case.run
    setup = case_of(case).setup
    move = setup.move
    if isinstance(move, Job):
        return _NO_CURVE
    first_leg = slice(len(run.t) // move.legs + 1)  # A move with cycles has several.
    t = run.t[first_leg]
    direction = np.sign(move.target[j] - move.start[j])
    past = (direction or 1) * (run.q[first_leg, j] - move.target[j])

    overshoot = limit_of(case, "overshoot", j)
    final_error = limit_of(case, "final_error", j)
    settling_time = limit_of(case, "settling_time", j)
    near = 3 * np.nanmax([overshoot, final_error, past.max(), abs(past[-1])])
    first = min(int(np.argmax(past >= -near)), max(len(past) - _LEAST_ARRIVAL_POINTS, 0))
    start = t[first]
    end = t[-1]
    if direction:
        levels = [_Level(overshoot, start, end, "overshoot")]
    else:
        levels = _both_signs(overshoot, start, end, "overshoot")
    levels += _both_signs(final_error, end - (end - start) / 5, end, "final_error", is_guide=True)
    if settling_time < end:
        levels += _both_signs(
            settling_band(move)[j], settling_time, end, "settling_time", is_guide=True
        )
    return _Curve(t[first:], past[first:], levels)


def _demand(case: CaseResult, j: int) -> _Curve:
    setup = case_of(case).setup
    end = setup.move.length
    peak = limit_of(case, "peak_torque", j)
    levels = _both_signs(peak, 0, end, "peak_torque")
    limit = drivetrains.torque_limits(setup)[j]
    if peak != limit:
        levels += _both_signs(limit, 0, end, "joint limit", is_guide=True)
    return _Curve(case.run.t, case.run.demand[:, j], levels)


def _position(case: CaseResult, j: int) -> _Curve:
    setup = case_of(case).setup
    end = setup.move.length
    q = case.run.q[:, j]
    span = np.nanmax(q) - np.nanmin(q)
    near_edges = [edge for edge in setup.arm.range[j] if np.nanmin(abs(q - edge)) <= span]
    levels = [_Level(edge, 0, end, "range") for edge in near_edges]
    levels.append(_Level(setup.move.target[j], 0, end, "target", is_guide=True))
    return _Curve(case.run.t, q, levels)


def _figures(result: JudgedStudy, plots: list[_Plot]) -> list[Figure]:
    """Draw every case into a panel for each plot and joint.

    Each case is drawn in every panel before the next, since its series may have to be simulated
    again, and are then held only briefly.
    """
    arm = case_of(result.cases[0]).setup.arm
    places = itertools.product(plots, range(len(result.joint_names)))
    units = {(plot, j): unit_of(plot.quantity, arm, j) for plot, j in places}
    panels = {place: empty_panel(unit.symbol) for place, unit in units.items()}
    levels: dict[tuple[_Plot, int], list[_Level]] = {place: [] for place in units}
    bounds: dict[tuple[_Plot, int], list[Trace]] = {place: [] for place in units}
    for index, case in enumerate(result.cases):
        style = {"color": colour(index), "width": 1.4}
        for (plot, j), unit in units.items():
            with np.errstate(all="ignore"):
                curve = plot.curve(case, j)
                trace = line_trace(curve.t, curve.values * unit.scale, case.name, style)
            panels[plot, j]["data"].append(trace)
            levels[plot, j] += [level for level in curve.levels if np.isfinite(level.value)]
            bounds[plot, j] += [
                each for each in _bound_traces(curve, unit.scale) if each not in bounds[plot, j]
            ]

    runaways = [index for index, case in enumerate(result.cases) if runs_away(case.run)]
    for place, panel in panels.items():
        _draw_levels(panel, levels[place], units[place].scale)
        panel["data"] += bounds[place]
        if 0 < len(runaways) < len(result.cases):
            _fit_axes_without(panel, runaways)

    figures = []
    for plot in plots:
        by_joint = [(joint, panels[plot, j]) for j, joint in enumerate(result.joint_names)]
        figures.append(Figure(plot.title, plot.caption, by_joint))
    return figures


def _bound_traces(curve: _Curve, scale: float) -> list[Trace]:
    return [
        line_trace(curve.t, scale * bound.values, bound.label, GUIDE if bound.is_guide else LIMIT)
        for bound in curve.bounds
        if np.isfinite(bound.values).all()
    ]


def _draw_levels(panel: Panel, levels: list[_Level], scale: float) -> None:
    """Add one line for each distinct level, since dashes drawn over each other would look solid."""
    merged: dict[tuple[float, str], _Level] = {}
    for level in levels:
        key = (round_significant(level.value, 9), level.label)
        earlier = merged.get(key, level)
        start = min(earlier.start, level.start)
        end = max(earlier.end, level.end)
        merged[key] = replace(level, start=start, end=end)
    for level in merged.values():
        ends = np.array([level.start, level.end])
        style = GUIDE if level.is_guide else LIMIT
        panel["data"].append(line_trace(ends, np.full(2, level.value * scale), level.label, style))


def _fit_axes_without(panel: Panel, runaways: list[int]) -> None:
    """Let the traces with these indices run off the plot, so that the others stay legible."""
    kept = [trace for i, trace in enumerate(panel["data"]) if i not in runaways]
    for axis, padding in (("x", 0.0), ("y", _PADDING)):
        values = [value for trace in kept for value in trace[axis] if value is not None]
        low = min(values, default=0.0)
        high = max(values, default=0.0)
        if high > low:
            extra = padding * (high - low)
            panel["layout"][f"{axis}axis"]["range"] = [low - extra, high + extra]
