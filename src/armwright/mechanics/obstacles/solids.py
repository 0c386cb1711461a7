"""Which solids of an arm, its tool and its parts are checked against obstacles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from armwright.description import transforms
from armwright.description.model import Link
from armwright.description.shapes import Shape
from armwright.errors import InputError
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array

PartShapes: TypeAlias = "Mapping[str, tuple[Shape, ...] | Array]"
"""Each part's shapes in the tool's frame, or else one point there, by the part's name."""

_MOST_JOINTS_IN_A_FINGER = 3


class Solid(NamedTuple):
    """One convex shape that is fixed to a frame. A point is a sphere with no radius."""

    words: str
    """What a message calls it, such as "the link 'forearm'"."""
    frame: Frame
    shape: Shape
    link: str | None = None
    part: str | None = None
    is_tool: bool = False


def list_solids(tree: Tree, parts: PartShapes) -> tuple[list[Solid], list[str]]:
    """Return the solids, and a sentence for each thing that they do not cover."""
    of_tool = tool_links(tree)
    solids: list[Solid] = []
    gaps: list[str] = []
    with_missing_mesh: list[str] = []
    for link in tree.description.links:
        is_tool = link.name in of_tool
        words = "the tool" if is_tool else f"the link '{link.name}'"
        for shape in link.collision or ():
            if shape.is_missing:
                with_missing_mesh.append(link.name)
            elif problem := _mesh_problem(shape):
                gaps.append(f"a mesh of the link '{link.name}' is left out: {problem}")
            else:
                frame = tree.frames[link.name]
                solids.append(Solid(words, frame, shape, link=link.name, is_tool=is_tool))

    if with_missing_mesh:
        gaps.append(f"meshes that were not found are left out, on {_listed(with_missing_mesh)}")
    bare = _bare_bodies(tree, solids)
    if bare:
        names = _listed([tree.bodies[body].link.name for body in bare])
        gaps.append(
            f"links with no collision shape are checked only at their joints' origins: {names}; "
            "an arm file can give each joint `collision` shapes"
        )
    only_drawn = [
        link.name
        for link in tree.description.links
        if link.visual and link.collision is None and tree.frames[link.name].body not in bare
    ]
    if only_drawn:
        gaps.append(f"links that have only visual shapes are left out: {_listed(only_drawn)}")
    has_ball = tree.description.tool_radius > 0
    if sum(solid.is_tool for solid in solids) == int(has_ball):
        checked = (
            "only the ball of the tool's `radius` is checked, since it has no other shape"
            if has_ball
            else "the tool has no collision shape, so it is checked as a point"
        )
        gaps.append(f"{checked}; an arm file can give `tool` some `collision` shapes")

    tool = tree.description.tool
    if not any(solid.link == tool for solid in solids):
        solids.append(Solid("the tool", tree.frames[tool], _point(), link=tool, is_tool=True))
    for body in bare:
        name = tree.bodies[body].link.name
        is_tool = name in of_tool
        words = "the tool" if is_tool else f"the link '{name}'"
        solids.append(Solid(words, Frame(body, np.eye(4)), _point(), link=name, is_tool=is_tool))

    for name, given in parts.items():
        words = f"the part '{name}'"
        shapes = [shape for shape in given if isinstance(shape, Shape)]
        if not shapes:
            shapes = [_point(np.asarray(given, dtype=float) if len(given) else None)]
            gaps.append(
                f"{words} has no collision shape, so it is checked as a point; "
                "give it `collision` shapes"
            )
        solids += [Solid(words, tree.frames[tool], shape, part=name) for shape in shapes]
    return solids, gaps


def tool_links(tree: Tree) -> set[str]:
    """Return the names of the links that make up the tool.

    They are the tool's link and all that hang from it. Where nothing does, the tool is often just
    a frame between the fingers. So it then includes the nearest links that have shapes and are
    mounted on the same body, with their fingers. That body's own link is still a link of the arm.
    """
    description = tree.description
    children: dict[str | None, list[Link]] = {}
    for link in description.links:
        children.setdefault(link.parent, []).append(link)

    def hanging_from(link: Link) -> list[Link]:
        found = [link]
        for member in found:
            found += children.get(member.name, [])
        return found

    tool = description.link(description.tool)
    body = tree.frames[tool.name].body
    members = hanging_from(tool)
    if len(members) > 1 or body == WORLD:
        return {link.name for link in members}

    def is_beyond_fingers(link: Link) -> bool:
        joints = len(tree.chain(tree.frames[link.name].body)) - len(tree.chain(body))
        return joints > _MOST_JOINTS_IN_A_FINGER

    mount = tool
    while mount.joint is None and not any(link.collision for link in members[1:]):
        mount = description.link(str(mount.parent))
        if mount.joint is None:
            members.append(mount)
        for child in children[mount.name]:
            branch = hanging_from(child)
            if tool not in branch and not any(map(is_beyond_fingers, branch)):
                members += branch
    return {link.name for link in members}


def _bare_bodies(tree: Tree, solids: list[Solid]) -> list[int]:
    """Return the moving bodies whose shapes are unknown. An empty list of shapes is known."""
    tool = tree.description.link(tree.description.tool)
    covered = {
        solid.frame.body for solid in solids if solid.link != tool.name or tool.joint is not None
    }
    stated_empty = {index for index, body in enumerate(tree.bodies) if body.link.collision == ()}
    return [body for body in range(len(tree.bodies)) if body not in covered | stated_empty]


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in dict.fromkeys(names))


def _point(position: Array | None = None) -> Shape:
    return Shape(
        "sphere", (0.0,), transforms.translation(np.zeros(3) if position is None else position)
    )


def _mesh_problem(shape: Shape) -> str | None:
    """Return why a shape's mesh can't be read, or None if it can or there is none."""
    if shape.mesh is None:
        return None
    try:
        shape.mesh.triangles  # noqa: B018
    except InputError as error:
        return str(error).rstrip(".")
    return None
