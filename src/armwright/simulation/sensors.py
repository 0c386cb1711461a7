"""What the law sees of the arm: noisy encoder counts, and a velocity filtered from them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from armwright.simulation.setup import Setup, is_idle
from armwright.type_aliases import Array

MAX_SEED = 2**26 - 6
_MODULUS, _MULTIPLIER = 2.0**31 - 1, 48271.0  # Park and Miller's; the products are exact in floats.


class Sensed(NamedTuple):
    q: Array | None
    qd: Array | None
    chance: Any


class Sensors:
    def __init__(self, setup: Setup) -> None:
        self._loop = setup.loop
        self.are_exact = is_idle(setup.loop.encoder) and is_idle(setup.loop.noise)

    def initial_state(self, q: Array) -> Sensed:
        """The arm has been standing at q."""
        chance = None if is_idle(self._loop.noise) else _scrambled(self._loop.noise_seed)
        if self._loop.velocity_filter is None:
            return Sensed(None, None, chance)
        return Sensed(self._counted(q), 0 * q, chance)

    def read(self, state: Sensed, q: Array, qd: Array) -> tuple[Array, Array, Sensed]:
        """The measured position and velocity, and the next state."""
        chance = state.chance
        if chance is not None:
            normal, chance = _normal(chance, len(q))
            q = q + self._loop.noise * normal
        q = self._counted(q)
        if state.qd is None:
            return q, qd, Sensed(None, None, chance)
        v = state.qd + self._loop.velocity_filter * ((q - state.q) * self._loop.rate - state.qd)
        return q, v, Sensed(q, v, chance)

    def _counted(self, q: Array) -> Array:
        count = self._loop.encoder
        if is_idle(count):
            return q
        per_unit = 1 / np.where(count > 0, count, 1.0)
        return np.where(count > 0, count * np.rint(q * per_unit), q)


def _modulo(whole: Any, modulus: float) -> Any:
    """Exact for whole numbers up to 2^52. A traced `%` calls fmod, which is many times slower."""
    return whole - modulus * np.floor(whole / modulus)


def _following(state: Any) -> Any:
    return _modulo(state * _MULTIPLIER, _MODULUS)


def _scrambled(seed: Any) -> Any:
    """A generator's state. Used as they are, seeds 1 and 2 would give related streams."""
    x, prime = seed, MAX_SEED + 1.0
    for constant in (12345701.0, 40503211.0, 9781237.0, 55501133.0):
        x = _modulo(_modulo(x + constant, prime) ** 2, prime)
    return 1 + _modulo(31 * x + seed, _MODULUS - 1)


def _normal(state: Any, count: int) -> tuple[Array, Any]:
    """Standard normal numbers by Box and Muller, and the next state."""
    values = []
    for _ in range(math.ceil(count / 2)):
        first = _following(state)
        state = _following(_following(first))
        radius, angle = np.sqrt(-2 * np.log(first * (1 / _MODULUS))), state * (math.tau / _MODULUS)
        values += [radius * np.cos(angle), radius * np.sin(angle)]
    return np.stack(values[:count]), state
