"""The true arm in MuJoCo, as a second opinion for studies and for the `mujoco` driver."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Iterator

import mujoco
import numpy as np

from armwright.errors import InputError
from armwright.mechanics.arm import description_of
from armwright.mechanics.friction import SMOOTHING
from armwright.mechanics.passive import coulomb_levels
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.forces.stick_slip_friction import StickSlipFriction
from armwright.simulation.mujoco_model import build_model, motor_joint
from armwright.type_aliases import Array

_LEAST_SPEED = 1e-9  # Friction is divided by the speed, to give it to MuJoCo as damping.
_DIVERGED = 1e8  # MuJoCo would reset itself near here, and hide the divergence.
_CALLBACK_LOCK = threading.Lock()  # MuJoCo has one callback for the whole process.


class MujocoPlant:
    """Takes the steps of some `Dynamics` in MuJoCo. x and v are the same coordinates as theirs.

    MuJoCo has a degree of freedom for each mimic joint too, which a constraint ties to its leader.

    Args:
        dynamics: The arm and the forces on it, with plain numbers.
        integrator: "rk4", "semi-implicit", "implicit" or "implicit-fast".
        step: The usual length of a step, in seconds.
        contacts: Whether the links push on each other where they touch.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        integrator: str,
        step: float,
        *,
        contacts: bool = False,
    ) -> None:
        _refuse_unsupported_forces(dynamics)
        self._model = build_model(dynamics, integrator, step, contacts=contacts)
        self._data = mujoco.MjData(self._model)
        self._map_coordinates(dynamics)
        self._set_friction(dynamics)
        if not dynamics.has_flexible_gears:
            described = (self._spread**2).T @ self._model.dof_armature
            self._model.dof_armature[self._own] += dynamics.arm.armature - described
        mujoco.mj_setConst(self._model, self._data)
        has_smooth_friction = not dynamics.sticks and self._levels.any()
        # MuJoCo's implicit methods treat damping implicitly, and a callback's force explicitly.
        self._friction_is_damping = has_smooth_friction and integrator.startswith("implicit")
        self._friction_is_a_callback = has_smooth_friction and not self._friction_is_damping

    @property
    def x(self) -> Array:
        return self._data.qpos[self._own]

    @property
    def v(self) -> Array:
        return self._data.qvel[self._own]

    @property
    def all_velocities(self) -> Array:
        """Those of all of MuJoCo's degrees of freedom."""
        return self._data.qvel

    def at_rest(self, x: Array) -> MujocoPlant:
        """Return another such arm, at rest at x. It shares this one's model."""
        other = copy.copy(self)
        other.restart(x)
        return other

    def restart(self, x: Array) -> None:
        """Put the arm at rest at x, with new data of its own."""
        self._data = mujoco.MjData(self._model)
        self._data.qpos = self._spread @ x + self._offset

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Steps by RK4 or Euler's method must be taken within this, which adds their friction."""
        with _CALLBACK_LOCK:
            before = mujoco.get_mjcb_passive()
            if self._friction_is_a_callback:
                mujoco.set_mjcb_passive(self._add_friction)
            try:
                yield
            finally:
                mujoco.set_mjcb_passive(before)

    def damping_at(self, all_velocities: Array) -> Array:
        """Return the damping that gives the whole friction at these plain or traced velocities."""
        speeds = abs(all_velocities) + _LEAST_SPEED
        return self._viscous + self._level(all_velocities) * np.tanh(speeds / SMOOTHING) / speeds

    def step(self, torque: Array, h: float, damping: Array) -> None:
        """Take a step of h seconds by an implicit method, with what `damping_at` gives now."""
        self._model.opt.timestep = h
        self._model.dof_damping = damping
        self._data.qfrc_applied[self._driven] = torque
        mujoco.mj_step(self._model, self._data)

    def step_from(self, row: Array) -> Array:
        """Take x, v and the torque in a row, and return the x and v after one usual step."""
        size = len(self._own)
        if not (abs(row) < _DIVERGED).all():
            return np.full(2 * size, np.nan)
        data = self._data
        data.qpos = self._spread @ row[:size] + self._offset
        data.qvel = self._spread @ row[size : 2 * size]
        data.qfrc_applied = self._steady_push
        data.qfrc_applied[self._driven] += row[2 * size :]
        if self._friction_is_damping:
            # This floor on the speed is exact in motion, where that of `damping_at` is only near.
            velocities = np.where(abs(data.qvel) < _LEAST_SPEED, _LEAST_SPEED, data.qvel)
            self._model.dof_damping = (
                self._viscous + self._coulomb_friction(velocities) / velocities
            )
        mujoco.mj_step(self._model, data)
        return np.concatenate([self.x, self.v])

    def _map_coordinates(self, dynamics: Dynamics) -> None:
        """Find how x places MuJoCo's degrees of freedom, and which of those are x itself."""
        description = description_of(dynamics.arm)
        names = list(dynamics.arm.joint_names)
        if dynamics.has_flexible_gears:
            names += [motor_joint(name) for name in dynamics.arm.joint_names]
        self._own = np.array([self._index(name) for name in names])
        self._driven = dynamics.motors(self._own)
        self._spread = np.zeros((self._model.nv, len(names)))
        self._spread[self._own, np.arange(len(names))] = 1
        self._offset = np.zeros(self._model.nv)
        for name, joint in description.joints.items():
            leader = description.leader(joint)
            self._spread[self._index(name), names.index(leader.joint)] = leader.ratio
            self._offset[self._index(name)] = leader.offset

    def _set_friction(self, dynamics: Dynamics) -> None:
        scale = _friction_scale(dynamics)
        self._levels = np.zeros((2, self._model.nv))
        self._viscous = np.zeros(self._model.nv)
        if dynamics.has_flexible_gears:
            self._levels[:, self._driven] = scale * np.array(coulomb_levels(dynamics.arm))
            self._viscous[self._driven] = scale * dynamics.arm.damping
        else:
            description = description_of(dynamics.arm)
            for name, joint in description.joints.items():
                factor = scale[dynamics.arm.joint_names.index(description.leader(joint).joint)]
                self._levels[:, self._index(name)] = factor * np.array(joint.friction)
                self._viscous[self._index(name)] = factor * joint.damping
        self._model.dof_damping = self._viscous
        self._model.dof_frictionloss = 0.0
        self._steady_push = np.zeros(self._model.nv)
        if dynamics.sticks:  # Friction that differs by direction is its mean, and a steady push.
            against_positive, against_negative = self._levels
            self._model.dof_frictionloss = self._levels.mean(axis=0)
            self._steady_push = (against_negative - against_positive) / 2

    def _index(self, joint: str) -> int:
        return int(self._model.joint(joint).dofadr[0])

    def _level(self, velocities: Array) -> Array:
        against_positive, against_negative = self._levels
        return np.where(velocities < 0, against_negative, against_positive)

    def _coulomb_friction(self, velocities: Array) -> Array:
        return self._level(velocities) * np.tanh(velocities / SMOOTHING)

    def _add_friction(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        if data is self._data:
            data.qfrc_passive -= self._coulomb_friction(data.qvel)


def _refuse_unsupported_forces(dynamics: Dynamics) -> None:
    """Refuse a force that the model would leave out, even a subclass of one that it has."""
    for force in dynamics.forces:
        if type(force) not in (SmoothFriction, StickSlipFriction, FlexibleGear):
            raise InputError(
                f"the MuJoCo engine has no {type(force).__name__}", "Use native.", key="engine"
            )


def _friction_scale(dynamics: Dynamics) -> Array:
    """Return how many times its described friction each joint has."""
    total = np.zeros(dynamics.joint_count)
    for force in dynamics.forces:
        if isinstance(force, SmoothFriction | StickSlipFriction):
            total += force.scale
    return total
