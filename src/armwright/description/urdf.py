"""A strict URDF reader: a value is read as written, or the file is refused at that line."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwright.compiler import Array
from armwright.description import transforms
from armwright.description.assembly import refuse_too_many
from armwright.description.finding import Finder
from armwright.description.model import Description, Follows, Inertia, Joint, Link, tensor_of
from armwright.description.urdf_shapes import ShapeReader
from armwright.parsing import Element, match, nearest, quoted, suggest

_TYPES = ("revolute", "continuous", "prismatic", "fixed", "floating", "planar")
_CHILDREN = {
    "robot": ("link", "joint", "material"),
    "link": ("inertial", "visual", "collision"),
    "inertial": ("origin", "mass", "inertia"),
    "visual": ("origin", "geometry", "material"),
    "collision": ("origin", "geometry"),
    "material": ("color",),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic"),
}
_ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "axis": ("xyz",),
    "inertial": (),
    "limit": ("lower", "upper", "effort", "velocity", "acceleration"),
    "dynamics": ("damping", "friction"),
    "mesh": ("filename", "scale"),
    "mimic": ("joint", "multiplier", "offset"),
}


def read_urdf(robot: Element, finder: Finder) -> Description:
    elements, shapes = robot.all("joint"), ShapeReader(robot, finder)
    refuse_too_many(sum(e.attributes.get("type") != "fixed" for e in elements), robot.place)
    left_out = Counter(_unread(robot))
    links: dict[str, Link] = {}
    for element in robot.all("link"):
        name = element.text("name")
        if name in links:
            raise element.error(f"there is already a link named '{name}'", "Rename one of them.")
        collision, visual = (
            tuple(shapes.shape(e, origin(e)) for e in element.all(tag))
            for tag in ("collision", "visual")
        )
        inertia = _inertia(element.one("inertial"))
        links[name] = Link(
            name, None, element.place, inertia=inertia, collision=collision or None, visual=visual
        )
    if not links:
        raise robot.error(
            "yields no <link>",
            "Give the file that builds the whole robot, not one that only defines macros.",
        )
    children: dict[str, Link] = {}
    for element in elements:
        parent, child = (_link_name(element.required(end), links) for end in ("parent", "child"))
        if child in children:
            raise element.error(
                f"closes a loop: link '{child}' already hangs on '{children[child].parent}'",
                "Remove one of its two joints; an arm is a tree.",
            )
        children[child] = replace(
            links[child], parent=parent, before=origin(element), joint=_joint(element)
        )
    roots = [link for name, link in links.items() if name not in children]
    if len(roots) > 1:
        raise roots[1].place.error(
            f"no joint connects link '{roots[1].name}' with '{roots[0].name}'",
            "Join the two with a fixed joint, or remove one.",
        )
    return Description(
        robot.attributes.get("name", "arm"),
        str(robot.place.file),
        (*roots, *children.values()),
        left_out=tuple(f"{what} ({count})" for what, count in left_out.items()),
    )


def origin(owner: Element) -> Array:
    element = owner.one("origin")
    if element is None:
        return transforms.identity()
    xyz = element.numbers("xyz", 3, 0.0)
    if "quat_xyzw" not in element.attributes:
        return transforms.from_xyz_rpy(xyz, element.numbers("rpy", 3, 0.0))
    if "rpy" in element.attributes:
        raise element.error("gives both rpy and quat_xyzw", "Keep one.")
    return transforms.from_xyz_wxyz(xyz, np.roll(_direction(element, "quat_xyzw", 4), 1))


def _unread(element: Element) -> Iterator[str]:
    """What the model leaves out. Other programs' extensions pass; a near miss of a name
    does not."""
    attributes, tags = _ATTRIBUTES.get(element.tag), _CHILDREN.get(element.tag)
    for name in element.attributes:
        if attributes is not None and name not in attributes and not name.startswith("xmlns"):
            if element.tag in ("origin", "axis", "inertial"):  # Nobody extends these.
                raise element.error(f"unknown attribute {quoted(name)}", suggest(name, attributes))
            if name != "deceleration":
                _refuse_near_miss(element, "attribute", name, attributes)
            yield f"{name} of <{element.tag}>"
    for child in element.children:
        if child.tag.startswith("xacro:"):
            raise child.error(
                "is xacro, which is not expanded here", "End the file's name in .xacro."
            )
        if tags is None or child.tag in tags:
            yield from _unread(child)
        else:
            _refuse_near_miss(child, "element", child.tag, tags)
            yield f"<{child.tag}>"


def _refuse_near_miss(element: Element, form: str, name: str, known: tuple[str, ...]) -> None:
    if nearest(name, known, likeness=0.66 if len(name) == 3 else 0.8):
        raise element.error(f"unknown {form} {quoted(name)}", suggest(name, known))


def _link_name(element: Element, links: dict[str, Link]) -> str:
    name = element.text("link")
    if name not in links:
        raise element.error(f"there is no link {quoted(name)}", suggest(name, links))
    return name


def _inertia(element: Element | None) -> Inertia | None:
    if element is None:
        return None
    X_LC, moments = origin(element), element.required("inertia")
    tensor = tensor_of([moments.number(key) for key in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")])
    mass = element.required("mass").number("value")
    return Inertia(mass, X_LC[:3, 3], X_LC[:3, :3] @ tensor @ X_LC[:3, :3].T)


def _direction(element: Element, attribute: str, size: int) -> Array:
    vector = np.array(element.numbers(attribute, size))
    if (length := math.hypot(*vector)) < 1e-12:
        raise element.error(
            f"{attribute}={quoted(element.text(attribute))} has no direction",
            "Give a vector that is not zero.",
        )
    return vector / length


def _joint(element: Element) -> Joint | None:
    name, kind = element.text("name"), match(element.text("type"), _TYPES)
    if kind is None:
        written = element.text("type")
        raise element.error(f"unknown joint type {quoted(written)}", suggest(written, _TYPES))
    if kind in ("floating", "planar"):
        return Joint(name, kind, transforms.Z, element.place)
    if kind == "fixed":
        return None
    axis = element.one("axis")
    joint = Joint(
        name,
        "prismatic" if kind == "prismatic" else "revolute",
        transforms.X if axis is None else tuple(_direction(axis, "xyz", 3).tolist()),
        element.place,
    )
    if dynamics := element.one("dynamics"):
        damping, friction = dynamics.number("damping", 0.0), dynamics.number("friction", 0.0)
        if min(damping, friction) < 0:
            raise dynamics.error("damping or friction is negative", "Give zero or more.")
        joint = replace(joint, damping=damping, friction=(friction, friction))
    if mimic := element.one("mimic"):
        ratio, offset = mimic.number("multiplier", 1.0), mimic.number("offset", 0.0)
        joint = replace(joint, follows=Follows(mimic.text("joint"), ratio, offset))
    limit = element.one("limit") or Element("limit", {}, element.place)
    return _with_limits(joint, limit, kind != "continuous")


def _with_limits(joint: Joint, limit: Element, bounded: bool) -> Joint:
    """Exporters write 0 or -1 for a limit that they don't know."""
    lower, upper = (limit.number(end, 0.0, unbounded=True) for end in ("lower", "upper"))
    if bounded and lower < upper:
        joint = replace(joint, range=(lower, upper)) if upper - lower < math.inf else joint
        if math.isinf(lower) != math.isinf(upper):
            raise limit.error("the range has only one end", "Give both ends, or neither.")
    elif bounded and not (lower in (0, -1) and upper in (0, -1)):
        raise limit.error(
            f"lower={lower:g} is not below upper={upper:g}",
            "Swap them, or make the joint fixed if it can't move.",
        )
    sizes = (
        limit.number(key, 0.0, unbounded=True) for key in ("effort", "velocity", "acceleration")
    )
    effort, velocity, acceleration = (size if size > 0 else math.inf for size in sizes)
    return replace(
        joint,
        max_torque=effort,
        max_velocity=velocity,
        max_acceleration=acceleration,
        expected=("range", "max_torque", "max_velocity")[0 if bounded else 1 :],
    )
