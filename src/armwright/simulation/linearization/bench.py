"""A law in Python on the bench: set aside at one moment of its run, and fed small inputs."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from armwright.controllers import Measured
from armwright.errors import InputError
from armwright.motion import Reference
from armwright.simulation.called_law import Caller
from armwright.simulation.linearization.modes import (
    CRAWL,
    ERRORS,
    GAIN_TICKS,
    LEAD,
    NO_FEEDBACK,
    ONE_WAY,
    READINGS,
    OperatingPoint,
)
from armwright.simulation.linearization.realization import realized, simulated
from armwright.simulation.linearization.saturation import reading_errors
from armwright.simulation.linearization.systems import System
from armwright.type_aliases import Array
from armwright.user_code.hidden_state import Snapshot
from armwright.user_code.user_modules import importing_for

_SHORT_PULSE_TICKS = 13
_LONG_PULSE_TICKS = 49
_CHECK_TICKS = 96
_LEAST_PULSE = 1e-6  # In rad or m. Elsewhere a pulse is half of the error that it rides on.
_VELOCITY_PULSE = 5.0  # These two are for a pulse of 1 in position.
_TORQUE_PULSE = 1000.0
_LOUDER = 8.0  # For a law whose gains are so low that its rounding drowns the largest pulse.
_STRONGER = 1.5
_LOWER = 0.4  # The factor by which a saturated joint's error falls.
# Shares of an answer, by its root mean square:
_LINEAR = 0.01  # What may be out of proportion to the input.
_CLEAN = 1e-4  # So little that a short record serves, and no better reading is looked for.
_PREDICTED = 0.03  # What a model may fail to predict.
_SAME = 0.02  # By how much two readings of one mode may differ.
_ABOVE_NOISE = 5.0
_PRECISION = 1e-7  # No answer is trusted further than this.


class Bench:
    """Every test starts from the moment at which the bench was made."""

    def __init__(self, caller: Caller, estimate: float, rate: float, last_time: float) -> None:
        self.rate = rate
        self._caller = caller
        self._estimate = estimate
        self._last_time = last_time
        self._state = [caller.state]
        self._snapshot = Snapshot((caller.law, self._state))

    @contextlib.contextmanager
    def test(self) -> Iterator[None]:
        """The law is set back, and finds its helpers without a search on every tick."""
        self.restore()
        with importing_for(type(self._caller.law)):
            yield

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

    def led_to(self, point: OperatingPoint, ticks: int) -> tuple[Bench, Array]:
        """The law after so many ticks that lead up to a point, and its last demand."""
        with self.test():
            for signals in point.series(np.arange(-ticks, 0), self.rate):
                demand = self.step(*signals)
        return self.now(), demand

    def now(self) -> Bench:
        """The law as the last test left it."""
        return Bench(self._caller, self._estimate, self.rate, self._last_time)

    def demands(self, point: OperatingPoint, inputs: Array) -> Array:
        """From a point on, with a row of inputs added to q, qd and the torque on each tick."""
        demands = []
        series = point.series(np.arange(len(inputs)), self.rate)
        with self.test():
            for (given, reference), (q, qd, torque) in zip(series, inputs, strict=True):
                measured = Measured(given.t, given.q + q, given.qd + qd, given.torque + torque)
                demands.append(self.step(measured, reference))
        return np.array(demands)


class Reading:
    """The law's answers to small inputs around one operating point and its mirror image."""

    def __init__(
        self, bench: Bench, point: OperatingPoint, *, backward: bool, louder: float = 1.0
    ) -> None:
        n = len(point.q)
        pulse = louder * max(np.min(point.error) / 2, _LEAST_PULSE)
        self.error = float(np.max(point.error))
        self._pulse = pulse
        self._points = (point, point.mirrored(backward=backward))
        self._benches, demands = zip(*(bench.led_to(x, LEAD) for x in self._points), strict=True)
        self.demands = np.array(demands)
        self._units = pulse * np.repeat([1.0, _VELOCITY_PULSE, _TORQUE_PULSE], n)
        self._random = np.random.default_rng(0).uniform(-1, 1, (_CHECK_TICKS, 3 * n))
        self._undisturbed = self._odd_part(0 * self._random[:GAIN_TICKS])
        self._first_answer = self._answer(self._random[:GAIN_TICKS])
        self._fingerprint = self._first_answer / pulse

    def is_like(self, other: Reading, tolerance: float = _SAME) -> bool:
        gap = _rms(self._fingerprint - other._fingerprint)
        return bool((gap <= tolerance * _rms(self._fingerprint)).all())

    def has_integral_of(self, other: Reading) -> bool:
        """Whether a pulse leaves as much behind in both, as far as their noise lets one tell."""
        gap = abs(self._residue - other._residue)
        noise = self._noise / self._pulse + other._noise / other._pulse
        return not (gap > _SAME * abs(self._residue) + _ABOVE_NOISE * noise).any()

    @property
    def strength(self) -> Array:
        """The size of each joint's answer to inputs of one size."""
        return _rms(self._fingerprint)

    @property
    def nonlinearity(self) -> float:
        """The share of the answer that is out of proportion to the input, at the worst joint."""
        return float(np.max(self._noise / (_rms(self._first_answer) + 1e-200)))

    def model(self) -> System | None:
        """None if no linear model predicts the law here."""
        if not (self.nonlinearity <= _LINEAR and self._is_set_back()):
            return None
        self._undisturbed = self._odd_part(0 * self._random)
        answer = self._answer(self._random)
        attempts = [(_LONG_PULSE_TICKS, _PREDICTED)]
        if self.nonlinearity <= _CLEAN:
            attempts.insert(0, (_SHORT_PULSE_TICKS, _LINEAR / 10))
        for ticks, tolerance in attempts:
            response = self._pulse_response(ticks)
            if not np.isfinite(response).all():
                return None
            model = realized(response, self._noise)
            if (_rms(simulated(model, self._random) - answer) <= tolerance * _rms(answer)).all():
                return model._replace(B=model.B / self._units, D=model.D / self._units)
        return None

    @functools.cached_property
    def _noise(self) -> Array:
        smaller = self._answer(0.4 * self._random[:GAIN_TICKS])
        floor = _PRECISION * _rms(self._first_answer) + 1e-300
        return _rms(smaller - 0.4 * self._first_answer) + floor

    @functools.cached_property
    def _residue(self) -> Array:
        """What is left of a pulse in position and of one in velocity after many ticks, in a row
        each; NaN if the law raises."""
        tests = np.zeros((3, _LONG_PULSE_TICKS, 3, len(self._noise)))
        tests[1, 0, 0] = self._pulse
        tests[2, 0, 1] = self._pulse * _VELOCITY_PULSE
        try:
            last = np.array([self._benches[0].demands(self._points[0], x)[-1] for x in tests])
        except InputError:
            return np.full((2, len(self._noise)), np.nan)
        return (last[1:] - last[0]) / self._pulse

    def _is_set_back(self) -> bool:
        """Whether a test leaves nothing behind for the next, as memory in a C library would."""
        inputs = np.tile(self._units.reshape(3, -1), (GAIN_TICKS, 1, 1))
        first, second = (self._benches[0].demands(self._points[0], inputs) for _ in range(2))
        gap = second - first
        return bool((abs(gap.mean(axis=0)) <= 3 * gap.std(axis=0) + self._noise).all())

    def _pulse_response(self, ticks: int) -> Array:
        inputs = len(self._units)
        pulses = np.zeros((inputs, ticks, inputs))
        pulses[:, 0] = np.eye(inputs)
        return np.stack([self._answer(pulse) for pulse in pulses], axis=-1)

    def _answer(self, inputs: Array) -> Array:
        return self._odd_part(inputs) - self._undisturbed[: len(inputs)]

    def _odd_part(self, inputs: Array) -> Array:
        added = (inputs * self._units).reshape(len(inputs), 3, -1)
        ahead = self._benches[0].demands(self._points[0], added)
        behind = self._benches[1].demands(self._points[1], -added)
        return (ahead - behind) / 2


def readings_at(bench: Bench, point: OperatingPoint, limit: Array) -> list[Reading | None]:
    """The READINGS of a law with this torque limit. One is None where it is not needed, or where
    the law raises an error, as one that trips does."""

    def reading(at: OperatingPoint, error: Array, *, backward: bool) -> Reading | None:
        if np.isnan(error).any():
            return None
        try:
            found = Reading(bench, at._replace(error=error), backward=backward)
            if np.min(error) == ERRORS[-1] and found.nonlinearity > _LINEAR:
                loud = Reading(bench, at._replace(error=error), backward=backward, louder=_LOUDER)
                return loud if loud.nonlinearity <= _LINEAR else found
            return found
        except InputError:
            return None

    def is_alike_both_ways(speed: float, tolerance: float) -> bool:
        at = point.at_speed(speed)
        error = ERRORS[len(ERRORS) // 2]
        both_ways = reading(at, error, backward=True)
        forward = reading(at, error, backward=False)
        return bool(both_ways and forward and both_ways.is_like(forward, tolerance))

    backward = not point.qd.any() or (
        is_alike_both_ways(1.0, ONE_WAY) and is_alike_both_ways(CRAWL, _SAME)
    )

    def is_saturated(_: Array, errors: Array) -> Array:
        return _saturates(bench, point._replace(error=errors[0]), limit)[None]

    (errors,) = reading_errors(is_saturated, 1, len(point.q), _LOWER)
    return [reading(point, error, backward=backward) for error in errors]


def _saturates(bench: Bench, point: OperatingPoint, limit: Array) -> Array:
    """For each joint, whether its demand reaches the limit or levels off, in the time that a
    model is tested for. The error grows meanwhile."""
    no_inputs = np.zeros((_CHECK_TICKS, 3, len(point.q)))
    found = np.zeros(len(point.q), dtype=bool)
    for side in (point, point.mirrored(backward=False)):
        with contextlib.suppress(InputError):  # The law raises on these inputs.
            demands = bench.led_to(side, LEAD)[0].demands(side, no_inputs)
            early = np.ptp(demands[:GAIN_TICKS], axis=0)
            late = np.ptp(demands[-GAIN_TICKS:], axis=0)
            found |= (abs(demands) >= limit).any(axis=0) | (late <= NO_FEEDBACK * early)
    return found


def models_of(readings: dict[int, Reading]) -> dict[int, System]:
    """A model for each reading that has one.

    Readings that look alike share the model of the clearest, since a model takes many more calls
    of the law than a look does.
    """
    groups: list[list[int]] = []
    for i, reading in readings.items():
        similar = (g for g in groups if reading.is_like(readings[g[0]]))
        group = next((g for g in similar if reading.has_integral_of(readings[g[0]])), None)
        if group is None:
            groups.append([i])
        else:
            group.append(i)
    models: dict[int, System] = {}
    for group in groups:
        alike = [readings[i] for i in group]
        with contextlib.suppress(InputError):  # The law raises on these inputs.
            clean = next((reading for reading in alike if reading.nonlinearity <= _CLEAN), None)
            clearest = clean or min(alike, key=lambda reading: reading.nonlinearity)
            if model := clearest.model():
                models |= dict.fromkeys(group, model)
    return _without_the_outdone(models, readings)


def _without_the_outdone(
    models: dict[int, System], readings: dict[int, Reading]
) -> dict[int, System]:
    """The held models, or the passing ones, count for nothing if the law answers more strongly at
    a larger error, where no model fits."""
    kept: dict[int, System] = {}
    for first in (0, READINGS):
        columns = range(first, first + len(ERRORS))
        modelled = [i for i in columns if i in models]
        if not modelled:
            continue
        strongest = np.max([readings[i].strength for i in modelled], axis=0)
        beyond = [readings[i] for i in columns if i > modelled[-1] and i in readings]
        if not any((reading.strength > _STRONGER * strongest).any() for reading in beyond):
            kept |= {i: models[i] for i in range(first, first + READINGS) if i in models}
    return kept


def _rms(values: Array) -> Array:
    return np.sqrt(np.mean(values**2, axis=0))
