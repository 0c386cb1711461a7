"""The modes of a law that can't be traced, measured from outside as on a bench.

The law is taken through its run again, and set aside at each pose. There it is fed small pulses,
and a linear model is fitted to its answers. A model counts only if it then predicts the law's
answer to a random input.
"""

from __future__ import annotations

import contextlib
import functools
import io
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.simulation.called_law import Caller, unpack
from armwright.simulation.closed_loop import trace_law_state
from armwright.simulation.linearization import knock, steady_state
from armwright.simulation.linearization.bench import Bench, Reading, models_of, readings_at
from armwright.simulation.linearization.held_loop import Start
from armwright.simulation.linearization.modes import (
    ERRORS,
    GAIN_TICKS,
    LEAD,
    READINGS,
    SLOW_RATES,
    Modes,
    OperatingPoint,
    chosen_modes,
    gains_of,
    slow_gains_of,
)
from armwright.simulation.linearization.realization import stacked
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.simulation.linearization.systems import System
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import Snapshot

_NO_STATE = (1.0, np.zeros(1))  # For a kernel that takes the law's state, which the bench holds.


class _Moment(NamedTuple):
    """The law at a tick, and what it demands with no error but the arm's `offset`."""

    bench: Bench
    tick: float
    demand: Array
    offset: Array | float = 0.0


class MeasuredLaw:
    """The law of some runs, examined at poses of theirs. It offers what `TracedLaw` does."""

    is_exact = False
    is_smooth = False

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._real = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._held: dict[int, _Moment] = {}
        self._passing: dict[int, _Moment] = {}
        self._on_reference: dict[int, _Moment] = {}  # The passing law with no offsets.

    @functools.cached_property
    def modes(self) -> Modes:
        count, n = self._poses.q.shape
        models: dict[tuple[int, int], System] = {}
        demands = np.zeros((count, 2 * READINGS, 2, n))  # At a point and at its mirror image.
        errors = np.zeros((count, 2 * READINGS))
        for run in range(len(self._runs)):
            with self._leaving_no_trace():
                for pose, bench, tick, signals in self._benches(run):
                    taken = self._readings(pose, bench, tick, signals)
                    for i, reading in taken.items():
                        demands[pose, i] = reading.demands
                        errors[pose, i] = reading.error
                    models |= {(pose, i): model for i, model in models_of(taken).items()}
        is_linear = np.zeros(demands.shape[:2], dtype=bool)
        gains = np.zeros((*is_linear.shape, n, 2, 3))
        slow_gains = np.zeros((*is_linear.shape, n, 2, 2 * len(SLOW_RATES)))
        for place, model in models.items():
            is_linear[place] = True
            gains[place] = gains_of(model.pulse_response(GAIN_TICKS))
            slow_gains[place] = slow_gains_of(model, self._runs.setup.loop.rate)
        is_clipped = (abs(demands) >= self._runs.setup.arm.max_torque).any(axis=(2, 3))
        distinct, strong = chosen_modes(gains, slow_gains, is_linear, np.asarray(is_clipped))
        poses, readings = np.nonzero(distinct)
        held = demands[:, : len(ERRORS)]
        return Modes(
            laws=stacked([models[i, j] for i, j in np.argwhere(distinct).tolist()], n, 3 * n),
            pose=poses,
            strong=strong[distinct],
            error=errors[distinct],
            is_passing=readings >= READINGS,
            restoring=(held[:, :, 1] - held[:, :, 0]) / 2,
            is_known_passing=np.asarray(is_linear[:, READINGS:].any(axis=1)),
        )

    def knock(
        self, pose: Array, speed: float, *, is_passing: bool, push_share: float = 1.0
    ) -> knock.Answers:
        """The loop's answers to a knock at these poses, with this share of the usual push."""
        answers = [self._knock(index, speed, is_passing, push_share) for index in pose]
        return knock.Answers(*map(np.array, zip(*answers, strict=True)))

    def _knock(self, pose: int, speed: float, is_passing: bool, push_share: float) -> list[Array]:
        runs = self._runs
        poses = self._poses
        parameters = runs.method.parameters
        run = poses.run[pose]
        motion = 1.0 if is_passing else 0.0
        moment = self._held[pose]
        if is_passing:
            with self._leaving_no_trace():
                settled = self._settled(pose, self._on_reference[pose], motion)
            moment = settled or self._passing[pose]
        bench, tick, demand, offset = moment
        qd = motion * poses.qd[pose]
        qdd = motion * poses.qdd[pose]
        push = np.zeros_like(qd) if is_passing else push_share * self._push(pose)
        start = Start(tick, poses.q[pose] + offset, qd, qdd, demand)
        kernel = runs.compiled(knock.trace_knock, parameters, runs.method.stepping, True, 1)
        inputs = [*runs.values(parameters, run), runs.payload_estimates[run], *start, push, speed]
        with self._leaving_no_trace(), bench.test():
            return kernel.run([*inputs, *_NO_STATE], [lambda row: bench.step(*unpack(row))])

    def _push(self, pose: int) -> Array:
        bench, tick, _, _ = self._held[pose]
        ticks = math.ceil(knock.PUSH_TIME * bench.rate)
        seen = self._around.seen[pose]
        torque = self._around.torque[pose]
        point = OperatingPoint(
            tick + ticks, seen, 0 * seen, 0 * seen, torque, knock.PUSH_ERROR, 0.0
        )
        with self._leaving_no_trace():
            _, ahead = bench.led_to(point, ticks)
            _, behind = bench.led_to(point.mirrored(backward=False), ticks)
            _, resting = bench.led_to(point._replace(error=0.0), ticks)
        return knock.resisted_push(behind, resting, ahead)

    @contextlib.contextmanager
    def _leaving_no_trace(self) -> Iterator[None]:
        shared = Snapshot(self._runs.setup.controller.law)
        try:
            with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
                yield
        finally:
            shared.restore()

    def _benches(self, run: int) -> Iterator[tuple[int, Bench, int, Array]]:
        """Each pose of a run, with the law as it was a lead before that pose, that tick, and what
        the law was given at the pose."""
        setup = self._runs.setup_of(run)
        with self._leaving_no_trace():
            signals = self._signals(run)
        caller = Caller(setup)
        last_time = (setup.ticks - 1) / setup.loop.rate
        poses = np.flatnonzero(self._poses.run == run)
        done = 0
        for pose in poses[np.argsort(self._poses.t[poses], kind="stable")]:
            tick = max(round(self._poses.t[pose] * setup.loop.rate) - LEAD, 1)
            for row in signals[done:tick]:
                caller(row)
            done = tick
            bench = Bench(caller, self._runs.payload_estimates[run], setup.loop.rate, last_time)
            yield int(pose), bench, tick, signals[min(tick + LEAD, len(signals) - 1)]
            bench.restore()

    def _signals(self, run: int) -> list[Array]:
        """What the law was given on each tick of its real run."""
        runs = self._real
        parameters = runs.method.parameters
        setup = runs.setup_of(run)
        caller = Caller(setup)
        signals: list[Array] = []

        def call(row: Array) -> Array:
            signals.append(row)
            return caller(row)

        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.compiled(trace_law_state, parameters, stepping, True, 1)
        kernel.run([*runs.values(parameters, run), setup.ticks], [call])
        return signals

    def _readings(self, pose: int, bench: Bench, tick: int, signals: Array) -> dict[int, Reading]:
        """The readings of one pose, by their columns in `chosen_modes`."""
        poses = self._poses
        seen = self._around.seen[pose]
        torque = self._around.torque[pose]
        passing = OperatingPoint(tick + LEAD, seen, poses.qd[pose], poses.qdd[pose], torque, 0.0)
        limit = self._runs.setup.arm.max_torque
        led, demand = bench.led_to(passing, LEAD)
        self._on_reference[pose] = _Moment(led, passing.tick, demand)
        if passing.qd.any():
            passing = _with_offsets(bench, passing, signals, limit)
        led, demand = bench.led_to(passing, LEAD)
        self._passing[pose] = _Moment(led, passing.tick, demand, passing.offset)
        rest = LEAD + round(poses.hold[pose] * bench.rate)
        held = OperatingPoint(tick + rest, seen, 0 * seen, 0 * seen, torque, error=0.0)
        rested, demand = bench.led_to(held, rest)
        moment = _Moment(rested, held.tick, demand)
        moment = self._settled(pose, moment, 0.0) or moment
        self._held[pose] = moment
        readings = readings_at(moment.bench, held._replace(tick=moment.tick + LEAD), limit)
        readings += readings_at(bench, passing, limit)
        return {i: reading for i, reading in enumerate(readings) if reading}

    def _settled(self, pose: int, given: _Moment, motion: float) -> _Moment | None:
        """The law after it has settled, if it needs to and does. The reference moves at `motion`
        times its own velocity."""
        runs = self._runs
        poses = self._poses
        bench, tick, before, _ = given
        holding = self._around.torque[pose]
        limit = runs.setup.arm.max_torque
        if not steady_state.is_unsettled(before, holding, limit):
            return None
        parameters = runs.method.parameters
        run = poses.run[pose]
        qd = motion * poses.qd[pose]
        qdd = motion * poses.qdd[pose]
        start = Start(tick, poses.q[pose], qd, qdd, before)
        kernel = runs.compiled(
            steady_state.trace_settling, parameters, runs.method.stepping, True, 1
        )
        inputs = [*runs.values(parameters, run), runs.payload_estimates[run], *start, *_NO_STATE]
        tick += steady_state.settling_ticks(runs.setup) + LEAD
        point = OperatingPoint(tick, self._around.seen[pose], qd, qdd, holding, error=0.0)
        with contextlib.suppress(InputError):  # The law raises on the way.
            with bench.test():
                is_calm, _ = kernel.run(inputs, [lambda row: bench.step(*unpack(row))])
            settled, after = bench.now().led_to(point, LEAD)
            if is_calm and steady_state.is_more_settled(after, before, holding, limit):
                return _Moment(settled, tick, after)
        return None


def _with_offsets(
    bench: Bench, point: OperatingPoint, signals: Array, limit: Array
) -> OperatingPoint:
    """A passing point with the run's own errors on the joints that need them. The law was given
    the `signals` there."""
    measured, reference = unpack(signals)[:2]
    offset = measured.q - reference.q
    velocity_offset = measured.qd - reference.qd

    def probed(at: OperatingPoint) -> Array:
        return np.array([bench.led_to(at._replace(error=x), LEAD)[1] for x in steady_state.PROBES])

    try:
        without = probed(point)
        with_offsets = probed(point._replace(offset=offset, velocity_offset=velocity_offset))
    except InputError:  # The law raises there.
        return point
    joints = steady_state.lagging_joints(with_offsets, without, point.torque, limit)
    return point._replace(
        offset=np.where(joints, offset, 0.0),
        velocity_offset=np.where(joints, velocity_offset, 0.0),
    )
