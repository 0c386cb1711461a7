"""The report's plots against time: a panel for each joint, and a colour for each case."""

from __future__ import annotations

import numpy as np

from armwright.motion import Job
from armwright.reports.figures import Figure
from armwright.simulation.parts import required_torque
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import settling_band
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report import job_curves
from armwright.verification.report.curves import (
    NO_CURVE,
    Bound,
    Curve,
    Level,
    Plot,
    both_signs,
    joint_figures,
)
from armwright.verification.report.plotly_json import BUCKETS
from armwright.verification.report.spans import has_a_job

_LEAST_ARRIVAL_POINTS = 10


def response_figures(result: JudgedStudy) -> list[Figure]:
    """Return the figures of the error, the arrival, the torque and the position."""
    error = Plot(
        _error,
        quantity="position",
        title="Tracking error",
        caption="Reference minus true position. Dashed: the limit, which holds during the move.",
        shows_pushes=True,
    )
    arrival = Plot(
        _arrival,
        quantity="position",
        title="Arrival",
        caption="Distance past the target, in the direction of travel, as the move ends. Dashed: "
        "the overshoot limit. Dotted: the band that the error must be in by the settling time, "
        "and at the end.",
    )
    demand = Plot(
        _demand,
        quantity="torque",
        title="Torque",
        caption=_demand_caption([case_of(case).setup for case in result.cases]),
        shows_pushes=True,
    )
    position = Plot(
        _position,
        quantity="angle",
        title="Position",
        caption="The true position. Dotted: the target. Dashed: the ends of the joint's range, "
        "where they are near.",
    )
    if has_a_job(result):
        error = error._replace(caption=job_curves.ERROR_CAPTION)
        arrival = arrival._replace(caption=job_curves.ARRIVAL_CAPTION)
        position = position._replace(caption=job_curves.POSITION_CAPTION)
    return joint_figures(result, [error, arrival, demand, position])


def torque_check_figure(result: JudgedStudy) -> Figure:
    """Return the figure of the torque that the true arm needs to follow the reference."""
    series = {}
    for case in result.cases:
        if "required_torque" in case.metrics:
            setup = case_of(case).setup
            if setup.job is not None:
                series[case] = job_curves.required_torques(setup)
                continue
            t = np.linspace(0, setup.move.duration * (1 - 1e-8), 2 * BUCKETS)
            reference = setup.move.at(t)
            series[case] = (t, reference.qd, required_torque(setup, *reference))

    def required(case: CaseResult, j: int) -> Curve:
        if case not in series:
            return NO_CURVE
        t, qd, torque = series[case]
        end = t[-1]
        setup = case_of(case).setup
        if setup.job is not None:
            return job_curves.required(case, j, t, qd[:, j], torque[:, j])
        usable_share = 1 - limit_of(case, "torque_reserve", j)
        asked = both_signs(limit_of(case, "required_torque", j), 0, end, "required_torque")
        at_speed = drivetrains.torque_bounds(setup.true_joints()[j], qd[:, j])
        if any(np.any(side != side[0]) for side in at_speed):
            bounds = [Bound(side, "limit at that speed", is_guide=True) for side in at_speed]
            bounds += [Bound(usable_share * side, "limit less the reserve") for side in at_speed]
            return Curve(t, torque[:, j], asked, tuple(bounds))
        limit = drivetrains.torque_limits(setup)[j]
        levels = both_signs(limit, 0, end, "joint limit", is_guide=True)
        levels += both_signs(limit * usable_share, 0, end, "limit less the reserve")
        return Curve(t, torque[:, j], levels + asked)

    caption = "Dotted: the joint's limit. Dashed: what the requirements leave of it."
    if has_a_job(result):
        caption = f"In the first cycle, with the parts that each step carries. {caption}"
    (figure,) = joint_figures(result, [Plot(required, "torque", "Required torque", caption)])
    return figure


def limit_of(result: CaseResult, requirement: str, j: int) -> float:
    """Return a requirement's limit on joint `j` over the whole run, or NaN if it has none."""
    case = case_of(result)
    return case.requirements.whole.get(requirement, {}).get(case.setup.arm.joint_names[j], np.nan)


def _demand_caption(setups: list[Setup]) -> str:
    askers = dict.fromkeys("law's" if each.output == "torque" else "drive's" for each in setups)
    has_motors = any(joint.motor for each in setups for joint in each.true_joints())
    limit = "the most that the joint has at any speed" if has_motors else "the joint's own limit"
    return (
        f"The {' or the '.join(askers)} demand, before clipping. Dashed: the required bound. "
        f"Dotted: {limit}, where that differs."
    )


def _error(case: CaseResult, j: int) -> Curve:
    run = case.run
    move = case_of(case).setup.move
    if isinstance(move, Job):
        return job_curves.error(case, j)
    limit = limit_of(case, "tracking_error", j)
    levels = both_signs(limit, 0, move.length - move.settle, "tracking_error")
    return Curve(run.t, run.reference[:, j] - run.q[:, j], levels)


def _arrival(case: CaseResult, j: int) -> Curve:
    """Return the overshoot past the target, from when the joint first comes near the target."""
    run = case.run
    move = case_of(case).setup.move
    if isinstance(move, Job):
        return job_curves.arrival(case, j)
    if np.isnan(case.metrics["final_error"][j]):  # It never arrived.
        return NO_CURVE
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
        levels = [Level(overshoot, start, end, "overshoot")]
    else:
        levels = both_signs(overshoot, start, end, "overshoot")
    levels += both_signs(final_error, end - (end - start) / 5, end, "final_error", is_guide=True)
    if settling_time < end:
        levels += both_signs(
            settling_band(move)[j], settling_time, end, "settling_time", is_guide=True
        )
    return Curve(t[first:], past[first:], levels)


def _demand(case: CaseResult, j: int) -> Curve:
    setup = case_of(case).setup
    if setup.job is not None:
        return job_curves.demand(case, j)
    end = setup.move.length
    peak = limit_of(case, "peak_torque", j)
    levels = both_signs(peak, 0, end, "peak_torque")
    limit = drivetrains.torque_limits(setup)[j]
    if peak != limit:
        levels += both_signs(limit, 0, end, "joint limit", is_guide=True)
    return Curve(case.run.t, case.run.demand[:, j], levels)


def _position(case: CaseResult, j: int) -> Curve:
    setup = case_of(case).setup
    end = setup.move.length
    q = case.run.q[:, j]
    span = np.nanmax(q) - np.nanmin(q)
    near_edges = [edge for edge in setup.arm.range[j] if np.nanmin(abs(q - edge)) <= span]
    levels = [Level(edge, 0, end, "range") for edge in near_edges]
    if setup.job is not None:
        return Curve(case.run.t, q, levels, stretches=(job_curves.targets(setup, j),))
    levels.append(Level(setup.move.target[j], 0, end, "target", is_guide=True))
    return Curve(case.run.t, q, levels)
