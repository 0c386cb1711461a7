"""Each joint's worst holding torque over the workspace, and the inertia of its load."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from armwright.mechanics import Arm
from armwright.signature import signature
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Range
from armwright.verification.campaign.campaign import space_of
from armwright.verification.sizing.reference_needs import stretches_of
from armwright.verification.sizing.trial import is_a_duty
from armwright.verification.study import Study

_POSES = 2000
_CLIMBS = 4  # From the worst of those poses, for each joint.
_DIFFERENCE = 1e-6  # In rad or m.
_POSES_ALONG_THE_MOVE = 50


def loaded_setups(study: Study) -> list[Setup]:
    """Return the loops in which the motors must do their work, the campaign's at its heaviest."""
    setups = [case.setup for case in study.cases if is_a_duty(case)]
    if space := space_of(study):
        heaviest = {
            axis.setup_key: axis.high[()]
            for axis in space.axes
            if isinstance(axis, Range) and axis.key.endswith(("payload", "mass", "mass_scale"))
        }
        setups += [case.setup.with_values(heaviest) for case in space.cases]
    return setups


def holding_torques(setups: Sequence[Setup]) -> Array:
    """Return the most that each joint needs to hold the arm still, in any pose and any setup."""
    worst = []
    seen = set()
    for arm, path in _loaded_arms(setups):
        bounds = _workspace(arm, path)
        lower, upper = bounds.T
        poses = np.random.default_rng(0).uniform(lower, upper, (_POSES, len(bounds)))
        torques = abs(arm.gravity_torque(poses))
        if torques.tobytes() in seen:  # Most cases differ in something other than their load.
            continue
        seen.add(torques.tobytes())
        starts = poses[np.argsort(-torques, axis=0)[:_CLIMBS].T]
        worst.append([max(_climb(arm, j, q, bounds) for q in own) for j, own in enumerate(starts)])
    return np.max(worst, axis=0)


def load_inertias(setups: Sequence[Setup]) -> Array:
    """Return the greatest inertia that each joint moves along the move, without its rotor's."""
    inertias = []
    for stretch in (each for setup in setups for each in stretches_of(setup)):
        poses = stretch.reference.q
        poses = poses[:: max(len(poses) // _POSES_ALONG_THE_MOVE, 1)]
        arm = stretch.setup.true_arm()
        diagonals = np.diagonal(arm.mass_matrix(poses), axis1=1, axis2=2)
        inertias.append(diagonals.max(axis=0) - arm.armature)
    return np.max(inertias, axis=0)


def _loaded_arms(setups: Sequence[Setup]) -> Iterator[tuple[Arm, Array]]:
    """Yield each true arm with each of its loads, and the poses of its whole move or job."""
    for setup in setups:
        stretches = stretches_of(setup)
        path = np.vstack([each.reference.q for each in stretches])
        by_load = {signature(each.setup.carried): each.setup for each in stretches}
        for loaded in by_load.values():
            yield loaded.true_arm(), path


def _workspace(arm: Arm, path: Array) -> Array:
    """Return each joint's range. One that has none makes a whole turn, or slides as on the path."""
    half_turn = np.where(np.array(arm.joint_types) == "revolute", math.pi, 0.0)
    of_the_path = np.column_stack([path.min(axis=0) - half_turn, path.max(axis=0) + half_turn])
    return np.where(np.isfinite(arm.range), arm.range, of_the_path)


def _climb(arm: Arm, j: int, start: Array, bounds: Array) -> float:
    """Return the local maximum of joint j's holding torque that is reached from a pose."""
    from scipy.optimize import minimize

    count = len(start)
    steps = _DIFFERENCE * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    scale = float(abs(arm.gravity_torque(start)[j])) or 1.0

    def negated(q: Array) -> tuple[float, Array]:
        values = -abs(arm.gravity_torque(q + steps)[:, j]) / scale
        ahead, behind = np.split(values[1:], 2)
        return float(values[0]), (ahead - behind) / (2 * _DIFFERENCE)

    return -scale * float(minimize(negated, start, jac=True, bounds=bounds, method="L-BFGS-B").fun)
