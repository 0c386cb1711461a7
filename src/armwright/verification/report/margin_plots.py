"""The report's Bode plots, and its margins along the move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwright.linear import LoopMargins, Margins
from armwright.reports.figures import GUIDE, LIMIT, Figure, colour
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.drivetrains import has_drivetrain
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.plotly_json import Panel, axis_title, empty_panel, line_trace
from armwright.verification.report.plots import limit_of
from armwright.verification.report.spans import has_a_job, mark_steps
from armwright.verification.report.tables import Table

_GAIN_RANGE = [-40, 60]  # In dB.
_PHASE_RANGE = [-360, 90]  # In degrees.
_BELOW_CROSSOVER = 30  # The frequency axis starts this many times below the lowest crossover.
_AT_THE_SENSOR = "at the force sensor"

_Marks = dict[float, tuple[str, Mapping[str, object]]]
"""The label and the style of each vertical line, by its frequency."""


class _Analysed(NamedTuple):
    """A case that has margins, and the colour of its curves."""

    case: CaseResult
    margins: Margins
    colour: str


class _Loop(NamedTuple):
    """One loop at one pose."""

    pose: int
    margins: LoopMargins


def margin_table(result: JudgedStudy) -> Table:
    """Return the margins of each joint in each case, at the joint's worst pose."""
    rows = []
    for case, margins, _ in _analysed_cases(result):
        for j, joint in enumerate(result.joint_names):
            name = case.name if j == 0 else ""
            rows.append([name, joint, *_table_cells(margins, _of_joint(margins.loops, j))])
            if loops := _of_joint(margins.command_loops, j):
                rows.append(["", f"{joint}, at the law's command", *_table_cells(margins, loops)])
        if loops := _through_the_sensor(margins):
            rows.append(["", f"all, {_AT_THE_SENSOR}", *_table_cells(margins, loops)])
    return Table(
        ["Case", "Joint", "At, s", "Crossovers, rad/s", "Phase margin", "Gain margins, dB", "Disk"],
        rows,
    )


def margin_figures(result: JudgedStudy) -> list[Figure]:
    """Return the Bode plots and the margins along the move, or nothing if no case has margins."""
    cases = _analysed_cases(result)
    if not cases:
        return []
    bode = []
    through_the_sensor = [_through_the_sensor(each.margins) for each in cases]
    if any(through_the_sensor):
        bode += _bode_panels(f"all joints, {_AT_THE_SENSOR}", cases, through_the_sensor, marks={})
    has_contact = any(each.margins.in_contact.any() for each in cases)
    along = []
    for j, joint in enumerate(result.joint_names):
        marks = _marked_frequencies(cases, j)
        bode += _bode_panels(joint, cases, [_of_joint(x.margins.loops, j) for x in cases], marks)
        at_the_command = [_of_joint(each.margins.command_loops, j) for each in cases]
        if has_contact and any(_is_visible(loop) for loops in at_the_command for loop in loops):
            bode += _bode_panels(f"{joint}, at the law's command", cases, at_the_command, marks)
        phase_margin = _margin_panel(cases, j, "phase_margin", unit="degrees", scale=180 / np.pi)
        gain_margin = _margin_panel(cases, j, "gain_margin", unit="dB", scale=1.0)
        mark_steps(phase_margin, result)
        mark_steps(gain_margin, result)
        along.append((f"{joint}: phase margin", phase_margin))
        along.append((f"{joint}: gain margin", gain_margin))
    # A gear's own resonance moves with the pose, so it has no line.
    setups = [case_of(each.case).setup for each in cases]
    are_marked = any(setup.plant.flexibility or not has_drivetrain(setup) for setup in setups)
    resonances = " Dotted upright lines: the joints' resonances." if are_marked else ""
    has_drive_loops = any(setup.output != "torque" for setup in setups)
    unbounded = ", or its gain margin has no bound" if has_drive_loops else ""
    task = "move"
    gaps = f"A gap is a pose at which the loop is unstable{unbounded}."
    if has_a_job(result):
        task = "job"
        gaps = (
            "Each dot is a pose that was analysed, with the parts that are held there. A pose has "
            f"no dot if the loop is unstable{unbounded}."
        )
    if has_contact:
        gaps += " A diamond is a pose in contact."
    if any(through_the_sensor):
        gaps += " It has the margin of the loop through the force sensor, where that is less."
    return [
        Figure(
            "Bode plots",
            "Each joint's loop at its worst pose, with the other loops closed. Dots: every "
            f"crossover.{resonances} Dashed: the highest crossover allowed.",
            bode,
        ),
        Figure(
            f"Margins along the {task}",
            f"{gaps} Dashed: the requirement.",
            along,
        ),
    ]


def _analysed_cases(result: JudgedStudy) -> list[_Analysed]:
    return [
        _Analysed(case, case.margins, colour(index))
        for index, case in enumerate(result.cases)
        if case.margins
    ]


def _of_joint(by_pose: list[list[LoopMargins]], j: int) -> list[_Loop]:
    """Return the loop of joint `j` at each pose that has one."""
    return [_Loop(pose, loops[j]) for pose, loops in enumerate(by_pose) if loops]


def _is_visible(loop: _Loop) -> bool:
    """Return whether a loop's gain ever rises into its plot."""
    return bool(abs(loop.margins.response).max() > 10 ** (_GAIN_RANGE[0] / 20))


def _through_the_sensor(margins: Margins) -> list[_Loop]:
    """Return the loops that are broken at the force sensor, in any pose and any direction."""
    return [_Loop(pose, each) for pose, loops in enumerate(margins.force_loops) for each in loops]


def _worst_loop(margins: Margins, loops: Sequence[_Loop]) -> _Loop:
    """Return the loop that has the least phase margin, or is the most unstable."""
    if margins.is_stable:
        return loops[int(np.argmin([loop.margins.phase_margin for loop in loops]))]
    return max(loops, key=lambda loop: margins.radius[loop.pose])


def _table_cells(margins: Margins, loops: Sequence[_Loop]) -> list[str]:
    pose, loop = _worst_loop(margins, loops)
    time = f"{margins.t[pose]:.3g}{', in contact' if margins.in_contact[pose] else ''}"
    crossovers = ", ".join(f"{omega:.4g}" for omega in loop.crossovers) or "none"
    return [time, crossovers, *_margin_texts(loop)]


def _margin_texts(loop: LoopMargins) -> list[str]:
    """Return the phase margin, the two gain margins and the disk margin, for the table."""
    if not loop.is_stable:
        return ["unstable", "", ""]
    gain_margins = [
        f"{margin:+.1f}" if np.isfinite(margin) else "none"
        for margin in (loop.upper_gain_margin, loop.lower_gain_margin)
    ]
    return [
        f"{np.degrees(loop.phase_margin):.1f}°",
        ", ".join(gain_margins),
        f"{loop.disk_margin:.2f}",
    ]


def _bode_panels(
    name: str, cases: list[_Analysed], by_case: list[list[_Loop]], marks: _Marks
) -> list[tuple[str, Panel]]:
    """Return the gain and the phase of the worst of each case's loops."""
    worst = [
        (each, _worst_loop(each.margins, loops).margins)
        for each, loops in zip(cases, by_case, strict=True)
        if loops
    ]
    return [
        (f"{name}: gain", _bode_panel(worst, marks, is_phase=False)),
        (f"{name}: phase", _bode_panel(worst, marks, is_phase=True)),
    ]


def _bode_panel(
    loops: list[tuple[_Analysed, LoopMargins]], marks: _Marks, *, is_phase: bool
) -> Panel:
    panel = empty_panel("degrees" if is_phase else "dB")
    lowest = np.nan
    highest = np.nan
    for (case, _, tint), loop in loops:
        # At the Nyquist frequency the response is almost zero, so its phase is undefined.
        frequencies = loop.frequencies[:-1]
        response = loop.response[:-1]
        values = _phase(response) if is_phase else _gain(response)
        at_crossovers = np.interp(np.log(loop.crossovers), np.log(frequencies), values)
        if is_phase:  # The line breaks where the phase wraps round.
            values = np.where(abs(np.diff(values, prepend=values[0])) > 180, np.nan, values)
        curve = line_trace(frequencies, values, case.name, {"color": tint, "width": 1.4})
        dots = line_trace(loop.crossovers, at_crossovers, "crossover", {"color": tint})
        panel["data"] += [curve, dots | {"mode": "markers"}]
        lowest = np.fmin(lowest, loop.crossovers.min(initial=frequencies[-1]) / _BELOW_CROSSOVER)
        highest = np.fmax(highest, frequencies[-1])

    span = _PHASE_RANGE if is_phase else _GAIN_RANGE
    for omega, (label, style) in marks.items():
        panel["data"].append(line_trace(np.full(2, omega), np.array(span), label, style))
    layout = panel["layout"]
    layout["xaxis"] |= axis_title("frequency, rad/s")
    layout["xaxis"] |= {
        "type": "log",
        "range": np.log10([lowest, highest]).tolist(),
        "dtick": 1,
        "exponentformat": "none",
    }
    layout["yaxis"]["range"] = span
    if is_phase:
        layout["yaxis"]["dtick"] = 90
    return panel


def _gain(response: Array) -> Array:
    """Return the gain in dB, which is finite even where the response is zero."""
    return 20 * np.log10(abs(response) + 1e-300)


def _phase(response: Array) -> Array:
    """Return the phase in degrees, from -315 to 45."""
    return (np.degrees(np.angle(response)) - 45) % 360 - 315


def _marked_frequencies(cases: list[_Analysed], j: int) -> _Marks:
    marks: _Marks = {}
    for case, _, _ in cases:
        marks[limit_of(case, "crossover", j)] = ("crossover limit", LIMIT)
        setup = case_of(case).setup
        if setup.plant.flexibility is not None:
            resonances = setup["plant.flexibility.resonance"]
            for joint, omega in zip(setup.arm.joint_names, resonances, strict=True):
                marks[omega] = (f"{joint} resonance", GUIDE)
    return {omega: mark for omega, mark in marks.items() if np.isfinite(omega)}


def _margin_panel(cases: list[_Analysed], j: int, name: str, *, unit: str, scale: float) -> Panel:
    panel = empty_panel(unit)
    panel["layout"]["yaxis"]["rangemode"] = "tozero"
    spans_by_limit = {}
    for case, margins, tint in cases:
        values = scale * margins.along(name)[:, j]
        style = {"color": tint, "width": 1.4}
        trace = line_trace(margins.t, values, case.name, style)
        if case_of(case).setup.job is not None:  # A whole step may lie between two poses.
            trace |= {"mode": "markers", "marker": {"color": tint, "size": 4}}
        panel["data"].append(trace)
        if (touches := margins.in_contact).any():
            diamond = {"color": tint, "size": 9, "symbol": "diamond-open"}
            trace = line_trace(margins.t[touches], values[touches], "in contact", style)
            panel["data"].append(trace | {"mode": "markers", "marker": diamond})
        spans_by_limit[limit_of(case, name, j)] = margins.t[[0, -1]]
    for limit, span in spans_by_limit.items():
        if np.isfinite(limit):
            panel["data"].append(line_trace(span, np.full(2, scale * limit), name, LIMIT))
    return panel
