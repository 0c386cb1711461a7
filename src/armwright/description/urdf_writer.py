"""A description as URDF."""

from __future__ import annotations

import math
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from armwright.description import transforms
from armwright.description.drivetrain import Servo
from armwright.description.model import STANDARD_GRAVITY, Inertia, Joint, Link
from armwright.description.shapes import Shape
from armwright.description.torque_limits import torque_limit
from armwright.description.xml_writer import Output, numbers
from armwright.type_aliases import Array

_GREY = (0.62, 0.68, 0.76, 1.0)
_INERTIA_ENTRIES = {
    "ixx": (0, 0),
    "ixy": (0, 1),
    "ixz": (0, 2),
    "iyy": (1, 1),
    "iyz": (1, 2),
    "izz": (2, 2),
}


class UrdfOutput(Output):
    """An arm as a URDF file."""

    def root(self) -> Element:
        self._robot = Element("robot", name=self.arm.name)
        for link in self.arm.links:
            self._add_link(link)
            parent = link.parent
            if parent is None and not _is_identity(link.before):
                parent = self._add_bare_link("world")
            if parent is not None:
                self._attach(link, parent)
        self._note_losses()
        return self._robot

    def _note_losses(self) -> None:
        arm = self.arm
        self.note_joint_loss("armature, so the mass matrix lacks it", lambda joint: joint.armature)
        self.note_joint_loss("joint springs", lambda joint: joint.stiffness)
        self.note_joint_loss("servo drives", lambda joint: isinstance(joint.drive, Servo))
        self.note_common_joint_losses()
        compensated = [link.name for link in arm.links if link.gravity_compensation]
        self.note_loss("gravity compensation", compensated)
        if arm.gravity != STANDARD_GRAVITY:
            self.note_loss("gravity", [numbers(arm.gravity)])
        self.note_loss("named poses", arm.poses)
        self.note_loss("pairs to ignore in collisions", map(" with ".join, arm.ignore_collisions))
        self.note_tool_loss()
        self.note_obstacle_loss()

    def _add_bare_link(self, wanted_name: str) -> str:
        """Add a link with no mass and no shape, and return the name that it got."""
        name = self.new_name(wanted_name)
        SubElement(self._robot, "link", name=name)
        return name

    def _add_link(self, link: Link) -> None:
        element = SubElement(self._robot, "link", name=link.name)
        if link.inertia is not None and (link.joint or link.inertia.moments().any()):
            _add_inertial(element, link.inertia)
        for shape in self.shapes_to_draw(link):
            self._add_shape(element, "visual", shape)
        for shape in link.collision or ():
            self._add_shape(element, "collision", shape)

    def _attach(self, link: Link, parent: str) -> None:
        """Join a link to its parent.

        A URDF link's frame is on its joint. A link whose frame is elsewhere gets an intermediate
        link.
        """
        X_PL = link.before @ link.after
        if link.joint is None:
            self._add_fixed_joint(parent, link.name, X_PL)
        elif _is_identity(link.after):
            self._add_moving_joint(link.joint, parent, link.name, X_PL)
        else:
            axle = self._add_bare_link(f"{link.name}_axle")
            self._add_moving_joint(link.joint, parent, axle, link.before)
            self._add_fixed_joint(axle, link.name, link.after)

    def _add_joint(self, name: str, kind: str, parent: str, child: str, X_PC: Array) -> Element:
        element = SubElement(self._robot, "joint", name=name, type=kind)
        SubElement(element, "parent", link=parent)
        SubElement(element, "child", link=child)
        _add_origin(element, X_PC)
        return element

    def _add_fixed_joint(self, parent: str, child: str, X_PC: Array) -> None:
        self._add_joint(self.new_name(f"{child}_fixed"), "fixed", parent, child, X_PC)

    def _add_moving_joint(self, joint: Joint, parent: str, child: str, X_PC: Array) -> None:
        lower, upper = joint.range
        is_continuous = joint.type != "prismatic" and not math.isfinite(upper - lower)
        kind = "continuous" if is_continuous else joint.type
        element = self._add_joint(joint.name, kind, parent, child, X_PC)
        SubElement(element, "axis", xyz=numbers(joint.axis))

        limits = {"effort": torque_limit(joint), "velocity": joint.max_velocity}
        if not is_continuous:
            limits |= {"lower": lower, "upper": upper}
        texts = {key: numbers(size if math.isfinite(size) else 0) for key, size in limits.items()}
        SubElement(element, "limit", texts)
        is_complete = all(map(math.isfinite, limits.values()))
        self.note_loss(
            "a limit that is not given, so it has 0", [] if is_complete else [joint.name]
        )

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

    def _add_shape(self, link: Element, tag: str, shape: Shape) -> None:
        """Add a <visual> or a <collision>. A capsule becomes a cylinder and two spheres."""
        if shape.type == "capsule":
            radius, half_length = shape.size
            self._add_shape(link, tag, replace(shape, type="cylinder"))
            for side in (1, -1):
                X_LS = shape.X_LS @ transforms.translation((0, 0, side * half_length))
                self._add_shape(link, tag, replace(shape, type="sphere", size=(radius,), X_LS=X_LS))
            return
        is_ellipsoid = shape.type == "ellipsoid"
        kind = "box" if is_ellipsoid else shape.type
        boxed = [link.attrib["name"]] if is_ellipsoid else []
        self.note_loss("ellipsoids, so it has their boxes", boxed)
        element = SubElement(link, tag)
        _add_origin(element, shape.X_LS)
        SubElement(SubElement(element, "geometry"), kind, self._solid_attributes(kind, shape))
        if tag == "visual":
            rgba = numbers(shape.rgba or _GREY)
            material = SubElement(element, "material", name=f"rgba {rgba}")
            SubElement(material, "color", rgba=rgba)

    def _solid_attributes(self, kind: str, shape: Shape) -> dict[str, str]:
        """Return the attributes of a <mesh>, <box>, <sphere> or <cylinder>."""
        if mesh := shape.mesh:
            # RViz takes no relative path. A missing mesh keeps its name, which ROS may resolve.
            file = mesh.path if mesh.given is None else self.mesh_file(mesh)
            name = f"file://{file.resolve().as_posix()}" if file else mesh.reference
            return {"filename": name, "scale": numbers(mesh.scale)}
        if kind == "box":
            return {"size": numbers(2 * np.array(shape.size))}
        if kind == "sphere":
            return {"radius": numbers(shape.size)}
        radius, half_length = shape.size
        return {"radius": numbers(radius), "length": numbers(2 * half_length)}


def _add_inertial(link: Element, inertia: Inertia) -> None:
    inertial = SubElement(link, "inertial")
    _add_origin(inertial, transforms.translation(inertia.com))
    SubElement(inertial, "mass", value=numbers(inertia.mass))
    entries = {name: numbers(inertia.tensor[index]) for name, index in _INERTIA_ENTRIES.items()}
    SubElement(inertial, "inertia", entries)


def _add_origin(parent: Element, X: Array) -> None:
    SubElement(parent, "origin", xyz=numbers(X[:3, 3]), rpy=numbers(transforms.rpy_of(X)))


def _is_identity(X: Array) -> bool:
    return bool(np.abs(X - np.eye(4)).max() < 1e-15)
