"""The limits and the physics that a URDF file holds for other programs, such as ros2_control.

Nothing here is modelled. It is found so that a warning can name it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from armwright.description.caveats import Omission, OtherLimit
from armwright.description.urdf_names import ATTRIBUTES
from armwright.parsing.xml_file import Element

_INTERFACES = {
    "position": "range",
    "velocity": "max_velocity",
    "acceleration": "max_acceleration",
    "effort": "max_torque",
    "torque": "max_torque",
    "force": "max_torque",
}
_ACCELERATIONS = ("deceleration", "drake:acceleration")
_DRAKE_MECHANISMS = (
    "drake:joint",
    "drake:ball_constraint",
    "drake:tendon_constraint",
    "drake:linear_bushing_rpy",
    "drake:linear_spring_damper",
)
# Gazebo's elements that change the physics, each with the value at which it does nothing.
_GAZEBO_NEUTRAL = {
    "springStiffness": 0,
    "spring_stiffness": 0,
    "dampingFactor": 0,
    "damping": 0,
    "friction": 0,
    "turnGravityOff": 0,
    "gravity": 1,
    "static": 0,
    "kinematic": 0,
}
_GAZEBO_STRUCTURE = ("joint", "link", "inertial", "limit", "mimicJoint")
_GAZEBO_SURROUNDINGS = ("sensor", "visual", "collision")
_MUJOCO_APPEARANCE = ("size", "visual", "statistic", "asset", "sensor", "custom", "keyframe")
_MUJOCO_PHYSICS = {
    "compiler": ("boundmass", "boundinertia", "settotalmass", "inertiafromgeom"),
    "option": ("gravity", "density", "viscosity"),
}
_NOT_APPLIED = "the arm may behave otherwise in the program that reads it"


def other_limits(robot: Element) -> Iterator[OtherLimit]:
    """Yield the limits of <safety_controller>, <ros2_control> and extensions of <limit>."""
    for joint in robot.all("joint"):
        name = joint.text("name")
        for safety in joint.all("safety_controller"):
            ends = _stated_ends(safety.attributes, "soft_lower_limit", "soft_upper_limit")
            if ends:
                yield OtherLimit("<safety_controller>", name, "range", *ends, safety.place)
        for limit in joint.all("limit"):
            for attribute in _ACCELERATIONS:
                size = _number(limit.attributes.get(attribute)) or 0.0
                if size > 0:
                    yield OtherLimit(
                        source=f"{attribute} of <limit>",
                        joint=name,
                        key="max_acceleration",
                        lower=-size,
                        upper=size,
                        place=limit.place,
                    )
    for joint in _controlled_joints(robot):
        name = joint.attributes.get("name", "")
        for interface in joint.all("command_interface"):
            key = _INTERFACES.get(interface.attributes.get("name", ""))
            if key and _has_limits_enabled(joint) and _has_limits_enabled(interface):
                ends = _stated_ends(interface.attributes | _parameters(interface), "min", "max")
                if ends:
                    yield OtherLimit("<ros2_control>", name, key, *ends, interface.place)


def omissions(robot: Element) -> Iterator[Omission]:
    """Yield the physics that the file holds for other programs."""
    for joint in robot.all("joint"):
        yield from _joint_omissions(joint)
    for transmission in robot.all("transmission"):
        yield from _transmission_omissions(transmission)
    mimics = {joint.text("name") for joint in robot.all("joint") if joint.all("mimic")}
    for joint in _controlled_joints(robot):
        name = joint.attributes.get("name", "")
        if "mimic" in _parameters(joint) and name not in mimics:
            effect = "give the joint a <mimic>, or `follows` in an arm file"
            yield Omission("the mimic parameter of <ros2_control>", effect, joint.place, (name,))
    for child in robot.children:
        if child.tag in _DRAKE_MECHANISMS:
            yield Omission(f"<{child.tag}>", _NOT_APPLIED, child.place)
    for gazebo in robot.all("gazebo"):
        for element in _gazebo_physics(gazebo):
            yield Omission(f"<{element.tag}> of <gazebo>", _NOT_APPLIED, element.place)
    for section in robot.all("mujoco"):
        for what in _mujoco_physics(section):
            yield Omission(f"{what} of <mujoco>", _NOT_APPLIED, section.place)


def _number(text: str | None) -> float | None:
    """Read a number, or a truth value as 1 or 0. The other program must refuse anything else."""
    word = (text or "").strip().casefold()
    if word in ("true", "false"):
        return float(word == "true")
    try:
        return float(word)
    except ValueError:
        return None


def _stated_ends(
    values: dict[str, str], lower_key: str, upper_key: str
) -> tuple[float, float] | None:
    """Return the ends of a limit, or None if both are missing or both are 0."""
    lower = _number(values.get(lower_key))
    upper = _number(values.get(upper_key))
    if (lower, upper) in ((None, None), (0, 0)):
        return None
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def _controlled_joints(robot: Element) -> list[Element]:
    return [joint for system in robot.all("ros2_control") for joint in system.all("joint")]


def _parameters(element: Element) -> dict[str, str]:
    return {param.attributes.get("name", ""): param.content for param in element.all("param")}


def _has_limits_enabled(element: Element) -> bool:
    return all(_number(limits.attributes.get("enable")) != 0 for limits in element.all("limits"))


def _joint_omissions(joint: Element) -> Iterator[Omission]:
    """Yield the attributes added to <dynamics> or <limit>. Any with a number is physics."""
    for element in (*joint.all("dynamics"), *joint.all("limit")):
        unknown = [
            name
            for name, text in element.attributes.items()
            if name not in (*ATTRIBUTES[element.tag], *_ACCELERATIONS)
            and _number(text) not in (None, 0, math.inf)
        ]
        if unknown:
            what = f"{', '.join(unknown)} of <{element.tag}>"
            yield Omission(what, _NOT_APPLIED, element.place, (joint.text("name"),))


def _transmission_omissions(transmission: Element) -> Iterator[Omission]:
    """Yield a transmission's coupling of joints, and its rotor's inertia.

    A reduction alone changes nothing, since a joint's limits are on the joint's side of it.
    """
    joints = tuple(
        child.attributes.get("name", "")
        for child in transmission.children
        if child.tag.casefold().endswith("joint")
    )
    if len(joints) > 1:
        effect = "here each joint can use its whole torque and speed at once"
        yield Omission("the coupling by a <transmission>", effect, transmission.place, joints)
    for element in transmission.descendants():
        if element.tag == "drake:rotor_inertia" and _number(element.attributes.get("value")):
            effect = "give `rotor_inertia` and `gear_ratio` in an arm file"
            yield Omission("<drake:rotor_inertia>", effect, element.place, joints)


def _gazebo_physics(element: Element) -> Iterator[Element]:
    """Yield the elements inside <gazebo> that change the physics."""
    for child in element.children:
        if child.tag == "plugin":  # A plugin's own settings may have any name.
            yield from child.all("mimicJoint")
        elif child.tag in _GAZEBO_STRUCTURE:
            yield child
        elif child.tag in _GAZEBO_NEUTRAL:
            if _number(child.content) not in (None, _GAZEBO_NEUTRAL[child.tag]):
                yield child
        elif child.tag not in _GAZEBO_SURROUNDINGS:
            yield from _gazebo_physics(child)


def _mujoco_physics(section: Element) -> Iterator[str]:
    """Yield the names of the settings inside <mujoco> that change the physics."""
    for child in section.children:
        if child.tag in _MUJOCO_PHYSICS:
            yield from (name for name in _MUJOCO_PHYSICS[child.tag] if name in child.attributes)
            yield from ("<flag>" for _ in child.all("flag"))
        elif child.tag not in _MUJOCO_APPEARANCE:
            yield f"<{child.tag}>"
