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
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.simulation.forces.gear_with_backlash import GearWithBacklash
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.forces.stick_slip_friction import StickSlipFriction
from armwright.simulation.forces.surroundings import Surroundings
from armwright.simulation.mujoco_friction import MujocoFriction
from armwright.simulation.mujoco_model import STICKING_PASSES, build_model, motor_joint
from armwright.simulation.mujoco_surroundings import MujocoSurroundings
from armwright.type_aliases import Array

_FORCES = (SmoothFriction, StickSlipFriction, FlexibleGear, GearWithBacklash)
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
        surroundings: The external forces and the surfaces, with plain numbers, for `step_from`.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        integrator: str,
        step: float,
        *,
        contacts: bool = False,
        surroundings: Surroundings | None = None,
    ) -> None:
        _refuse_unsupported_forces(dynamics)
        self._model = build_model(dynamics, integrator, step, contacts=contacts)
        self._data = mujoco.MjData(self._model)
        self._map_coordinates(dynamics)
        self._set_friction(dynamics)
        described = (self._spread**2).T @ self._model.dof_armature
        links = dynamics.links(self._own)
        self._model.dof_armature[links] += dynamics.arm.armature - dynamics.links(described)
        mujoco.mj_setConst(self._model, self._data)
        self._dynamics = dynamics
        self._world = MujocoSurroundings(surroundings, self._model) if surroundings else None
        self._gears_with_play = [x for x in dynamics.forces if isinstance(x, GearWithBacklash)]
        has_smooth_friction = not dynamics.sticks and self._friction.is_dry
        # MuJoCo's implicit methods treat damping implicitly, and a callback's force explicitly.
        self._friction_is_damping = has_smooth_friction and integrator.startswith("implicit")
        self._friction_is_a_callback = has_smooth_friction and not self._friction_is_damping
        self._levels_vary = dynamics.sticks and self._friction.has_stribeck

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
        """`step_from` must be called within this, which adds the forces that MuJoCo lacks."""
        with _CALLBACK_LOCK:
            before = mujoco.get_mjcb_passive()
            if self._friction_is_a_callback or self._gears_with_play or self._world:
                mujoco.set_mjcb_passive(self._add_forces)
            try:
                yield
            finally:
                mujoco.set_mjcb_passive(before)

    def damping_at(self, all_velocities: Array) -> Array:
        """Return the damping that gives the whole friction at these plain or traced velocities."""
        return self._friction.damping_at(all_velocities)

    def damping_of_teeth(self, x: Array, v: Array) -> Array:
        """Return the force on each coordinate from the dampers of the gears that have backlash.

        x and v are plain or traced. A damper gives no more than its spring: nothing in the play.
        """
        dynamics = self._dynamics
        twist = dynamics.motors(x) - dynamics.links(x)
        rate = dynamics.motors(v) - dynamics.links(v)
        on_links = 0 * twist
        for gear in self._gears_with_play:
            of_spring = gear.spring * np.maximum(abs(twist) - gear.half_play, 0.0)
            of_damper = np.clip(gear.damper * rate, -of_spring, of_spring)
            on_links = on_links + np.where(gear.half_play > 0, of_damper, 0.0)
        return np.concatenate([on_links, -on_links[dynamics.flexible_joints]])

    def brake(self, levels: Array) -> None:
        """Give each motor a brake that holds up to this torque, until the next call."""
        self._model.dof_frictionloss[self._driven] = levels
        self._model.opt.noslip_iterations = STICKING_PASSES if levels.any() else 0

    def step(self, force: Array, h: float, damping: Array) -> None:
        """Take a step of h seconds by an implicit method, with what `damping_at` gives now.

        The force is on each coordinate, and includes the `damping_of_teeth`.
        """
        self._model.opt.timestep = h
        self._model.dof_damping = damping
        self._data.qfrc_applied[self._own] = force
        mujoco.mj_step(self._model, self._data)

    def step_from(self, row: Array) -> Array:
        """Take the row that `call_mujoco` gives, and return the x and v after one usual step."""
        size = len(self._own)
        if not (abs(row) < _DIVERGED).all():
            return np.full(2 * size, np.nan)
        torque_end = 2 * size + len(self._driven)
        data = self._data
        data.qpos = self._spread @ row[:size] + self._offset
        data.qvel = self._spread @ row[size : 2 * size]
        data.qfrc_applied = self._steady_push
        data.qfrc_applied[self._driven] += row[2 * size : torque_end]
        if self._world:
            self._world.begin_step(row[torque_end:])
        if self._friction_is_damping:
            self._model.dof_damping = self._friction.exact_damping_at(data.qvel)
        if self._levels_vary:
            self._model.dof_frictionloss = self._friction.mean_level(data.qvel)
        mujoco.mj_step(self._model, data)
        return np.concatenate([self.x, self.v])

    def _map_coordinates(self, dynamics: Dynamics) -> None:
        """Find how x places MuJoCo's degrees of freedom, and which of those are x itself."""
        description = description_of(dynamics.arm)
        names = list(dynamics.arm.joint_names)
        names += [motor_joint(dynamics.arm.joint_names[j]) for j in dynamics.flexible_joints]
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
        names = [self._model.joint(number).name for number in range(self._model.njnt)]
        self._friction = MujocoFriction(dynamics, {name: self._index(name) for name in names})
        self._model.dof_damping = self._friction.viscous
        self._model.dof_frictionloss = 0.0
        self._steady_push = np.zeros(self._model.nv)
        if dynamics.sticks:
            self._model.dof_frictionloss = self._friction.mean_level(np.zeros(self._model.nv))
            self._steady_push = self._friction.steady_push()

    def _index(self, joint: str) -> int:
        return int(self._model.joint(joint).dofadr[0])

    def _add_forces(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        if data is not self._data:
            return
        if self._friction_is_a_callback:
            data.qfrc_passive -= self._friction.smooth_torque(data.qvel)
        if self._gears_with_play:
            data.qfrc_passive[self._own] += self.damping_of_teeth(self.x, self.v)
        if self._world:
            data.qfrc_passive += self._world.force(data)


def _refuse_unsupported_forces(dynamics: Dynamics) -> None:
    """Refuse a force that the model would leave out, even a subclass of one that it has."""
    missing = [type(force).__name__ for force in dynamics.forces if type(force) not in _FORCES]
    if dynamics.losses is not None:
        missing.append("losses in gears")
    if missing:
        raise InputError(f"the MuJoCo engine has no {missing[0]}", "Use native.", key="engine")
