"""The report's Bode plots, and its margins along the move."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.linear import LoopMargins
from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.type_aliases import Array
from armwright.verification.report.plots import layout_of, limit_of, trace_of
from armwright.verification.report.tables import Table
from armwright.verification.results import CaseResult, StudyResult


def worst_loop(case: CaseResult, j: int) -> tuple[float, LoopMargins]:
    """The time at which a joint has the least phase margin, or the loop is most unstable."""
    margins: Any = case.margins
    i = (
        np.argmin(margins.along("phase_margin")[:, j])
        if margins.is_stable
        else np.argmax(margins.radius)
    )
    return margins.t[i], margins.loops[i][j]


def margin_table(result: StudyResult) -> Table:
    rows = []
    for case in result.cases:
        for j, joint in enumerate(result.joint_names if case.margins else ()):
            time, loop = worst_loop(case, j)
            crossovers = ", ".join(f"{w:.4g}" for w in loop.crossovers) or "none"
            found = ["unstable", "", ""]
            if loop.is_stable:
                sides = (
                    f"{x:+.1f}" if np.isfinite(x) else "none"
                    for x in (loop.upper_gain_margin, loop.lower_gain_margin)
                )
                found = [
                    f"{np.degrees(loop.phase_margin):.1f}°",
                    ", ".join(sides),
                    f"{loop.disk_margin:.2f}",
                ]
            rows.append(["" if j else case.name, joint, f"{time:.3g}", crossovers, *found])
    return Table(
        ["Case", "Joint", "At, s", "Crossovers, rad/s", "Phase margin", "Gain margins, dB", "Disk"],
        rows,
    )


def margin_figures(result: StudyResult) -> list[Figure]:
    cases = [(colour(i), case) for i, case in enumerate(result.cases) if case.margins]
    bode, along = [], []
    for j, joint in enumerate(result.joint_names if cases else ()):
        bode += [
            (f"{joint}: gain", _bode(cases, j, False)),
            (f"{joint}: phase", _bode(cases, j, True)),
        ]
        along += [
            (f"{joint}: phase margin", _along(cases, j, "phase_margin", "degrees", 180 / np.pi)),
            (f"{joint}: gain margin", _along(cases, j, "gain_margin", "dB", 1.0)),
        ]
    return [
        Figure(
            "Bode plots",
            "Each joint's loop at its worst pose, with the other loops closed. Dots: "
            "every crossover. "
            "Dotted upright lines: the joints' resonances. Dashed: the highest crossover allowed.",
            bode,
        ),
        Figure(
            "Margins along the move",
            "A gap is a pose at which the loop is unstable. Dashed: the requirement.",
            along,
        ),
    ] * bool(cases)


def _bode(cases: list[tuple[str, CaseResult]], j: int, is_phase: bool) -> dict[str, Any]:
    traces, uprights, span = [], {}, [-360, 90] if is_phase else [-40, 60]
    lowest = highest = np.nan
    for tint, case in cases:
        loop, setup = worst_loop(case, j)[1], case._case.setup
        # At half the sample rate the response is all but zero, and has no phase.
        w, response = loop.frequencies[:-1], loop.response[:-1]
        values = 20 * np.log10(abs(response) + 1e-300)
        if is_phase:
            values = (np.degrees(np.angle(response)) - 45) % 360 - 315
        dots = np.interp(np.log(loop.crossovers), np.log(w), values)
        values = np.where(
            is_phase & (abs(np.diff(values, prepend=values[0])) > 180), np.nan, values
        )
        traces.append(trace_of(w, values, case.name, {"color": tint, "width": 1.4}))
        traces.append(
            trace_of(loop.crossovers, dots, "crossover", {"color": tint}) | {"mode": "markers"}
        )
        lowest, highest = (
            np.fmin(lowest, loop.crossovers.min(initial=w[-1]) / 30),
            np.fmax(highest, w[-1]),
        )
        uprights[limit_of(case, "crossover", j)] = ("crossover limit", LIMIT)
        for name, omega in zip(setup.arm.joint_names, _resonances(case), strict=False):
            uprights[omega] = (f"{name} resonance", GUIDE)
    for omega, (label, line) in uprights.items():
        traces += [trace_of(np.full(2, omega), np.array(span), label, line)] * bool(
            np.isfinite(omega)
        )
    layout = layout_of("degrees" if is_phase else "dB")
    layout["xaxis"] |= {
        "type": "log",
        "range": np.log10([lowest, highest]).tolist(),
        "dtick": 1,
        "exponentformat": "none",
    }
    layout["xaxis"]["title"]["text"] = "frequency, rad/s"
    layout["yaxis"] |= {"range": span} | ({"dtick": 90} if is_phase else {})
    return {"data": traces, "layout": layout}


def _resonances(case: CaseResult) -> Array:
    flexibility = case._case.setup.plant.flexibility
    return flexibility.resonance if flexibility else np.empty(0)


def _along(
    cases: list[tuple[str, CaseResult]], j: int, name: str, unit: str, scale: float
) -> dict[str, Any]:
    traces, limits = [], {}
    for tint, case in cases:
        margins: Any = case.margins
        traces.append(
            trace_of(
                margins.t,
                scale * margins.along(name)[:, j],
                case.name,
                {"color": tint, "width": 1.4},
            )
        )
        limits[limit_of(case, name, j)] = margins.t[[0, -1]]
    traces += [
        trace_of(t, np.full(2, scale * level), name, LIMIT)
        for level, t in limits.items()
        if np.isfinite(level)
    ]
    layout = layout_of(unit)
    layout["yaxis"]["rangemode"] = "tozero"
    return {"data": traces, "layout": layout}
