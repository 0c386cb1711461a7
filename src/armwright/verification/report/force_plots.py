"""The report's plots of the contact force, and of the torque residual that detects a collision."""

from __future__ import annotations

import functools
import math

import numpy as np

from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.reports.figures import Figure, colour
from armwright.simulation.job_steps import rows_of_steps
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import has_a_press
from armwright.verification.detection import residual_series
from armwright.verification.display_units import format_quantity, round_significant
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report import spans
from armwright.verification.report.curves import (
    NO_CURVE,
    Curve,
    Plot,
    both_signs,
    fit_axes,
    joint_figures,
)
from armwright.verification.report.plotly_json import Panel, add_new, line_trace, wide_panel


def force_figures(result: JudgedStudy) -> list[Figure]:
    """Return those of the figures that any case has something for."""
    setups = [case_of(case).setup for case in result.cases]
    figures = []
    if any(setup.surfaces for setup in setups):
        figures.append(_contact_figure(result))
    if any(map(has_a_press, setups)):
        figures.append(_press_figure(result))
    if any(map(_has_a_threshold, setups)):
        figures.append(_residual_figure(result))
    return figures


def _has_a_threshold(setup: Setup) -> bool:
    return setup.controller.collision_threshold is not None


def _contact_figure(result: JudgedStudy) -> Figure:
    panel = wide_panel("N")
    rings = []
    notes = []
    for index, case in enumerate(result.cases):
        run = case.run
        sizes = np.linalg.norm(run.contact_force, axis=1)
        style = {"color": colour(index), "width": 1.4}
        panel["data"].append(line_trace(run.t, sizes, case.name, style))
        peak = float(drivetrains.built_in_values(case_of(case), run, "peak_force").max())
        if math.isnan(peak):
            continue
        if peak == 0:
            notes.append(f"{case.name}: the tip touches nothing.")
            continue
        step = max(run.steps, key=lambda each: float(each.metrics["peak_force"]))
        in_the_step = (run.t >= step.start) & (run.t <= step.end)
        time = run.t[np.argmax(np.where(in_the_step, sizes, -1.0))]
        ring = {"symbol": "circle-open", "size": 12, "color": colour(index)}
        point = {"x": [round_significant(time, 7)], "y": [round_significant(peak, 6)]}
        rings.append(point | {"name": "peak_force", "mode": "markers", "marker": ring})
        setup = case_of(case).setup
        size = format_quantity(peak, "force", setup.arm, 0)
        where = "" if setup.job is None else f", in {step_words(step.name)}"
        notes.append(f"{case.name}: the peak is {size}{where}.")
    panel["data"] += rings
    for each in map(case_of, result.cases):
        limits = [spans.limit_stretches(each, "peak_force"), spans.at_the_end(each, "final_force")]
        add_new(panel, spans.stretch_traces(limits, 1.0))
    end = "a step's end" if spans.has_a_job(result) else "the end"
    caption = (
        "The size of the surfaces' force on the tool's tip, friction included, at each tick. A "
        "ring is the peak. The peak and the bounces count what happens between ticks too, so the "
        f"ring may be above the curve. Dashed: the limit. Dotted: the limit at {end}."
    )
    caption += _finish(panel, result)
    return Figure("Contact force", caption, [("", panel)], is_wide=True, notes=notes)


def _press_figure(result: JudgedStudy) -> Figure:
    panel = wide_panel("N")
    for index, case in enumerate(result.cases):
        style = {"color": colour(index), "width": 1.4}
        panel["data"].append(line_trace(case.run.t, _along_the_press(case), case.name, style))
    for each in map(case_of, result.cases):
        if has_a_press(each.setup):
            add_new(panel, spans.stretch_traces(_press_limits(each), 1.0))
    caption = (
        "The tool's force along the direction of “press”, in the steps that press. Dotted: the "
        "force that is asked for. Dashed: the limit on force_error, which holds while a step "
        "settles."
    )
    caption += _finish(panel, result)
    return Figure("Force along the press", caption, [("", panel)], is_wide=True)


def _presses(setup: Setup) -> Array:
    """Return the `press` of each simulated step."""
    assert setup.job is not None
    return job_plan(setup.job).presses[spans.step_spans(setup).numbers]


def _along_the_press(case: CaseResult) -> Array:
    """Return the force of the tool along its step's `press` at each row, or NaN if it has none."""
    setup = case_of(case).setup
    run = case.run
    if not has_a_press(setup):
        return np.full(len(run.t), math.nan)
    first_rows = rows_of_steps(setup, run.t)[:, 0]
    presses = np.repeat(_presses(setup), np.diff(first_rows, append=len(run.t)), axis=0)
    with np.errstate(all="ignore"):
        return -np.sum(run.contact_force * presses, axis=1) / np.linalg.norm(presses, axis=1)


def _press_limits(case: Case) -> list[spans.Stretches]:
    sizes = np.linalg.norm(_presses(case.setup), axis=1)
    sizes = np.where(sizes > 0, sizes, math.nan)
    gap = spans.limit_stretches(case, "force_error")
    target = gap._replace(values=sizes, label="press", is_guide=True)
    settling = gap._replace(starts=spans.ends_of_the_moves(case.setup))
    return [target, *(settling._replace(values=sizes + side * gap.values) for side in (1, -1))]


def _finish(panel: Panel, result: JudgedStudy) -> str:
    """Fit the axes, mark the steps and the pushes, and return what the caption adds for those."""
    fit_axes(panel, result)
    caption = spans.shade_pushes(panel, result)
    spans.mark_steps(panel, result, with_names=True)
    return caption


def _residual_figure(result: JudgedStudy) -> Figure:
    series_of = functools.lru_cache(maxsize=1)(residual_series)

    def residual(case: CaseResult, j: int) -> Curve:
        setup = case_of(case).setup
        if not _has_a_threshold(setup):
            return NO_CURVE
        threshold = setup["controller.collision_threshold"][j]
        levels = both_signs(threshold, 0, setup.move.length, "collision_threshold")
        return Curve(case.run.t, series_of(case.run)[:, j], levels)

    caption = (
        "The filtered gap between each joint's torque and the law's model. Dashed: "
        "collision_threshold, past which the alarm goes off."
    )
    plot = Plot(residual, "torque", "Torque residual", caption, shows_pushes=True)
    (figure,) = joint_figures(result, [plot])
    notes = [
        f"{case.name}: detection_time has no value, since {case.why_no_detection_time}."
        for case in result.cases
        if case.why_no_detection_time
    ]
    return Figure(figure.title, figure.caption, figure.panels, notes=notes)
