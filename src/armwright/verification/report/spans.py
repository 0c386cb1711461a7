"""When each step of a run happens, and where each requirement holds, as lines in a plot."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from armwright.motion import Move
from armwright.motion.job import job_plan
from armwright.motion.job_planner import default_name
from armwright.reports.figures import GUIDE, LIMIT
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.case_result import case_of
from armwright.verification.display_units import round_significant
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.plotly_json import Panel, Trace
from armwright.verification.step_limits import limits_by_number

_PIXELS = 1000  # No plot is wider, so a gap of less than the run's time over this can't be seen.
_MOST_STRETCHES = 400
_MOST_MARKED_STEPS = 40
_LETTER_WIDTH = 7  # In pixels.
_PUSH_COLOUR = "#fbf0cd"
_BOUNDARY = {"color": "#9aa4af", "width": 0.7}


class StepSpans(NamedTuple):
    """The times of a run's simulated steps, in seconds. Each leg of a single move is a step.

    Attributes:
        numbers: Each step's place in its cycle, from 0.
        starts: When it begins.
        arrivals: When it ends its tracking. A step that holds still tracks until it ends.
        ends: When it ends, with its settling.
    """

    numbers: Array
    starts: Array
    arrivals: Array
    ends: Array


class Stretches(NamedTuple):
    """Horizontal lines, each with a value in SI and a span of time. A NaN is not drawn."""

    values: Array
    starts: Array
    ends: Array
    label: str
    is_guide: bool = False

    def both_signs(self) -> tuple[Stretches, Stretches]:
        return self, self._replace(values=-self.values)


def has_a_job(result: JudgedStudy) -> bool:
    """Return whether any case runs a job, and not a single move."""
    return any(case_of(case).setup.job is not None for case in result.cases)


def step_spans(setup: Setup) -> StepSpans:
    """Return the times of the steps, through all cycles."""
    move = setup.move
    if isinstance(move, Move):
        times = np.linspace(0, move.length, move.legs + 1)
        numbers = np.zeros(move.legs, dtype=int)
        return StepSpans(numbers, times[:-1], times[:-1] + move.duration, times[1:])
    plan = job_plan(move)
    schedule = schedule_of(setup)
    pairs = zip(plan.steps, plan.moves, strict=True)
    tracked = np.array([own.duration if step.move else own.length for step, own in pairs])
    starts = plan.times[schedule.indices]
    arrivals = starts + tracked[schedule.numbers]
    return StepSpans(schedule.numbers, starts, arrivals, plan.times[schedule.indices + 1])


def ends_of_the_moves(setup: Setup) -> Array:
    """Return when the reference comes to rest in each step. One that holds still does at once."""
    spans = step_spans(setup)
    return spans.starts + np.array([move.duration for move in setup.moves])[spans.numbers]


def step_limits(case: Case, name: str, j: int = 0) -> Array:
    """Return a built-in metric's limit on joint `j` in each step of a cycle, or NaN for none.

    A single move is one step.
    """
    metric = case.metrics[name]
    if metric.is_custom:  # It has only the name of the metric that is plotted.
        return np.full(len(case.setup.moves), np.nan)
    joint = case.setup.arm.joint_names[j] if metric.per_joint else None
    return limits_by_number(
        case.requirements, name, joint, case.setup, is_lower_bound=metric.is_lower_bound
    )


def limit_stretches(case: Case, name: str, j: int = 0) -> Stretches:
    """Return a limit over the whole of each step in which it holds."""
    spans = step_spans(case.setup)
    return Stretches(step_limits(case, name, j)[spans.numbers], spans.starts, spans.ends, name)


def while_tracking(case: Case, name: str, j: int = 0) -> Stretches:
    """Return a limit that ends when the reference arrives."""
    return limit_stretches(case, name, j)._replace(ends=step_spans(case.setup).arrivals)


def at_the_end(case: Case, name: str, j: int = 0) -> Stretches:
    """Return a limit on the end of each step, as a guide over its last fifth."""
    limit = limit_stretches(case, name, j)
    return limit._replace(starts=limit.ends - (limit.ends - limit.starts) / 5, is_guide=True)


def once_settled(case: Case, name: str, bands: Array, j: int = 0) -> Stretches:
    """Return each step's band from its required settling time on. `bands` is by step's number."""
    limit = limit_stretches(case, name, j)
    starts = limit.starts + limit.values
    values = np.where(starts < limit.ends, bands[step_spans(case.setup).numbers], np.nan)
    return limit._replace(values=values, starts=starts, is_guide=True)


def joined(stretches: Stretches) -> list[tuple[float, float, float]]:
    """Return the start, the end and the value of each line, without gaps too small to be seen."""
    least_gap = np.max(stretches.ends, initial=0.0) / _PIXELS
    lines: list[tuple[float, float, float]] = []
    latest: dict[float, int] = {}
    for start, end, value in zip(stretches.starts, stretches.ends, stretches.values, strict=True):
        if not np.isfinite(value):
            continue
        if value in latest and start - lines[latest[value]][1] <= least_gap:
            lines[latest[value]] = (lines[latest[value]][0], end, value)
        else:
            latest[value] = len(lines)
            lines.append((start, end, value))
    if len(lines) > _MOST_STRETCHES:  # They are specks by now, so a sample looks the same.
        chosen = np.random.default_rng(0).choice(len(lines), _MOST_STRETCHES, replace=False)
        lines = [lines[index] for index in sorted(chosen)]
    return lines


def stretch_traces(all_stretches: Iterable[Stretches], scale: float) -> list[Trace]:
    """Return a broken line for each set of stretches that has anything to draw."""
    traces = []
    for stretches in all_stretches:
        x: list[float | None] = []
        y: list[float | None] = []
        for start, end, value in joined(stretches):
            level = round_significant(scale * value, 6)
            x += [round_significant(start, 7), round_significant(end, 7), None]
            y += [level, level, None]
        if x:
            style = GUIDE if stretches.is_guide else LIMIT
            trace = {"x": x[:-1], "y": y[:-1], "name": stretches.label}
            traces.append(trace | {"mode": "lines", "line": style})
    return traces


def shade(panel: Panel, of_each_case: Iterable[Stretches], tint: str) -> bool:
    """Shade the times of some stretches, and return whether there are any."""
    outlines = {}
    for stretches in of_each_case:
        for start, end, _ in joined(stretches):
            outlines[start, end] = f"M{start:.7g},0H{end:.7g}V1H{start:.7g}Z"
    if outlines:
        shape = {"type": "path", "path": "".join(outlines.values()), "yref": "paper"}
        outline = {"color": tint, "width": 1}  # It shows a step of less than a pixel.
        fill = {"fillcolor": tint, "fillrule": "nonzero", "line": outline}
        panel["layout"].setdefault("shapes", []).append(shape | fill | {"layer": "below"})
    return bool(outlines)


def shade_pushes(panel: Panel, result: JudgedStudy) -> str:
    """Shade the times of the external forces, and return the sentence that a caption adds."""
    setups = [case_of(case).setup for case in result.cases]
    has_any = shade(panel, map(_pushes, setups), _PUSH_COLOUR)
    return " Yellow: an external force acts." if has_any else ""


def _pushes(setup: Setup) -> Stretches:
    forces = setup.plant.forces
    starts = np.array([force.start for force in forces])
    ends = np.minimum([force.end or np.inf for force in forces], setup.move.length)
    # Each has a value of its own, so that a short one does not cut a long one short.
    return Stretches(np.arange(len(forces), dtype=np.float64), starts, ends, "push")


def mark_steps(panel: Panel, result: JudgedStudy, *, with_names: bool = False) -> None:
    """Draw a line where each step begins, if there are few and all cases have the same ones."""
    setups = [case_of(case).setup for case in result.cases]
    job = setups[0].job
    spans = step_spans(setups[0])
    if job is None or len(spans.starts) > _MOST_MARKED_STEPS:
        return
    if not all(np.array_equal(step_spans(other).starts, spans.starts) for other in setups[1:]):
        return
    layout = panel["layout"]
    layout["xaxis"]["showgrid"] = False
    layout["xaxis"]["tickcolor"] = _BOUNDARY["color"]
    end = max((x for trace in panel["data"] for x in trace["x"] if x is not None), default=0.0)
    spans = StepSpans(*(column[spans.starts <= end] for column in spans))
    path = "".join(f"M{start:.7g},0V1" for start in spans.starts)
    shape = {"type": "path", "path": path, "yref": "paper", "layer": "below", "line": _BOUNDARY}
    layout.setdefault("shapes", []).append(shape)
    if with_names:
        names = [step.name for step in job_plan(job).steps]
        pixels = layout["width"] - layout["margin"]["l"] - layout["margin"]["r"]
        ends = np.minimum(spans.ends, end)
        widths = pixels * (ends - spans.starts) / (end or 1.0)
        layout["margin"]["t"] = 20
        layout["annotations"] = [
            _label(names[number], number, middle, width)
            for number, middle, width in zip(
                spans.numbers, (spans.starts + ends) / 2, widths, strict=True
            )
            if width >= _LETTER_WIDTH * len(str(number + 1))
        ]


def _label(name: str, number: int, time: float, width: float) -> dict[str, object]:
    """Return a step's name above a plot, or its number if it has no name that fits."""
    is_shown = name != default_name(number) and _LETTER_WIDTH * cell_len(name) < width
    text = name if is_shown else str(number + 1)
    return {
        "text": html.escape(text, quote=False),  # Plotly reads a subset of HTML.
        "x": round_significant(time, 7),
        "y": 1,
        "yref": "paper",
        "yanchor": "bottom",
        "showarrow": False,
    }
