"""MJCF, read from the model that MuJoCo's own compiler makes of it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from armwright.description import transforms
from armwright.description.assembly import refuse_too_many
from armwright.description.model import Description, Follows, Inertia, Joint, Link
from armwright.parsing import Element, InputError, Place

_TYPES = {
    int(mujoco.mjtJoint.mjJNT_HINGE): "revolute",
    int(mujoco.mjtJoint.mjJNT_SLIDE): "prismatic",
}
_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def read_mjcf(path: Path, root: Element) -> Description:
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        refuse_too_many(len(spec.joints), root.place)
        model = spec.compile()
    except InputError:
        raise
    except ValueError as error:
        line = re.search(r"[Ll]ine[ :=]+(\d+)", str(error))
        problem = " ".join(str(error).split()).removeprefix("Error: ").rstrip(".")
        raise Place(str(path), int(line[1]) if line else None).error(
            f"MuJoCo can't read it: {problem}", "Mend the file so that MuJoCo loads it."
        ) from None
    return _Reader(model, root).description()


class _Reader:
    def __init__(self, model: Any, root: Element) -> None:
        self.m, self.root = model, root
        self.warnings: list[str] = []
        self.places = {(e.tag, e.attributes.get("name")): e.place for e in root.descendants()}
        self.bodies = [model.body(i).name or f"body{i}" for i in range(model.nbody)]
        self.joints = [model.joint(i).name or f"joint{i}" for i in range(model.njnt)]

    def place(self, tag: str, name: str) -> Place:
        return self.places.get((tag, name), Place(self.root.place.file, None, f"{tag} '{name}'"))

    def description(self) -> Description:
        m = self.m
        self.refuse_what_is_no_arm()
        links = [link for body in range(m.nbody) for link in self.links(body)]
        for site in range(m.nsite):
            if name := m.site(site).name:
                X_BS = transforms.from_xyz_wxyz(m.site_pos[site], m.site_quat[site])
                frame = f"{name}_site" if name in self.bodies else name
                links.append(
                    Link(frame, self.bodies[m.site_bodyid[site]], self.place("site", name), X_BS)
                )
        poses = {
            m.key(k).name or f"key{k}": dict(
                zip(self.joints, m.key_qpos[k, m.jnt_qposadr].tolist(), strict=True)
            )
            for k in range(m.nkey)
        }
        return Description(
            self.root.attributes.get("model", "arm"),
            str(self.root.place.file),
            tuple(links),
            gravity=(0.0,) * 3 if self.disabled("GRAVITY") else tuple(m.opt.gravity.tolist()),
            poses=poses,
            warnings=tuple(self.warnings),
        )

    def disabled(self, flag: str) -> bool:
        return bool(self.m.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}")))

    def refuse_what_is_no_arm(self) -> None:
        m = self.m
        for j, name in enumerate(self.joints):
            if m.jnt_type[j] not in _TYPES:
                raise self.place("joint", name).error(
                    f"joint '{name}' is a ball or free joint",
                    "Remove it, or use hinges and slides.",
                )
        if m.ntendon:
            raise self.root.error("has a tendon", "Remove it.")
        if any(m.eq_active0 & (m.eq_type != int(mujoco.mjtEq.mjEQ_JOINT))):
            raise self.root.error("has a closed loop", "Remove it.")

    def links(self, body: int) -> Iterator[Link]:
        """The body's link, after a massless one for each of its joints but the last."""
        m, name = self.m, self.bodies[body]
        R = transforms.from_xyz_wxyz(np.zeros(3), m.body_iquat[body])[:3, :3]
        tensor = R @ np.diag(m.body_inertia[body]) @ R.T
        link = Link(
            name,
            self.bodies[m.body_parentid[body]] if body else None,
            self.place("body", name),
            transforms.from_xyz_wxyz(m.body_pos[body], m.body_quat[body]),
            inertia=Inertia(float(m.body_mass[body]), m.body_ipos[body].copy(), tensor),
            gravity_compensation=float(m.body_gravcomp[body]),
        )
        for j in np.flatnonzero(m.jnt_bodyid == body).tolist():
            if link.joint:
                between = f"{name}/{link.joint.name}"
                yield replace(link, name=between, inertia=Inertia())
                link = replace(link, parent=between, before=transforms.identity())
            joint = self.joint(j)
            at_zero = joint.motion(-m.qpos0[m.jnt_qposadr[j]])
            link = replace(
                link,
                before=link.before @ transforms.translation(m.jnt_pos[j]) @ at_zero,
                joint=joint,
                after=transforms.translation(-m.jnt_pos[j]),
            )
        yield link

    def joint(self, j: int) -> Joint:
        m, name = self.m, self.joints[j]
        dof, place = m.jnt_dofadr[j], self.place("joint", name)
        drives = np.flatnonzero(
            np.isin(m.actuator_trntype, _ON_A_JOINT) & (m.actuator_trnid[:, 0] == j)
        )
        gears = m.actuator_gear[m.actuator_outadr[drives], 0]
        curved = (m.jnt_stiffnesspoly[j], m.dof_dampingpoly[dof], m.actuator_dampingpoly[drives])
        if any(terms.any() for terms in curved) or m.jnt_plasticadr[j] >= 0:
            raise place.error(
                f"joint '{name}' has a nonlinear spring or damper",
                "Give it one stiffness and one damping.",
            )
        damping = m.dof_damping[dof] + m.actuator_damping[drives] @ gears**2
        friction = 0.0 if self.disabled("FRICTIONLOSS") else float(m.dof_frictionloss[dof])
        lower, upper = m.jnt_range[j].tolist() if m.jnt_limited[j] else (-math.inf, math.inf)
        return Joint(
            name,
            _TYPES[m.jnt_type[j]],
            tuple(m.jnt_axis[j].tolist()),
            place,
            (lower, upper),
            max_torque=self.max_torque(j, drives, gears, place),
            armature=float(m.dof_armature[dof] + m.actuator_armature[drives] @ gears**2),
            damping=0.0 if self.disabled("DAMPER") else float(damping),
            friction=(friction, friction),
            stiffness=0.0 if self.disabled("SPRING") else float(m.jnt_stiffness[j]),
            spring_rest=float(m.qpos_spring[m.jnt_qposadr[j]]),
            follows=self.follows(j),
        )

    def max_torque(self, j: int, drives: Any, gears: Any, place: Place) -> float:
        m, unbounded = self.m, np.array([-math.inf, math.inf])
        total = np.zeros(2) if gears.any() else unbounded
        for a, gear in zip(drives[gears != 0], gears[gears != 0], strict=True):
            force, control, gain = unbounded, m.actuator_ctrladr[a], m.actuator_gainprm[a, 0]
            # Only a motor's control is a force. A servo's is a position or a velocity.
            is_motor = not (
                m.actuator_gaintype[a] or m.actuator_biastype[a] or m.actuator_dyntype[a] == 1
            )
            if is_motor and m.actuator_ctrllimited[control]:
                force = np.sort(gain * m.actuator_ctrlrange[control])
            if m.actuator_forcelimited[a]:
                force = np.clip(force, *m.actuator_forcerange[a])
            total = total + np.sort(gear * force)
        if m.jnt_actfrclimited[j]:
            total = np.clip(total, *m.jnt_actfrcrange[j])
        limit = float(min(-total[0], total[1]))
        if not 0 < limit < math.inf:
            if self.follows(j) is None:
                self.warnings.append(f"{place}: no torque limit is given")
            return math.inf
        if not math.isclose(-total[0], total[1]):
            self.warnings.append(
                f"{place}: torque runs from {total[0]:g} to {total[1]:g}; "
                f"{limit:g} is used both ways"
            )
        return limit

    def follows(self, j: int) -> Follows | None:
        m = self.m
        ties = m.eq_active0 & (m.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (m.eq_obj1id == j)
        if not ties.any():
            return None
        leader, (offset, ratio, *higher) = m.eq_obj2id[ties][0], m.eq_data[ties][0, :5].tolist()
        if leader < 0 or any(higher) or ties.sum() > 1:
            raise self.place("joint", self.joints[j]).error(
                f"the equality on joint '{self.joints[j]}' is not one straight-line tie to another",
                "Give it one joint2, and a polycoef that ends in three zeros.",
            )
        own_rest, leader_rest = m.qpos0[m.jnt_qposadr[[j, leader]]].tolist()
        return Follows(self.joints[leader], ratio, own_rest + offset - ratio * leader_rest)
