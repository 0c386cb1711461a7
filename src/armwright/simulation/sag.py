"""Where a PD law comes to rest, from statics alone."""

from __future__ import annotations

import numpy as np

from armwright.controllers import PD
from armwright.simulation.plant import dynamics_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


def predicted_sag(setup: Setup) -> Array:
    """The steady e = target - q, at which kp e carries the load that is not compensated.

    The load is taken where the arm hangs, at target - e, and not at the target. Friction is left
    out.

    If the arm finds no such rest within its torque limits, `why_no_sag` says why. Each overloaded
    joint then has NaN. The other joints that carry load have infinity, since they go with the arm
    as it falls, and a joint that never carries any has 0.
    """
    worst = np.zeros(len(setup.arm.joint_names))
    for target in _targets(setup):
        sag = _sag_at(setup, target)
        worst = np.where((abs(sag) > abs(worst)) | np.isnan(sag), sag, worst)
    return worst


def why_no_sag(setup: Setup) -> str | None:
    """Why `predicted_sag` has no value for this PD law, or None if it has one."""
    arm = setup.arm
    for target in _targets(setup):
        rest = _rest_near(setup, target)
        load = _load(setup, target if rest is None else rest)
        overloaded = []
        for j in np.flatnonzero(load > arm.max_torque):
            unit = "N" if arm.joint_types[j] == "prismatic" else "N m"
            overloaded.append(
                f"'{arm.joint_names[j]}' is overloaded (it needs {load[j]:.4g} {unit} to hold the "
                f"arm, and its limit is {arm.max_torque[j]:g} {unit})"
            )
        if overloaded:
            return f"predicted_sag has no value, since {' and '.join(overloaded)}"
        if rest is None:
            return (
                "predicted_sag has no value, since no pose was found where these gains hold the arm"
            )
    return None


def _targets(setup: Setup) -> list[Array]:
    move = setup.move
    return [move.target, move.start] if move.cycles else [move.target]


def _sag_at(setup: Setup, target: Array) -> Array:
    rest = _rest_near(setup, target)
    is_overloaded = _load(setup, target if rest is None else rest) > setup.arm.max_torque
    if rest is not None and not is_overloaded.any():
        return target - rest
    carries_load = _carries_load(setup)
    if is_overloaded.any():
        return np.where(is_overloaded, np.nan, np.where(carries_load, np.inf, 0.0))
    return np.where(carries_load, np.nan, 0.0)


def _load(setup: Setup, q: Array) -> Array:
    return abs(setup.true_arm().gravity_torque(q))


def _carries_load(setup: Setup) -> Array:
    """Which joints gravity loads in any pose, on the true arm or in the law's model."""
    poses = np.random.default_rng(0).uniform(-1, 1, (8, len(setup.arm.joint_names)))
    loads = _load(setup, poses) + abs(setup.model().gravity_torque(poses))
    return loads.max(axis=0) > 1e-9 * loads.max()


def _rest_near(setup: Setup, target: Array) -> Array | None:
    """Where the arm would hang if its torques had no limits, or None if no such pose is found."""
    law = PD(setup.context(), **setup.controller.settings)
    plant = dynamics_of(setup)
    n = len(target)

    def surplus(q: Array, share: float) -> Array:
        seen = plant.sensed(plant.at_rest(q))
        kp = law.stiffness_at(seen)
        if setup.controller.observer is not None:  # It supplies whatever the model does not.
            load = law.arm.gravity_torque(seen)
        else:
            load = plant.arm.gravity_torque(q)
        return (target - seen) + share * (law.compensation(seen, 0 * q) - load) / kp

    q = np.array(target)
    # The load comes on by degrees, so that Newton's method follows the arm as it sinks.
    for share in np.linspace(0.1, 1, 10):
        for _ in range(8):
            here = surplus(q, share)
            if abs(here).max() < 1e-12:
                break
            slope = np.column_stack([surplus(q + 1e-6 * step, share) - here for step in np.eye(n)])
            q = q - np.linalg.lstsq(slope / 1e-6, here)[0].clip(-0.3, 0.3)
    return q if abs(surplus(q, 1.0)).max() < 1e-9 else None
