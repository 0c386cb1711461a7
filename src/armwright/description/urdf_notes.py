"""What the parts of the URDF reader share: their notes on the file, and its <origin> elements."""

from __future__ import annotations

import math

import numpy as np

from armwright.description import transforms
from armwright.description.caveats import Flaw
from armwright.errors import InputError, quoted
from armwright.parsing.xml_file import Element
from armwright.type_aliases import Array


class Notes:
    """Collects the oddities that urdfdom ignores, so that each one is reported."""

    def __init__(self, robot: Element) -> None:
        self.warnings: list[str] = []
        self.flaws: list[Flaw] = []
        self.left_out: list[str] = []
        self.is_version_1_0 = robot.attributes.get("version", "1.0") == "1.0"

    def warn(self, element: Element, text: str) -> None:
        self.warnings.append(f"{element.place}: {text}")

    def add_flaw(self, error: InputError, link: str | None = None) -> None:
        self.flaws.append(Flaw.from_error(error, link))

    def first(self, owner: Element, tag: str) -> Element | None:
        """Return a child that should not be repeated, or None. Like urdfdom, take the first."""
        found = owner.all(tag)
        for extra in found[1:]:
            self.warn(extra, f"<{owner.tag}> has more than one <{tag}>, and the first is used")
            self.left_out.append(f"repeated <{tag}>")
        return found[0] if found else None

    def required(self, owner: Element, tag: str) -> Element:
        """Return the first child with this tag, and raise an `InputError` if there is none."""
        return self.first(owner, tag) or owner.required(tag)


def read_origin(owner: Element, notes: Notes) -> Array:
    """Return the transform that an element's <origin> gives."""
    element = notes.first(owner, "origin")
    if element is None:
        return transforms.identity()
    xyz = element.numbers("xyz", 3, 0.0)
    if "quat_xyzw" not in element.attributes:
        return transforms.from_xyz_rpy(xyz, element.numbers("rpy", 3, 0.0))
    if "rpy" in element.attributes:
        if not notes.is_version_1_0:
            raise element.error("gives both rpy and quat_xyzw", "Keep one.")
        notes.warn(element, "it gives both rpy and quat_xyzw, and in URDF 1.0 rpy is used")
        return transforms.from_xyz_rpy(xyz, element.numbers("rpy", 3))
    try:
        xyzw = read_direction(element, "quat_xyzw", 4)
    except InputError as error:
        notes.add_flaw(error)
        return transforms.translation(xyz)
    if notes.is_version_1_0:
        notes.warn(element, 'quat_xyzw is used here, but ROS needs <robot version="1.1"> for it')
    return transforms.from_xyz_wxyz(xyz, np.roll(xyzw, 1))


def read_direction(element: Element, attribute: str, size: int) -> Array:
    """Return an attribute's vector, scaled to a length of 1."""
    vector = np.array(element.numbers(attribute, size))
    length = math.hypot(*vector)
    if length < 1e-12:
        raise element.error(
            f"{attribute}={quoted(element.text(attribute))} has no direction",
            "Give a vector that is not zero.",
        )
    return vector / length
