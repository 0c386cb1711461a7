"""MJCF, read from the model that MuJoCo's own compiler makes of it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from armwright.description import transforms
from armwright.description.mjcf_compiling import compile_mjcf
from armwright.description.mjcf_couplings import couplings, followers
from armwright.description.model import Coupling, Description, Inertia, Joint, Link
from armwright.description.shapes import Mesh, Shape
from armwright.parsing import Element, Place

_JOINT_TYPES = ("free", "ball", "prismatic", "revolute")  # In the order of mjtJoint.
_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "mesh": 0}
_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def read_mjcf(path: Path, root: Element) -> Description:
    return _Reader(path, root).description()


class _Reader:
    def __init__(self, path: Path, root: Element) -> None:
        model, self.absent = compile_mjcf(path, root)
        self.m, self.root = model, root
        self.left_out: Counter[str] = Counter()
        self.couplings: list[Coupling] = []
        self.warnings: list[str] = []
        self.places = {(e.tag, e.attributes.get("name")): e.place for e in root.descendants()}
        self.bodies = [model.body(i).name for i in range(model.nbody)]
        self.joints = [model.joint(i).name or f"(joint {i})" for i in range(model.njnt)]
        model.eq_active0 &= not self.disabled("EQUALITY")
        self.ties = followers(model, self.joints)

    def place(self, tag: str, name: str) -> Place:
        return self.places.get((tag, name), Place(self.root.place.file, None, f"{tag} '{name}'"))

    def description(self) -> Description:
        m = self.m
        for tag, what, joints in couplings(m, {equality for equality, _ in self.ties.values()}):
            names = tuple(self.joints[j] for j in joints)
            self.couplings.append(
                Coupling(what, names, self.places.get((tag, None), self.root.place))
            )
            self.left_out[what] += 1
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
            ignore_collisions=tuple(
                (self.bodies[pair >> 16], self.bodies[pair & 0xFFFF])
                for pair in m.exclude_signature
            ),
            couplings=tuple(self.couplings),
            warnings=tuple(self.warnings),
            left_out=self.unread(),
        )

    def disabled(self, flag: str) -> bool:
        return bool(self.m.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}")))

    def unread(self) -> tuple[str, ...]:
        m = self.m
        counts = {
            "sensors": m.nsensor,
            "cameras": m.ncam,
            "lights": m.nlight,
            "contact pairs": m.npair,
            "servo gains of actuators": np.count_nonzero(m.actuator_biastype),
            "dynamics of actuators": np.count_nonzero(m.actuator_dyntype),
            "actuators that are not on a joint": np.count_nonzero(
                ~np.isin(m.actuator_trntype, _ON_A_JOINT)
            ),
            "sticking of friction loss, which becomes smooth Coulomb friction": np.count_nonzero(
                m.dof_frictionloss
            ),
            "drag of the surrounding fluid": int(bool(m.opt.density or m.opt.viscosity)),
            "solver and contact settings": len(self.root.all("option")),
            "textures": sum(element.tag == "texture" for element in self.root.descendants()),
        }
        return tuple(f"{what} ({n})" for what, n in (counts | self.left_out).items() if n)

    def shapes(self, body: int) -> Iterator[tuple[bool, Shape]]:
        """Each geom of a body, with whether it collides."""
        m = self.m
        for g in np.flatnonzero(m.geom_bodyid == body):
            kind, mesh = mujoco.mjtGeom(m.geom_type[g]).name.removeprefix("mjGEOM_").lower(), None
            if kind not in _SIZES:
                self.left_out[f"geoms of type {kind}"] += 1
                continue
            if kind == "mesh":
                i = m.geom_dataid[g]
                vertices = m.mesh_vert[m.mesh_vertadr[i] :][: m.mesh_vertnum[i]].astype(float)
                faces = m.mesh_face[m.mesh_faceadr[i] :][: m.mesh_facenum[i]].copy()
                mesh = Mesh(m.mesh(i).name, given=(vertices, faces))
            X_LS = transforms.from_xyz_wxyz(m.geom_pos[g], m.geom_quat[g])
            rgba = m.geom_rgba[g] if m.geom_matid[g] < 0 else m.mat_rgba[m.geom_matid[g]]
            size = tuple(m.geom_size[g, : _SIZES[kind]].tolist())
            shape = Shape(kind, size, X_LS, mesh, tuple(rgba.astype(float).round(4).tolist()))
            yield bool(m.geom_contype[g] or m.geom_conaffinity[g]), shape

    def links(self, body: int) -> Iterator[Link]:
        """The body's link, after a massless one for each of its joints but the last."""
        m, name = self.m, self.bodies[body]
        R = transforms.from_xyz_wxyz(np.zeros(3), m.body_iquat[body])[:3, :3]
        tensor = R @ np.diag(m.body_inertia[body]) @ R.T
        shapes = [*self.shapes(body), *self.absent.get(name, ())]
        link = Link(
            name,
            self.bodies[m.body_parentid[body]] if body else None,
            self.place("body", name),
            transforms.from_xyz_wxyz(m.body_pos[body], m.body_quat[body]),
            inertia=Inertia(float(m.body_mass[body]), m.body_ipos[body].copy(), tensor),
            gravity_compensation=float(m.body_gravcomp[body]),
            collision=tuple(shape for collides, shape in shapes if collides) or None,
            visual=tuple(shape for collides, shape in shapes if not collides),
        )
        for j in np.flatnonzero(m.jnt_bodyid == body).tolist():
            if link.joint:
                between = f"{name}/{link.joint.name}"
                yield replace(link, name=between, inertia=Inertia(), collision=(), visual=())
                link = replace(link, parent=between, before=transforms.identity())
            joint = self.joint(j)
            at_zero = joint.motion(-joint.drawn_at)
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
        if (kind := _JOINT_TYPES[m.jnt_type[j]]) in ("free", "ball"):
            return Joint(name, kind, transforms.Z, place)
        drives = np.flatnonzero(
            np.isin(m.actuator_trntype, _ON_A_JOINT) & (m.actuator_trnid[:, 0] == j)
        )
        gears = m.actuator_gear[m.actuator_outadr[drives], 0]
        curved = (m.jnt_stiffnesspoly[j], m.dof_dampingpoly[dof], m.actuator_dampingpoly[drives])
        if any(terms.any() for terms in curved) or m.jnt_plasticadr[j] >= 0:
            what = f"a nonlinear spring or damper on '{name}'"
            self.couplings.append(Coupling(what, (name,), place))
        damping = m.dof_damping[dof] + m.actuator_damping[drives] @ gears**2
        friction = 0.0 if self.disabled("FRICTIONLOSS") else float(m.dof_frictionloss[dof])
        lower, upper = m.jnt_range[j].tolist() if m.jnt_limited[j] else (-math.inf, math.inf)
        return Joint(
            name,
            kind,
            tuple(m.jnt_axis[j].tolist()),
            place,
            (lower, upper),
            max_torque=self.max_torque(j, drives, gears, place),
            armature=float(m.dof_armature[dof] + m.actuator_armature[drives] @ gears**2),
            damping=0.0 if self.disabled("DAMPER") else float(damping),
            friction=(friction, friction),
            stiffness=0.0 if self.disabled("SPRING") else float(m.jnt_stiffness[j]),
            spring_rest=float(m.qpos_spring[m.jnt_qposadr[j]]),
            follows=self.ties[j][1] if j in self.ties else None,
            drawn_at=float(m.qpos0[m.jnt_qposadr[j]]),
            expected=("max_torque",),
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
        if limit <= 0:
            self.warnings.append(f"{place}: its drive pushes one way only, which is not modelled")
        if not 0 < limit < math.inf:
            return math.inf
        if not math.isclose(-total[0], total[1]):
            self.warnings.append(
                f"{place}: torque runs from {total[0]:g} to {total[1]:g}; "
                f"{limit:g} is used both ways"
            )
        return limit
