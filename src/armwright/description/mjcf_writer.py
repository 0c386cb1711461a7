"""A description as MJCF."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from armwright.description import transforms
from armwright.description.model import Inertia, Joint, Link
from armwright.description.shapes import Shape
from armwright.description.tool import default_tool
from armwright.description.xml_writer import Output, numbers
from armwright.type_aliases import Array

_LEAST = 1e-13  # MuJoCo refuses a moving body with no mass or no inertia at all.


class MjcfOutput(Output):
    def root(self) -> Element:
        arm, root = self.arm, Element("mujoco", model=self.arm.name)
        SubElement(root, "compiler", angle="radian", inertiafromgeom="false")
        SubElement(root, "option", gravity=numbers(arm.gravity))
        assets, world = SubElement(root, "asset"), SubElement(root, "worldbody")
        SubElement(world, "light", pos="0 0 3", dir="0 0 -1", directional="true")
        # MuJoCo keeps the name "world" for itself.
        names = {
            x.name: self.new_name("world_link") if x.name == "world" else x.name for x in arm.links
        }
        bodies: dict[str | None, Element] = {None: world}
        for link in arm.links:
            bodies[link.name] = self._body(bodies[link.parent], link, names[link.name])
        SubElement(bodies[arm.tool], "site", name=self.new_name("tool_marker"), group="3")
        for file in self.meshes.values():
            path = file.relative_to(self.path.parent).as_posix()
            SubElement(assets, "mesh", name=file.stem, file=path, inertia="shell")
        contact = SubElement(root, "contact")
        # MuJoCo lets a body collide with its parent if that is fixed to the world.
        mounts = [
            (fixed.name, moving.name)
            for fixed in arm.links
            if fixed.collision and arm.body_of(fixed.name) is None
            for moving in arm.links
            if moving.joint and moving.parent and arm.body_of(moving.parent) is None
        ]
        for first, second in dict.fromkeys(
            map(tuple, map(sorted, (*arm.ignore_collisions, *mounts)))
        ):
            SubElement(contact, "exclude", body1=names[first], body2=names[second])
        self._drives(root)
        root[:] = [section for section in root if len(section) or section.attrib]
        self._note_losses()
        return root

    def _note_losses(self) -> None:
        arm, joints = self.arm, self.arm.joints.values()
        self.lose("velocity limits", (j.name for j in joints if j.max_velocity < math.inf))
        self.lose("acceleration limits", (j.name for j in joints if j.max_acceleration < math.inf))
        uneven = (j.name for j in joints if j.friction[0] != j.friction[1])
        self.lose("friction that differs by direction, so it has the mean", uneven)
        self.lose("which frame is the tool", [arm.tool] * (default_tool(arm) != arm.tool))

    def _body(self, parent: Element, link: Link, name: str) -> Element:
        body = SubElement(parent, "body", _placed(link.before @ link.after), name=name)
        if link.gravity_compensation:
            body.set("gravcomp", numbers(link.gravity_compensation))
        self._inertial(body, link)
        if link.joint:
            SubElement(body, "joint", _joint(link.joint, np.linalg.inv(link.after)))
        drawing = self.drawing(link)
        is_plain = drawing == list(link.collision or ())
        for shape in link.collision or ():
            self._geom(body, shape, {} if is_plain else {"group": "3"})
        for shape in () if is_plain else drawing:
            self._geom(body, shape, {"contype": "0", "conaffinity": "0", "group": "2"})
        return body

    def _inertial(self, body: Element, link: Link) -> None:
        arm, inertia = self.arm, link.inertia
        if link.joint and not any(x.inertia for x in arm.links if arm.body_of(x.name) == link.name):
            self.lose("a link with no mass given, so it has a made-up 1 kg", [link.name])
            inertia = Inertia(1.0, tensor=0.01 * np.eye(3))
        if not link.joint and (inertia is None or not inertia.moments().any()):
            return
        inertia, X_LC = inertia or Inertia(), transforms.identity()
        moments, axes = np.linalg.eigh(inertia.tensor)
        X_LC[:3, :3], X_LC[:3, 3] = axes * np.linalg.det(axes).round(), inertia.com
        possible = np.maximum(moments, _LEAST)
        possible[0] = max(possible[0], (possible[2] - possible[1]) + 1e-14 * possible[2])
        if abs(possible - moments).max() > 1e-10:
            self.lose("impossible moments of inertia, so the least is raised", [link.name])
        mass = numbers(max(inertia.mass, _LEAST))
        SubElement(body, "inertial", _placed(X_LC), mass=mass, diaginertia=numbers(possible))

    def _geom(self, body: Element, shape: Shape, values: dict[str, str]) -> None:
        if shape.mesh is None:
            values = values | {"size": numbers(shape.size)}
        elif file := self.mesh_file(shape.mesh):
            values = values | {"mesh": file.stem}
        else:
            return
        values |= {"rgba": numbers(shape.rgba)} if shape.rgba else {}
        SubElement(body, "geom", {"type": shape.type} | _placed(shape.X_LS) | values)

    def _drives(self, root: Element) -> None:
        arm = self.arm
        equality, actuators, keys = (
            SubElement(root, tag) for tag in ("equality", "actuator", "keyframe")
        )
        ties = {name: arm.leader(joint) for name, joint in arm.joints.items()}
        for name, tie in ties.items():
            if tie.joint != name:
                polynomial = numbers(tie.offset, tie.ratio, 0, 0, 0)
                SubElement(equality, "joint", joint1=name, joint2=tie.joint, polycoef=polynomial)
        for joint in arm.free_joints:
            motor = SubElement(actuators, "motor", name=joint.name, joint=joint.name)
            if joint.max_torque < math.inf:
                motor.set("ctrlrange", numbers(-joint.max_torque, joint.max_torque))
        for name, pose in arm.poses.items():
            values = [tie.ratio * pose[tie.joint] + tie.offset for tie in ties.values()]
            SubElement(keys, "key", name=name, qpos=numbers(values))


def _placed(X: Array) -> dict[str, str]:
    return {"pos": numbers(X[:3, 3]), "quat": numbers(transforms.wxyz_of(X))}


def _joint(joint: Joint, X_LJ: Array) -> dict[str, str]:
    values = {
        "pos": X_LJ[:3, 3],
        "axis": X_LJ[:3, :3] @ joint.axis,
        "range": joint.range if math.isfinite(joint.range[1] - joint.range[0]) else 0,
        "armature": joint.armature,
        "damping": joint.damping,
        "frictionloss": np.mean(joint.friction),
        "stiffness": joint.stiffness,
        "springref": joint.spring_rest,
    }
    named = {"name": joint.name, "type": "slide" if joint.type == "prismatic" else "hinge"}
    if not joint.is_counterbalanced:
        named["actuatorgravcomp"] = "true"
        if joint.max_torque < math.inf:  # A motor's ctrlrange would not cover the compensation.
            named["actuatorfrcrange"] = numbers(-joint.max_torque, joint.max_torque)
    return named | {key: numbers(value) for key, value in values.items() if np.any(value)}
