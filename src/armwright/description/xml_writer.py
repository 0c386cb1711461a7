"""What the URDF and the MJCF writer share."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from armwright.description.drivetrain import Cascade, OwnDrive, Stepper
from armwright.description.model import Description, Joint, Link
from armwright.description.shapes import Mesh, Shape, shape_between
from armwright.description.tool import default_tool
from armwright.errors import InputError

_ROUNDING_ERROR = 1e-15
_STICK_SLENDERNESS = 40  # The arm's length over the radius of its stick figure.
_DEFAULT_STICK_RADIUS = 0.02  # In m, for an arm of no length.


def numbers(*values: ArrayLike) -> str:
    """Return numbers as the text of an attribute. It is exact, but a rounding error becomes 0."""
    flat = np.concatenate([np.ravel(value) for value in values]).astype(float).tolist()
    return " ".join("0" if abs(x) < _ROUNDING_ERROR else repr(x).removesuffix(".0") for x in flat)


class Output:
    """A file that is being built, with the meshes that go beside it and what it can't hold.

    Args:
        arm: The arm to write.
        path: Where the file will be. Nothing is written here.
        format_name: The format, as warnings name it.
        drawn: If False, the file has no shapes at all.

    Attributes:
        meshes: The file that each mesh must be written to. `root` fills it.
    """

    def __init__(self, arm: Description, path: Path, format_name: str, drawn: bool = True) -> None:
        if not drawn:
            arm = arm.with_links(*(replace(link, visual=(), collision=()) for link in arm.links))
        self.arm = arm
        self.path = path
        self.meshes: dict[Mesh, Path] = {}
        self._format_name = format_name
        self._losses: dict[str, list[str]] = defaultdict(list)
        self._taken_names = {link.name for link in arm.links} | set(arm.joints)
        has_shapes = any(not shape.is_missing for link in arm.links for shape in link.shapes)
        self._is_stick_figure = drawn and not has_shapes

    def root(self) -> Element:
        """Build the file, and return its root element."""
        raise NotImplementedError

    @property
    def warnings(self) -> list[str]:
        """A sentence for each kind of thing that `root` had to leave out or change."""
        return [
            f"{self._format_name} can't hold {what}: {', '.join(dict.fromkeys(names))}"
            for what, names in self._losses.items()
            if names
        ]

    def note_loss(self, what: str, names: Iterable[str]) -> None:
        """Note that the format can't hold something of the named parts, which may be none.

        Warnings are in the order of the first call for each `what`, even one with no names.
        """
        self._losses[what] += names

    def note_joint_loss(self, what: str, applies: Callable[[Joint], object]) -> None:
        """Note a loss at each joint for which `applies` is true."""
        self.note_loss(what, (name for name, joint in self.arm.joints.items() if applies(joint)))

    def note_common_joint_losses(self) -> None:
        """Note what neither format holds of a joint."""
        self.note_joint_loss("acceleration limits", lambda joint: joint.max_acceleration < math.inf)
        self.note_joint_loss(
            "friction that differs by direction, so it has the mean",
            lambda joint: joint.friction[0] != joint.friction[1],
        )
        self.note_joint_loss("Stribeck friction", lambda joint: joint.stribeck)
        self.note_joint_loss("load friction", lambda joint: joint.load_friction)
        self.note_joint_loss(
            "motors, so it has at most their peak torque as a limit", lambda joint: joint.motor
        )
        self.note_joint_loss(
            "gears, so its joints are rigid and have no losses or backlash",
            lambda joint: joint.gear,
        )
        self.note_joint_loss(
            "cascades, steppers or your own drives",
            lambda joint: isinstance(joint.drive, Cascade | Stepper | OwnDrive),
        )

    def note_tool_loss(self) -> None:
        """Note if reading the file back would choose another frame as the tool, or lose its tip."""
        if default_tool(self.arm) != self.arm.tool:
            self.note_loss("which frame is the tool", [self.arm.tool])
        if self.arm.tool_radius:
            what = "the tool's `radius`, so its ball is only a collision shape"
            self.note_loss(what, [self.arm.tool])

    def note_obstacle_loss(self) -> None:
        """Note that the obstacles are left out. Read back, they would be part of the arm's base."""
        names = [obstacle.name for obstacle in self.arm.obstacles]
        self.note_loss("obstacles apart from the arm, so they are left out", names)

    def new_name(self, name: str) -> str:
        """Reserve a name, with underscores added until no link or joint has it."""
        while name in self._taken_names:
            name += "_"
        self._taken_names.add(name)
        return name

    def mesh_file(self, mesh: Mesh) -> Path | None:
        """Return where the mesh will be written as OBJ, or None if it can't be read."""
        try:
            mesh.triangles  # noqa: B018
        except InputError:
            self.note_loss(
                "missing or damaged meshes, so its collision checks lack them",
                [Path(mesh.reference).name],
            )
            return None
        if mesh not in self.meshes:
            self.meshes[mesh] = self._choose_file(mesh)
        return self.meshes[mesh]

    def shapes_to_draw(self, link: Link) -> list[Shape]:
        """Return a link's visual shapes, or else its collision shapes, or else sticks.

        It gets sticks if its meshes are missing, or if the whole arm has nothing to draw.
        """
        for shapes in (link.visual, link.collision or ()):
            if any(not shape.is_missing for shape in shapes):
                return list(shapes)
        if self._is_stick_figure or any(shape.is_missing for shape in link.shapes):
            return self._sticks(link)
        return []

    def _sticks(self, link: Link) -> list[Shape]:
        """Return a capsule from a link's origin to each of its children, and to its own joint."""
        links = self.arm.links
        length = sum(np.linalg.norm((other.before @ other.after)[:3, 3]) for other in links)
        radius = float(length / _STICK_SLENDERNESS) or _DEFAULT_STICK_RADIUS
        ends = [child.before[:3, 3] for child in links if child.parent == link.name]
        if link.joint:
            ends.append(np.linalg.inv(link.after)[:3, 3])
        return [shape_between("capsule", np.zeros(3), end, radius) for end in ends]

    def _choose_file(self, mesh: Mesh) -> Path:
        """Return a path that is free, or whose file holds this very mesh.

        Any other mesh in the folder is kept, since another description may need it.
        """
        folder = self.path.with_name(f"{self.path.stem}_meshes")
        taken = set(self.meshes.values())
        number = len(self.meshes)
        while True:
            file = folder / f"mesh{number}.obj"
            if file not in taken and (
                not os.path.lexists(file) or has_content(file, obj_bytes(mesh))
            ):
                return file
            number += 1


def has_content(file: Path, content: bytes) -> bool:
    """Return whether a file is there, with exactly these bytes."""
    try:
        is_as_large = file.is_file() and file.stat().st_size == len(content)
        return is_as_large and file.read_bytes() == content
    except OSError:
        return False


def obj_bytes(mesh: Mesh) -> bytes:
    """Return a mesh as an OBJ file, which counts its vertices from 1."""
    vertices, faces = mesh.triangles
    lines = [f"v {x:.9g} {y:.9g} {z:.9g}\n" for x, y, z in vertices.tolist()]
    lines += [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]
    return "".join(lines).encode()
