"""A description as URDF."""

from __future__ import annotations

import math
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from armwright.description import transforms
from armwright.description.model import STANDARD_GRAVITY, Joint, Link
from armwright.description.shapes import Shape
from armwright.description.tool import default_tool
from armwright.description.xml_writer import Output, numbers
from armwright.type_aliases import Array

_GREY = (0.62, 0.68, 0.76, 1.0)


class UrdfOutput(Output):
    def root(self) -> Element:
        arm, self.robot = self.arm, Element("robot", name=self.arm.name)
        for link in arm.links:
            self._link(link)
            parent = link.parent
            if parent is None and not _is_identity(link.before):
                parent = self._bare_link("world")
            if parent is not None:
                self._attach(link, parent)
        joints = arm.joints.values()
        self.lose("armature, so the mass matrix lacks it", (j.name for j in joints if j.armature))
        self.lose("joint springs", (j.name for j in joints if j.stiffness))
        self.lose("acceleration limits", (j.name for j in joints if j.max_acceleration < math.inf))
        uneven = (j.name for j in joints if j.friction[0] != j.friction[1])
        self.lose("friction that differs by direction, so it has the mean", uneven)
        self.lose("gravity compensation", (x.name for x in arm.links if x.gravity_compensation))
        self.lose("gravity", [numbers(arm.gravity)] * (arm.gravity != STANDARD_GRAVITY))
        self.lose("named poses", arm.poses)
        self.lose("pairs to ignore in collisions", map(" with ".join, arm.ignore_collisions))
        self.lose("which frame is the tool", [arm.tool] * (default_tool(arm) != arm.tool))
        return self.robot

    def _bare_link(self, name: str) -> str:
        return SubElement(self.robot, "link", name=self.new_name(name)).attrib["name"]

    def _link(self, link: Link) -> None:
        element = SubElement(self.robot, "link", name=link.name)
        if link.inertia is not None and (link.joint or link.inertia.moments().any()):
            inertial = SubElement(element, "inertial")
            _origin(inertial, transforms.translation(link.inertia.com))
            SubElement(inertial, "mass", value=numbers(link.inertia.mass))
            tensor, pairs = link.inertia.tensor, zip(*np.triu_indices(3), strict=True)
            SubElement(
                inertial,
                "inertia",
                {f"i{'xyz'[a]}{'xyz'[b]}": numbers(tensor[a, b]) for a, b in pairs},
            )
        for shape in self.drawing(link):
            self._shape(element, "visual", shape)
        for shape in link.collision or ():
            self._shape(element, "collision", shape)

    def _attach(self, link: Link, parent: str) -> None:
        """A URDF link's frame is on its joint. One that is not gets a link between the two."""
        X_PL, child = link.before @ link.after, link.name
        if link.joint and _is_identity(link.after):
            return self._moving(self._joint(link.joint.name, parent, child, X_PL), link.joint)
        if link.joint:
            axle = self._bare_link(f"{child}_axle")
            self._moving(self._joint(link.joint.name, parent, axle, link.before), link.joint)
            parent, X_PL = axle, link.after
        self._joint(self.new_name(f"{child}_fixed"), parent, child, X_PL)
        return None

    def _joint(self, name: str, parent: str, child: str, X_PC: Array) -> Element:
        element = SubElement(self.robot, "joint", name=name, type="fixed")
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=child)
        _origin(element, X_PC)
        return element

    def _moving(self, element: Element, joint: Joint) -> None:
        bounded = math.isfinite(joint.range[1] - joint.range[0])
        element.set("type", joint.type if bounded or joint.type == "prismatic" else "continuous")
        SubElement(element, "axis", xyz=numbers(joint.axis))
        limits = {"effort": joint.max_torque, "velocity": joint.max_velocity}
        if element.get("type") != "continuous":
            limits |= {"lower": joint.range[0], "upper": joint.range[1]}
        SubElement(
            element, "limit", {k: numbers(v if math.isfinite(v) else 0) for k, v in limits.items()}
        )
        absent = not all(map(math.isfinite, limits.values()))
        self.lose("a limit that is not given, so it has 0", [joint.name] * absent)
        if joint.damping or any(joint.friction):
            friction = numbers(np.mean(joint.friction))
            SubElement(element, "dynamics", damping=numbers(joint.damping), friction=friction)
        if joint.follows:
            tie = self.arm.leader(joint)
            SubElement(
                element,
                "mimic",
                joint=tie.joint,
                multiplier=numbers(tie.ratio),
                offset=numbers(tie.offset),
            )

    def _shape(self, link: Element, tag: str, shape: Shape) -> None:
        if shape.type == "capsule":
            self._shape(link, tag, replace(shape, type="cylinder"))
            for side in (1, -1):
                X_LS = shape.X_LS @ transforms.translation((0, 0, side * shape.size[1]))
                self._shape(
                    link, tag, replace(shape, type="sphere", size=shape.size[:1], X_LS=X_LS)
                )
            return
        kind = "box" if shape.type == "ellipsoid" else shape.type
        self.lose("ellipsoids, so it has their boxes", [link.attrib["name"]] * (kind != shape.type))
        if mesh := shape.mesh:
            # RViz takes no relative path. A missing mesh keeps its name, which ROS may resolve.
            file = mesh.path if mesh.given is None else self.mesh_file(mesh)
            name = f"file://{file.resolve().as_posix()}" if file else mesh.reference
            values = {"filename": name, "scale": numbers(mesh.scale)}
        elif kind == "box":
            values = {"size": numbers(2 * np.array(shape.size))}
        else:
            sizes = (
                numbers(factor * half) for factor, half in zip((1, 2), shape.size, strict=False)
            )
            values = dict(zip(("radius", "length"), sizes, strict=False))
        element = SubElement(link, tag)
        _origin(element, shape.X_LS)
        SubElement(SubElement(element, "geometry"), kind, values)
        if tag == "visual":
            rgba = numbers(shape.rgba or _GREY)
            SubElement(SubElement(element, "material", name=f"rgba {rgba}"), "color", rgba=rgba)


def _origin(parent: Element, X: Array) -> None:
    SubElement(parent, "origin", xyz=numbers(X[:3, 3]), rpy=numbers(transforms.rpy_of(X)))


def _is_identity(X: Array) -> bool:
    return bool(np.abs(X - np.eye(4)).max() < 1e-15)
