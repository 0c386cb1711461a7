"""What a job puts into the plots of each joint, with each limit only where it holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.motion.job import job_plan
from armwright.simulation.job_steps import carried_in, rows_of_steps
from armwright.simulation.parts import required_torque
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import settling_band
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.matrix import NEGLIGIBLE
from armwright.verification.report.curves import NO_CURVE, Bound, Curve, both_signs
from armwright.verification.report.spans import (
    Stretches,
    at_the_end,
    limit_stretches,
    once_settled,
    step_limits,
    step_spans,
    while_tracking,
)

ERROR_CAPTION = (
    "Reference minus true position. Dashed: the limit, which holds while a step moves, and "
    "throughout a step that holds still."
)
ARRIVAL_CAPTION = (
    "Distance past each step's target, in the direction of travel. A joint that is still on its "
    "way is below the plot. Dashed: the overshoot limit. Dotted: the band that the error must be "
    "in by the settling time, and at the step's end."
)
POSITION_CAPTION = (
    "The true position. Dotted: each step's target. Dashed: the ends of the joint's range, where "
    "they are near."
)

_TIMES_IN_A_STEP = 100


def tracking_limits(case: Case, j: int) -> tuple[Stretches, ...]:
    """Return the limits on a joint's tracking error."""
    return while_tracking(case, "tracking_error", j).both_signs()


def error(case: CaseResult, j: int) -> Curve:
    """Return a joint's tracking error."""
    run = case.run
    limits = tracking_limits(case_of(case), j)
    return Curve(run.t, run.reference[:, j] - run.q[:, j], [], stretches=limits)


def arrival(result: CaseResult, j: int) -> Curve:
    """Return how far a joint is past the target of the step that it is in."""
    run = result.run
    if run.has_stopped:
        return NO_CURVE
    case = case_of(result)
    assert case.setup.job is not None
    plan = job_plan(case.setup.job)
    numbers = step_spans(case.setup).numbers
    goals = np.array([move.target[j] for move in plan.moves])
    directions = np.sign(goals - [move.start[j] for move in plan.moves])
    first_rows = rows_of_steps(case.setup, run.t)[:, 0]
    by_row = np.repeat(numbers, np.diff(first_rows, append=len(run.t)))
    past = np.where(directions < 0, -1, 1)[by_row] * (run.q[:, j] - goals[by_row])

    overshoot = limit_stretches(case, "overshoot", j)
    either_way = np.where(directions[numbers] == 0, -overshoot.values, np.nan)
    final_error = at_the_end(case, "final_error", j)
    bands = [settling_band(*pair)[j] for pair in zip(plan.moves, plan.travels, strict=True)]
    band = once_settled(case, "settling_time", np.array(bands), j)
    lines = (
        overshoot,
        overshoot._replace(values=either_way),
        *final_error.both_signs(),
        *band.both_signs(),
    )
    sizes = [run.metrics["overshoot"][j], run.metrics["final_error"][j], NEGLIGIBLE]
    near = 2 * np.nanmax([*sizes, *overshoot.values, *final_error.values, *band.values])
    return Curve(run.t, past, [], stretches=lines, floor=-near)


def demand(case: CaseResult, j: int) -> Curve:
    """Return the torque that is asked of a joint."""
    setup = case_of(case).setup
    peak = limit_stretches(case_of(case), "peak_torque", j)
    limit = drivetrains.torque_limits(setup)[j]
    levels = []
    if not np.all(peak.values == limit):
        levels = both_signs(limit, 0, setup.move.length, "joint limit", is_guide=True)
    return Curve(case.run.t, case.run.demand[:, j], levels, stretches=peak.both_signs())


def targets(setup: Setup, j: int) -> Stretches:
    """Return a joint's target in each step."""
    spans = step_spans(setup)
    goals = np.array([move.target[j] for move in setup.moves])
    return Stretches(goals[spans.numbers], spans.starts, spans.ends, "target", is_guide=True)


def required_torques(setup: Setup) -> tuple[Array, Array, Array]:
    """Return times in the first cycle, and the reference's velocity and required torque at each."""
    assert setup.job is not None
    plan = job_plan(setup.job)
    spans = step_spans(setup)
    in_first_cycle = spans.starts < plan.times[len(plan.steps)]
    numbers = np.repeat(spans.numbers[in_first_cycle], _TIMES_IN_A_STEP)
    shares = np.linspace(1e-6, 1 - 1e-6, _TIMES_IN_A_STEP)
    lengths = (spans.ends - spans.starts)[in_first_cycle]
    t = (spans.starts[in_first_cycle, None] + np.outer(lengths, shares)).ravel()
    q, qd, qdd = setup.move.at(t)
    torque = np.empty_like(q)
    for load in dict.fromkeys(plan.held):
        rows = np.array([held == load for held in plan.held])[numbers]
        if rows.any():
            loaded = replace(setup, carried=carried_in(setup.job, plan.held.index(load)))
            press = plan.presses[numbers[rows]]
            torque[rows] = required_torque(loaded, q[rows], qd[rows], qdd[rows], press)
    return t, qd, torque


def required(result: CaseResult, j: int, t: Array, speeds: Array, torques: Array) -> Curve:
    """Return a joint's column of `required_torques`, with what the joint has."""
    case = case_of(result)
    spans = step_spans(case.setup)

    def in_first_cycle(lines: Stretches) -> tuple[Stretches, ...]:
        kept = lines._replace(values=np.where(lines.starts < t[-1], lines.values, np.nan))
        return kept._replace(ends=np.minimum(lines.ends, t[-1])).both_signs()

    usable_shares = 1 - step_limits(case, "torque_reserve", j)[spans.numbers]
    asked = in_first_cycle(limit_stretches(case, "required_torque", j))
    at_speed = drivetrains.torque_bounds(case.setup.true_joints()[j], speeds)
    if any(np.any(side != side[0]) for side in at_speed):
        usable = usable_shares[np.searchsorted(spans.starts, t) - 1]
        bounds = [Bound(side, "limit at that speed", is_guide=True) for side in at_speed]
        bounds += [Bound(usable * side, "limit less the reserve") for side in at_speed]
        return Curve(t, torques, [], tuple(bounds), stretches=asked)
    limit = drivetrains.torque_limits(case.setup)[j]
    levels = both_signs(limit, 0, t[-1], "joint limit", is_guide=True)
    left = Stretches(limit * usable_shares, spans.starts, spans.ends, "limit less the reserve")
    return Curve(t, torques, levels, stretches=(*in_first_cycle(left), *asked))
