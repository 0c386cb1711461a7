"""Planning an excitation trajectory for identifying an arm's parameters."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.identification.parameters import Parameters
from armwright.mechanics import Arm
from armwright.mechanics.evaluation import joint_values
from armwright.motion import Move
from armwright.type_aliases import Array

_HARMONICS = 8
_TRIALS = 60
_SAMPLES = 400
_LONGEST = 1000  # In seconds.
_USED = 0.7  # The fraction of each limit that the move may use.
_SHRINKINGS = 0.8 ** np.arange(12)  # A trial is scaled by each until its torques are within limits.


class _Scaled(NamedTuple):
    """A trial's amplitude on each joint, and its regressor at that size."""

    amplitude: Array
    regressor: Array


def exciting_move(
    arm: Arm, centre: ArrayLike, duration: float = 12.0, reach: float = 1.0, seed: int = 0
) -> Move:
    """Plan a move whose log lets `identify` find the arm's parameters well.

    Each joint follows a sum of sines, from rest at the centre and back to it. No joint goes past
    70 % of the way to an end of its range, or uses more than 70 % of any other limit. Of 60 random
    tries, the most informative is kept: the one whose regressor Y has the largest det(Y' Y).

    The move keeps the arm clear of itself if the arm has collision shapes. Its surroundings are
    not known, so check them before you run the move on hardware.

    Args:
        arm: The arm.
        centre: The joint positions to move about, in rad, of shape (n,).
        duration: The time of the move in s, up to 1000.
        reach: How far a joint may go from the centre, in rad, or in m if it is prismatic.
        seed: The seed of the tries. Another seed gives another move, as for a log to check on.

    Returns:
        The move, as a recorded path.

    Raises:
        InputError: An argument is out of range, or no try keeps to the limits and stays clear.

    Example:
        >>> import armwright as aw
        >>> from armwright.identification import exciting_move
        >>> move = exciting_move(aw.load_arm("two-link"), centre=[0.0, 1.0], duration=10.0)
        >>> move.duration, move.start
        (10.0, array([0., 1.]))
    """
    centre = joint_values("centre", centre, arm.joint_names, batch=False)
    is_in_range = (np.clip(centre, *arm.range.T) == centre).all()
    if not (0 < duration <= _LONGEST and reach > 0 and is_in_range):
        raise InputError(
            "the centre is out of range, or the duration or reach is not positive", "Mend it."
        )
    max_offset = np.minimum(reach, _USED * np.abs(arm.range - centre[:, None]).min(axis=1))
    parameters = Parameters(arm)
    random = np.random.default_rng(seed)
    waves = _waves(np.linspace(0, duration, _SAMPLES), duration)
    best_information = -math.inf
    best_weights = None
    for _ in range(_TRIALS):
        weights = random.normal(size=(2 * _HARMONICS, len(centre)))
        motion = waves @ weights
        scaled = _scaled_to_limits(parameters, centre, max_offset, motion)
        if scaled is None:
            continue
        information = _information(scaled.regressor, parameters.base)
        offsets, _, _ = motion
        if information > best_information and not _collides(
            arm, centre + scaled.amplitude * offsets
        ):
            best_information = information
            best_weights = weights * scaled.amplitude
    if best_weights is None:
        raise InputError(
            "no move about this centre keeps to the limits, clear of the arm itself",
            "Choose another.",
        )
    t = np.linspace(0, duration, 10 * _SAMPLES)
    return Move.through(t, centre + _faded_sines(t, duration) @ best_weights)


def _scaled_to_limits(
    parameters: Parameters, centre: Array, max_offset: Array, motion: Array
) -> _Scaled | None:
    """Scale offsets from the centre, and their two derivatives, to the limits, if possible."""
    arm = parameters.arm
    q, qd, qdd = motion
    by_each_limit = [
        max_offset / abs(q).max(axis=0),
        _USED * arm.max_velocity / abs(qd).max(axis=0),
        _USED * arm.max_acceleration / abs(qdd).max(axis=0),
    ]
    largest = np.min(by_each_limit, axis=0)
    for shrinking in _SHRINKINGS:
        amplitude = largest * shrinking
        regressor = parameters.regressor(centre + amplitude * q, amplitude * qd, amplitude * qdd)
        if (abs(regressor @ parameters.given) <= _USED * arm.max_torque).all():
            return _Scaled(amplitude, regressor)
    return None


def _information(regressor: Array, base: list[int]) -> float:
    """Return half the logarithm of det(Y' Y), for the base parameters' columns Y."""
    columns = regressor[..., base].reshape(-1, len(base))
    return float(np.log(np.linalg.svd(columns, compute_uv=False) + 1e-12).sum())


def _collides(arm: Arm, q: Array) -> bool:
    return bool(np.any(arm.clearance(q).distance <= 0))


def _faded_sines(t: Array, duration: float) -> Array:
    """Return a column for each sine and cosine, faded in at the start and out at the end."""
    x = t[:, None] / duration
    phases = math.tau * x * np.arange(2, _HARMONICS + 2)
    return np.hstack([np.sin(phases), np.cos(phases)]) * np.tanh(3 * np.sin(math.pi * x)) ** 3


def _waves(t: Array, duration: float) -> Array:
    """Return the faded sines, stacked on their first two derivatives."""
    dt = 1e-4 * duration
    before = _faded_sines(t - dt, duration)
    now = _faded_sines(t, duration)
    after = _faded_sines(t + dt, duration)
    return np.array([now, (after - before) / (2 * dt), (after - 2 * now + before) / dt**2])
