"""The modes of a law that can be traced, from its exact derivatives."""

from __future__ import annotations

import functools
import math

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.simulation.linearization import knock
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
    chosen_modes,
    depend_on_direction,
    flickers,
    gains_of,
    slow_gains_of,
    stiffness_of,
)
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.saturation import reading_errors
from armwright.simulation.linearization.slopes import trace_at_rest
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.simulation.linearization.systems import System
from armwright.simulation.linearization.traced_bench import Examined, Moment, TracedBench
from armwright.type_aliases import Array

_WATCHES = ((0.0, 1100), (ERRORS[-2], 48))
"""At which errors the gains are watched for changes, and for how many ticks. An error that is
held for long would only wind an integral up."""
_UNCHANGED = 1e-9
_MOST_CHANGES = 64
_LOWER = 0.8  # The factor by which a saturated joint's error falls.


class TracedLaw:
    """The law of some runs, examined at poses of theirs."""

    is_exact = True

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._bench = TracedBench(runs, poses, around)
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._parameters = self._runs.method.parameters
        self._is_built_in = is_built_in(runs.setup.controller.law)

    @property
    def is_smooth(self) -> bool:
        """Whether the law has no switch, limit or rounding, so that its derivative says all."""
        return self._is_built_in or self._bench.slopes.is_smooth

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
        held_errors = self._errors(self._bench.held, 0.0)
        held_ahead = self._readings(self._bench.held, held_errors, 0.0)
        held_behind = self._readings(self._bench.held, -held_errors, 0.0)
        errors = self._errors(self._bench.passing, 1.0)
        ahead = self._readings(self._bench.passing, errors, 1.0)
        behind = self._readings(self._bench.passing, -errors, 1.0)
        forward = (ahead.slopes + behind.slopes) / 2
        both_ways = (ahead.slopes + self._readings(self._bench.passing, -errors, -1.0).slopes) / 2
        is_one_way = depend_on_direction(self._gains(forward), self._gains(both_ways), ONE_WAY)
        there = self._readings(self._bench.passing, errors, CRAWL).slopes
        back = self._readings(self._bench.passing, errors, -CRAWL).slopes
        is_one_way |= depend_on_direction(self._gains(there), self._gains(back), SAME)
        passing = np.where(is_one_way[..., None, None], forward, both_ways)
        slopes = np.hstack([(held_ahead.slopes + held_behind.slopes) / 2, passing])
        demands = [
            np.hstack([held_ahead.demand, ahead.demand]),
            np.hstack([held_behind.demand, behind.demand]),
        ]
        is_clipped = (np.abs(demands) >= self._runs.setup.arm.max_torque).any(axis=(0, 3))
        is_linear = np.isfinite(slopes.sum(axis=(2, 3)))
        if self._bench.slopes.has_memory:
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

    def knock(
        self, pose: Array, speed: float, *, is_passing: bool, push_share: float = 1.0
    ) -> knock.Answers:
        """The loop's answers to a knock at these poses, with this share of the usual push."""
        runs = self._runs
        bench = self._bench
        poses = self._poses.rows(pose)
        motion = 1.0 if is_passing else 0.0
        law = (bench.passing if is_passing else bench.held).rows(pose)
        if is_passing:
            before = bench.demand(law.with_offsets_on(False), pose, motion)
            law = bench.settled(law, pose, before, motion)
        _, state, demand = bench.examined(law, pose, np.zeros(len(pose)), LEAD, motion)
        if is_passing:
            law = law._replace(tick=law.tick + LEAD, fresh=np.zeros(len(pose)), state=state)
        qd = motion * poses.qd
        qdd = motion * poses.qdd
        push = np.zeros_like(qd) if is_passing else push_share * self._push(pose)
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
        held = self._bench.held.rows(pose)
        behind, resting, ahead = (
            self._bench.examined(held, pose, side, ticks, 0.0, is_growing=False).demand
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

    def _flickers(self) -> Array:
        """For each run, whether the gains leap and drop under a steady input where it ends, as
        those of a law that acts on every fourth tick do."""
        count = len(self._runs)
        last = np.searchsorted(self._poses.run, np.arange(count), side="right") - 1
        found = np.zeros(count, dtype=bool)
        for error, ticks in _WATCHES:
            errors = np.full(count, error)
            start = self._bench.held.rows(last)
            seen: list[Array] = []
            for lead in [LEAD] + [1] * ticks:
                slopes, state, _ = self._bench.examined(start, last, errors, lead, 0.0)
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
        return System.of_jacobian(
            np.where(np.isfinite(slopes), slopes, 0.0), self._bench.slopes.states
        )

    def _errors(self, start: Moment, speed: float) -> Array:
        """Those of the READINGS. A joint saturates where it reaches `max_torque`, or where it has
        lost its stiffness to a limit of the law's own."""
        count, n = self._poses.q.shape
        common = np.broadcast_to(ERRORS[:, None], (count, len(ERRORS), n))
        stiffest = stiffness_of(self._gains(self._readings(start, common, speed).slopes)).max(1)

        def is_saturated(pose: Array, errors: Array) -> Array:
            found = np.zeros(errors.shape, dtype=bool)
            for side in (errors, -errors):
                slopes, _, demand = self._bench.examined(start.rows(pose), pose, side, LEAD, speed)
                found |= abs(demand) >= self._runs.setup.arm.max_torque
                found |= stiffness_of(self._gains(slopes)) < NO_FEEDBACK * stiffest[pose]
            return found

        return reading_errors(is_saturated, count, n, _LOWER)

    def _readings(self, start: Moment, errors: Array, speed: float) -> Examined:
        """With a row for each pose and a column for each reading, as the errors have; NaN where
        those are."""
        pose, reading = np.nonzero(np.isfinite(errors).all(axis=2))
        found = self._bench.examined(start.rows(pose), pose, errors[pose, reading], LEAD, speed)
        tables = [np.full((*errors.shape[:2], *values.shape[1:]), np.nan) for values in found]
        for table, values in zip(tables, found, strict=True):
            table[pose, reading] = values
        return Examined(*tables)
