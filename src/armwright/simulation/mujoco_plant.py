"""The true arm in MuJoCo, as a second opinion. The loop calls it in place of its own integrator."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from armwright.description.mjcf_writer import MjcfOutput
from armwright.description.model import Inertia, Link
from armwright.errors import Place
from armwright.files.encoders import xml_bytes
from armwright.mechanics.arm import description_of
from armwright.mechanics.payloads import carried_moments
from armwright.simulation.plant import Dynamics, FlexibleDynamics, dynamics_of
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array

_SMOOTHING = 0.01
_INTEGRATORS = {"rk4": "mjINT_RK4", "semi-implicit": "mjINT_EULER", "implicit": "mjINT_IMPLICIT"}
_LOCK = threading.Lock()  # MuJoCo has one callback for the whole process.


class MujocoPlant:
    """Takes x, v and the torque in a row, and gives the next x and v."""

    def __init__(self, setup: Setup, stepping: Stepping) -> None:
        plant, arm = dynamics_of(setup), description_of(setup.arm)
        spec = _spec(setup, plant, stepping.step)
        spec.option.integrator = getattr(mujoco.mjtIntegrator, _INTEGRATORS[stepping.integrator])
        self._model = model = spec.compile()
        self._data = mujoco.MjData(model)
        names = [*setup.arm.joint_names, *_motors(plant)]
        self._own = np.array([model.joint(name).dofadr[0] for name in names])
        self._driven = self._own[-plant.size :]
        self._spread, self._offset = np.zeros((model.nv, len(names))), np.zeros(model.nv)
        self._spread[self._own, np.arange(len(names))] = 1
        for joint in arm.joints.values():
            tie, dof = arm.leader(joint), model.joint(joint.name).dofadr[0]
            self._spread[dof, names.index(tie.joint)], self._offset[dof] = tie.ratio, tie.offset
        self._levels, self._viscous = np.zeros((2, model.nv)), np.zeros(model.nv)
        if isinstance(plant, FlexibleDynamics):
            self._levels[:, self._own] = plant.levels
            self._viscous[self._driven] = setup.plant.friction_scale * setup.arm.damping
        else:
            dofs = [model.joint(name).dofadr[0] for name in arm.joints]
            self._levels[:, dofs] = setup.plant.friction_scale * np.transpose(
                [j.friction for j in arm.joints.values()]
            )
            self._viscous[dofs] = [
                setup.plant.friction_scale * j.damping for j in arm.joints.values()
            ]
            model.dof_armature[self._own] += plant.arm.armature - setup.arm.armature
        model.dof_damping, model.dof_frictionloss = (
            self._viscous,
            self._levels.mean(axis=0) * plant.sticks,
        )
        mujoco.mj_setConst(model, self._data)
        self._is_smooth = not plant.sticks and self._levels.any()
        self._as_damping = stepping.integrator == "implicit"
        # Friction that differs by direction is its mean, and a steady push.
        self._push = plant.sticks * (self._levels[1] - self._levels[0]) / 2

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with _LOCK:
            before = mujoco.get_mjcb_passive()
            if self._is_smooth and not self._as_damping:
                mujoco.set_mjcb_passive(self._add_friction)
            try:
                yield
            finally:
                mujoco.set_mjcb_passive(before)

    def __call__(self, row: Array) -> Array:
        model, data, n = self._model, self._data, len(self._own)
        if not (abs(row) < 1e8).all():  # MuJoCo would reset itself, and hide the divergence.
            return np.full(2 * n, np.nan)
        data.qpos, data.qvel = self._spread @ row[:n] + self._offset, self._spread @ row[n : 2 * n]
        data.qfrc_applied = self._push
        data.qfrc_applied[self._driven] += row[2 * n :]
        if self._is_smooth and self._as_damping:
            v = np.where(abs(data.qvel) < 1e-9, 1e-9, data.qvel)
            model.dof_damping = self._viscous + self._coulomb(v) / v
        mujoco.mj_step(model, data)
        return np.concatenate([data.qpos[self._own], data.qvel[self._own]])

    def _coulomb(self, v: Array) -> Array:
        return np.where(v < 0, self._levels[1], self._levels[0]) * np.tanh(v / _SMOOTHING)

    def _add_friction(self, model: Any, data: Any) -> None:
        if data is self._data:
            data.qfrc_passive -= self._coulomb(data.qvel)


def _motors(plant: Dynamics) -> list[str]:
    return [f"{name} (motor)" for name in plant.arm.joint_names] * isinstance(
        plant, FlexibleDynamics
    )


def _spec(setup: Setup, plant: Dynamics, step: float) -> Any:
    arm, scale = description_of(setup.arm), setup.plant.mass_scale
    links = [
        replace(
            link,
            inertia=link.inertia
            and Inertia(scale * link.inertia.mass, link.inertia.com, scale * link.inertia.tensor),
            gravity_compensation=link.gravity_compensation / scale,
        )
        for link in arm.links
    ]
    links += [
        Link(f"(payload {i})", frame, Place(), inertia=inertia)
        for i, (frame, inertia) in enumerate(carried_moments(plant.arm))
    ]
    root = MjcfOutput(
        replace(arm, links=tuple(links), poses={}), Path("arm.xml"), "MJCF", drawn=False
    ).root()
    spec = mujoco.MjSpec.from_string(xml_bytes(root).decode())
    off = mujoco.mjtDisableBit
    spec.option.disableflags |= sum(
        map(int, (off.mjDSBL_CONTACT, off.mjDSBL_LIMIT, off.mjDSBL_ACTUATION, off.mjDSBL_AUTORESET))
    )
    spec.option.timestep, spec.option.noslip_iterations = step, 20 * plant.sticks
    for equality in spec.equalities:  # As stiff as the step allows.
        equality.solref, equality.solimp = [2 * step, 1], [0.9999, 0.9999, 0.001, 0.5, 2]
    for joint in spec.joints:
        joint.armature *= not isinstance(plant, FlexibleDynamics)
    if isinstance(plant, FlexibleDynamics):
        for j, (name, motor) in enumerate(zip(setup.arm.joint_names, _motors(plant), strict=True)):
            rotor = spec.worldbody.add_body(
                mass=1.0, inertia=[plant.rotors[j]] * 3, ipos=[0, 0, 0], explicitinertial=True
            )
            rotor.add_joint(name=motor)
            shaft = spec.add_tendon(
                stiffness=plant.spring[j], damping=plant.damper[j], springlength=[0, 0]
            )
            shaft.wrap_joint(motor, 1)
            shaft.wrap_joint(name, -1)
    return spec
