"""A description as MJCF."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import ArrayLike

from armwright.description import transforms
from armwright.description.drivetrain import Servo
from armwright.description.model import Inertia, Joint, Link
from armwright.description.shapes import Shape
from armwright.description.torque_limits import torque_limit
from armwright.description.xml_writer import Output, numbers
from armwright.type_aliases import Array

_LEAST_INERTIA = 1e-13  # MuJoCo refuses a moving body with no mass or no inertia at all.
_TRIANGLE_MARGIN = 1e-14  # As a fraction of the largest moment.
_NOTICEABLE_MOMENT = 1e-10  # In kg m².

# MuJoCo's viewer shows group 2 at first, and hides group 3.
_HIDDEN = {"group": "3"}
_ONLY_DRAWN = {"contype": "0", "conaffinity": "0", "group": "2"}


class MjcfOutput(Output):
    """An arm as an MJCF file."""

    def root(self) -> Element:
        arm = self.arm
        root = Element("mujoco", model=arm.name)
        SubElement(root, "compiler", angle="radian", inertiafromgeom="false")
        SubElement(root, "option", gravity=numbers(arm.gravity))
        assets = SubElement(root, "asset")
        world = SubElement(root, "worldbody")
        SubElement(world, "light", pos="0 0 3", dir="0 0 -1", directional="true")

        body_names = {link.name: link.name for link in arm.links}
        if "world" in body_names:  # MuJoCo keeps this name for itself.
            body_names["world"] = self.new_name("world_link")
        bodies: dict[str | None, Element] = {None: world}
        for link in arm.links:
            bodies[link.name] = self._add_body(bodies[link.parent], link, body_names[link.name])
        SubElement(bodies[arm.tool], "site", name=self.new_name("tool_marker"), group="3")

        for file in self.meshes.values():
            path = file.relative_to(self.path.parent).as_posix()
            SubElement(assets, "mesh", name=file.stem, file=path, inertia="shell")
        contact = SubElement(root, "contact")
        for first, second in self._excluded_pairs():
            SubElement(contact, "exclude", body1=body_names[first], body2=body_names[second])
        self._add_equalities(SubElement(root, "equality"))
        self._add_actuators(SubElement(root, "actuator"))
        self._add_poses(SubElement(root, "keyframe"))
        root[:] = [section for section in root if len(section) or section.attrib]

        self.note_joint_loss("velocity limits", lambda joint: joint.max_velocity < math.inf)
        self.note_common_joint_losses()
        self.note_tool_loss()
        self.note_obstacle_loss()
        return root

    def _excluded_pairs(self) -> list[tuple[str, str]]:
        """Return the pairs of links that must not collide, each pair once."""
        arm = self.arm
        # MuJoCo lets a body collide with its parent if that is fixed to the world.
        base_links = [
            link for link in arm.links if link.collision and arm.body_of(link.name) is None
        ]
        first_bodies = [
            link
            for link in arm.links
            if link.joint and link.parent and arm.body_of(link.parent) is None
        ]
        mounts = [(fixed.name, moving.name) for fixed in base_links for moving in first_bodies]
        pairs = (*arm.ignore_collisions, *mounts)
        return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs))

    def _add_body(self, parent: Element, link: Link, name: str) -> Element:
        body = SubElement(parent, "body", _pose_attributes(link.before @ link.after), name=name)
        if link.gravity_compensation:
            body.set("gravcomp", numbers(link.gravity_compensation))
        self._add_inertial(body, link)
        if link.joint:
            SubElement(body, "joint", _joint_attributes(link.joint, np.linalg.inv(link.after)))
        drawn = self.shapes_to_draw(link)
        collision = list(link.collision or ())
        if drawn == collision:
            for shape in collision:
                self._add_geom(body, shape, {})
        else:
            for shape in collision:
                self._add_geom(body, shape, _HIDDEN)
            for shape in drawn:
                self._add_geom(body, shape, _ONLY_DRAWN)
        return body

    def _add_inertial(self, body: Element, link: Link) -> None:
        """Add a link's inertia, changed as little as it takes for MuJoCo to accept it."""
        inertia = link.inertia or Inertia()
        if link.joint and not self._is_mass_given(link):
            self.note_loss("a link with no mass given, so it has a made-up 1 kg", [link.name])
            inertia = Inertia(1.0, tensor=0.01 * np.eye(3))
        if not link.joint and not inertia.moments().any():
            return
        moments, axes = np.linalg.eigh(inertia.tensor)
        X_LC = transforms.translation(inertia.com)
        X_LC[:3, :3] = axes * np.linalg.det(axes).round()  # This makes the axes right-handed.
        possible = np.maximum(moments, _LEAST_INERTIA)
        least, middle, most = possible
        # A real body's principal moments obey the triangle inequality.
        possible[0] = max(least, (most - middle) + _TRIANGLE_MARGIN * most)
        if abs(possible - moments).max() > _NOTICEABLE_MOMENT:
            self.note_loss("impossible moments of inertia, so the least is raised", [link.name])
        mass = numbers(max(inertia.mass, _LEAST_INERTIA))
        diagonal = numbers(possible)
        SubElement(body, "inertial", _pose_attributes(X_LC), mass=mass, diaginertia=diagonal)

    def _is_mass_given(self, body: Link) -> bool:
        """Return whether a moving link, or any that is fixed to it, has an inertia."""
        arm = self.arm
        return any(link.inertia for link in arm.links if arm.body_of(link.name) == body.name)

    def _add_geom(self, body: Element, shape: Shape, role: dict[str, str]) -> None:
        """Add a shape with the attributes of its role, unless it is a mesh that can't be read."""
        attributes = {"type": shape.type} | _pose_attributes(shape.X_LS) | role
        if shape.mesh is None:
            attributes["size"] = numbers(shape.size)
        elif file := self.mesh_file(shape.mesh):
            attributes["mesh"] = file.stem
        else:
            return
        if shape.rgba:
            attributes["rgba"] = numbers(shape.rgba)
        SubElement(body, "geom", attributes)

    def _add_equalities(self, section: Element) -> None:
        for name, joint in self.arm.joints.items():
            if joint.follows:
                tie = self.arm.leader(joint)
                polynomial = numbers(tie.offset, tie.ratio, 0, 0, 0)
                SubElement(section, "joint", joint1=name, joint2=tie.joint, polycoef=polynomial)

    def _add_actuators(self, section: Element) -> None:
        """Add a <position> for each joint whose drive is a servo, and a <motor> for the others."""
        for joint in self.arm.free_joints:
            if isinstance(joint.drive, Servo):
                actuator = SubElement(section, "position", _servo_attributes(joint, joint.drive))
                range_of_torque = "forcerange"
                if joint.drive.dead_band or joint.drive.encoder:
                    self.note_loss("a servo's dead band or encoder", [joint.name])
            else:
                actuator = SubElement(section, "motor", name=joint.name, joint=joint.name)
                range_of_torque = "ctrlrange"
            limit = torque_limit(joint)
            if limit < math.inf:
                actuator.set(range_of_torque, numbers(-limit, limit))

    def _add_poses(self, section: Element) -> None:
        ties = [self.arm.leader(joint) for joint in self.arm.joints.values()]
        for name, pose in self.arm.poses.items():
            values = [tie.ratio * pose[tie.joint] + tie.offset for tie in ties]
            SubElement(section, "key", name=name, qpos=numbers(values))


def _pose_attributes(X: Array) -> dict[str, str]:
    return {"pos": numbers(X[:3, 3]), "quat": numbers(transforms.wxyz_of(X))}


def _servo_attributes(joint: Joint, servo: Servo) -> dict[str, str]:
    """Return the attributes of a <position>. A DC motor's back EMF damps a servo with a `gain`."""
    stiffness = servo.stiffness
    damping = servo.damping
    if stiffness is None:
        motor = joint.motor
        assert servo.gain and motor and motor.torque_constant and motor.voltage and motor.resistance
        torque_per_amp = joint.gear_ratio * motor.torque_constant
        stiffness = servo.gain * torque_per_amp * motor.voltage / motor.resistance
        damping = damping + torque_per_amp**2 / motor.resistance
    attributes = {"name": joint.name, "joint": joint.name}
    attributes |= {"kp": numbers(stiffness), "kv": numbers(damping)}
    if servo.range is not None:
        attributes["ctrlrange"] = numbers(servo.range)
    return attributes


def _joint_attributes(joint: Joint, X_LJ: Array) -> dict[str, str]:
    """Return the attributes of a <joint>, except those that are zero."""
    attributes = {"name": joint.name, "type": "slide" if joint.type == "prismatic" else "hinge"}
    if not joint.is_counterbalanced:
        attributes["actuatorgravcomp"] = "true"
        limit = torque_limit(joint)
        if limit < math.inf:  # A motor's ctrlrange would not cover the compensation.
            attributes["actuatorfrcrange"] = numbers(-limit, limit)
    lower, upper = joint.range
    values: dict[str, ArrayLike] = {
        "pos": X_LJ[:3, 3],
        "axis": X_LJ[:3, :3] @ joint.axis,
        "range": joint.range if math.isfinite(upper - lower) else 0,
        "armature": joint.armature,
        "damping": joint.damping,
        "frictionloss": np.mean(joint.friction),
        "stiffness": joint.stiffness,
        "springref": joint.spring_rest,
    }
    return attributes | {key: numbers(value) for key, value in values.items() if np.any(value)}
