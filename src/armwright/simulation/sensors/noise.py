"""White noise on the positions, from a generator that can be traced."""

from __future__ import annotations

import math

import numpy as np

from armwright.simulation.sensors.sensor import Sensor, SensorReading
from armwright.type_aliases import Array, Scalar

MAX_SEED = 2**26 - 6

# Park and Miller's generator. Its products are exact in floats.
_MODULUS = 2.0**31 - 1
_MULTIPLIER = 48271.0


class Noise(Sensor[Scalar]):
    """Adds normal noise of a standard deviation to each position. Its state is the generator's."""

    def __init__(self, deviation: Array, seed: Scalar) -> None:
        self._deviation = deviation
        self._seed = seed

    def initial_state(self, reading: SensorReading) -> Scalar:
        return scrambled(self._seed)

    def step(self, state: Scalar, reading: SensorReading) -> tuple[SensorReading, Scalar]:
        normal, state = standard_normal(state, len(reading.q))
        return SensorReading(reading.q + self._deviation * normal, reading.qd), state


def _modulo(whole: Scalar, modulus: float) -> Scalar:
    """This is exact for whole numbers up to 2^52. A traced `%` is many times slower."""
    return whole - modulus * np.floor(whole / modulus)


def _next_state(state: Scalar) -> Scalar:
    return _modulo(state * _MULTIPLIER, _MODULUS)


def scrambled(seed: Scalar) -> Scalar:
    """Return a generator's state. Used as they are, seeds 1 and 2 would give related streams."""
    prime = MAX_SEED + 1.0
    mixed = seed
    for constant in (12345701.0, 40503211.0, 9781237.0, 55501133.0):
        mixed = _modulo(_modulo(mixed + constant, prime) ** 2, prime)
    return 1 + _modulo(31 * mixed + seed, _MODULUS - 1)


def next_stream(state: Scalar) -> Scalar:
    """Return the state of a second generator, whose numbers are unrelated to those of the first."""
    return scrambled(_modulo(state, MAX_SEED + 1.0))


def standard_normal(state: Scalar, count: int) -> tuple[Array, Scalar]:
    """Return standard normal numbers by Box and Muller's method, and the generator's next state."""
    values = []
    for _ in range(math.ceil(count / 2)):
        first = _next_state(state)
        state = _next_state(_next_state(first))
        radius = np.sqrt(-2 * np.log(first * (1 / _MODULUS)))
        angle = state * (math.tau / _MODULUS)
        values += [radius * np.cos(angle), radius * np.sin(angle)]
    return np.stack(values[:count]), state
