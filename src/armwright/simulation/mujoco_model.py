"""The MuJoCo model of an arm's `Dynamics`."""

from __future__ import annotations

import itertools
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from armwright.description.mjcf_writer import MjcfOutput
from armwright.description.model import Description, Inertia, Link
from armwright.errors import Place
from armwright.files.encoders import xml_bytes
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.mechanics.collision_scene import hull_corners
from armwright.mechanics.overlaps import checked_links
from armwright.mechanics.payloads import payload_inertias
from armwright.mechanics.variants import link_mass_scale
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.simulation.forces.gear_with_backlash import GearWithBacklash

_INTEGRATORS = {
    "rk4": mujoco.mjtIntegrator.mjINT_RK4,
    "semi-implicit": mujoco.mjtIntegrator.mjINT_EULER,
    "implicit": mujoco.mjtIntegrator.mjINT_IMPLICIT,
    "implicit-fast": mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
}
_POINT_INERTIA = 1e-9  # In kg m^2. A point payload has this much in the simulated driver's model.

STICKING_PASSES = 20
"""Those of MuJoCo's solver, so that a joint which friction holds does not creep."""


def motor_joint(name: str) -> str:
    """Return the name in the model of the motor that drives a joint through a flexible gear."""
    return f"{name} (motor)"


def body_name(link: str) -> str:
    """Return the name in the model of a link's body. MuJoCo keeps "world" for itself."""
    return "world_link" if link == "world" else link


def build_model(
    dynamics: Dynamics, integrator: str, step: float, *, contacts: bool
) -> mujoco.MjModel:
    """Return the links, the payloads and any flexible gears. The caller sets their friction.

    The joints have no stops at the ends of their ranges, which would hide an overrun.
    """
    if contacts:
        description = _with_true_masses(dynamics.arm, extra_inertia=_POINT_INERTIA)
        spec = _spec_with_contacts(description, dynamics.arm)
    else:
        spec = _spec(_with_true_masses(dynamics.arm, extra_inertia=0.0), drawn=False)
        spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    off = mujoco.mjtDisableBit
    for feature in (off.mjDSBL_LIMIT, off.mjDSBL_ACTUATION, off.mjDSBL_AUTORESET):
        spec.option.disableflags |= int(feature)
    spec.option.integrator = _INTEGRATORS[integrator]
    spec.option.timestep = step
    spec.option.noslip_iterations = STICKING_PASSES if dynamics.sticks else 0
    for equality in spec.equalities:  # A mimic joint is tied as stiffly as the step allows.
        equality.solref = [2 * step, 1]
        equality.solimp = [0.9999, 0.9999, 0.001, 0.5, 2]
    if dynamics.has_flexible_gears:
        _add_motors(spec, dynamics)
    described = description_of(dynamics.arm).joints.values()
    if any(joint.drive or joint.gear or joint.stribeck for joint in described):
        for joint in spec.joints:  # By default, friction takes 10 ms to bring a joint to rest.
            joint.solref_friction = [2 * step, 1]
    return spec.compile()


def _with_true_masses(arm: Arm, extra_inertia: float) -> Description:
    """Return the links as heavy as they are, with a link for each payload.

    Each payload gets `extra_inertia` more inertia about every axis, in kg m^2.
    """
    description = description_of(arm)
    mass_scale = link_mass_scale(arm)
    links = []
    for link in description.links:
        inertia = link.inertia
        if inertia is not None:
            inertia = Inertia(mass_scale * inertia.mass, inertia.com, mass_scale * inertia.tensor)
        # A counterbalance is sized for the described mass, however heavy the link really is.
        compensation = link.gravity_compensation / mass_scale
        links.append(replace(link, inertia=inertia, gravity_compensation=compensation))
    for number, (frame, inertia) in enumerate(payload_inertias(arm)):
        payload = Inertia(inertia.mass, inertia.com, inertia.tensor + extra_inertia * np.eye(3))
        links.append(Link(f"(payload {number})", frame, Place(), inertia=payload))
    return replace(description, links=tuple(links), poses={})


def _spec(description: Description, *, drawn: bool) -> mujoco.MjSpec:
    root = MjcfOutput(description, Path("arm.xml"), "MJCF", drawn=drawn).root()
    return mujoco.MjSpec.from_string(xml_bytes(root).decode())


def _spec_with_contacts(description: Description, arm: Arm) -> mujoco.MjSpec:
    """Return a model in which the links that `clearance` covers can touch. Meshes are hulls."""
    checked = set(map(frozenset, checked_links(arm)))
    solid = [link.name for link in description.links if link.collision]
    ignored = [pair for pair in itertools.combinations(solid, 2) if frozenset(pair) not in checked]
    without_meshes = []
    for link in description.links:
        primitives = tuple(shape for shape in link.collision or () if not shape.mesh)
        without_meshes.append(replace(link, visual=(), collision=primitives))
    plain = replace(description, links=tuple(without_meshes), ignore_collisions=tuple(ignored))
    spec = _spec(plain, drawn=True)

    for link in description.links:
        for shape in link.collision or ():
            if shape.mesh and not shape.is_missing:
                vertices = hull_corners(shape) @ shape.X_LS[:3, :3].T + shape.X_LS[:3, 3]
                mesh = spec.add_mesh(name=str(len(spec.meshes)), uservert=vertices.ravel())
                body = spec.body(body_name(link.name))
                body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    return spec


def _add_motors(spec: mujoco.MjSpec, dynamics: Dynamics) -> None:
    """Give each flexible joint a rotor, and tie the two with a tendon for each gear's spring.

    A tendon is slack within the backlash. Its damper would not be, so the caller adds that one.
    """
    description = description_of(dynamics.arm)
    names = dynamics.arm.joint_names
    for joint in spec.joints:
        leader = description.leader(description.joints[joint.name])
        if names.index(leader.joint) in dynamics.flexible_joints:
            joint.armature = 0.0
    gears = [force for force in dynamics.forces if isinstance(force, FlexibleGear)]
    for j in dynamics.flexible_joints:
        inertia = [dynamics.motor_inertia[j]] * 3
        rotor = spec.worldbody.add_body(
            mass=1.0, inertia=inertia, ipos=[0, 0, 0], explicitinertial=True
        )
        rotor.add_joint(name=motor_joint(names[j]))
        for gear in gears:
            half_play = gear.half_play[j] if isinstance(gear, GearWithBacklash) else 0.0
            tendon = spec.add_tendon(
                stiffness=gear.spring[j],
                damping=0.0 if half_play else gear.damper[j],
                springlength=[-half_play, half_play],
            )
            tendon.wrap_joint(motor_joint(names[j]), 1)
            tendon.wrap_joint(names[j], -1)
