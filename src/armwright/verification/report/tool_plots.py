"""The report's plots of the tool's error, and of the arm's clearance from the obstacles."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence

import numpy as np

from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.reports.figures import LIMIT, Figure, colour
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.obstacles.lift_off import end_of_lift
from armwright.simulation.obstacles.passages import Encounter, clearance_at
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.results import output_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity, round_significant
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.matrix import closest_approach, pair_in_words
from armwright.verification.report import spans
from armwright.verification.report.curves import fit_axes
from armwright.verification.report.plotly_json import Panel, Trace, add_new, line_trace, wide_panel

_MILLIMETRES = 1e3
_DECIMALS = 6  # Of a millimetre. Less than that is only rounding.
_POSES_AT_ONCE = 50_000
_CLEARANCE_TIMES = 1400
_FLAT_TOP_TIMES = 200
_MOST_COLLISIONS = 100
_TOUCH_COLOUR = "#e3dcf3"
_LIFT_COLOUR = "#d5eee4"
_FLAT = 1e-6  # Distances that differ by less than this, in metres, are drawn as a flat line.
_LEAST_FLAT_SHARE = 0.03  # Of the run. A shorter flat top is not explained.


def tool_figures(result: JudgedStudy) -> list[Figure]:
    """Return the figure of the tool's error and, if any case has obstacles, of the clearance."""
    has_obstacles = any(case_of(case).setup.obstacles for case in result.cases)
    errors = wide_panel("mm")
    clearances = wide_panel("mm")
    for index, case in enumerate(result.cases):  # A case's series may be held only briefly.
        style = {"color": colour(index), "width": 1.4}
        with np.errstate(all="ignore"):
            errors["data"].append(line_trace(case.run.t, _tool_error(case), case.name, style))
            clearances["data"].append(line_trace(*_clearance(case), case.name, style))
    figures = [_error_figure(result, errors)]
    return [*figures, _clearance_figure(result, clearances)] if has_obstacles else figures


def _tool_error(case: CaseResult) -> Array:
    """Return the tool's distance from its reference at each row, in mm. It is NaN in a runaway."""
    arm = case_of(case).setup.arm
    reference = case.run.reference
    q = case.run.q
    distances = np.full(len(q), np.nan)
    finite = np.flatnonzero(np.isfinite(q).all(axis=1))
    for start in range(0, len(finite), _POSES_AT_ONCE):
        rows = finite[start : start + _POSES_AT_ONCE]
        offsets = arm.pose(reference[rows])[:, :3, 3] - arm.pose(q[rows])[:, :3, 3]
        distances[rows] = np.linalg.norm(offsets, axis=1)
    return (_MILLIMETRES * distances).round(_DECIMALS)


def _tool_limits(case: Case) -> list[spans.Stretches]:
    bands = np.array([move.tool_band for move in case.setup.moves])
    settled = spans.once_settled(case, "tool_settling_time", bands)
    # The band is about the target, which is the reference only once that has arrived.
    arrivals = spans.ends_of_the_moves(case.setup)
    return [
        spans.while_tracking(case, "tool_error"),
        spans.at_the_end(case, "tool_final_error"),
        settled._replace(starts=np.fmax(settled.starts, arrivals)),
    ]


def _error_figure(result: JudgedStudy, panel: Panel) -> Figure:
    for case in result.cases:
        add_new(panel, spans.stretch_traces(_tool_limits(case_of(case)), _MILLIMETRES))
    fit_axes(panel, result)
    spans.mark_steps(panel, result, with_names=True)
    end = "a step's end" if spans.has_a_job(result) else "the end"
    caption = (
        "The tool's distance from its reference. Dashed: the limit, where one holds. Dotted: what "
        f"the distance must be within by the settling time, or at {end}."
    )
    caption += spans.shade_pushes(panel, result)
    return Figure("Tool error", caption, [("", panel)], is_wide=True)


def _clearance(case: CaseResult) -> tuple[Array, Array]:
    """Return some times and the clearance at each in mm, with every step's closest approach."""
    setup = case_of(case).setup
    run = case.run
    if not setup.obstacles:
        return np.empty(0), np.empty(0)
    rows = np.unique(np.linspace(0, len(run.t) - 1, _CLEARANCE_TIMES).round().astype(int))
    t = run.t[rows]
    distances = clearance_at(setup, t, run.q[rows])
    if run.has_stopped:  # The last row stands for all the steps that were not reached.
        distances[-1] = np.nan
    closest = [passage.closest for passage in output_of(run).passages]
    t = np.append(t, [each.time for each in closest])
    distances = np.append(distances, [each.distance for each in closest])
    order = np.argsort(t, kind="stable")
    return t[order], (_MILLIMETRES * distances[order]).round(_DECIMALS)


def _clearance_figure(result: JudgedStudy, panel: Panel) -> Figure:
    for case in result.cases:
        limit = spans.limit_stretches(case_of(case), OBSTACLE_CLEARANCE)
        add_new(panel, spans.stretch_traces([limit], _MILLIMETRES))
    fit_axes(panel, result)
    setups = [case_of(case).setup for case in result.cases]
    jobs = [setup for setup in setups if setup.job is not None and setup.obstacles]
    has_touch = spans.shade(panel, map(_touching_steps, jobs), _TOUCH_COLOUR)
    has_lifts = spans.shade(panel, map(_lifts, jobs), _LIFT_COLOUR)
    spans.mark_steps(panel, result, with_names=True)
    notes = []
    for index, case in enumerate(result.cases):
        if closest := closest_approach(case):
            ring = {"symbol": "circle-open", "size": 12, "color": colour(index)}
            panel["data"].append(_markers([closest], ring | {"line": {"width": 2}}))
            notes.append(_closest_in_words(case, closest))
        elif case.run.has_stopped and case_of(case).setup.obstacles:
            notes.append(f"{case.name}: the run stopped, so it was not searched for collisions.")
        if flat_top := _flat_top_in_words(case):
            notes.append(flat_top)
        hits = [each.collision for each in output_of(case.run).passages if each.collision]
        if hits:
            cross = {"symbol": "x", "size": 11, "color": LIMIT["color"]}
            panel["data"].append(_markers(hits[:_MOST_COLLISIONS], cross))
    caption = (
        "The least distance from the links, the tool and any part to an obstacle. Dashed: the "
        "limit, where one holds. A ring is the closest approach, and a red cross is where a "
        "collision begins."
    )
    if has_touch:
        caption += " Purple: a step with “touch”, in which what that allows does not count."
    if has_lifts:
        caption += " Green: the tool or a part lifts off an obstacle, which does not count yet."
    return Figure("Clearance from obstacles", caption, [("", panel)], is_wide=True, notes=notes)


def _touching_steps(setup: Setup) -> spans.Stretches:
    assert setup.job is not None
    times = spans.step_spans(setup)
    marks = np.array([1.0 if step.touch else math.nan for step in setup.job.steps])
    return spans.Stretches(marks[times.numbers], times.starts, times.ends, "touch")


def _lifts(setup: Setup) -> spans.Stretches:
    times = spans.step_spans(setup)
    _, _, lift_times, _ = watch_of(setup).steps[times.numbers].T
    ends = np.asarray(end_of_lift(times.starts, lift_times, setup.loop.rate))
    return spans.Stretches(np.where(lift_times > 0, 1.0, math.nan), times.starts, ends, "lift")


def _markers(encounters: Sequence[Encounter], style: dict[str, object]) -> Trace:
    return {
        "x": [round_significant(each.time, 7) for each in encounters],
        "y": [round(_MILLIMETRES * each.distance, _DECIMALS) for each in encounters],
        "text": [html.escape(pair_in_words(each), quote=False) for each in encounters],
        "hoverinfo": "x+y+text",
        "mode": "markers",
        "marker": style,
        "cliponaxis": False,
    }


def _flat_top_in_words(case: CaseResult) -> str | None:
    """Name the link that keeps its distance as the arm moves, and makes the curve look clipped."""
    setup = case_of(case).setup
    run = case.run
    if not setup.obstacles or run.has_stopped:
        return None
    stride = math.ceil(len(run.t) / _FLAT_TOP_TIMES)
    q = run.q[::stride]
    distances = clearance_at(setup, run.t[::stride], q)
    top = distances.max()
    on_top = q[distances >= top - _FLAT]
    if not np.isfinite(top) or len(on_top) < _LEAST_FLAT_SHARE * len(q):
        return None
    scene = watch_of(setup).scene
    of_the_links = scene.watched((), touch=[obstacle.name for obstacle in setup.obstacles])
    nearest = scene.nearest(on_top[0], of_the_links)
    if abs(nearest.distance - top) > _FLAT:
        return None
    size = format_quantity(top, "length", setup.arm, 0)
    return (
        f"{case.name}: the curve is not clipped at {size}. It is flat there since {nearest.solid} "
        f"stays that far from '{nearest.obstacle}'."
    )


def _closest_in_words(case: CaseResult, closest: Encounter) -> str:
    setup = case_of(case).setup
    output = output_of(case.run)
    place = [passage.closest for passage in output.passages].index(closest)
    # The loop may have come closer between two ticks, and the matrix has that figure.
    least = round(float(output.clearance_by_step[place]), _DECIMALS + 3)
    size = format_quantity(abs(least), "length", setup.arm, 0)
    what = "the deepest overlap" if least < 0 else "the closest approach"
    when = f"at {closest.time:.4g} s"
    if setup.job is not None:
        step = job_plan(setup.job).steps[spans.step_spans(setup).numbers[place]]
        when += f", in {step_words(step.name)}"
    return f"{case.name}: {what} is {size}, {pair_in_words(closest)}, {when}."
