"""The states in which a traced law is linearised at each pose: at rest, and on the move.

Here `pose` is an array of indices into the poses, and the reference moves at `speed_share` times
its own velocity.
"""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.simulation.linearization import steady_state
from armwright.simulation.linearization.held_loop import HeldPose
from armwright.simulation.linearization.law_jacobian import JacobianKernel, trace_jacobian
from armwright.simulation.linearization.linear_plant import LinearPlant
from armwright.simulation.linearization.operating_point import LEAD_TICKS, OperatingPoint
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.loop_kernels import trace_law_state
from armwright.type_aliases import Array


class LawStates(NamedTuple):
    """A law's state at some poses, with a row for each.

    Attributes:
        tick: The tick at which the law has this state.
        is_fresh: 1 if the law starts from its initial state instead, and otherwise 0.
        state: The numbers of the state, with one to spare.
        offset: The `offset` of the `OperatingPoint` at which the law is linearised.
        velocity_offset: Its `velocity_offset`.
    """

    tick: Array
    is_fresh: Array
    state: Array
    offset: Array
    velocity_offset: Array

    def rows(self, index: Array) -> LawStates:
        """Return some of the rows."""
        return LawStates(*(column[index] for column in self))

    def with_rows(self, index: Array, other: LawStates) -> LawStates:
        """Return a copy that has all the rows of the other at these places."""
        copy = LawStates(*(column.copy() for column in self))
        for column, values in zip(copy, other, strict=True):
            column[index] = values
        return copy

    def with_offsets_on(self, joints: Array | bool) -> LawStates:
        """Return a copy in which the other joints are on their reference."""
        return self._replace(
            offset=np.where(joints, self.offset, 0.0),
            velocity_offset=np.where(joints, self.velocity_offset, 0.0),
        )

    def without_offsets(self) -> LawStates:
        """Return a copy in which every joint is on its reference."""
        return self.with_offsets_on(False)

    def after(self, ticks: Array | int, state: Array) -> LawStates:
        """Return a copy that is so many ticks later, when the law has this state."""
        return self._replace(tick=self.tick + ticks, is_fresh=np.zeros(len(state)), state=state)


class Linearization(NamedTuple):
    """A law's Jacobian, state and demand at some operating points, with a row for each."""

    jacobian: Array
    state: Array
    demand: Array


class _RunState(NamedTuple):
    """The outputs of `trace_law_state`."""

    law_state: Array
    error: Array
    velocity_error: Array


class TracedStates:
    """Finds the states of a traced law at the poses of some runs, and linearises it from them."""

    def __init__(self, runs: Runs, poses: Poses, plant: LinearPlant) -> None:
        self._real_runs = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._plant = plant
        self._every_pose = np.arange(len(poses.t))

    @functools.cached_property
    def traced(self) -> JacobianKernel:
        """The kernel that linearises the law, and what tracing showed of the law."""
        return self._runs.compiled(trace_jacobian, self._runs.method.parameters)

    @functools.cached_property
    def at_rest(self) -> LawStates:
        """The law after a rest at each pose."""
        count = len(self._poses.t)
        ticks = np.full(count, float(LEAD_TICKS))
        if self.traced.has_varying_gains:
            ticks += np.rint(self._poses.hold * self._runs.setup.loop.rate)
        start = self._before_poses
        rested = self.linearize(
            start, self._every_pose, np.zeros(count), speed_share=0.0, lead_ticks=ticks
        )
        law = start.after(ticks, rested.state)
        return self.settled(law, self._every_pose, rested.demand, speed_share=0.0)

    @functools.cached_property
    def moving(self) -> LawStates:
        """The law LEAD_TICKS before each pose, with the run's own errors where it needs them."""
        start = self._before_poses
        holding = self._plant.holding_command
        sizes = steady_state.demand_range(self._runs.setup)
        demand = self.demand(start, self._every_pose, speed_share=1.0)
        is_unsettled = steady_state.is_unsettled(demand, holding, sizes)
        pose = np.flatnonzero(is_unsettled & self._poses.qd.any(axis=1))
        if not len(pose):
            return start
        in_the_run = self._run_until(self._ticks_before_poses[pose] + LEAD_TICKS, pose)
        reached = start.rows(pose) if self._state_matters else self._reached_in_the_run(pose)
        reached = reached._replace(
            offset=in_the_run.error, velocity_offset=in_the_run.velocity_error
        )
        demands_with = self._demands_at_response_errors(reached, pose)
        demands_without = self._demands_at_response_errors(start.rows(pose), pose)
        joints = steady_state.lagging_joints(demands_with, demands_without, holding[pose], sizes)
        is_lagging = np.asarray(joints.any(axis=1))
        return start.with_rows(pose[is_lagging], reached.with_offsets_on(joints).rows(is_lagging))

    def settled(
        self, given: LawStates, pose: Array, demand: Array, *, speed_share: float
    ) -> LawStates:
        """Return the law in its steady state where it needs to settle and does, and else as given.

        `demand` is what the given law demands with no offsets.
        """
        runs = self._runs
        holding = self._plant.holding_command[pose]
        sizes = steady_state.demand_range(runs.setup)
        rows = np.flatnonzero(steady_state.is_unsettled(demand, holding, sizes))
        if not (self._state_matters and len(rows)):
            return given
        poses = self._poses.rows(pose[rows])
        law = given.rows(rows).without_offsets()
        qd = speed_share * poses.qd
        qdd = speed_share * poses.qdd
        start = HeldPose(law.tick, poses.q, qd, qdd, demand[rows])
        kernel = runs.loop_kernel(steady_state.trace_settling)
        inputs = [*runs.law_inputs(poses.run), *start, law.is_fresh, law.state]
        is_calm, state = kernel.run_batch(inputs, len(rows), jobs=None)
        law = law.after(steady_state.settling_ticks(runs.setup), state)
        new_demand = self.demand(law, pose[rows], speed_share=speed_share)
        is_nearer = steady_state.is_more_settled(new_demand, demand[rows], holding[rows], sizes)
        has_settled = (is_calm > 0) & is_nearer
        return given.with_rows(rows[has_settled], law.rows(has_settled))

    def demand(self, start: LawStates, pose: Array, *, speed_share: float) -> Array:
        """Return the law's demand after LEAD_TICKS with no error."""
        return self.linearize(start, pose, np.zeros(len(pose)), speed_share=speed_share).demand

    def linearize(
        self,
        start: LawStates,
        pose: Array,
        error: Array,
        *,
        speed_share: float,
        lead_ticks: Array | int = LEAD_TICKS,
        is_growing: bool = True,
    ) -> Linearization:
        """Run the law for `lead_ticks` with this error, and linearise it there.

        A row of `error` has one number, or one for each joint.
        """
        poses = self._poses.rows(pose)
        point = OperatingPoint(
            tick=start.tick + lead_ticks,
            q=self._plant.measured_q[pose],
            qd=speed_share * poses.qd,
            qdd=speed_share * poses.qdd,
            torque=self._plant.holding_torque[pose],
            error=np.broadcast_to(error.reshape(len(pose), -1), poses.q.shape),
            is_growing=float(is_growing),
            offset=start.offset,
            velocity_offset=speed_share * start.velocity_offset,
        )
        law_inputs = self._runs.law_inputs(poses.run)
        inputs = [*law_inputs, *point, lead_ticks, start.is_fresh, start.state]
        return Linearization(*self.traced.kernel.run_batch(inputs, len(pose)))

    def _demands_at_response_errors(self, start: LawStates, pose: Array) -> Array:
        """Return the moving law's demands, with the RESPONSE_ERRORS along the first axis."""
        errors = np.outer(steady_state.RESPONSE_ERRORS, np.ones(len(pose)))
        return np.array(
            [self.linearize(start, pose, error, speed_share=1.0).demand for error in errors]
        )

    @property
    def _state_matters(self) -> bool:
        """Whether the law has a state, on which its gains may depend."""
        return self.traced.has_varying_gains and self.traced.state_size > 0

    @functools.cached_property
    def _ticks_before_poses(self) -> Array:
        """The tick that comes LEAD_TICKS before each pose."""
        return np.maximum(np.rint(self._poses.t * self._runs.setup.loop.rate) - LEAD_TICKS, 1.0)

    @functools.cached_property
    def _before_poses(self) -> LawStates:
        """The law LEAD_TICKS before each pose, with no offsets. It is fresh if that is as good."""
        if self._state_matters:
            return self._reached_in_the_run(self._every_pose)
        count = len(self._every_pose)
        no_offset = np.zeros(self._poses.q.shape)
        return LawStates(
            tick=self._ticks_before_poses,
            is_fresh=np.ones(count),
            state=np.zeros((count, self.traced.state_size + 1)),
            offset=no_offset,
            velocity_offset=no_offset,
        )

    def _reached_in_the_run(self, pose: Array) -> LawStates:
        """Return the state that the real run had LEAD_TICKS before these poses, with no offsets."""
        ticks = self._ticks_before_poses[pose]
        state, error, _ = self._run_until(ticks, pose)
        no_offset = np.zeros(error.shape)
        return LawStates(
            tick=ticks,
            is_fresh=np.where(np.isfinite(state.sum(axis=1)), 0.0, 1.0),
            state=state,
            offset=no_offset,
            velocity_offset=no_offset,
        )

    def _run_until(self, ticks: Array, pose: Array) -> _RunState:
        """Simulate the real run of each of these poses for so many ticks."""
        runs = self._real_runs
        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.loop_kernel(trace_law_state, stepping)
        inputs = [*runs.values(runs.method.parameters, self._poses.run[pose]), ticks]
        return _RunState(*kernel.run_batch(inputs, len(pose), jobs=None))
