"""MJCF, read from the model that MuJoCo's own compiler makes of it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from armwright.description import transforms
from armwright.description.caveats import Omission
from armwright.description.mjcf_actuators import Actuators
from armwright.description.mjcf_compiler import compile_mjcf
from armwright.description.mjcf_couplings import couplings, followers
from armwright.description.mjcf_model import MjcfModel
from armwright.description.mjcf_omissions import margin_limits, omissions, unread_counts
from armwright.description.model import Coupling, Description, Inertia, Joint, Link
from armwright.description.shapes import Mesh, Shape
from armwright.parsing.xml_file import Element

_JOINT_TYPES = ("free", "ball", "prismatic", "revolute")  # In the order of mjtJoint.
_SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "mesh": 0}


def read_mjcf(path: Path, root: Element) -> Description:
    return _Reader(path, root).description()


class _Reader:
    def __init__(self, path: Path, root: Element) -> None:
        self.m, self.absent = compile_mjcf(path, root)
        self.model = MjcfModel(self.m, root)
        self.ties = followers(self.model)
        self.actuators = Actuators(self.model, self.ties)
        self.couplings = list(couplings(self.model, self.ties))
        self.left_out = Counter(coupling.what for coupling in self.couplings)

    def description(self) -> Description:
        m = self.m
        model = self.model
        links = [link for body in range(m.nbody) for link in self.links(body)]
        for site in range(m.nsite):
            if name := m.site(site).name:
                X_BS = transforms.from_xyz_wxyz(m.site_pos[site], m.site_quat[site])
                frame = f"{name}_site" if name in model.bodies else name
                body = model.bodies[m.site_bodyid[site]]
                links.append(Link(frame, body, model.place("site", name), X_BS))
        poses = {
            m.key(k).name or f"key{k}": dict(
                zip(model.joints, m.key_qpos[k, m.jnt_qposadr].tolist(), strict=True)
            )
            for k in range(m.nkey)
        }
        omitted = (*omissions(model, self.ties), *self.actuators.omissions())
        return Description(
            model.root.attributes.get("model", "arm"),
            str(model.root.place.file),
            tuple(links),
            gravity=(0.0,) * 3 if model.is_disabled("gravity") else tuple(m.opt.gravity.tolist()),
            poses=poses,
            ignore_collisions=tuple(
                (model.bodies[pair >> 16], model.bodies[pair & 0xFFFF])
                for pair in m.exclude_signature
            ),
            couplings=tuple(self.couplings),
            left_out=self.unread(omitted),
            omissions=omitted,
            other_limits=tuple(margin_limits(model)),
        )

    def unread(self, omitted: tuple[Omission, ...]) -> tuple[str, ...]:
        counts = Counter(unread_counts(self.model)) + self.left_out
        counts.update(omission.what for omission in omitted if omission.joints != ())
        counts.update(limit.source for limit in margin_limits(self.model))
        return tuple(f"{what} ({count})" for what, count in counts.items())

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
        m = self.m
        name = self.model.bodies[body]
        R = transforms.from_xyz_wxyz(np.zeros(3), m.body_iquat[body])[:3, :3]
        tensor = R @ np.diag(m.body_inertia[body]) @ R.T
        shapes = [*self.shapes(body), *self.absent.get(name, ())]
        compensation = float(m.body_gravcomp[body]) if self.model.has_gravity_compensation else 0.0
        link = Link(
            name,
            self.model.bodies[m.body_parentid[body]] if body else None,
            self.model.place("body", name),
            transforms.from_xyz_wxyz(m.body_pos[body], m.body_quat[body]),
            inertia=Inertia(float(m.body_mass[body]), m.body_ipos[body].copy(), tensor),
            gravity_compensation=compensation,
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
        m = self.m
        model = self.model
        name = model.joints[j]
        place = model.joint_place(j)
        dof = m.jnt_dofadr[j]
        if (kind := _JOINT_TYPES[m.jnt_type[j]]) in ("free", "ball"):
            return Joint(name, kind, transforms.Z, place)
        drives = self.actuators.on(j)
        curved = (m.jnt_stiffnesspoly[j], m.dof_dampingpoly[dof], m.actuator_dampingpoly[drives])
        if any(terms.any() for terms in curved) or m.jnt_plasticadr[j] >= 0:
            what = f"a nonlinear spring or damper on '{name}'"
            self.couplings.append(Coupling(what, (name,), place))
        armature = m.dof_armature[dof] + self.actuators.reflected(j, m.actuator_armature)
        damping = m.dof_damping[dof] + self.actuators.reflected(j, m.actuator_damping)
        friction = 0.0 if model.is_disabled("frictionloss") else float(m.dof_frictionloss[dof])
        lower, upper = m.jnt_range[j].tolist() if m.jnt_limited[j] else (-math.inf, math.inf)
        return Joint(
            name,
            kind,
            tuple(m.jnt_axis[j].tolist()),
            place,
            (lower, upper),
            max_torque=self.actuators.max_torque(j),
            armature=float(armature),
            damping=0.0 if model.is_disabled("damper") else float(damping),
            friction=(friction, friction),
            stiffness=0.0 if model.is_disabled("spring") else float(m.jnt_stiffness[j]),
            spring_rest=float(m.qpos_spring[m.jnt_qposadr[j]]),
            follows=self.ties[j].follows if j in self.ties else None,
            drawn_at=float(m.qpos0[m.jnt_qposadr[j]]),
            expected=("max_torque",),
            is_counterbalanced=not m.jnt_actgravcomp[j],
        )
