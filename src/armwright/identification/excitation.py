"""Planning a move whose log shows an arm's parameters well."""

from __future__ import annotations

import math

import numpy as np

from armwright.errors import InputError
from armwright.identification.parameters import Parameters
from armwright.mechanics import Arm
from armwright.mechanics.evaluation import joint_values
from armwright.motion import Move
from armwright.type_aliases import Array

_HARMONICS, _TRIALS, _SAMPLES = 8, 60, 400
_USED = 0.7  # Of each limit.


def exciting_move(
    arm: Arm, centre: np.typing.ArrayLike, duration: float = 12.0, reach: float = 1.0, seed: int = 0
) -> Move:
    """A sum of sines on each joint, from rest at `centre` and back to it.

    No joint goes farther than `reach` from the centre, nor past 70 % of the way to any of its
    limits. Of 60 seeded tries it is the most informative: the determinant of its regressor's
    square is largest. Collisions are avoided if the arm has shapes; its surroundings are not known.
    """
    centre = joint_values("centre", centre, arm.joint_names, batch=False)
    room = np.minimum(reach, _USED * np.abs(arm.range - centre[:, None]).min(axis=1))
    if not (0 < duration <= 1000 and reach > 0 and (np.clip(centre, *arm.range.T) == centre).all()):
        raise InputError(
            "the centre is out of range, or the duration or reach is not positive", "Mend it."
        )
    parameters, random = Parameters(arm), np.random.default_rng(seed)
    t, best = np.linspace(0, duration, _SAMPLES), (-math.inf, np.empty(0))
    for _ in range(_TRIALS):
        weights = random.normal(size=(2 * _HARMONICS, len(centre)))
        q, qd, qdd = _waves(t, duration) @ weights
        size = np.min(
            [
                room / abs(q).max(axis=0),
                _USED * arm.max_velocity / abs(qd).max(axis=0),
                _USED * arm.max_acceleration / abs(qdd).max(axis=0),
            ],
            axis=0,
        )
        for size in size * 0.8 ** np.arange(12)[:, None]:  # noqa: B020
            columns = parameters.regressor(centre + size * q, size * qd, size * qdd)
            if (abs(columns @ parameters.given) <= _USED * arm.max_torque).all():
                values = np.linalg.svd(
                    columns[..., parameters.base].reshape(-1, len(parameters.base)),
                    compute_uv=False,
                )
                merit = float(np.log(values + 1e-12).sum())
                if merit > best[0] and not (arm.clearance(centre + size * q).distance <= 0).any():
                    best = merit, weights * size
                break
    if best[0] == -math.inf:
        raise InputError(
            "no move about this centre keeps to the limits, clear of the arm itself",
            "Choose another.",
        )
    t = np.linspace(0, duration, 10 * _SAMPLES)
    return Move.through(t, centre + _waves(t, duration)[0] @ best[1])


def _waves(t: Array, duration: float) -> Array:
    """Sines and cosines that fade in and out, with their first two derivatives."""

    def faded(t: Array) -> Array:
        x = t[:, None] / duration
        phases = math.tau * x * np.arange(2, _HARMONICS + 2)
        return np.hstack([np.sin(phases), np.cos(phases)]) * np.tanh(3 * np.sin(math.pi * x)) ** 3

    h = 1e-4 * duration
    before, now, after = faded(t - h), faded(t), faded(t + h)
    return np.array([now, (after - before) / (2 * h), (after - 2 * now + before) / h**2])
