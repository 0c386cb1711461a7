"""The report's campaign section: the map, the effects, the envelopes and the worst run."""

from __future__ import annotations

import html
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from armwright.reports.figures import LIMIT, Figure
from armwright.simulation.results import method_of, setup_of
from armwright.type_aliases import Array
from armwright.verification.campaign import words
from armwright.verification.campaign.axes import Choices
from armwright.verification.campaign.results import Campaign
from armwright.verification.matrix import unit_of
from armwright.verification.remedies.advice import Advice, advise
from armwright.verification.report import plots
from armwright.verification.report.plots import layout_of, trace_of
from armwright.verification.results import CaseResult, StudyResult

_ENVELOPE_STEPS, _ENVELOPE_RUNS, _TIMES = 2e6, 200, 400
_PASS, _FAIL = "#0072b2", "#d55e00"


@dataclass(frozen=True)
class Section:
    sentences: list[str]
    figures: list[Figure]
    worst: CaseResult | None
    worst_figures: list[Figure]
    advice: list[Advice]


def campaign_section(result: StudyResult, campaign: Campaign) -> Section:
    sentences = [words.verdict(campaign), words.coverage(campaign), *words.conclusions(campaign)]
    worst = [case.result for case in campaign.worst.values()]
    alone = replace(result, cases=tuple(worst[:1]))
    return Section(
        [*sentences, words.CAVEAT],
        [_map(campaign), _envelope(campaign, worst)],
        worst[0] if worst else None,
        plots.response_figures(alone) if worst else [],
        advise(alone),
    )


def _map(campaign: Campaign) -> Figure:
    """The two parameters that matter most against each other, and the first against the margin."""
    space, outcome = campaign._space, campaign._outcome
    order = [space.labels.index(parameter.name) for parameter in campaign.parameters]
    coordinates = space.coordinates(campaign._points)
    axes = [axis for axis in space.parts for _ in axis.labels]
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, coordinates.shape) * bool(campaign.samples)

    def side(dimension: int) -> tuple[Array, dict[str, Any]]:
        axis, look = (
            axes[dimension],
            {"title": {"text": html.escape(space.labels[dimension]), "standoff": 4}},
        )
        if not isinstance(axis, Choices):
            return coordinates[:, dimension], look
        texts = [html.escape(str(item)) for item in axis.entry.items()]
        ticks = {"tickvals": list(range(len(texts))), "ticktext": texts, "automargin": True}
        return coordinates[:, dimension] + jitter[:, dimension], look | ticks

    def panel(y: Array, look: dict[str, Any]) -> dict[str, Any]:
        x, x_look = side(order[0])
        layout, size = layout_of(""), 4 if len(x) > 200 else 8
        layout["height"] = 300
        layout["xaxis"] |= x_look
        layout["yaxis"] |= look
        data = [
            {
                "x": x[rows].round(7).tolist(),
                "y": y[rows].round(7).tolist(),
                "name": name,
                "mode": "markers",
            }
            | {"marker": {"color": colour, "size": size, "symbol": symbol}}
            for name, colour, symbol, rows in (
                ("passes", _PASS, "circle", ~outcome.failed),
                ("fails", _FAIL, "x", outcome.failed),
            )
        ]
        return {"data": data, "layout": layout}

    panels = [("Where runs fail", panel(*side(order[1])))] if len(order) > 1 else []
    name = next((name for name in campaign.worst if name in space.requirements), None)
    if name:
        margins = outcome.margins[:, space.requirements.index(name)]
        percent = 100 * np.nan_to_num(margins, nan=-2).clip(-2, 2)
        panels.append(
            (f"Margin on {name}", panel(percent, {"title": {"text": "%", "standoff": 4}}))
        )
    return Figure(
        "Pass and fail",
        "Up to 2,000 samples, the corners and the worst runs, in SI. Blue dots pass and orange "
        "crosses fail. A margin below −200 %, or with no value, is drawn there.",
        panels,
    )


def _envelope(campaign: Campaign, worst: list[CaseResult]) -> Figure:
    space, setup = campaign._space, campaign._space.cells[0].case.setup
    is_native = all(method_of(case.run).is_native for case in worst)
    count = int(np.clip(_ENVELOPE_STEPS / space.steps, 4, _ENVELOPE_RUNS if is_native else 8))
    points = campaign._points  # Samples come first, and corners last.
    chosen = np.unique(np.vstack([points[: count // 2], points[-count // 2 :]]), axis=0)
    runs = [*space.runs(chosen), *(case.run for case in worst)]
    sound = [run for run in runs if not plots.runs_wild(run)] or runs
    end = max(run.t[-1] for run in sound)
    low, high = np.full((2, _TIMES, len(setup.arm.joint_names)), np.nan)
    for run in sound:
        bucket, error = np.rint(run.t / end * (_TIMES - 1)).astype(int), run.reference - run.q
        np.fmin.at(low, bucket, error)
        np.fmax.at(high, bucket, error)
    t, panels = np.linspace(0, end, _TIMES), []
    for j, joint in enumerate(setup.arm.joint_names):
        (unit, scale), seen = unit_of("position", setup.arm, j), np.isfinite(low[:, j] + high[:, j])
        line = {"color": _PASS, "width": 1}
        data = [
            trace_of(t[seen], scale * low[seen, j], "least", line),
            trace_of(t[seen], scale * high[seen, j], "most", line) | {"fill": "tonexty"},
        ]
        limit = space.cells[0].case.limits.get("tracking_error", {}).get(joint)
        span = np.array(
            [0, max(setup_of(run).move.length - setup_of(run).move.settle for run in sound)]
        )
        for sign in (1, -1) if limit is not None else ():
            data.append(
                trace_of(span, np.full(2, sign * scale * (limit or 0)), "tracking_error", LIMIT)
            )
        panels.append((joint, {"data": data, "layout": layout_of(unit)}))
    return Figure(
        "Error envelope",
        f"Reference minus true position, over {len(sound)} runs: samples, corners and the worst "
        f"cases{', without those that have a fault' * (len(sound) < len(runs))}. Dashed: the "
        f"limit.",
        panels,
    )
