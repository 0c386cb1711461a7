"""Identifying linear models of a law that runs in Python, from its responses to small inputs."""

from __future__ import annotations

import contextlib
import functools

import numpy as np

from armwright.errors import InputError
from armwright.simulation.linearization.law_checkpoint import LawCheckpoint
from armwright.simulation.linearization.law_gains import GAIN_TICKS, NO_FEEDBACK_SHARE
from armwright.simulation.linearization.operating_point import (
    DIRECTION_TOLERANCE,
    LARGEST_ERROR,
    LEAD_TICKS,
    LOW_SPEED_SHARE,
    PROBE_COUNT,
    PROBE_ERRORS,
    OperatingPoint,
)
from armwright.simulation.linearization.realization import realize, simulate_from_rest
from armwright.simulation.linearization.saturation import probe_errors
from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array, Scalar

_SHORT_PULSE_TICKS = 13
_LONG_PULSE_TICKS = 49
_VALIDATION_TICKS = 96
_MIN_PULSE = 1e-6  # In rad or m. Elsewhere a pulse is half of the error that it rides on.
_VELOCITY_PULSE = 5.0  # This and the next are for a pulse of 1 in position.
_TORQUE_PULSE = 1000.0
_MOST_WRENCH_PULSE = 0.05  # In N or N m. More might cross a threshold at which the law switches.
_AMPLIFICATION = 8.0  # For a law whose gains are so low that its rounding drowns the largest pulse.
_SMALLER_INPUT = 0.4  # The factor on an input that shows whether the response is proportional.
_MUCH_STRONGER = 1.5  # The factor from which an unmodelled response discredits the models.
_ERROR_REDUCTION = 0.4  # The factor by which a saturated joint's error falls.
_ABOVE_NOISE = 5.0  # A difference is real from this multiple of the noise.

# These are shares of a response, by its root mean square.
_MAX_NONLINEARITY = 0.01  # What may be out of proportion to the input.
_CLEAN_NONLINEARITY = 1e-4  # So little that a short record serves, and no better one is sought.
_MAX_PREDICTION_ERROR = 0.03  # What a model may fail to predict.
_SAME_RESPONSE_TOLERANCE = 0.02  # By how much two measurements of one mode may differ.
_PRECISION = 1e-7  # No response is trusted further than this.


class Measurement:
    """A law's responses to small inputs around one operating point and its mirror image.

    Args:
        checkpoint: The law, LEAD_TICKS before the point.
        point: The operating point.
        backward: Whether the mirror image moves backward too.
        amplification: A factor on the usual size of the inputs.

    Attributes:
        error: The point's error on the joint that is farthest off.
        demands: The law's demand at the point and at its mirror image, in a row each.
    """

    def __init__(
        self,
        checkpoint: LawCheckpoint,
        point: OperatingPoint,
        *,
        backward: bool,
        amplification: float = 1.0,
    ) -> None:
        n = len(point.q)
        self.error = float(np.max(point.error))
        self._point = point
        self._mirror = point.mirrored(backward=backward)
        self._law_at_point, demand = checkpoint.advance_to(self._point, LEAD_TICKS)
        self._law_at_mirror, mirror_demand = checkpoint.advance_to(self._mirror, LEAD_TICKS)
        self.demands = np.array([demand, mirror_demand])

        self._pulse = amplification * max(np.min(point.error) / 2, _MIN_PULSE)
        inputs = checkpoint.input_count
        sizes = self._pulse * np.repeat([1.0, _VELOCITY_PULSE, _TORQUE_PULSE], n)
        of_wrench = np.full(inputs - 3 * n, min(self._pulse * _TORQUE_PULSE, _MOST_WRENCH_PULSE))
        self._input_sizes = np.concatenate([sizes, of_wrench])
        self._random_input = np.random.default_rng(0).uniform(-1, 1, (_VALIDATION_TICKS, inputs))
        self._undisturbed = self._odd_part(0 * self._random_input[:GAIN_TICKS])
        self._short_response = self._response(self._random_input[:GAIN_TICKS])
        self.unit_response = self._short_response / self._pulse
        """The response to a short random input, scaled as if that had a size of 1 in position."""

    def has_response_of(
        self, other: Measurement, tolerance: float = _SAME_RESPONSE_TOLERANCE
    ) -> bool:
        """Return whether both respond alike to the same short input."""
        gap = _rms(self.unit_response - other.unit_response)
        return bool((gap <= tolerance * _rms(self.unit_response)).all())

    def has_integral_of(self, other: Measurement) -> bool:
        """Return whether a pulse leaves as much behind in both, as far as their noise shows."""
        gap = abs(self.pulse_tail - other.pulse_tail)
        noise = self.unit_noise + other.unit_noise
        allowed = _SAME_RESPONSE_TOLERANCE * abs(self.pulse_tail) + _ABOVE_NOISE * noise
        return not (gap > allowed).any()

    @property
    def strength(self) -> Array:
        """The size of each joint's response to inputs of one size."""
        return _rms(self.unit_response)

    @property
    def unit_noise(self) -> Array:
        """The noise of each joint's response, on the scale of `unit_response`."""
        return self._noise / self._pulse

    @property
    def nonlinearity(self) -> float:
        """The fraction of the response that is nonlinear in the input, at the worst joint."""
        return float(np.max(self._noise / (_rms(self._short_response) + 1e-200)))

    @functools.cached_property
    def pulse_tail(self) -> Array:
        """What is left of a unit pulse after many ticks, or NaN if the law raises an error.

        It has a row for a pulse in position and a row for one in velocity.
        """
        n = len(self._noise)
        shape = (3, _LONG_PULSE_TICKS, len(self._input_sizes))
        no_pulse, position_pulse, velocity_pulse = np.zeros(shape)
        position_pulse[0, :n] = self._pulse
        velocity_pulse[0, n : 2 * n] = self._pulse * _VELOCITY_PULSE
        try:
            undisturbed, *disturbed = [
                self._law_at_point.demands(self._point, inputs)[-1]
                for inputs in (no_pulse, position_pulse, velocity_pulse)
            ]
        except InputError:
            return np.full((2, n), np.nan)
        return (np.array(disturbed) - undisturbed) / self._pulse

    def fit_model(self) -> StateSpace | None:
        """Return a linear model that predicts the law's response to a random input, if any does."""
        if not (self.nonlinearity <= _MAX_NONLINEARITY and self._is_repeatable()):
            return None
        self._undisturbed = self._odd_part(0 * self._random_input)
        response = self._response(self._random_input)
        attempts = [(_LONG_PULSE_TICKS, _MAX_PREDICTION_ERROR)]
        if self.nonlinearity <= _CLEAN_NONLINEARITY:
            attempts.insert(0, (_SHORT_PULSE_TICKS, _MAX_NONLINEARITY / 10))
        for ticks, tolerance in attempts:
            pulse_response = self._pulse_response(ticks)
            if not np.isfinite(pulse_response).all():
                return None
            model = realize(pulse_response, self._noise)
            prediction_error = simulate_from_rest(model, self._random_input) - response
            if (_rms(prediction_error) <= tolerance * _rms(response)).all():
                return model._replace(B=model.B / self._input_sizes, D=model.D / self._input_sizes)
        return None

    @functools.cached_property
    def _noise(self) -> Array:
        """The part of each joint's response that is out of proportion to the input."""
        smaller = self._response(_SMALLER_INPUT * self._random_input[:GAIN_TICKS])
        floor = _PRECISION * _rms(self._short_response) + 1e-300
        return _rms(smaller - _SMALLER_INPUT * self._short_response) + floor

    def _is_repeatable(self) -> bool:
        """Return whether an experiment leaves nothing behind, as memory in a C library would."""
        inputs = np.tile(self._input_sizes, (GAIN_TICKS, 1))
        first = self._law_at_point.demands(self._point, inputs)
        second = self._law_at_point.demands(self._point, inputs)
        gap = second - first
        return bool((abs(gap.mean(axis=0)) <= 3 * gap.std(axis=0) + self._noise).all())

    def _pulse_response(self, ticks: int) -> Array:
        """Return the response to a pulse on each input, in the shape (ticks, outputs, inputs)."""
        input_count = len(self._input_sizes)
        pulses = np.zeros((input_count, ticks, input_count))
        pulses[:, 0] = np.eye(input_count)
        return np.stack([self._response(pulse) for pulse in pulses], axis=-1)

    def _response(self, inputs: Array) -> Array:
        """Return the change in the demands under a row of inputs a tick, in units of a pulse."""
        return self._odd_part(inputs) - self._undisturbed[: len(inputs)]

    def _odd_part(self, inputs: Array) -> Array:
        """Return half of the difference between the demands at the point and at its mirror."""
        added = inputs * self._input_sizes
        ahead = self._law_at_point.demands(self._point, added)
        behind = self._law_at_mirror.demands(self._mirror, -added)
        return (ahead - behind) / 2


def measure_probes(
    checkpoint: LawCheckpoint, point: OperatingPoint, demand_limit: Array
) -> list[Measurement | None]:
    """Return a measurement for each of the PROBE_COUNT probes around a point.

    One is None where it is not needed, or where the law raises an error, as one that trips does.
    """
    backward = not point.qd.any() or (
        _is_alike_both_ways(checkpoint, point.at_speed(1.0), DIRECTION_TOLERANCE)
        and _is_alike_both_ways(
            checkpoint, point.at_speed(LOW_SPEED_SHARE), _SAME_RESPONSE_TOLERANCE
        )
    )

    def is_saturated(_: Array, errors: Array) -> Array:
        return _saturated_joints(checkpoint, point._replace(error=errors[0]), demand_limit)[None]

    (errors,) = probe_errors(is_saturated, poses=1, joints=len(point.q), reduction=_ERROR_REDUCTION)
    return [_measure(checkpoint, point, error, backward=backward) for error in errors]


def _measure(
    checkpoint: LawCheckpoint, point: OperatingPoint, error: Scalar, *, backward: bool
) -> Measurement | None:
    """Measure the law at this error. Return None if that is NaN, or if the law raises an error."""
    if np.isnan(error).any():
        return None
    point = point._replace(error=error)
    try:
        usual = Measurement(checkpoint, point, backward=backward)
        if np.min(error) == LARGEST_ERROR and usual.nonlinearity > _MAX_NONLINEARITY:
            amplified = Measurement(
                checkpoint, point, backward=backward, amplification=_AMPLIFICATION
            )
            if amplified.nonlinearity <= _MAX_NONLINEARITY:
                return amplified
    except InputError:
        return None
    return usual


def _is_alike_both_ways(checkpoint: LawCheckpoint, point: OperatingPoint, tolerance: float) -> bool:
    """Return whether the law responds alike, whichever way the point's mirror image moves."""
    middle_error = PROBE_ERRORS[len(PROBE_ERRORS) // 2]
    both_ways = _measure(checkpoint, point, middle_error, backward=True)
    forward = _measure(checkpoint, point, middle_error, backward=False)
    if both_ways is None or forward is None:
        return False
    return both_ways.has_response_of(forward, tolerance)


def _saturated_joints(
    checkpoint: LawCheckpoint, point: OperatingPoint, demand_limit: Array
) -> Array:
    """Return, for each joint, whether its demand reaches the limit or levels off.

    It is watched for as long as a model is validated, and the error grows meanwhile.
    """
    no_inputs = np.zeros((_VALIDATION_TICKS, checkpoint.input_count))
    is_saturated = np.zeros(len(point.q), dtype=bool)
    for side in (point, point.mirrored(backward=False)):
        with contextlib.suppress(InputError):  # The law raises on these inputs.
            demands = checkpoint.advance_to(side, LEAD_TICKS).checkpoint.demands(side, no_inputs)
            early_change = np.ptp(demands[:GAIN_TICKS], axis=0)
            late_change = np.ptp(demands[-GAIN_TICKS:], axis=0)
            is_saturated |= (abs(demands) >= demand_limit).any(axis=0)
            is_saturated |= late_change <= NO_FEEDBACK_SHARE * early_change
    return is_saturated


def fit_models(measurements: dict[int, Measurement]) -> dict[int, StateSpace]:
    """Return a model for each of a pose's measurements that has one. The keys are the probes.

    Measurements that look alike share the model of the cleanest, since a model takes many more
    calls of the law than a measurement does.
    """
    models: dict[int, StateSpace] = {}
    for group in _alike_groups(measurements):
        with contextlib.suppress(InputError):  # The law raises on these inputs.
            model = _cleanest([measurements[probe] for probe in group]).fit_model()
            if model is not None:
                models |= dict.fromkeys(group, model)
    return _credible_models(models, measurements)


def _alike_groups(measurements: dict[int, Measurement]) -> list[list[int]]:
    """Return the probes in groups, each of which responds as its first member does."""
    groups: list[list[int]] = []
    for probe, measurement in measurements.items():
        for group in groups:
            first = measurements[group[0]]
            if measurement.has_response_of(first) and measurement.has_integral_of(first):
                group.append(probe)
                break
        else:
            groups.append([probe])
    return groups


def _cleanest(measurements: list[Measurement]) -> Measurement:
    """Return the first measurement that is clean enough, or else the most nearly linear one."""
    for measurement in measurements:
        if measurement.nonlinearity <= _CLEAN_NONLINEARITY:
            return measurement
    return min(measurements, key=lambda measurement: measurement.nonlinearity)


def _credible_models(
    models: dict[int, StateSpace], measurements: dict[int, Measurement]
) -> dict[int, StateSpace]:
    """Return the models, less those at rest or those on the move if they miss the highest gain.

    They do if the law responds much more strongly at a larger error, where no model fits.
    """
    credible: dict[int, StateSpace] = {}
    for start in (0, PROBE_COUNT):
        first_probes = range(start, start + len(PROBE_ERRORS))
        modelled = [probe for probe in first_probes if probe in models]
        if not modelled:
            continue
        strongest = np.max([measurements[probe].strength for probe in modelled], axis=0)
        at_larger_errors = [
            measurements[probe]
            for probe in first_probes
            if probe > max(modelled) and probe in measurements
        ]
        if any((each.strength > _MUCH_STRONGER * strongest).any() for each in at_larger_errors):
            continue
        for probe in range(start, start + PROBE_COUNT):
            if probe in models:
                credible[probe] = models[probe]
    return credible


def _rms(values: Array) -> Array:
    return np.sqrt(np.mean(values**2, axis=0))
