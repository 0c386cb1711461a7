"""A law that can be traced, on the bench: the states that it is examined in, at each pose."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.simulation.closed_loop import trace_law_state
from armwright.simulation.linearization import steady_state
from armwright.simulation.linearization.held_loop import Start
from armwright.simulation.linearization.modes import LEAD, OperatingPoint
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.slopes import Slopes, trace_slopes
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.type_aliases import Array


class Moment(NamedTuple):
    """For each pose, the law's state at a tick. A `fresh` law starts anew, whatever the state.
    It is examined with the `offset` and the `velocity_offset` of an `OperatingPoint`."""

    tick: Array
    fresh: Array
    state: Array
    offset: Array
    velocity_offset: Array

    def rows(self, index: Array) -> Moment:
        return Moment(*(column[index] for column in self))

    def with_rows(self, index: Array, other: Moment) -> Moment:
        """A copy that has all the rows of the other at these places."""
        copy = Moment(*(column.copy() for column in self))
        for column, values in zip(copy, other, strict=True):
            column[index] = values
        return copy

    def with_offsets_on(self, joints: Array | bool) -> Moment:
        """The other joints are put on their reference."""
        return self._replace(
            offset=np.where(joints, self.offset, 0.0),
            velocity_offset=np.where(joints, self.velocity_offset, 0.0),
        )


class Examined(NamedTuple):
    slopes: Array
    state: Array
    demand: Array


class TracedBench:
    """The law of some runs, set aside at poses of theirs."""

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._real = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._parameters = self._runs.method.parameters
        self._every_pose = np.arange(len(poses.t))

    @functools.cached_property
    def slopes(self) -> Slopes:
        return self._runs.compiled(trace_slopes, self._parameters)

    @functools.cached_property
    def held(self) -> Moment:
        """The law after a rest at each pose."""
        count = len(self._poses.t)
        ticks = np.full(count, float(LEAD))
        if self.slopes.has_memory:
            ticks += np.rint(self._poses.hold * self._runs.setup.loop.rate)
        start = self._on_reference
        rested = self.examined(start, self._every_pose, np.zeros(count), ticks, 0.0)
        held = start._replace(tick=start.tick + ticks, fresh=np.zeros(count), state=rested.state)
        return self.settled(held, self._every_pose, rested.demand, 0.0)

    @functools.cached_property
    def passing(self) -> Moment:
        """The law a lead before each pose, with the run's own errors where it needs them."""
        start = self._on_reference
        holding = self._around.torque
        limit = self._runs.setup.arm.max_torque
        demand = self.demand(start, self._every_pose, 1.0)
        is_far_off = steady_state.is_unsettled(demand, holding, limit)
        pose = np.flatnonzero(is_far_off & self._poses.qd.any(axis=1))
        if not len(pose):
            return start
        _, offset, velocity_offset = self._run_until(self._ticks[pose] + LEAD, pose)
        reached = start.rows(pose) if self._needs_its_state else self._reached(pose)
        reached = reached._replace(offset=offset, velocity_offset=velocity_offset)
        with_offsets = self._probed(reached, pose)
        without = self._probed(start.rows(pose), pose)
        joints = steady_state.lagging_joints(with_offsets, without, holding[pose], limit)
        is_lagging = np.asarray(joints.any(axis=1))
        return start.with_rows(pose[is_lagging], reached.with_offsets_on(joints).rows(is_lagging))

    def settled(self, given: Moment, pose: Array, demand: Array, speed: float) -> Moment:
        """The law at these poses, after it has settled where it needs to and does. It makes this
        `demand` with no offsets, while the reference moves at `speed` times its own velocity."""
        runs = self._runs
        holding = self._around.torque[pose]
        limit = runs.setup.arm.max_torque
        rows = np.flatnonzero(steady_state.is_unsettled(demand, holding, limit))
        if not (self._needs_its_state and len(rows)):
            return given
        poses = self._poses.rows(pose[rows])
        law = given.rows(rows).with_offsets_on(False)
        start = Start(law.tick, poses.q, speed * poses.qd, speed * poses.qdd, demand[rows])
        options = (runs.method.stepping, False, runs.lanes)
        kernel = runs.compiled(steady_state.trace_settling, self._parameters, *options)
        inputs = [
            *runs.values(self._parameters, poses.run),
            *(runs.payload_estimates[poses.run], *start, law.fresh, law.state),
        ]
        is_calm, state = kernel.run_batch(inputs, len(rows), None)
        tick = law.tick + steady_state.settling_ticks(runs.setup)
        law = law._replace(tick=tick, fresh=np.zeros(len(rows)), state=state)
        after = self.demand(law, pose[rows], speed)
        is_nearer = steady_state.is_more_settled(after, demand[rows], holding[rows], limit)
        is_taken = (is_calm > 0) & is_nearer
        return given.with_rows(rows[is_taken], law.rows(is_taken))

    def demand(self, start: Moment, pose: Array, speed: float) -> Array:
        """With no error."""
        return self.examined(start, pose, np.zeros(len(pose)), LEAD, speed).demand

    def examined(
        self,
        start: Moment,
        pose: Array,
        error: Array,
        lead: Array | int,
        speed: float,
        *,
        is_growing: bool = True,
    ) -> Examined:
        """The law after `lead` ticks with this error, while the reference moves at `speed` times
        its own velocity. A row of `error` has one number, or one for each joint."""
        poses = self._poses.rows(pose)
        point = OperatingPoint(
            tick=start.tick + lead,
            q=self._around.seen[pose],
            qd=speed * poses.qd,
            qdd=speed * poses.qdd,
            torque=self._around.torque[pose],
            error=np.broadcast_to(error.reshape(len(pose), -1), poses.q.shape),
            is_growing=float(is_growing),
            offset=start.offset,
            velocity_offset=speed * start.velocity_offset,
        )
        inputs = [
            *self._runs.values(self._parameters, poses.run),
            *(self._runs.payload_estimates[poses.run], *point, lead, start.fresh, start.state),
        ]
        return Examined(*self.slopes.kernel.run_batch(inputs, len(pose)))

    def _probed(self, start: Moment, pose: Array) -> Array:
        """The passing law's demands at each of the PROBES."""
        errors = np.outer(steady_state.PROBES, np.ones(len(pose)))
        return np.array([self.examined(start, pose, error, LEAD, 1.0).demand for error in errors])

    @property
    def _needs_its_state(self) -> bool:
        """Whether the law has a state, on which its gains may depend."""
        return self.slopes.has_memory and self.slopes.states > 0

    @functools.cached_property
    def _ticks(self) -> Array:
        """A lead before each pose."""
        return np.maximum(np.rint(self._poses.t * self._runs.setup.loop.rate) - LEAD, 1.0)

    @functools.cached_property
    def _on_reference(self) -> Moment:
        """The law a lead before each pose, with no offsets. It is fresh if that does as well."""
        if self._needs_its_state:
            return self._reached(self._every_pose)
        count = len(self._ticks)
        state = np.zeros((count, self.slopes.states + 1))
        no_offset = np.zeros(self._poses.q.shape)
        return Moment(self._ticks, np.ones(count), state, no_offset, no_offset)

    def _reached(self, pose: Array) -> Moment:
        """The state that the real run had reached a lead before these poses, with no offsets."""
        state, error, _ = self._run_until(self._ticks[pose], pose)
        fresh = np.where(np.isfinite(state.sum(axis=1)), 0.0, 1.0)
        no_offset = np.zeros(error.shape)
        return Moment(self._ticks[pose], fresh, state, no_offset, no_offset)

    def _run_until(self, ticks: Array, pose: Array) -> list[Array]:
        """What `trace_law_state` gives for the real run of each of these poses."""
        runs = self._real
        parameters = runs.method.parameters
        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.compiled(trace_law_state, parameters, stepping, False, runs.lanes)
        inputs = [*runs.values(parameters, self._poses.run[pose]), ticks]
        return kernel.run_batch(inputs, len(pose), None)
