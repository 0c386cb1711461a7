"""Looking for faults inside the compiled loop, and telling them apart after it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.compiler.selection import select
from armwright.description.drivetrain import Stepper
from armwright.description.model import RANGE_SLACK
from armwright.motion import Move
from armwright.motion.plan import path_of
from armwright.simulation.faults import OVERSPEED, SWINGS, Cause, has_speed_limits
from armwright.simulation.metrics.metric import larger, smaller
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

_RUNAWAY = {"revolute": math.tau, "prismatic": 10.0}
"""How far beyond its move a joint of each type has run away, in rad or m."""


class _Span(NamedTuple):
    """The least and the greatest position of each joint."""

    low: Array
    high: Array

    def is_inside(self, bounds: _Span) -> Array:
        return (self.low >= bounds.low) & (self.high <= bounds.high)


class MonitorState(NamedTuple):
    reached: _Span | None
    """Where the joints have been during the latest tick. If a tick is a single step of the
    integrator it is None, since the loop has their position at its end anyway."""
    swings: Array
    """How many limits each demand has passed in turn, with the sign of the last."""
    calm_ticks: Scalar
    """For how many ticks no demand had yet swung too often."""
    peak_speed: Array | None
    slow_ticks: Array | None
    """For how many ticks each joint had kept to its speed limit, if the arm has any."""
    slip: Array | None
    """Each joint's greatest `StepTorque.slip`, if the arm has a stepper."""


class FaultMonitor:
    """Takes a run's samples as a metric does, and says when a fault must end the run."""

    def __init__(self, setup: Setup, substeps: int) -> None:
        arm = setup.true_arm()
        lowest, highest = _extent(setup.moves)
        runaway = np.array([_RUNAWAY[kind] for kind in arm.joint_types])
        self._period = setup.period
        self._has_substeps = substeps > 1
        self._torque_limit = arm.max_torque
        self._command_cause = Cause.DEMAND if setup.output == "torque" else Cause.COMMAND
        self._has_steppers = any(isinstance(joint.drive, Stepper) for joint in setup.true_joints())
        self._speed_limit = OVERSPEED * arm.max_velocity if has_speed_limits(arm) else None
        self._range = _Span(arm.range[:, 0] - RANGE_SLACK, arm.range[:, 1] + RANGE_SLACK)
        self._corridor = _Span(lowest - runaway, highest + runaway)

    def initial_state(self) -> MonitorState:
        zeros = np.zeros(len(self._torque_limit))
        speeds = None if self._speed_limit is None else zeros
        return MonitorState(
            reached=_Span(zeros, zeros) if self._has_substeps else None,
            swings=zeros,
            calm_ticks=0.0,
            peak_speed=speeds,
            slow_ticks=speeds,
            slip=zeros if self._has_steppers else None,
        )

    def change_job_step(self, state: MonitorState, is_new: Scalar) -> MonitorState:
        """Forget the swings of a step that is over, since each step may have its own transient."""
        is_forgotten = np.logical_and(is_new, abs(state.swings) < SWINGS)
        return state._replace(swings=np.where(is_forgotten, 0.0, state.swings))

    def begin_job_step(self, state: MonitorState) -> MonitorState:
        """Return the state in which a job's step begins. Its `peak_speed` is that step's alone."""
        state = self.change_job_step(state, is_new=True)
        if state.peak_speed is None:
            return state
        return state._replace(peak_speed=np.zeros(len(state.peak_speed)))

    def end_job_step(self, before: MonitorState, after: MonitorState) -> MonitorState:
        """Return the state of the whole run so far, from those before and after a job's step."""
        if before.peak_speed is None or after.peak_speed is None or self._speed_limit is None:
            return after
        was_too_fast = before.peak_speed > self._speed_limit
        return after._replace(
            peak_speed=larger(before.peak_speed, after.peak_speed),
            slow_ticks=select(was_too_fast, before.slow_ticks, after.slow_ticks),
        )

    def step(self, state: MonitorState, sample: Sample) -> MonitorState:
        """Return the state after a tick's demand."""
        demand = sample.demand
        has_swung = (abs(demand) > self._torque_limit) & (demand * state.swings <= 0)
        swings = np.where(has_swung, np.copysign(abs(state.swings) + 1, demand), state.swings)
        return state._replace(
            reached=_Span(sample.q, sample.q) if self._has_substeps else None,
            swings=swings,
            calm_ticks=state.calm_ticks + np.all(abs(swings) < SWINGS),
        )

    def substep(self, state: MonitorState, interval: Interval, slip: Array | None) -> MonitorState:
        """Return the state after one step of the integrator."""
        end = interval.end
        if state.reached is not None:
            reached = _Span(smaller(state.reached.low, end.q), larger(state.reached.high, end.q))
            state = state._replace(reached=reached)
        if state.peak_speed is not None:
            state = state._replace(peak_speed=larger(state.peak_speed, abs(end.qd)))
        if state.slip is not None and slip is not None:
            state = state._replace(slip=larger(state.slip, slip))
        return state

    def end_tick(self, state: MonitorState) -> MonitorState:
        """Return the state after a tick's last step of the integrator."""
        if state.peak_speed is None or state.slow_ticks is None or self._speed_limit is None:
            return state
        is_too_fast = state.peak_speed > self._speed_limit
        return state._replace(
            slow_ticks=np.where(is_too_fast, state.slow_ticks, state.slow_ticks + 1)
        )

    def may_go_on(self, state: MonitorState, q: Array, command: Array) -> Array:
        """Return whether a tick that ended at q kept within bounds, and its command was finite."""
        reached = _Span(q, q) if state.reached is None else state.reached
        bounds = _Span(
            np.maximum(self._range.low, self._corridor.low),
            np.minimum(self._range.high, self._corridor.high),
        )
        is_sound = np.all(reached.is_inside(bounds)) & np.isfinite(np.sum(command))
        return is_sound if state.slip is None else is_sound & np.all(state.slip <= 1)

    def results(self, state: MonitorState, last: Sample) -> dict[str, Scalar]:
        """Return the run's fault, and each joint's peak speed and when it passed its limit."""
        cause, joint, time = self._fault(state, last)
        results = {"fault_cause": cause, "fault_joint": joint, "fault_time": time}
        if state.peak_speed is not None and state.slow_ticks is not None:
            results["peak_speed"] = state.peak_speed
            results["overspeed_time"] = (state.slow_ticks + 1) * self._period
        return results

    def _fault(self, state: MonitorState, last: Sample) -> list[Scalar]:
        """Return the cause, the joint's index and the time. A later cause here wins."""
        reached = _Span(last.q, last.q) if state.reached is None else state.reached
        swings = abs(state.swings)
        is_outside = (reached.low < self._range.low) | (reached.high > self._range.high)
        has_slipped = np.full(len(last.q), False) if state.slip is None else state.slip > 1
        suspects = (
            (Cause.OSCILLATION, swings >= SWINGS, state.calm_ticks * self._period),
            (Cause.DIVERGENCE, ~reached.is_inside(self._corridor), last.t),
            (Cause.RANGE, is_outside, last.t),
            (Cause.SWUNG_OUT, is_outside & np.any(swings >= SWINGS / 2), last.t),
            (Cause.LOST_STEPS, has_slipped, last.t),
            (Cause.STATE, ~np.isfinite(reached.low + reached.high + last.qd), last.t),
            (self._command_cause, ~np.isfinite(last.command), last.t - self._period),
        )
        found: list[Scalar] = [float(Cause.NONE), 0.0, np.nan]
        for cause, has_it, time in suspects:
            for joint in reversed(range(len(has_it))):
                found = select(has_it[joint], [float(cause), float(joint), time], found)
        return found


def _extent(moves: Sequence[Move]) -> _Span:
    """Return the least and the greatest position that each joint is asked to have."""
    poses: list[Array] = []
    for move in moves:
        path = path_of(move)
        if path is None:
            poses += [move.start, move.target]
        else:
            poses += [path.extremes.low, path.extremes.high]
    return _Span(functools.reduce(np.minimum, poses), functools.reduce(np.maximum, poses))
