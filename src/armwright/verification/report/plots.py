"""The report's plots, as Plotly figures: a panel for each joint, a colour for each case."""

from __future__ import annotations

import html
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.simulation import Run
from armwright.simulation.meter import band_of
from armwright.simulation.plant import required_torque
from armwright.type_aliases import Array
from armwright.verification.matrix import unit_of
from armwright.verification.results import CaseResult, StudyResult

_BUCKETS = 350


@dataclass(frozen=True)
class Line:
    """A limit, as a level over a span of time."""

    level: float
    start: float
    end: float
    label: str
    is_guide: bool = False


Curve = tuple[Array, Array, list[Line]]


class _Plot(NamedTuple):
    curve: Callable[[CaseResult, int], Curve]
    quantity: str
    title: str
    caption: str


def response_figures(result: StudyResult) -> list[Figure]:
    plots = [
        _Plot(
            *(_error, "position", "Tracking error"),
            "Reference minus true position. Dashed: the limit, which holds during the move.",
        ),
        _Plot(
            *(_arrival, "position", "Arrival"),
            "Distance past the target, in the direction of travel, as the move ends. Dashed: the "
            "overshoot limit. Dotted: the band that the error must be in by the "
            "settling time, and at the end.",
        ),
        _Plot(
            *(_demand, "torque", "Torque"),
            "The law's demand, before clipping. Dashed: the required bound. Dotted: the joint's "
            "own limit, where that differs.",
        ),
        _Plot(
            *(_position, "angle", "Position"),
            "The true position. Dotted: the target. Dashed: the ends of the joint's range, "
            "where they are near.",
        ),
    ]
    return _figures(result, plots)


def torque_check_figure(result: StudyResult) -> Figure:
    needed = {}
    for case in result.cases:
        move = case._case.setup.move
        t = np.linspace(
            0, move.duration * (1 - 1e-8), 2 * _BUCKETS * ("required_torque" in case.metrics)
        )
        needed[case] = t, required_torque(case._case.setup, *move.at(t))

    def required(case: CaseResult, j: int) -> Curve:
        (t, torque), limit = needed[case], case._case.setup.arm.max_torque[j]
        if not len(t):
            return t, t, []
        usable = limit * (1 - limit_of(case, "torque_reserve", j))
        lines = _both_ways(limit, 0, t[-1], "joint limit", is_guide=True)
        lines += _both_ways(usable, 0, t[-1], "limit less the reserve")
        lines += _both_ways(limit_of(case, "required_torque", j), 0, t[-1], "required_torque")
        return t, torque[:, j], lines

    caption = "Dotted: the joint's limit. Dashed: what the requirements leave of it."
    return _figures(result, [_Plot(required, "torque", "Required torque", caption)])[0]


def limit_of(case: CaseResult, requirement: str, j: int) -> float:
    return case._case.limits.get(requirement, {}).get(case._case.setup.arm.joint_names[j], np.nan)


def _both_ways(
    level: float, start: float, end: float, label: str, is_guide: bool = False
) -> list[Line]:
    return [Line(sign * level, start, end, label, is_guide) for sign in (1, -1)]


def _error(case: CaseResult, j: int) -> Curve:
    run, limit = case.run, limit_of(case, "tracking_error", j)
    move = case._case.setup.move
    lines = _both_ways(limit, 0, move.length - move.settle, "tracking_error")
    return run.t, run.reference[:, j] - run.q[:, j], lines


def _arrival(case: CaseResult, j: int) -> Curve:
    run, move = case.run, case._case.setup.move
    if np.isnan(case.metrics["final_error"][j]):  # It never arrived.
        return run.t[:0], run.t[:0], []
    direction = np.sign(move.target[j] - move.start[j])
    past = (direction or 1) * (run.q[:, j] - move.target[j])
    last = len(past) // move.legs + 1  # With cycles, the first leg.
    past, t = past[:last], run.t[:last]
    overshoot, final = limit_of(case, "overshoot", j), limit_of(case, "final_error", j)
    near = 3 * np.nanmax([overshoot, final, past.max(), abs(past[-1])])
    first = min(int(np.argmax(past >= -near)), max(len(past) - 10, 0))
    start, end = t[first], t[-1]
    lines = _both_ways(overshoot, start, end, "overshoot")[: 1 if direction else 2]
    lines += _both_ways(final, end - (end - start) / 5, end, "final_error", is_guide=True)
    if np.isfinite(settling := limit_of(case, "settling_time", j)) and settling < end:
        lines += _both_ways(
            band_of(case._case.setup)[j], settling, end, "settling_time", is_guide=True
        )
    return t[first:], past[first:], lines


def _demand(case: CaseResult, j: int) -> Curve:
    run, setup, peak = case.run, case._case.setup, limit_of(case, "peak_torque", j)
    end = setup.move.length
    lines = _both_ways(peak, 0, end, "peak_torque")
    if peak != setup.arm.max_torque[j]:
        lines += _both_ways(setup.arm.max_torque[j], 0, end, "joint limit", is_guide=True)
    return run.t, run.demand[:, j], lines


def _position(case: CaseResult, j: int) -> Curve:
    t, q, setup = case.run.t, case.run.q[:, j], case._case.setup
    end, span = setup.move.length, np.nanmax(q) - np.nanmin(q)
    near = [edge for edge in setup.arm.range[j] if np.nanmin(abs(q - edge)) <= span]
    lines = [Line(edge, 0, end, "range") for edge in near]
    return t, q, [*lines, Line(setup.move.target[j], 0, end, "target", is_guide=True)]


def _figures(result: StudyResult, plots: list[_Plot]) -> list[Figure]:
    """Each case is drawn in every panel before the next, since its series may have to be made
    again, and are then held only briefly."""
    arm = result.cases[0]._case.setup.arm
    panels = list(itertools.product(plots, range(len(result.joint_names))))
    traces: dict[tuple[_Plot, int], list[dict[str, Any]]] = {panel: [] for panel in panels}
    lines: dict[tuple[_Plot, int], list[Line]] = {panel: [] for panel in panels}
    for index, case in enumerate(result.cases):
        style = {"color": colour(index), "width": 1.4}
        for plot, j in panels:
            _, scale = unit_of(plot.quantity, arm, j)
            with np.errstate(all="ignore"):
                t, values, limits = plot.curve(case, j)
                traces[plot, j].append(trace_of(t, values * scale, case.name, style))
            lines[plot, j] += [line for line in limits if np.isfinite(line.level)]
    faulted = [i for i, case in enumerate(result.cases) if runs_wild(case.run)]
    return [
        Figure(
            plot.title,
            plot.caption,
            [
                (
                    joint,
                    _panel(
                        traces[plot, j], lines[plot, j], unit_of(plot.quantity, arm, j), faulted
                    ),
                )
                for j, joint in enumerate(result.joint_names)
            ],
        )
        for plot in plots
    ]


def runs_wild(run: Run) -> bool:
    """Whether a fault takes the run far from its move."""
    return any(fault.kind in ("stability", "range") for fault in run.faults)


def _panel(
    cases: list[dict[str, Any]], lines: list[Line], unit: tuple[str, float], faulted: list[int]
) -> dict[str, Any]:
    name, scale = unit
    traces = list(cases)
    for line in _merged(lines):
        ends = np.array([line.start, line.end])
        levels = np.full(2, line.level * scale)
        traces.append(trace_of(ends, levels, line.label, GUIDE if line.is_guide else LIMIT))
    layout = layout_of(name)
    # A case with a fault runs off the plot, so that the others and the limits stay legible.
    sound = [t for i, t in enumerate(traces) if i not in faulted and t["x"]]
    for axis in ("x", "y") if 0 < len(faulted) < len(cases) else ():
        low, high = (f(v for t in sound for v in t[axis]) for f in (min, max))
        room = 0.08 * (high - low) if axis == "y" else 0.0
        layout[f"{axis}axis"] |= {"range": [low - room, high + room]} if high > low else {}
    return {"data": traces, "layout": layout}


def _merged(lines: list[Line]) -> list[Line]:
    """One line for each level: dashes drawn over each other would look solid."""
    merged: dict[tuple[float, str], Line] = {}
    for line in lines:
        key = float(f"{line.level:.9g}"), line.label
        held = merged.get(key, line)
        span = min(held.start, line.start), max(held.end, line.end)
        merged[key] = Line(line.level, *span, line.label, line.is_guide)
    return list(merged.values())


def trace_of(t: Array, values: Array, name: str, line: dict[str, Any]) -> dict[str, Any]:
    kept = thinned(values)
    return {
        "x": [float(f"{x:.7g}") for x in t[kept]],
        "y": [float(f"{y:.6g}") if np.isfinite(y) else None for y in values[kept]],
        "name": html.escape(name, quote=False),  # Plotly reads a subset of HTML in names.
        "mode": "lines",
        "line": line,
    }


def thinned(values: Array) -> Array:
    """Indices of few enough points to plot, with every bucket's two extremes among them."""
    if len(values) <= 2 * _BUCKETS:
        return np.arange(len(values))
    edges = np.linspace(0, len(values), _BUCKETS + 1).astype(int)
    buckets = zip(edges, np.split(values, edges[1:-1]), strict=False)
    extremes = [
        start + pick(bucket) for start, bucket in buckets for pick in (np.argmin, np.argmax)
    ]
    return np.unique([0, *extremes, len(values) - 1])


def layout_of(unit: str) -> dict[str, Any]:
    axis = {"gridcolor": "#e6e9ed", "zerolinecolor": "#c5cbd3", "exponentformat": "e"}
    axis |= {"ticks": "outside", "tickcolor": "#fff"}
    return {
        "width": 450,
        "height": 215,
        "margin": {"l": 58, "r": 12, "t": 6, "b": 38},
        "showlegend": False,
        "font": {"size": 11, "family": "system-ui, sans-serif", "color": "#1f2328"},
        "hoverlabel": {"namelength": 40},
        "xaxis": axis | {"title": {"text": "time, s", "standoff": 4}},
        "yaxis": axis | {"title": {"text": unit, "standoff": 4}},
    }
