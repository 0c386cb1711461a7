"""MJCF, read from the model that MuJoCo's own compiler makes of it.

As in MuJoCo's manual, `m` is the compiled `MjModel`, and its parts are given by their numbers.
"""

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
from armwright.description.mjcf_compiler import Geom, compile_mjcf
from armwright.description.mjcf_couplings import couplings, followers
from armwright.description.mjcf_model import MjcfModel
from armwright.description.mjcf_omissions import margin_limits, omissions, unread_counts
from armwright.description.model import Coupling, Description, Inertia, Joint, Link
from armwright.description.shapes import Mesh, Shape
from armwright.parsing.xml_file import Element

_JOINT_TYPES = ("free", "ball", "prismatic", "revolute")  # In the order of mjtJoint.
_SIZE_COUNTS = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "mesh": 0}


def read_mjcf(path: Path, root: Element) -> Description:
    """Return the draft of an MJCF file, whose parsed XML is `root`."""
    return _Reader(path, root).description()


class _Reader:
    """Reads one model, and collects its couplings and what is left out as it goes."""

    def __init__(self, path: Path, root: Element) -> None:
        compiled, self._missing_geoms = compile_mjcf(path, root)
        self._model = MjcfModel(compiled, root)
        self._ties = followers(self._model)
        self._actuators = Actuators(self._model, self._ties)
        self._couplings = list(couplings(self._model, self._ties))
        self._left_out = Counter(coupling.what for coupling in self._couplings)

    def description(self) -> Description:
        model = self._model
        m = model.compiled
        links = [link for body in range(m.nbody) for link in self._body_links(body)]
        links += self._site_links()
        omitted = (*omissions(model, self._ties), *self._actuators.omissions())
        gravity = (0.0, 0.0, 0.0) if model.is_disabled("gravity") else m.opt.gravity.tolist()
        return Description(
            name=model.root.attributes.get("model", "arm"),
            file=str(model.root.place.file),
            links=tuple(links),
            gravity=tuple(gravity),
            poses=self._poses(),
            ignore_collisions=tuple(self._excluded_pairs()),
            couplings=tuple(self._couplings),
            left_out=self._all_left_out(omitted),
            omissions=omitted,
            other_limits=tuple(margin_limits(model)),
        )

    def _site_links(self) -> Iterator[Link]:
        """Yield a frame for each site that has a name."""
        model = self._model
        m = model.compiled
        for site in range(m.nsite):
            if name := m.site(site).name:
                yield Link(
                    name=f"{name}_site" if name in model.bodies else name,
                    parent=model.bodies[m.site_bodyid[site]],
                    place=model.place("site", name),
                    before=transforms.from_xyz_wxyz(m.site_pos[site], m.site_quat[site]),
                )

    def _poses(self) -> dict[str, dict[str, float]]:
        """Return the joints' values in each keyframe."""
        m = self._model.compiled
        poses = {}
        for key in range(m.nkey):
            name = m.key(key).name or f"key{key}"
            values = m.key_qpos[key, m.jnt_qposadr].tolist()
            poses[name] = dict(zip(self._model.joints, values, strict=True))
        return poses

    def _excluded_pairs(self) -> Iterator[tuple[str, str]]:
        """Yield the bodies of each <exclude>. Its signature has 16 bits for the number of each."""
        bodies = self._model.bodies
        for signature in self._model.compiled.exclude_signature:
            yield bodies[signature >> 16], bodies[signature & 0xFFFF]

    def _all_left_out(self, omitted: tuple[Omission, ...]) -> tuple[str, ...]:
        """Return each kind of thing that the model lacks, with how many of it the file has."""
        counts = Counter(unread_counts(self._model)) + self._left_out
        counts.update(omission.what for omission in omitted if omission.joints != ())
        counts.update(limit.source for limit in margin_limits(self._model))
        return tuple(f"{what} ({count})" for what, count in counts.items())

    def _geoms(self, body: int) -> Iterator[Geom]:
        m = self._model.compiled
        for geom in np.flatnonzero(m.geom_bodyid == body):
            kind = mujoco.mjtGeom(m.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
            if kind not in _SIZE_COUNTS:
                self._left_out[f"geoms of type {kind}"] += 1
                continue
            material = m.geom_matid[geom]
            rgba = m.geom_rgba[geom] if material < 0 else m.mat_rgba[material]
            shape = Shape(
                type=kind,
                size=tuple(m.geom_size[geom, : _SIZE_COUNTS[kind]].tolist()),
                X_LS=transforms.from_xyz_wxyz(m.geom_pos[geom], m.geom_quat[geom]),
                mesh=self._mesh(m.geom_dataid[geom]) if kind == "mesh" else None,
                rgba=tuple(rgba.astype(float).round(4).tolist()),
            )
            yield Geom(shape, collides=bool(m.geom_contype[geom] or m.geom_conaffinity[geom]))

    def _mesh(self, mesh: int) -> Mesh:
        m = self._model.compiled
        vertices = m.mesh_vert[m.mesh_vertadr[mesh] :][: m.mesh_vertnum[mesh]].astype(float)
        faces = m.mesh_face[m.mesh_faceadr[mesh] :][: m.mesh_facenum[mesh]].copy()
        return Mesh(m.mesh(mesh).name, given=(vertices, faces))

    def _body_links(self, body: int) -> Iterator[Link]:
        """Yield the body's link, after a massless one for each of its joints except the last."""
        m = self._model.compiled
        link = self._fixed_link(body)
        for number in np.flatnonzero(m.jnt_bodyid == body).tolist():
            if link.joint:
                between = f"{link.name}/{link.joint.name}"
                yield replace(link, name=between, inertia=Inertia(), collision=(), visual=())
                link = replace(link, parent=between, before=transforms.identity())
            joint = self._joint(number)
            at_zero = joint.motion(-joint.drawn_at)
            link = replace(
                link,
                before=link.before @ transforms.translation(m.jnt_pos[number]) @ at_zero,
                joint=joint,
                after=transforms.translation(-m.jnt_pos[number]),
            )
        yield link

    def _fixed_link(self, body: int) -> Link:
        """Return a body as a link that has no joint yet."""
        model = self._model
        m = model.compiled
        name = model.bodies[body]
        R = transforms.from_xyz_wxyz(np.zeros(3), m.body_iquat[body])[:3, :3]
        tensor = R @ np.diag(m.body_inertia[body]) @ R.T
        geoms = [*self._geoms(body), *self._missing_geoms.get(name, ())]
        compensation = float(m.body_gravcomp[body]) if model.has_gravity_compensation else 0.0
        return Link(
            name=name,
            parent=model.bodies[m.body_parentid[body]] if body else None,
            place=model.place("body", name),
            before=transforms.from_xyz_wxyz(m.body_pos[body], m.body_quat[body]),
            inertia=Inertia(float(m.body_mass[body]), m.body_ipos[body].copy(), tensor),
            gravity_compensation=compensation,
            collision=tuple(geom.shape for geom in geoms if geom.collides) or None,
            visual=tuple(geom.shape for geom in geoms if not geom.collides),
        )

    def _joint(self, joint: int) -> Joint:
        model = self._model
        m = model.compiled
        name = model.joints[joint]
        place = model.joint_place(joint)
        kind = _JOINT_TYPES[m.jnt_type[joint]]
        if kind in ("free", "ball"):
            return Joint(name, kind, transforms.Z, place)
        if self._is_nonlinear(joint):
            what = f"a nonlinear spring or damper on '{name}'"
            self._couplings.append(Coupling(what, (name,), place))

        dof = m.jnt_dofadr[joint]
        coordinate = m.jnt_qposadr[joint]
        armature = m.dof_armature[dof] + self._actuators.reflected(joint, m.actuator_armature)
        damping = m.dof_damping[dof] + self._actuators.reflected(joint, m.actuator_damping)
        friction = 0.0 if model.is_disabled("frictionloss") else float(m.dof_frictionloss[dof])
        is_limited = m.jnt_limited[joint]
        lower, upper = m.jnt_range[joint].tolist() if is_limited else (-math.inf, math.inf)
        return Joint(
            name=name,
            type=kind,
            axis=tuple(m.jnt_axis[joint].tolist()),
            place=place,
            range=(lower, upper),
            max_torque=self._actuators.max_torque(joint),
            armature=float(armature),
            damping=0.0 if model.is_disabled("damper") else float(damping),
            friction=(friction, friction),
            stiffness=0.0 if model.is_disabled("spring") else float(m.jnt_stiffness[joint]),
            spring_rest=float(m.qpos_spring[coordinate]),
            follows=self._ties[joint].follows if joint in self._ties else None,
            drawn_at=float(m.qpos0[coordinate]),
            expected_limits=("max_torque",),
            is_counterbalanced=not m.jnt_actgravcomp[joint],
            position_actuator=self._actuators.servo(joint),
        )

    def _is_nonlinear(self, joint: int) -> bool:
        """Return whether a joint's spring or damper has terms of higher order, or is plastic."""
        m = self._model.compiled
        polynomials = (
            m.jnt_stiffnesspoly[joint],
            m.dof_dampingpoly[m.jnt_dofadr[joint]],
            m.actuator_dampingpoly[self._actuators.on(joint)],
        )
        return any(terms.any() for terms in polynomials) or m.jnt_plasticadr[joint] >= 0
