"""The torque residual at each tick of a run, and why a `detection_time` has no value."""

from __future__ import annotations

import math

import numpy as np

from armwright.simulation import Run
from armwright.simulation.job_steps import rows_of_steps, schedule_of, setups_by_step
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.detection_time import AFTERGLOW
from armwright.simulation.metrics.torque_residual import Residual, TorqueResidual
from armwright.simulation.results import output_of, setup_of
from armwright.simulation.sample import Sample
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import MoveTimeline
from armwright.type_aliases import Array, Scalar
from armwright.verification.contact_findings import touched_surfaces


def residual_series(run: Run) -> Array:
    """Return the filtered torque residual, with a row for each of the run's and a column a joint.

    The metric is linear in its last value. So it takes all the ticks of a step at once, each from
    zero, and what they leave to the later ticks is added afterwards.
    """
    from scipy.signal import lfilter

    setup = setup_of(run)
    numbers = np.zeros(len(run.t), dtype=int)
    if setup.job is not None:
        first_rows = rows_of_steps(setup, run.t)[:, 0]
        numbers = np.repeat(schedule_of(setup).numbers, np.diff(first_rows, append=len(run.t)))
    from_zero = np.zeros(run.q.shape)
    with np.errstate(all="ignore"):
        for number, of_the_step in enumerate(setups_by_step(setup)):
            rows = 1 + np.flatnonzero(numbers[1:] == number)
            if len(rows):
                from_zero[rows] = _after_one_tick(of_the_step, run, rows, before=0.0)
        first_step = list(setups_by_step(setup))[numbers[1]]
        (kept,) = _after_one_tick(first_step, run, np.array([1]), before=1.0) - from_zero[1]
    by_joint = [lfilter([1], [1, -share], from_zero[:, j]) for j, share in enumerate(kept)]
    return np.column_stack(by_joint)


def _after_one_tick(setup: Setup, run: Run, rows: Array, before: float) -> Array:
    """Return the residual at some rows, if it had this value at the row before each."""
    metric = TorqueResidual(MetricContext(setup))
    output = output_of(run)
    q = output.series("measured")
    qd = output.series("measured_qd")
    filtered = np.full(q[rows].shape, before)
    state = Residual(q[rows - 1], qd[rows - 1], output.mean_torque()[rows - 1], filtered, filtered)

    def with_payload(mass: float) -> Array:
        signals: dict[str, Scalar] = {
            "t": run.t[rows, None],
            "measured": q[rows],
            "measured_qd": qd[rows],
            "torque": state.torque,
            "payload_estimate": mass,
        }
        return metric.step(state, Sample(MoveTimeline(setup.moves[0]), 0.0, signals)).filtered

    unloaded = with_payload(0.0)
    if not setup.controller.identifies:
        return unloaded
    return unloaded + output.series("payload_estimate")[rows, None] * (with_payload(1.0) - unloaded)


def shares_of_the_threshold(run: Run) -> Array:
    """Return the residual at each row as a share of its threshold, on the joint that is nearest."""
    threshold = np.asarray(setup_of(run).controller.collision_threshold)
    return np.asarray((abs(residual_series(run)) / threshold).max(axis=1))


def false_alarm_time(run: Run) -> float | None:
    """Return when the alarm first goes off with no force to detect, if it does."""
    goes_off = _goes_off(shares_of_the_threshold(run))
    if setup_of(run).plant.forces:
        goes_off &= ~np.any(_spans_of_forces(run), axis=0)
    elif not math.isnan(run.metrics["detection_time"]):  # Any alarm after a touch detects it.
        return None
    return float(run.t[goes_off.argmax()]) if goes_off.any() else None


def why_no_detection_time(run: Run) -> str:
    """Say why `detection_time` has no value, in a run or in one of its steps."""
    if run.has_stopped:
        return "a fault ended the run"
    if not math.isnan(run.metrics["detection_time"]):
        return "no force both begins and sets the alarm off within the step"
    has_forces = bool(setup_of(run).plant.forces)
    if (time := false_alarm_time(run)) is not None:
        when = (
            "while none of plant.forces acts" if has_forces else "before the tip touches anything"
        )
        return f"the alarm goes off at {time:.4g} s, {when}"
    if not (has_forces or touched_surfaces(run)):
        return "the tip touches nothing, so there is nothing to detect"
    shares = shares_of_the_threshold(run)
    what = "the touch"
    if has_forces:
        spans = _spans_of_forces(run)
        missed = int(np.argmin([_goes_off(shares)[span].any() for span in spans]))
        what = f"force {missed + 1}"
        shares = shares[spans[missed]]
    percent = math.floor(100 * shares.max(initial=0.0))
    if percent >= 100:
        return f"{what} can't set the alarm off, since that is on already"
    return f"{what} goes undetected, as the residual reaches {percent} % of collision_threshold"


def _goes_off(shares: Array) -> Array:
    """Return, for each row, whether the residual passes its threshold there."""
    return np.diff(np.where(shares > 1, 1, 0), prepend=0) > 0


def _spans_of_forces(run: Run) -> list[Array]:
    """Return, for each external force, the rows in which an alarm would detect it."""
    return [
        (run.t > force.start) & (run.t <= (force.end or math.inf) + AFTERGLOW)
        for force in setup_of(run).plant.forces
    ]
