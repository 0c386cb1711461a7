"""What an MJCF model holds, besides its actuators, that the arm's model does not."""

from __future__ import annotations

from collections.abc import Iterator

import mujoco
import numpy as np

from armwright.description.caveats import Omission, OtherLimit
from armwright.description.mjcf_couplings import Tie, active_equalities
from armwright.description.mjcf_model import MjcfModel
from armwright.type_aliases import Array

_UNREAD_SHAPES = {
    "plane": mujoco.mjtGeom.mjGEOM_PLANE,
    "hfield": mujoco.mjtGeom.mjGEOM_HFIELD,
    "sdf": mujoco.mjtGeom.mjGEOM_SDF,
}
_DEFAULT_TIME_CONSTANT = 0.02
_DEFAULT_IMPEDANCE = 0.9
_SOLVER_SETTINGS = ("timestep", "integrator", "solver", "cone", "impratio", "enableflags")
_CONTACT_PARAMETERS = frozenset(
    ("friction", "condim", "solref", "solimp", "solreflimit", "solimplimit", "surfacevel")
)


def omissions(model: MjcfModel, ties: dict[int, Tie]) -> Iterator[Omission]:
    """Yield all that changes the physics or the limits. Each becomes a warning."""
    yield from _options(model)
    yield from _bodies(model)
    yield from _gravity_through_actuators(model)
    yield from _soft_constraints(model, ties)
    if not model.is_disabled("contact"):
        yield from _contacts(model)


def margin_limits(model: MjcfModel) -> Iterator[OtherLimit]:
    """Yield the ranges that margins narrow. MuJoCo's stop pushes from `margin` before the end."""
    m = model.compiled
    if model.is_disabled("limit"):
        return
    for joint in np.flatnonzero(m.jnt_limited & (m.jnt_margin > 0)).tolist():
        lower, upper = m.jnt_range[joint].tolist()
        margin = float(m.jnt_margin[joint])
        yield OtherLimit(
            source="a joint's margin",
            joint=model.joints[joint],
            key="range",
            lower=lower + margin,
            upper=upper - margin,
            place=model.joint_place(joint),
        )


def unread_counts(model: MjcfModel) -> dict[str, int]:
    """Count each kind of thing that is only listed as left out, with no warning."""
    m = model.compiled
    defaults = mujoco.MjOption()
    is_tuned = any(getattr(m.opt, key) != getattr(defaults, key) for key in _SOLVER_SETTINGS)
    elements = list(model.root.descendants())
    moving_keys = m.key_qvel.any(axis=1) | m.key_ctrl.any(axis=1) | m.key_act.any(axis=1)
    return {
        "sensors": m.nsensor,
        "cameras": m.ncam,
        "lights": m.nlight,
        "sticking of friction loss, which becomes smooth Coulomb friction": np.count_nonzero(
            m.dof_frictionloss
        ),
        "solver and contact settings": len(model.root.all("option")) or int(is_tuned),
        "parameters of contacts and stops": sum(
            not _CONTACT_PARAMETERS.isdisjoint(element.attributes) for element in elements
        ),
        "textures": sum(element.tag == "texture" for element in elements),
        "skins": sum(element.tag == "skin" for element in elements),
        "equalities that are not active": m.neq - len(active_equalities(model)),
        "velocities and controls of keyframes": np.count_nonzero(moving_keys),
        "motion of mocap bodies": m.nmocap,
        "custom data": m.nnumeric + m.ntext + m.ntuple,
    }


def _options(model: MjcfModel) -> Iterator[Omission]:
    m = model.compiled
    place = model.section("option")
    if model.has_passive_forces and (m.opt.density or m.opt.viscosity):
        given = [key for key in ("density", "viscosity", "wind") if np.any(getattr(m.opt, key))]
        what = f"the forces of the surrounding fluid ({', '.join(given)})"
        yield Omission(what, "the arm moves as in a vacuum", place)
    if model.is_disabled("limit"):
        yield Omission(
            "the flag that disables limit or constraint",
            "here a joint's range still holds",
            place,
            model.joint_names(np.flatnonzero(m.jnt_limited)),
        )
    if model.is_enabled("sleep"):
        yield Omission("the flag that enables sleep", "here a slow arm is never frozen", place)


def _bodies(model: MjcfModel) -> Iterator[Omission]:
    m = model.compiled
    for joint, body in enumerate(m.jnt_bodyid):
        root = m.body_rootid[body]
        if m.body_mocapid[root] >= 0:
            name = model.bodies[root]
            yield Omission(
                f"the effect of moving the mocap body '{name}'",
                "it stays where the file draws it",
                model.place("body", name),
                model.joint_names([joint]),
            )
    if m.nflex:
        yield Omission("the flex", "its elastic forces are absent", model.root.place)
    accounted_for = {*m.sensor_plugin, *m.geom_plugin, *m.actuator_plugin}
    if set(range(m.nplugin)) - accounted_for:
        yield Omission("the engine plugin", "its forces are absent", model.section("extension"))


def _gravity_through_actuators(model: MjcfModel) -> Iterator[Omission]:
    """Yield each joint whose drive supplies `gravcomp`.

    MuJoCo adds this torque to the control's. The torque thus comes from the drive, and not from a
    counterweight.
    """
    m = model.compiled
    if not model.has_gravity_compensation or model.is_disabled("gravity"):
        return
    carrying = model.joints_between([0, *np.flatnonzero(m.body_gravcomp)])
    for joint in carrying:
        if m.jnt_actgravcomp[joint]:
            yield Omission(
                "the gravcomp torque that actuatorgravcomp adds to the drive",
                "here the control law must hold the weight, within the torque limit",
                model.joint_place(joint),
                model.joint_names([joint]),
            )


def _soft_constraints(model: MjcfModel, ties: dict[int, Tie]) -> Iterator[Omission]:
    """Yield the ties and the friction losses that are softer than the model's do."""
    m = model.compiled
    for joint, tie in ties.items():
        if _is_soft(m.eq_solref[tie.equality], m.eq_solimp[tie.equality]):
            yield Omission(
                "the softness of the equality (solref, solimp)",
                "here the joint follows its leader rigidly",
                model.section("equality"),
                model.joint_names([joint]),
            )
    if model.is_disabled("frictionloss"):
        return
    for dof in np.flatnonzero(m.dof_frictionloss):
        if _is_soft(m.dof_solref[dof], m.dof_solimp[dof]):
            joint = m.dof_jntid[dof]
            yield Omission(
                "the softness of friction loss (solreffriction, solimpfriction)",
                "here the friction has its full size at all but the lowest speeds",
                model.joint_place(joint),
                model.joint_names([joint]),
            )


def _is_soft(solref: Array, solimp: Array) -> bool:
    """Return whether a constraint is softer than MuJoCo's default, which stands for rigid."""
    if solref[0] > 0:
        time_constant, damping_ratio = solref
        is_slow = time_constant * max(damping_ratio, 1) > _DEFAULT_TIME_CONSTANT
    else:  # Negative numbers are a stiffness and a damping.
        stiffness, _ = -solref
        is_slow = stiffness < _DEFAULT_TIME_CONSTANT**-2
    return bool(is_slow or min(solimp[:2]) < _DEFAULT_IMPEDANCE)


def _contacts(model: MjcfModel) -> Iterator[Omission]:
    """Yield the contact that collision checks would miss.

    Contact between shapes that the model has is not listed, since an overlap is a fault.
    """
    m = model.compiled
    place = model.section("worldbody")
    collides = (m.geom_contype != 0) | (m.geom_conaffinity != 0)
    for name, kind in _UNREAD_SHAPES.items():
        if (collides & (m.geom_type == int(kind))).any():
            what = f"contact with geoms of type {name}"
            yield Omission(what, "the arm can pass through them unnoticed", place)
    if m.npair:
        yield Omission(
            "the contact pairs",
            "collision checks cover only geoms that have a contype or a conaffinity",
            model.section("contact"),
        )
    has_margin = (m.geom_margin[collides] > 0).any() or m.geom_adhesion[collides].any()
    if has_margin or (model.is_enabled("override") and m.opt.o_margin > 0):
        yield Omission(
            "contact forces at a distance (a geom's margin or adhesion)",
            "require a `clearance` to keep the shapes that far apart",
            place,
        )
