"""The modes of a law that can't be traced, measured from outside as on a bench.

The law is taken through its run again, and set aside at each pose. There it is fed small pulses,
and a linear model is fitted to its answers. A model counts only if it then predicts the law's
answer to a random input.
"""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.compiler import Array
from armwright.controllers import Measured, Snapshot
from armwright.motion import Reference
from armwright.parsing import InputError
from armwright.simulation.called_law import Caller, unpack
from armwright.simulation.closed_loop import trace_law_state
from armwright.simulation.linearization import knock
from armwright.simulation.linearization.modes import (
    ERRORS,
    GAIN_TICKS,
    LEAD,
    Modes,
    OperatingPoint,
    chosen_modes,
    error_rate,
    gains_of,
)
from armwright.simulation.linearization.realization import realized, simulated, stacked
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.surroundings import Surroundings
from armwright.simulation.linearization.systems import System

_PULSE_TICKS = 49
_CHECK_TICKS = 96
_LEAST_PULSE = 1e-6  # In rad or m. Elsewhere a pulse is half of the error that it rides on.
_TORQUE_PULSE = 1000.0  # In N m or N, for a pulse of 1 in position.
_LINEAR = 0.01  # The share of an answer that may be out of proportion to its input.
_PREDICTED = 0.03  # The share of an answer that a model may fail to predict.
_SAME = 0.02
_PRECISION = 1e-7  # No answer is trusted to a smaller share of its size.


class _Bench:
    """A law set aside at one moment of its run. Every test starts from that moment."""

    def __init__(self, caller: Caller, estimate: float, last_time: float) -> None:
        self._caller = caller
        self._estimate = estimate
        self._last_time = last_time
        self._state = [caller.state]
        self._snapshot = Snapshot((caller.law, self._state))

    def restore(self) -> None:
        self._snapshot.restore()
        self._caller.state = self._state[0]

    def step(self, measured: Measured, reference: Reference) -> Array:
        try:
            return self._caller.step(measured, reference, self._estimate)
        except InputError:
            if measured.t <= self._last_time:
                raise
        # The law may look the time up in a table that ends with its run.
        return self._caller.step(measured._replace(t=self._last_time), reference, self._estimate)

    def after_rest(self, point: OperatingPoint, ticks: int, rate: float) -> tuple[_Bench, Array]:
        """The law after a rest that ends at this point, and its last demand."""
        self.restore()
        for tick in range(-ticks, 0):
            demand = self.step(*point.signals(tick, rate))
        return _Bench(self._caller, self._estimate, self._last_time), demand

    def demands(self, point: OperatingPoint, inputs: Array, rate: float) -> Array:
        """With a row of inputs added to q, qd and the torque on each tick after the lead."""
        self.restore()
        for tick in range(-LEAD, 0):
            self.step(*point.signals(tick, rate))
        demands = []
        for tick, (q, qd, torque) in enumerate(inputs):
            measured, reference = point.signals(tick, rate)
            t, q_now, qd_now, torque_now = measured
            measured = Measured(t, q_now + q, qd_now + qd, torque_now + torque)
            demands.append(self.step(measured, reference))
        return np.array(demands)


class _Probe:
    """The law's answers to small inputs around one operating point and its mirror image."""

    def __init__(self, bench: _Bench, point: OperatingPoint, rate: float) -> None:
        self._bench = bench
        self._point = point
        self._rate = rate
        n = len(point.q)
        pulse = max(point.error / 2, _LEAST_PULSE)
        self._units = pulse * np.repeat([1.0, error_rate(rate), _TORQUE_PULSE], n)
        self._random = np.random.default_rng(0).uniform(-1, 1, (_CHECK_TICKS, 3 * n))
        self._undisturbed = self._odd_part(0 * self._random[:GAIN_TICKS])
        answer = self._answer(self._random[:GAIN_TICKS])
        smaller = self._answer(0.4 * self._random[:GAIN_TICKS])
        self._noise = _rms(smaller - 0.4 * answer) + _PRECISION * _rms(answer) + 1e-300
        self.fingerprint = answer / pulse
        self.nonlinearity = float(np.max(self._noise / (_rms(answer) + 1e-200)))

    def is_like(self, other: _Probe) -> bool:
        gap = _rms(self.fingerprint - other.fingerprint)
        return bool((gap <= _SAME * _rms(self.fingerprint)).all())

    def model(self) -> System | None:
        """None if no linear model predicts the law here."""
        self._undisturbed = self._odd_part(0 * self._random)
        inputs = len(self._units)
        pulses = np.zeros((inputs, _PULSE_TICKS, inputs))
        pulses[:, 0] = np.eye(inputs)
        response = np.stack([self._answer(pulse) for pulse in pulses], axis=-1)
        answer = self._answer(self._random)
        if not (np.isfinite(response).all() and np.isfinite(answer).all()):
            return None
        model = realized(response, self._noise)
        missed = _rms(simulated(model, self._random) - answer)
        if not (missed <= _PREDICTED * _rms(answer)).all():
            return None
        return model._replace(B=model.B / self._units, D=model.D / self._units)

    def _answer(self, inputs: Array) -> Array:
        return self._odd_part(inputs) - self._undisturbed[: len(inputs)]

    def _odd_part(self, inputs: Array) -> Array:
        added = (inputs * self._units).reshape(len(inputs), 3, -1)
        ahead = self._bench.demands(self._point, added, self._rate)
        behind = self._bench.demands(self._point.mirrored(), -added, self._rate)
        return (ahead - behind) / 2


class _Held(NamedTuple):
    bench: _Bench
    tick: float
    demand: Array


class MeasuredLaw:
    """The law of some runs, examined at poses of theirs. It offers what `TracedLaw` does."""

    is_exact = False
    is_smooth = False

    def __init__(self, runs: Runs, poses: Poses, around: Surroundings) -> None:
        self._real = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._around = around
        self._held: dict[int, _Held] = {}

    def modes(self) -> Modes:
        count, n = self._poses.q.shape
        models: dict[tuple[int, int], System] = {}
        for run in range(len(self._runs)):
            with self._leaving_no_trace():
                for pose, bench, tick in self._benches(run):
                    found = _models(self._probes(pose, bench, tick))
                    models |= {(pose, reading): model for reading, model in found.items()}
        is_linear = np.zeros((count, 2 * len(ERRORS)), dtype=bool)
        gains = np.zeros((*is_linear.shape, n, 2, 3))
        for place, model in models.items():
            is_linear[place] = True
            gains[place] = gains_of(model.pulse_response(GAIN_TICKS))
        distinct, strong = chosen_modes(gains, is_linear)
        poses, readings = np.nonzero(distinct)
        laws = stacked([models[i, j] for i, j in np.argwhere(distinct).tolist()], n, 3 * n)
        return Modes(laws, poses, strong[distinct], ERRORS[readings % len(ERRORS)])

    def knock(self, pose: Array, speed: float) -> knock.Answers:
        """The loop's answers to a knock at these poses."""
        answers = [self._knock(index, speed) for index in pose]
        return knock.Answers(*map(np.array, zip(*answers, strict=True)))

    def _knock(self, pose: int, speed: float) -> list[Array]:
        runs = self._runs
        parameters = runs.method.parameters
        run = self._poses.run[pose]
        bench, tick, demand = self._held[pose]
        kernel = runs.compiled(knock.trace_knock, parameters, runs.method.stepping, True, 1)
        inputs = [
            *runs.values(parameters, run),
            *(runs.payload_estimates[run], tick, self._poses.q[pose]),
            *(demand, speed, 1.0, np.zeros(1)),
        ]
        with self._leaving_no_trace():
            bench.restore()
            return kernel.run(inputs, [lambda signals: bench.step(*unpack(signals))])

    @contextlib.contextmanager
    def _leaving_no_trace(self) -> Iterator[None]:
        shared = Snapshot(self._runs.setup.controller.law)
        try:
            with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
                yield
        finally:
            shared.restore()

    def _benches(self, run: int) -> Iterator[tuple[int, _Bench, int]]:
        """Each pose of a run, with the law as it was a lead before that pose, and that tick."""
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
            bench = _Bench(caller, self._runs.payload_estimates[run], last_time)
            yield int(pose), bench, tick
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

    def _probes(self, pose: int, bench: _Bench, tick: int) -> list[_Probe]:
        """The readings of one pose, in the order that `chosen_modes` takes."""
        rate = self._runs.setup.loop.rate
        poses = self._poses
        seen = self._around.seen[pose]
        torque = self._around.torque[pose]
        rest = LEAD + round(poses.hold[pose] * rate)
        held = OperatingPoint(tick + rest, seen, 0 * seen, 0 * seen, torque, error=0.0)
        rested, demand = bench.after_rest(held, rest, rate)
        self._held[pose] = _Held(rested, held.tick, demand)
        held = held._replace(tick=held.tick + LEAD)
        passing = OperatingPoint(tick + LEAD, seen, poses.qd[pose], poses.qdd[pose], torque, 0.0)
        return [
            _Probe(start, point._replace(error=error), rate)
            for start, point in ((rested, held), (bench, passing))
            for error in ERRORS
        ]


def _models(probes: list[_Probe]) -> dict[int, System]:
    """A model for each reading that has one. Readings that look alike share that of the clearest,
    since a model takes many more calls of the law than a look does."""
    linear = [i for i, probe in enumerate(probes) if probe.nonlinearity <= _LINEAR]
    linear.sort(key=lambda i: (i >= len(ERRORS), probes[i].nonlinearity))
    models: dict[int, System] = {}
    for i in linear:
        alike = (model for j, model in models.items() if probes[i].is_like(probes[j]))
        if model := next(alike, None) or probes[i].model():
            models[i] = model
    return models


def _rms(values: Array) -> Array:
    return np.sqrt(np.mean(values**2, axis=0))
