"""Curves against time with their limits, drawn with a panel for each joint."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.simulation import Run
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import round_significant, unit_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.plotly_json import Panel, Trace, empty_panel, line_trace
from armwright.verification.report.spans import Stretches, mark_steps, shade_pushes, stretch_traces

_PADDING = 0.08  # The padding above and below the curves, as a fraction of their span.


@dataclass(frozen=True)
class Level:
    """A horizontal line over a span of time. It is a limit, unless it is only a guide."""

    value: float
    start: float
    end: float
    label: str
    is_guide: bool = False


class Bound(NamedTuple):
    """A limit that changes with time. It has a value for each time of its curve."""

    values: Array
    label: str
    is_guide: bool = False


class Curve(NamedTuple):
    """What one case puts into one joint's panel, in SI. Values below `floor` run off the plot."""

    t: Array
    values: Array
    levels: list[Level]
    bounds: tuple[Bound, ...] = ()
    stretches: tuple[Stretches, ...] = ()
    floor: float = np.nan


NO_CURVE = Curve(np.empty(0), np.empty(0), [])


class Plot(NamedTuple):
    """One figure, and the function that gives its curve for a case and the index of a joint."""

    curve: Callable[[CaseResult, int], Curve]
    quantity: str
    title: str
    caption: str
    shows_pushes: bool = False


def both_signs(
    value: float, start: float, end: float, label: str, is_guide: bool = False
) -> list[Level]:
    return [Level(sign * value, start, end, label, is_guide) for sign in (1, -1)]


def runs_away(run: Run) -> bool:
    """Return whether a fault takes the run far from its move."""
    return any(fault.kind in ("stability", "range") for fault in run.faults)


def joint_figures(result: JudgedStudy, plots: list[Plot]) -> list[Figure]:
    """Draw every case into a panel for each plot and joint.

    Each case is drawn in every panel before the next, since its series may have to be simulated
    again, and are then held only briefly.
    """
    arm = case_of(result.cases[0]).setup.arm
    places = itertools.product(plots, range(len(result.joint_names)))
    units = {(plot, j): unit_of(plot.quantity, arm, j) for plot, j in places}
    panels = {place: empty_panel(unit.symbol) for place, unit in units.items()}
    levels: dict[tuple[Plot, int], list[Level]] = {place: [] for place in units}
    bounds: dict[tuple[Plot, int], list[Trace]] = {place: [] for place in units}
    floors = dict.fromkeys(units, np.nan)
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
            floors[plot, j] = np.fmin(floors[plot, j], curve.floor * unit.scale)

    for place, panel in panels.items():
        _draw_levels(panel, levels[place], units[place].scale)
        panel["data"] += bounds[place]
        fit_axes(panel, result, floors[place])
        mark_steps(panel, result)

    figures = []
    for plot in plots:
        by_joint = [(joint, panels[plot, j]) for j, joint in enumerate(result.joint_names)]
        caption = plot.caption
        if plot.shows_pushes:
            (on_the_shade,) = {shade_pushes(panel, result) for _, panel in by_joint}
            caption += on_the_shade
        figures.append(Figure(plot.title, caption, by_joint))
    return figures


def _bound_traces(curve: Curve, scale: float) -> list[Trace]:
    traces = [
        line_trace(curve.t, scale * bound.values, bound.label, GUIDE if bound.is_guide else LIMIT)
        for bound in curve.bounds
        if np.isfinite(bound.values).any()
    ]
    return traces + stretch_traces(curve.stretches, scale)


def _draw_levels(panel: Panel, levels: list[Level], scale: float) -> None:
    """Add one line for each distinct level, since dashes drawn over each other would look solid."""
    merged: dict[tuple[float, str], Level] = {}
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


def fit_axes(panel: Panel, result: JudgedStudy, floor: float = np.nan) -> None:
    """Let the cases that run away, and values below a floor, run off the plot.

    That keeps the rest legible. The panel's first traces are those of the cases.
    """
    runaways = [index for index, case in enumerate(result.cases) if runs_away(case.run)]
    if len(runaways) == len(result.cases):
        runaways = []
    if not runaways and np.isnan(floor):
        return
    kept = [trace for i, trace in enumerate(panel["data"]) if i not in runaways]
    for axis, padding, least in (("x", 0.0, np.nan), ("y", _PADDING, floor)):
        values = [value for trace in kept for value in trace[axis] if value is not None]
        low = float(np.fmax(min(values, default=0.0), least))
        high = max(values, default=0.0)
        if high > low:
            extra = padding * (high - low)
            panel["layout"][f"{axis}axis"]["range"] = [low - extra, high + extra]
