"""Where a law is examined, and which of the gains that it shows there the loop is judged by.

A law with a dead band, a switch or a limit is several linear laws, its modes. To find them it is
examined with the arm off its reference by errors of several sizes, both held at a pose and passing
through it. Each reading is the mean of two with opposite signs, as an oscillation would feel it.
On a moving reference the second goes backward too, which cancels the velocity terms of the law's
model, as the arm's own do. That is not done if the law's gains depend on the direction.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from armwright.controllers import Measured
from armwright.motion import Reference
from armwright.simulation.linearization.systems import System
from armwright.type_aliases import Array

ERRORS = np.array([0.0, 3e-5, 3e-4, 3e-3, 1.1e-2, 3e-2])
"""In rad or m, on all joints at once."""
READINGS = 2 * len(ERRORS)
"""Those of the held law, and as many of the passing one: a first and a second for each error."""
LEAD = 8
"""For how many ticks an error acts before the law is examined."""
GAIN_TICKS = 16
ONE_WAY = 0.1
"""Gains depend on the direction if going backward too changes a reading by more than this share."""
CRAWL = 0.02
"""They do too if they differ at all between the directions at this share of the speed, at which
the velocity terms are negligible."""
SLOW_RATES = np.pi / 3 * np.array([1e-3, 0.2, 5.0])
"""In 1/s. An integral shows in the gain for errors that grow this slowly. They are not round
numbers, so that no law's own pole lies on one."""
_MOST_VELOCITY_ERROR = 0.1
SAME = 0.03  # Gains that differ by less than this share are those of one mode.
_NEGLIGIBLE = 1e-3  # Of a joint's whole gain.
_TYPICAL_FREQUENCY = 100.0  # In rad/s. It puts damping on one scale with stiffness.
_FOLLOWING = 2  # Where `gains_of` puts the sum of the ticks after the first.
NO_FEEDBACK = 0.02  # Of the stiffness of a joint's stiffest mode.


class Modes(NamedTuple):
    """A stack of linear laws, from (q, qd, torque) to the demand, each with its pose's index.

    The loop is judged by the `strong` ones. The others have less gain in every respect than one
    of those, as a law has inside a dead band or at a limit. `error` is where each was found,
    on the joint that was farthest off, and `is_passing` whether that was on the move.

    The last two have a row for each pose. `restoring` is the torque with which the held law meets
    each of ERRORS, and `is_known_passing` says whether it has a model on its way through.
    """

    laws: System
    pose: Array
    strong: Array
    error: Array
    is_passing: Array
    restoring: Array
    is_known_passing: Array

    @property
    def is_relay(self) -> Array:
        """For each pose, whether the law meets a tiny error with as much torque as a larger one."""
        tiny, larger = abs(self.restoring[:, 1]), abs(self.restoring[:, 2])
        return np.asarray((tiny > larger / 2).any(axis=1))


class OperatingPoint(NamedTuple):
    """The reference passes `q` at the tick `tick`, with each joint `error` ahead of it.

    The error `is_growing` (1) at a velocity that goes with it, or stands (0). It comes on top
    of an `offset` and a `velocity_offset`, which are the run's own errors where the law depends
    on those.
    """

    tick: Any
    q: Array
    qd: Array
    qdd: Array
    torque: Array
    error: Any
    is_growing: Any = 1.0
    offset: Any = 0.0
    velocity_offset: Any = 0.0

    def signals(self, ticks_later: Any, rate: float) -> tuple[Measured, Reference]:
        since = ticks_later / rate
        reference = Reference(self.q + self.qd * since, self.qd, self.qdd)
        gaining = self.velocity_offset + self.is_growing * velocity_error(self.error, rate)
        position = reference.q + self.offset + self.error + gaining * since
        t = (self.tick + ticks_later) / rate
        return Measured(t, position, self.qd + gaining, self.torque), reference

    def series(self, ticks_later: Array, rate: float) -> Iterator[tuple[Measured, Reference]]:
        """The signals of many ticks in turn, for plain numbers."""
        measured, reference = self.signals(ticks_later[:, None], rate)
        for t, position, wanted in zip(np.ravel(measured.t), measured.q, reference.q, strict=True):
            yield (
                Measured(t, position, measured.qd, measured.torque),
                Reference(wanted, reference.qd, reference.qdd),
            )

    def mirrored(self, *, backward: bool) -> OperatingPoint:
        """With the opposite error and, if `backward`, on a reference that goes the other way."""
        return self.at_speed(-1.0 if backward else 1.0)._replace(error=-self.error)

    def at_speed(self, share: float) -> OperatingPoint:
        """With the arm and its reference moving at this share of their velocities."""
        return self._replace(
            qd=share * self.qd, qdd=share * self.qdd, velocity_offset=share * self.velocity_offset
        )


def velocity_error(error: Any, rate: float) -> Any:
    """That which goes with a position error, in a loop of this rate."""
    return np.clip(min(20.0, 0.02 * rate) * error, -_MOST_VELOCITY_ERROR, _MOST_VELOCITY_ERROR)


def gains_of(response: Array) -> Array:
    """What tells modes apart, from pulse responses with the ticks along the first axis.

    The last three axes of the result are: the joint; its position or its velocity; and the gain
    that acts at once if positive, that gain if negative, or the sum of all that follows.
    """
    own = _own_gains(response[:GAIN_TICKS])
    return np.stack([own[0].clip(0), (-own[0]).clip(0), abs(own[1:]).sum(axis=0)], axis=-1)


def stiffness_of(gains: Array) -> Array:
    """The size of each joint's answer to its own position."""
    return gains[..., 0, :].sum(axis=-1)


def slow_gains_of(laws: System, rate: float) -> Array:
    """What tells apart modes that differ in an integral, which a few ticks hardly show.

    The last three axes are: the joint; its position or its velocity; and the gain at each of
    SLOW_RATES if positive, followed by each if negative.
    """
    own = np.stack([_own_gains(laws.gain_at(1 + slow / rate)) for slow in SLOW_RATES], axis=-1)
    return np.concatenate([own.clip(0), (-own).clip(0)], axis=-1)


def _own_gains(matrices: Array) -> Array:
    """From each joint's position and velocity to its own torque, along a new last axis."""
    n = matrices.shape[-2]
    on_position = np.diagonal(matrices[..., :n], axis1=-2, axis2=-1)
    on_velocity = np.diagonal(matrices[..., n : 2 * n], axis1=-2, axis2=-1)
    return np.stack([on_position, _TYPICAL_FREQUENCY * on_velocity], axis=-1)


def chosen_modes(
    gains: Array, slow_gains: Array, is_linear: Array, is_clipped: Array
) -> tuple[Array, Array]:
    """Which readings are distinct modes, and which of those are strong.

    All have a row for each pose and a column for each reading: the READINGS held at the pose,
    and then those passing through it. A law that is weaker when held than on its way is judged by
    both, since it stays held. A pose has no mode if the law is not linear when held.

    Where the demand `is_clipped`, a law may only be unwinding its integral. So such a reading
    counts only if it shows a higher immediate gain, or a higher slow one, than all the others.
    """
    poses, readings = is_linear.shape
    is_held = np.arange(readings) < READINGS
    gains = np.where(is_linear[..., None, None, None], gains, 0.0)
    stiffness = stiffness_of(gains)
    stiffest = stiffness[:, is_held].max(axis=1, keepdims=True)
    usable = is_linear & (stiffness >= NO_FEEDBACK * stiffest).all(axis=-1)
    slow_bounds = (1 + SAME) * slow_gains + _negligible(gains)
    bounds = np.concatenate([_bounds(gains), slow_bounds], axis=-1)
    gains = np.concatenate([gains, slow_gains], axis=-1)
    unclipped = np.where((usable & ~is_clipped)[..., None, None, None], bounds, 0.0)
    exceeds = gains > unclipped.max(axis=1, keepdims=True)
    is_higher = np.delete(exceeds, _FOLLOWING, axis=-1).any(axis=(2, 3, 4))
    is_at_rest = np.arange(readings) == 0
    usable &= ~is_clipped | is_higher | is_at_rest
    usable &= usable[:, is_held].any(axis=1, keepdims=True)
    bounds = bounds.reshape(poses, readings, -1)
    gains = gains.reshape(poses, readings, -1)
    distinct = np.zeros((poses, readings), dtype=bool)
    strong = distinct.copy()
    for new in range(readings):
        covers_new = (gains[:, [new]] <= bounds).all(axis=-1)
        covered = (gains <= bounds[:, [new]]).all(axis=-1)
        distinct[:, new] = usable[:, new] & ~(distinct & covers_new & covered).any(axis=1)
        is_strong = distinct[:, new] & ~(strong & covers_new).any(axis=1)
        strong &= ~(is_strong[:, None] & covered & (is_held == is_held[new]))
        strong[:, new] = is_strong
    return distinct, strong


def flickers(gains: Array) -> Array:
    """For each row of readings on successive ticks, whether some gain both leaps and drops."""
    bounds = _bounds(gains)
    leaps = (gains[:, 1:] > bounds[:, :-1]).any(axis=1)
    drops = (gains[:, :-1] > bounds[:, 1:]).any(axis=1)
    return np.asarray(np.logical_and(leaps, drops).reshape(len(gains), -1).any(axis=1))


def depend_on_direction(first: Array, second: Array, tolerance: float) -> Array:
    """For each pose and reading, whether its gains in two directions differ."""
    differ = (first > _bounds(second, tolerance)) | (second > _bounds(first, tolerance))
    return np.asarray(differ.any(axis=(2, 3, 4)))


def _bounds(gains: Array, tolerance: float = SAME) -> Array:
    """For each gain, the largest that counts as the same."""
    return (1 + tolerance) * gains + _negligible(gains)


def _negligible(gains: Array) -> Array:
    """For each pose and joint, a gain that is too small to tell readings apart."""
    return _NEGLIGIBLE * gains.sum(axis=(-1, -2), keepdims=True).max(axis=1, keepdims=True)
