"""The modes of a law that can be traced, from its exact derivatives."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.compiler import (
    Array,
)
from armwright.controllers import is_built_in
from armwright.simulation.closed_loop import trace_law_state
from armwright.simulation.linearization import knock, settling
from armwright.simulation.linearization.held_loop import Start
from armwright.simulation.linearization.modes import (
    CRAWL,
    ERRORS,
    GAIN_TICKS,
    LEAD,
    NO_FEEDBACK,
    ONE_WAY,
    READINGS,
    SAME,
    Modes,
    OperatingPoint,
    chosen_modes,
    depend_on_direction,
    flickers,
    gains_of,
    slow_gains_of,
    stiffness_of,
)
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.saturation import reading_errors
from armwright.simulation.linearization.slopes import Slopes, trace_at_rest, trace_slopes
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.simulation.linearization.systems import System

_WATCHES = ((0.0, 1100), (ERRORS[-2], 48))
"""At which errors the gains are watched for changes, and for how many ticks. An error that is
held for long would only wind an integral up."""
_UNCHANGED = 1e-9
_MOST_CHANGES = 64
_LOWER = 0.8  # The factor by which a saturated joint's error falls.


class _Start(NamedTuple):
    """For each pose, the law's state at a tick. A `fresh` law starts anew, whatever the state.
    It is examined with the arm `offset` ahead of its reference, besides any error."""

    tick: Array
    fresh: Array
    state: Array
    offset: Array

    def rows(self, index: Array) -> _Start:
        return _Start(*(column[index] for column in self))


class _Examined(NamedTuple):
    slopes: Array
    state: Array
    demand: Array


class TracedLaw:
    """The law of some runs, examined at poses of theirs."""

    is_exact = True

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._real = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._parameters = self._runs.method.parameters
        self._is_built_in = is_built_in(runs.setup.controller.law)

    @property
    def is_smooth(self) -> bool:
        """Whether the law has no switch, limit or rounding, so that its derivative says all."""
        return self._is_built_in or self._slopes.is_smooth

    @functools.cached_property
    def modes(self) -> Modes:
        count, n = self._poses.q.shape
        everywhere = np.full(count, True)
        if self._is_built_in:
            return Modes(
                laws=self._built_in_law(),
                pose=np.arange(count),
                strong=everywhere,
                error=np.zeros(count),
                is_passing=~everywhere,
                restoring=np.zeros((count, len(ERRORS), n)),
                is_known_passing=everywhere,
            )
        held_errors = self._errors(self._held, 0.0)
        held_ahead = self._readings(self._held, held_errors, 0.0)
        held_behind = self._readings(self._held, -held_errors, 0.0)
        errors = self._errors(self._reached, 1.0)
        ahead = self._readings(self._reached, errors, 1.0)
        behind = self._readings(self._reached, -errors, 1.0)
        forward = (ahead.slopes + behind.slopes) / 2
        both_ways = (ahead.slopes + self._readings(self._reached, -errors, -1.0).slopes) / 2
        is_one_way = depend_on_direction(self._gains(forward), self._gains(both_ways), ONE_WAY)
        there = self._readings(self._reached, errors, CRAWL).slopes
        back = self._readings(self._reached, errors, -CRAWL).slopes
        is_one_way |= depend_on_direction(self._gains(there), self._gains(back), SAME)
        passing = np.where(is_one_way[..., None, None], forward, both_ways)
        slopes = np.hstack([(held_ahead.slopes + held_behind.slopes) / 2, passing])
        demands = [
            np.hstack([held_ahead.demand, ahead.demand]),
            np.hstack([held_behind.demand, behind.demand]),
        ]
        is_clipped = (np.abs(demands) >= self._runs.setup.arm.max_torque).any(axis=(0, 3))
        is_linear = np.isfinite(slopes.sum(axis=(2, 3)))
        if self._slopes.has_memory:
            is_linear &= ~self._flickers()[self._poses.run, None]
        gains = self._gains(slopes)
        slow_gains = slow_gains_of(self._laws(slopes), self._runs.setup.loop.rate)
        distinct, strong = chosen_modes(gains, slow_gains, is_linear, np.asarray(is_clipped))
        pose, reading = np.nonzero(distinct)
        return Modes(
            laws=self._laws(slopes[distinct]),
            pose=pose,
            strong=strong[distinct],
            error=np.hstack([held_errors, errors])[pose, reading].max(axis=1),
            is_passing=reading >= READINGS,
            restoring=(held_behind.demand - held_ahead.demand)[:, : len(ERRORS)] / 2,
            is_known_passing=np.asarray(is_linear[:, READINGS:].any(axis=1)),
        )

    def knock(self, pose: Array, speed: float, *, is_passing: bool) -> knock.Answers:
        """The loop's answers to a knock at these poses."""
        runs = self._runs
        poses = self._poses.rows(pose)
        motion = 1.0 if is_passing else 0.0
        law = (self._reached if is_passing else self._held).rows(pose)
        _, state, demand = self._examined(law, pose, np.zeros(len(pose)), LEAD, motion)
        if is_passing:
            law = _Start(law.tick + LEAD, np.zeros(len(pose)), state, law.offset)
        qd = motion * poses.qd
        qdd = motion * poses.qdd
        push = np.zeros_like(qd) if is_passing else self._push(pose)
        start = Start(law.tick, poses.q + law.offset, qd, qdd, demand)
        stepping = runs.method.stepping
        kernel = runs.compiled(knock.trace_knock, self._parameters, stepping, False, runs.lanes)
        inputs = [
            *runs.values(self._parameters, poses.run),
            *(runs.payload_estimates[poses.run], *start, push, speed, law.fresh, law.state),
        ]
        return knock.Answers(*kernel.run_batch(inputs, len(pose), None))

    def _push(self, pose: Array) -> Array:
        ticks = math.ceil(knock.PUSH_TIME * self._runs.setup.loop.rate)
        error = np.full(len(pose), knock.PUSH_ERROR)
        behind, resting, ahead = (
            self._examined(self._held.rows(pose), pose, side, ticks, 0.0, is_growing=False).demand
            for side in (-error, 0 * error, error)
        )
        return knock.resisted_push(behind, resting, ahead)

    def _built_in_law(self) -> System:
        """Its gains depend on no state and have no switch, so one derivative at rest serves."""
        runs = self._runs
        poses = self._poses
        inputs = [
            *runs.values(self._parameters, poses.run),
            *(runs.payload_estimates[poses.run], poses.t, poses.q),
            *(self._around.seen, self._around.torque),
        ]
        (slopes,) = runs.compiled(trace_at_rest, self._parameters).run_batch(inputs, len(poses.t))
        return System.of_jacobian(slopes, slopes.shape[1] - poses.q.shape[1])

    @functools.cached_property
    def _slopes(self) -> Slopes:
        return self._runs.compiled(trace_slopes, self._parameters)

    @functools.cached_property
    def _reached(self) -> _Start:
        """The state that the real run had reached, a lead before each pose."""
        runs = self._real
        poses = self._poses
        tick = np.maximum(np.rint(poses.t * runs.setup.loop.rate) - LEAD, 1.0)
        state = np.zeros((len(tick), self._slopes.states + 1))
        if not (self._slopes.has_memory and self._slopes.states):
            return _Start(tick, np.ones(len(tick)), state, 0 * poses.q)
        parameters = runs.method.parameters
        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.compiled(trace_law_state, parameters, stepping, False, runs.lanes)
        state, error = kernel.run_batch(
            [*runs.values(parameters, poses.run), tick], len(tick), None
        )
        reached = _Start(tick, ~np.isfinite(state.sum(axis=1)), state, 0 * poses.q)
        before = self._demand(reached, np.arange(len(tick)), 1.0)
        after = self._demand(reached._replace(offset=error), np.arange(len(tick)), 1.0)
        limit = runs.setup.arm.max_torque
        is_lagging = settling.is_lagging(after, before, self._around.torque, limit)
        is_lagging &= poses.qd.any(axis=1)
        return reached._replace(offset=np.where(is_lagging[:, None], error, 0.0))

    @functools.cached_property
    def _held(self) -> _Start:
        """The state after a rest at each pose."""
        count = len(self._poses.t)
        ticks = np.full(count, float(LEAD))
        if self._slopes.has_memory:
            ticks += np.rint(self._poses.hold * self._runs.setup.loop.rate)
        reached = self._reached._replace(offset=0 * self._poses.q)
        rested = self._examined(reached, np.arange(count), np.zeros(count), ticks, 0.0)
        held = _Start(reached.tick + ticks, np.zeros(count), rested.state, reached.offset)
        if self._slopes.has_memory and self._slopes.states:
            self._settle(held, rested.demand)
        return held

    def _settle(self, held: _Start, demand: Array) -> None:
        """Put a settled law in the place of each held one whose demand is far off."""
        runs = self._runs
        holding = self._around.torque
        limit = runs.setup.arm.max_torque
        pose = np.flatnonzero(settling.is_unsettled(demand, holding, limit))
        if not len(pose):
            return
        poses = self._poses.rows(pose)
        law = held.rows(pose)
        start = Start(law.tick, poses.q, 0 * poses.q, 0 * poses.q, demand[pose])
        options = (runs.method.stepping, False, runs.lanes)
        kernel = runs.compiled(settling.trace_settling, self._parameters, *options)
        inputs = [
            *runs.values(self._parameters, poses.run),
            *(runs.payload_estimates[poses.run], *start, law.fresh, law.state),
        ]
        is_calm, state = kernel.run_batch(inputs, len(pose), None)
        law = law._replace(tick=law.tick + settling.settling_ticks(runs.setup), state=state)
        after = self._demand(law, pose, 0.0)
        is_nearer = settling.is_more_settled(after, demand[pose], holding[pose], limit)
        is_taken = (is_calm > 0) & is_nearer
        held.tick[pose[is_taken]] = law.tick[is_taken]
        held.state[pose[is_taken]] = law.state[is_taken]

    def _demand(self, start: _Start, pose: Array, speed: float) -> Array:
        """With no error."""
        return self._examined(start, pose, np.zeros(len(pose)), LEAD, speed).demand

    def _flickers(self) -> Array:
        """For each run, whether the gains leap and drop under a steady input where it ends, as
        those of a law that acts on every fourth tick do."""
        count = len(self._runs)
        last = np.searchsorted(self._poses.run, np.arange(count), side="right") - 1
        found = np.zeros(count, dtype=bool)
        for error, ticks in _WATCHES:
            errors = np.full(count, error)
            start = self._held.rows(last)
            seen: list[Array] = []
            for lead in [LEAD] + [1] * ticks:
                slopes, state, _ = self._examined(start, last, errors, lead, 0.0)
                slopes = np.where(np.isfinite(slopes), slopes, 0.0)
                start = start._replace(tick=start.tick + lead, state=state)
                if not seen or abs(slopes - seen[-1]).max() > _UNCHANGED * abs(slopes).max():
                    seen.append(slopes)
                if len(seen) > _MOST_CHANGES:
                    break
            found |= flickers(self._gains(np.stack(seen, axis=1)))
        return found

    def _gains(self, slopes: Array) -> Array:
        return gains_of(self._laws(slopes).pulse_response(GAIN_TICKS))

    def _laws(self, slopes: Array) -> System:
        return System.of_jacobian(np.where(np.isfinite(slopes), slopes, 0.0), self._slopes.states)

    def _errors(self, start: _Start, speed: float) -> Array:
        """Those of the READINGS. A joint saturates where it reaches `max_torque`, or where it has
        lost its stiffness to a limit of the law's own."""
        count, n = self._poses.q.shape
        common = np.broadcast_to(ERRORS[:, None], (count, len(ERRORS), n))
        stiffest = stiffness_of(self._gains(self._readings(start, common, speed).slopes)).max(1)

        def is_saturated(pose: Array, errors: Array) -> Array:
            found = np.zeros(errors.shape, dtype=bool)
            for side in (errors, -errors):
                slopes, _, demand = self._examined(start.rows(pose), pose, side, LEAD, speed)
                found |= abs(demand) >= self._runs.setup.arm.max_torque
                found |= stiffness_of(self._gains(slopes)) < NO_FEEDBACK * stiffest[pose]
            return found

        return reading_errors(is_saturated, count, n, _LOWER)

    def _readings(self, start: _Start, errors: Array, speed: float) -> _Examined:
        """With a row for each pose and a column for each reading, as the errors have; NaN where
        those are."""
        pose, reading = np.nonzero(np.isfinite(errors).all(axis=2))
        found = self._examined(start.rows(pose), pose, errors[pose, reading], LEAD, speed)
        tables = [np.full((*errors.shape[:2], *values.shape[1:]), np.nan) for values in found]
        for table, values in zip(tables, found, strict=True):
            table[pose, reading] = values
        return _Examined(*tables)

    def _examined(
        self,
        start: _Start,
        pose: Array,
        error: Array,
        lead: Array | int,
        speed: float,
        *,
        is_growing: bool = True,
    ) -> _Examined:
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
        )
        inputs = [
            *self._runs.values(self._parameters, poses.run),
            *(self._runs.payload_estimates[poses.run], *point, lead, start.fresh, start.state),
        ]
        return _Examined(*self._slopes.kernel.run_batch(inputs, len(pose)))
