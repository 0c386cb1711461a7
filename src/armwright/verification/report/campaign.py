"""The report's campaign section: the map, the effects, the envelopes and the worst run."""

from __future__ import annotations

import html
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.reports.figures import LIMIT, Figure
from armwright.simulation import Run
from armwright.simulation.results import method_of, setup_of
from armwright.type_aliases import Array
from armwright.verification.campaign import summary_text
from armwright.verification.campaign.axes import Choices
from armwright.verification.campaign.results import Campaign, details_of
from armwright.verification.case_result import CaseResult
from armwright.verification.display_units import unit_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.remedies.advice import Advice, advise
from armwright.verification.report import plots
from armwright.verification.report.curves import runs_away
from armwright.verification.report.job_curves import tracking_limits
from armwright.verification.report.plotly_json import Panel, axis_title, empty_panel, line_trace
from armwright.verification.report.spans import has_a_job, stretch_traces
from armwright.verification.report.speed_torque import speed_torque_figures
from armwright.verification.report.steps_section import StepsSection, steps_section
from armwright.verification.report.tool_plots import tool_figures

_PASS_COLOUR = "#0072b2"
_FAIL_COLOUR = "#d55e00"
_JITTER = 0.2  # The runs of one listed value are spread this far to each side of it.
_MANY_DOTS = 200

# The envelope's runs are simulated again, so their number is limited by their integrator steps.
_ENVELOPE_STEPS = 2e6
_LEAST_ENVELOPE_RUNS = 4
_MOST_ENVELOPE_RUNS = 200
_MOST_ENVELOPE_RUNS_IN_PYTHON = 8
_ENVELOPE_TIMES = 400


@dataclass(frozen=True)
class Section:
    """What the template shows of a campaign. The last four are of its very worst run."""

    sentences: list[str]
    figures: list[Figure]
    worst: CaseResult | None
    worst_steps: StepsSection | None
    worst_figures: list[Figure]
    advice: list[Advice]


class _ScatterAxis(NamedTuple):
    """Where each run is along one axis of a scatter plot, and that axis's part of the layout."""

    values: Array
    layout: dict[str, object]


def campaign_section(result: JudgedStudy, campaign: Campaign) -> Section:
    """Return the section. This simulates the envelope's runs, and the worst run's remedies."""
    worst_runs = [worst.result for worst in campaign.worst.values()]
    worst_alone = replace(result, cases=tuple(worst_runs[:1]))
    worst_figures = []
    if worst_runs:
        worst_figures += plots.response_figures(worst_alone)
        worst_figures += speed_torque_figures(worst_alone)
        of_the_tool = tool_figures(worst_alone)
        is_a_job = has_a_job(worst_alone)
        worst_figures = of_the_tool + worst_figures if is_a_job else worst_figures + of_the_tool
    return Section(
        sentences=[
            summary_text.verdict(campaign),
            summary_text.coverage(campaign),
            *summary_text.conclusions(campaign),
            summary_text.CAVEAT,
        ],
        figures=[_pass_fail_map(campaign), _error_envelope(campaign, worst_runs)],
        worst=worst_runs[0] if worst_runs else None,
        worst_steps=steps_section(worst_alone),
        worst_figures=worst_figures,
        advice=advise(worst_alone),
    )


def _pass_fail_map(campaign: Campaign) -> Figure:
    """Plot the two parameters that matter most against each other, and the first by its margin."""
    space = details_of(campaign).space
    outcome = details_of(campaign).plotted_outcome
    first = _parameter_axis(campaign, campaign.parameters[0].name)
    panels = []
    if len(campaign.parameters) > 1:
        second = _parameter_axis(campaign, campaign.parameters[1].name)
        panels.append(("Where runs fail", _scatter(first, second, outcome.failed)))
    tightest = next((name for name in campaign.worst if name in space.requirements), None)
    if tightest:
        margins = outcome.requirement_margins[:, space.requirements.index(tightest)]
        percent = _ScatterAxis(100 * np.nan_to_num(margins, nan=-2).clip(-2, 2), axis_title("%"))
        panels.append((f"Margin on {tightest}", _scatter(first, percent, outcome.failed)))
    return Figure(
        "Pass and fail",
        "Up to 2,000 samples, the corners and the worst runs, in SI. Blue dots pass and orange "
        "crosses fail. A margin below −200 %, or with no value, is drawn there.",
        panels,
    )


def _parameter_axis(campaign: Campaign, label: str) -> _ScatterAxis:
    space = details_of(campaign).space
    dimension = space.labels.index(label)
    coordinates = space.coordinates(details_of(campaign).plotted_points)
    values = coordinates[:, dimension]
    layout = axis_title(html.escape(label))
    axis = next(axis for axis in space.axes if label in axis.labels)
    if isinstance(axis, Choices):
        texts = [html.escape(str(item)) for item in axis.entry.items()]
        layout |= {"tickvals": list(range(len(texts))), "ticktext": texts, "automargin": True}
        values = values.astype(float)
        if campaign.samples:
            jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, coordinates.shape)
            values += jitter[:, dimension]
    return _ScatterAxis(values, layout)


def _scatter(x: _ScatterAxis, y: _ScatterAxis, failed: Array) -> Panel:
    panel = empty_panel("")
    panel["layout"]["height"] = 300
    panel["layout"]["xaxis"] |= x.layout
    panel["layout"]["yaxis"] |= y.layout
    size = 4 if len(failed) > _MANY_DOTS else 8
    groups = (("passes", _PASS_COLOUR, "circle", ~failed), ("fails", _FAIL_COLOUR, "x", failed))
    for name, colour, symbol, rows in groups:
        trace = {
            "x": x.values[rows].round(7).tolist(),
            "y": y.values[rows].round(7).tolist(),
            "name": name,
            "mode": "markers",
            "marker": {"color": colour, "size": size, "symbol": symbol},
        }
        panel["data"].append(trace)
    return panel


def _error_envelope(campaign: Campaign, worst_runs: list[CaseResult]) -> Figure:
    """Plot the minimum and maximum error of each joint, over some of the campaign's runs."""
    case = details_of(campaign).space.cases[0]
    arm = case.setup.arm
    all_runs = _envelope_runs(campaign, worst_runs)
    runs = [run for run in all_runs if not runs_away(run)] or all_runs
    t, least, most = _error_extremes(runs, len(arm.joint_names))
    moves = [setup_of(run).move for run in runs]
    while_moving = np.array([0, max(move.length - move.settle for move in moves)])
    style = {"color": _PASS_COLOUR, "width": 1}
    panels = []
    for j, joint in enumerate(arm.joint_names):
        unit, scale = unit_of("position", arm, j)
        seen = np.isfinite(least[:, j] + most[:, j])
        panel = empty_panel(unit)
        panel["data"] += [
            line_trace(t[seen], scale * least[seen, j], "least", style),
            line_trace(t[seen], scale * most[seen, j], "most", style) | {"fill": "tonexty"},
        ]
        limit = case.limits.get("tracking_error", {}).get(joint)
        if case.setup.job is not None:
            panel["data"] += stretch_traces(tracking_limits(case, j), scale)
        elif limit is not None:
            for sign in (1, -1):
                level = np.full(2, sign * scale * limit)
                panel["data"].append(line_trace(while_moving, level, "tracking_error", LIMIT))
        panels.append((joint, panel))
    left_out = ", without those that have a fault" if len(runs) < len(all_runs) else ""
    where = "" if case.setup.job is None else ", where it holds in the job as it is written"
    return Figure(
        "Error envelope",
        f"Reference minus true position, over {len(runs)} runs: samples, corners and the worst "
        f"cases{left_out}. Dashed: the limit{where}.",
        panels,
    )


def _envelope_runs(campaign: Campaign, worst_runs: list[CaseResult]) -> list[Run]:
    space = details_of(campaign).space
    points = details_of(campaign).plotted_points  # Samples come first, and corners last.
    is_native = all(method_of(case.run).is_native for case in worst_runs)
    most = _MOST_ENVELOPE_RUNS if is_native else _MOST_ENVELOPE_RUNS_IN_PYTHON
    count = int(np.clip(_ENVELOPE_STEPS / space.steps, _LEAST_ENVELOPE_RUNS, most))
    chosen = np.unique(np.vstack([points[: count // 2], points[-count // 2 :]]), axis=0)
    return [*space.runs(chosen), *(case.run for case in worst_runs)]


def _error_extremes(runs: list[Run], joints: int) -> tuple[Array, Array, Array]:
    """Return evenly spaced times, and each joint's minimum and maximum error near each.

    The errors are NaN where no run has a sample.
    """
    end = max(run.t[-1] for run in runs)
    least = np.full((_ENVELOPE_TIMES, joints), np.nan)
    most = np.full((_ENVELOPE_TIMES, joints), np.nan)
    for run in runs:
        nearest_time = np.rint(run.t / end * (_ENVELOPE_TIMES - 1)).astype(int)
        error = run.reference - run.q
        np.fmin.at(least, nearest_time, error)
        np.fmax.at(most, nearest_time, error)
    return np.linspace(0, end, _ENVELOPE_TIMES), least, most
