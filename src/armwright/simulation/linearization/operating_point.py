"""The operating points at which a law is linearised.

A law with a dead band, a switch or a limit has other gains at other tracking errors. So it is
probed with the arm off its reference by errors of several sizes, both at rest at a pose and moving
through it. Each probe is the mean of two with opposite signs, as an oscillation would feel it.
On a moving reference the second goes backward too, which cancels the velocity terms of the law's
model, as the arm's own do. That is not done if the law's gains depend on the direction.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from armwright.controllers import Measured
from armwright.motion import Reference
from armwright.type_aliases import Array, Scalar

PROBE_ERRORS = np.array([0.0, 3e-5, 3e-4, 3e-3, 1.1e-2, 3e-2])
"""The tracking errors at which a law is probed, in rad or m, on all joints at once."""
SMALLEST_ERROR = PROBE_ERRORS[1]
LARGEST_ERROR = PROBE_ERRORS[-1]

PROBE_COUNT = 2 * len(PROBE_ERRORS)
"""How many probes a law gets at rest. It gets as many again while it moves.

Each error has a first probe, and a second with a lower error on the joints that saturate.
"""

LEAD_TICKS = 8
"""For how many ticks an error acts before the law is linearised."""

DIRECTION_TOLERANCE = 0.1
"""Gains depend on the direction if going backward too changes them by more than this fraction."""

LOW_SPEED_SHARE = 0.02
"""Gains also depend on the direction if they differ at all between the two directions at this
fraction of the speed, at which the velocity terms are negligible."""

_MAX_VELOCITY_ERROR = 0.1  # In rad/s or m/s.
_MAX_ERROR_GROWTH_RATE = 20.0  # In 1/s.
_MAX_ERROR_GROWTH_PER_TICK = 0.02


class OperatingPoint(NamedTuple):
    """A reference, and an arm that is off it by a known error. The numbers may be traced.

    Attributes:
        tick: The tick at which the reference passes `q`.
        q: The reference's position at that tick.
        qd: The reference's velocity.
        qdd: The reference's acceleration.
        torque: The torque that the law measures.
        error: How far each joint is ahead of the reference.
        is_growing: 1 if the error grows at a velocity in proportion to it, and 0 if it stands.
        offset: A position error beneath `error`. It is the run's own, if the law depends on that.
        velocity_offset: The same for the velocity.
    """

    tick: Scalar
    q: Array
    qd: Array
    qdd: Array
    torque: Array
    error: Scalar
    is_growing: Scalar = 1.0
    offset: Scalar = 0.0
    velocity_offset: Scalar = 0.0

    def signals(self, ticks_later: Scalar, rate: float) -> tuple[Measured, Reference]:
        """Return what the law is given some ticks after this point, apart from any contact."""
        elapsed = ticks_later / rate
        reference = Reference(self.q + self.qd * elapsed, self.qd, self.qdd)
        velocity_error = self.velocity_offset + self.is_growing * _velocity_error(self.error, rate)
        position = reference.q + self.offset + self.error + velocity_error * elapsed
        t = cast(float, (self.tick + ticks_later) / rate)  # `Measured` has the type that laws see.
        return Measured(t, position, self.qd + velocity_error, self.torque), reference

    def series(self, ticks_later: Array, rate: float) -> Iterator[tuple[Measured, Reference]]:
        """Yield the signals of many ticks in turn. The numbers must not be traced."""
        measured, reference = self.signals(ticks_later[:, None], rate)
        for t, position, wanted in zip(np.ravel(measured.t), measured.q, reference.q, strict=True):
            yield (
                Measured(t, position, measured.qd, measured.torque),
                Reference(wanted, reference.qd, reference.qdd),
            )

    def mirrored(self, *, backward: bool) -> OperatingPoint:
        """Return the point with the opposite error and, if `backward`, the opposite motion."""
        return self.at_speed(-1.0 if backward else 1.0)._replace(error=-self.error)

    def at_speed(self, share: float) -> OperatingPoint:
        """Return the point with the arm and its reference at this fraction of their velocities."""
        return self._replace(
            qd=share * self.qd, qdd=share * self.qdd, velocity_offset=share * self.velocity_offset
        )


def _velocity_error(error: Scalar, rate: float) -> Scalar:
    """Return the velocity at which a position error grows, in a loop of this rate."""
    growth_rate = min(_MAX_ERROR_GROWTH_RATE, _MAX_ERROR_GROWTH_PER_TICK * rate)
    return np.clip(growth_rate * error, -_MAX_VELOCITY_ERROR, _MAX_VELOCITY_ERROR)
