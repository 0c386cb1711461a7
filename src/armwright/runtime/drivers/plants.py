"""A simulated arm under its drives' servo, on the native engine or in MuJoCo.

The servo is computed torque from the arm's description, with an integral. It knows of no payload.
"""

from __future__ import annotations

import copy
import itertools
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.description.mjcf_writer import MjcfOutput
from armwright.files.encoders import xml_bytes
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, require_dynamics
from armwright.mechanics.collision_scene import hull_corners
from armwright.mechanics.overlaps import checked_links
from armwright.runtime.signals import Setpoint
from armwright.simulation import Plant
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.plant import Dynamics
from armwright.type_aliases import Array

STEP = 0.001
_BRAKE = 3.0  # What a brake holds, in torque limits.


class NativePlant:
    """`q` and `qd` are the true state."""

    def __init__(self, arm: Arm, bandwidth: float, payload: float) -> None:
        require_dynamics(arm)
        self._arm, self._loaded, self._omega = arm, arm.with_payload(payload), bandwidth
        self.q = self.qd = self._integral = np.zeros(len(arm.joint_names))
        self._build(payload)

    def at(self, q: Array) -> Self:
        """Another such arm, settled at q."""
        other = copy.copy(self)
        other.q = np.array(q, dtype=np.float64)
        other.qd = np.zeros(len(q))
        other.reset_servo()
        return other

    def reset_servo(self) -> None:
        """Give the integral the value that holds the arm where it is."""
        unknown = self._loaded.gravity_torque(self.q) - self._arm.gravity_torque(self.q)
        self._integral = np.linalg.solve(self._arm.mass_matrix(self.q), unknown)

    def limits(self, is_powered: Array, locks: Array) -> Array:
        """The torque that each joint has: its motor's, its brake's, or none."""
        most = np.minimum(self._arm.max_torque, 1e9)
        return np.where(is_powered, most, _BRAKE * most * locks)

    def advance(self, duration: float, plan: Setpoint, start: float, most: Array) -> None:
        """Follow a setpoint, from its time `start`."""
        count, n = math.ceil(duration / STEP - 1e-6), len(self.q)
        times = (start - plan.time, plan.period, plan.braking, duration / count, count)
        row = self._kernel(self.q, self.qd, self._integral, plan.q, plan.qd, plan.qdd, most, times)
        self.q, self.qd, self._integral = row[:n], row[n : 2 * n], row[2 * n :]

    def _build(self, payload: float) -> None:
        plant = Dynamics(self._loaded, Plant())

        def advanced(program: Program, *values: Array) -> Any:
            start, period, braking, h, count = values[-1]

            def step(carried: Any) -> tuple[Any, Any]:
                done, q, qd, integral = carried
                times = (start + done * h, period, braking, h)
                torque, integral = self._servo(q, qd, integral, *values[3:7], times)
                q, qd = INTEGRATORS["implicit"](program, plant, q, qd, torque, h)
                return (done + 1, q, qd, integral), done + 1.5 > count

            return program.until(step, (0.0, *values[:3]))[1:]

        self._kernel = FlatKernel(advanced, *[len(self.q)] * 7, 5)

    def _servo(self, *values: Any) -> tuple[Array, Array]:
        q, qd, integral, q0, qd0, qdd, most, (elapsed, period, braking, h) = values

        def planned(elapsed: Any) -> tuple[Array, Array]:
            """As `Setpoint.at`."""
            t, more = np.clip(elapsed, 0.0, period), np.clip(elapsed - period, 0.0, braking)
            v, left = qd0 + t * qdd, 1 - more / (braking + 1e-30)
            return q0 + 0.5 * t * (qd0 + v) + 0.5 * more * (1 + left) * v, left * v

        (position, velocity), after, omega = planned(elapsed), planned(elapsed + h)[1], self._omega
        error = position - q
        wanted = (after - velocity) / h + 2.2 * omega * (velocity - qd) + 1.4 * omega**2 * error
        torque = self._arm.inverse_dynamics(q, qd, wanted + integral, friction=False)
        torque = torque + self._arm.friction_torque((velocity + after) / 2)
        integral = np.where(abs(torque) < most, integral + 0.2 * omega**3 * h * error, integral)
        return np.clip(torque, -most, most), np.where(most > 0, integral, 0.0)


class MujocoPlant(NativePlant):
    """With contacts between the links, and without stops at the ends of the joints' ranges, which
    would hide an overrun."""

    _data: Any

    def _build(self, payload: float) -> None:
        import mujoco

        arm, self._step = description_of(self._arm), mujoco.mj_step
        self._model = model = _model(self._arm, payload)
        self._own = np.array([model.joint(name).dofadr[0] for name in self._arm.joint_names])
        self._levels = np.zeros((2, model.nv))
        for joint in arm.joints.values():
            self._levels[:, model.joint(joint.name).dofadr[0]] = joint.friction
        self._viscous, model.dof_frictionloss = model.dof_damping.copy(), 0

        def forces(_: Program, v: Array, *values: Array) -> Any:
            """Friction goes to MuJoCo as damping, which it treats implicitly."""
            level, speed = np.where(v < 0, self._levels[1], self._levels[0]), abs(v) + 1e-9
            return *self._servo(*values), self._viscous + level * np.tanh(speed / 0.01) / speed

        self._kernel = FlatKernel(forces, model.nv, *[len(self.q)] * 7, 4)

    def at(self, q: Array) -> Self:
        import mujoco

        other, arm = super().at(q), description_of(self._arm)
        other._data = mujoco.MjData(self._model)
        for name, joint in arm.joints.items():
            tie = arm.leader(joint)
            value = tie.ratio * q[self._arm.joint_names.index(tie.joint)] + tie.offset
            other._data.joint(name).qpos = value
        return other

    def advance(self, duration: float, plan: Setpoint, start: float, most: Array) -> None:
        model, data, count = self._model, self._data, math.ceil(duration / STEP - 1e-6)
        h = model.opt.timestep = duration / count
        n, given = len(self.q), np.concatenate([plan.q, plan.qd, plan.qdd, most])
        for i in range(count):
            times = (start + i * h - plan.time, plan.period, plan.braking, h)
            row = self._kernel(data.qvel, self.q, self.qd, self._integral, given, times)
            data.qfrc_applied[self._own], self._integral = row[:n], row[n : 2 * n]
            model.dof_damping = row[2 * n :]
            self._step(model, data)
            self.q, self.qd = data.qpos[self._own], data.qvel[self._own]


def _model(arm: Arm, payload: float) -> Any:
    import mujoco

    description = description_of(arm)
    checked = set(map(frozenset, checked_links(arm)))
    solid = [link.name for link in description.links if link.collision]
    apart = [pair for pair in itertools.combinations(solid, 2) if frozenset(pair) not in checked]
    bare = tuple(
        replace(x, visual=(), collision=tuple(s for s in x.collision or () if not s.mesh))
        for x in description.links
    )
    plain = replace(description, links=bare, poses={}, ignore_collisions=tuple(apart))
    root = MjcfOutput(plain, Path("arm.xml"), "MJCF").root()
    spec = mujoco.MjSpec.from_string(xml_bytes(root).decode())

    def body(name: str) -> Any:
        return spec.body("world_link" if name == "world" else name)

    for link in description.links:
        for shape in link.collision or ():
            if shape.mesh and not shape.is_missing:
                vertices = hull_corners(shape) @ shape.X_LS[:3, :3].T + shape.X_LS[:3, 3]
                mesh = spec.add_mesh(name=str(len(spec.meshes)), uservert=vertices.ravel())
                body(link.name).add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    if payload:
        body(arm.tool).add_body(
            mass=payload, inertia=[1e-9] * 3, ipos=[0, 0, 0], explicitinertial=True
        )
    off = mujoco.mjtDisableBit
    spec.option.disableflags |= (
        int(off.mjDSBL_LIMIT) | int(off.mjDSBL_ACTUATION) | int(off.mjDSBL_AUTORESET)
    )
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for equality in spec.equalities:  # As stiff as the step allows.
        equality.solref, equality.solimp = [2 * STEP, 1], [0.9999, 0.9999, 0.001, 0.5, 2]
    return spec.compile()
